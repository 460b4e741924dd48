"""The options of a service's outputs, made from their table."""

import argparse
from dataclasses import MISSING, fields
from typing import Any

from ...core.addresses import Address, split_address
from ...core.errors import InputError
from ...service.outputs import OUTPUTS, Capture, Console, Output, Value
from .common import byte_size, positive
from .groups import Topic, under


def _address(text: str) -> Address:
    try:
        return split_address(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


_ARGUMENTS: dict[Value, dict[str, Any]] = {
    Value.SWITCH: {"action": "store_true"},
    Value.TEXT: {"metavar": "TEXT"},
    Value.FILE: {"metavar": "FILE"},
    Value.FOLDER: {"metavar": "DIR"},
    Value.ADDRESS: {"metavar": "[HOST:]PORT", "type": _address},
    Value.COUNT: {"metavar": "N", "type": int},
    Value.SIZE: {"metavar": "SIZE", "type": byte_size},
    Value.SECONDS: {"metavar": "S", "type": float},
    Value.POSITIVE_SECONDS: {"metavar": "S", "type": positive},
}
_TOPICS: dict[type[Output], Topic] = {Capture: Topic.CAPTURE, Console: Topic.CONSOLE}


def add_output_options(parser: argparse.ArgumentParser) -> None:
    for output, options in OUTPUTS.items():
        group = under(parser, _TOPICS.get(output, Topic.OUTPUTS))
        defaults = {field.name: field.default for field in fields(output) if field.default is not MISSING}
        for option in options:
            default = defaults.get(option.field)
            shown = _size_text(default) if default and option.value is Value.SIZE else default
            group.add_argument(
                f"--{option.key.replace('_', '-')}",
                default=default,
                help=f"{option.help} (default: {shown})" if default else option.help,
                **_ARGUMENTS[option.value],
            )


def output_keys() -> set[str]:
    return {option.key for options in OUTPUTS.values() for option in options}


def outputs_from(args: argparse.Namespace, **more: Any) -> list[Output]:
    """Return the outputs in use. ``more`` sets fields that are no options, in each output that has them."""
    outputs, more = [], {"force": args.force, **more}
    for output, options in OUTPUTS.items():
        values = {option.field: getattr(args, option.key) for option in options}
        values |= {field.name: more[field.name] for field in fields(output) if field.name in more}
        if all(values[field.name] for field in fields(output) if field.init and field.default is MISSING):
            outputs.append(output(**values))
    return outputs


def _size_text(size: int) -> str:
    power = (len(str(size)) - 1) // 3
    return f"{size / 1000**power:g}{' kMGT'[power]}".strip()
