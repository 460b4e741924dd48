"""``--config``: a TOML file in which each of a command's options is a key. Flags override it."""

import argparse
import datetime
import difflib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.errors import InputError, describe
from .common import positive

_VERSION = 1
MOST_BYTES, MOST_LINE_BYTES = 65536, 4096
_EITHER = ("recording", "device")
"""One of these on the command line overrides the other in the file."""


def add_config_option(parser: argparse.ArgumentParser) -> None:
    """Call this last. It also lets ``--no-X`` switch off an ``X = true`` of the file."""
    for action in list(parser._actions):
        if action.const is True:
            flag = f"--no-{action.option_strings[-1][2:]}"
            parser.add_argument(flag, dest=action.dest, action="store_false", help=argparse.SUPPRESS)
    parser.add_argument(
        "-c", "--config", metavar="FILE", help="a TOML file of these options; flags override it"
    )


def with_config(
    parser: argparse.ArgumentParser, argv: Sequence[str], flags: argparse.Namespace
) -> argparse.Namespace:
    """Parse ``argv`` again over the file that ``flags`` names. A bad file exits as a bad flag does."""
    try:
        values = _read(parser, Path(flags.config))
    except (OSError, InputError) as error:
        parser.error(describe(error))
    given = vars(flags)
    # argparse would add a repeatable flag to the file's list instead of replacing it.
    replaced = {key for key, value in given.items() if isinstance(value, list) and value}
    replaced |= set(_EITHER) if any(map(given.get, _EITHER)) else set()
    if given.get("recording") and _is_sigmf(given["recording"]):  # the file's tuning is of another source
        replaced |= {"rate", "freq", "format"}
    parser.set_defaults(**{key: value for key, value in values.items() if key not in replaced})
    return parser.parse_args(argv)


def _is_sigmf(path: str) -> bool:
    from ...recordings.iq.sigmf.names import is_sigmf

    return is_sigmf(path)


def _read(parser: argparse.ArgumentParser, path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES or max(map(len, data.split(b"\n"))) > MOST_LINE_BYTES:
        raise InputError(
            f"{path} has more than {MOST_BYTES:,} bytes, or {MOST_LINE_BYTES:,} in a line: is it a file of options?"
        )
    try:
        settings = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}; text and units need quotes, as in rate = "20M"'
        ) from None
    if (version := settings.pop("version", _VERSION)) != _VERSION:
        raise InputError(f"{path} has version {version!r:.60}, and this gr-phyguard reads version {_VERSION}")
    actions = {
        action.dest: action for action in reversed(parser._actions) if action.dest not in ("help", "config")
    }
    values: dict[str, Any] = {}
    for key, value in settings.items():
        dest = key.replace("-", "_")
        if isinstance(value, dict):
            raise InputError(
                f"{path} has a section [{key}]: there are no sections, so put its keys at the top"
            )
        if dest not in actions:
            near = difflib.get_close_matches(dest.lower(), actions, 1)
            raise InputError(
                f"{path} has an unknown key {key!r}" + (f": did you mean {near[0]!r}?" if near else "")
            )
        if dest in values:
            raise InputError(f"{path} sets {dest} twice")
        try:
            values[dest] = _convert(actions[dest], value, path.parent)
        except (ValueError, RuntimeError, argparse.ArgumentTypeError) as error:
            raise InputError(f"{path}: {key}: {error}") from None
    return values


def _convert(action: argparse.Action, value: Any, folder: Path) -> Any:
    if isinstance(action.default, list):
        return [
            _convert_one(action, item, folder) for item in (value if isinstance(value, list) else [value])
        ]
    return _convert_one(action, value, folder)


def _convert_one(action: argparse.Action, value: Any, folder: Path) -> Any:
    value = value.isoformat() if isinstance(value, datetime.datetime) else value
    kinds: dict[Any, tuple[tuple[type, ...], str]] = {
        None: ((bool,), "true or false") if action.nargs == 0 else ((str,), "text in quotes"),
        int: ((int,), "a whole number"),
        **dict.fromkeys((float, positive), ((int, float), "a number")),
    }
    allowed, words = kinds.get(action.type, ((int, float, str), "a number, or text in quotes"))
    if type(value) not in allowed:
        raise ValueError(f"it must be {words}, not {value!r:.60}")
    value = action.type(str(value)) if callable(action.type) else value
    if action.choices and value not in action.choices:
        raise ValueError(f"it must be one of {', '.join(map(str, action.choices))}, not {value!r:.60}")
    if action.dest == "kpi_source" and value[0] == "oai" and value[1]:  # the one source that is a plain file
        return value[0], str(folder / Path(value[1]).expanduser())
    if (action.metavar in ("FILE", "DIR", "CAL") or not action.option_strings) and value not in ("", "-"):
        return str(folder / Path(value).expanduser())
    return value
