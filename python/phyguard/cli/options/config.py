"""``--config``: a TOML file in which each of a command's options is a key. Flags override it."""

import argparse
import datetime
import difflib
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from ...core.errors import InputError, describe
from ...kpi.sources.kinds import SOURCES
from .common import positive

_VERSION = 1
MOST_BYTES, MOST_LINE_BYTES = 65536, 4096
_EITHER = (("recording", "device"), ("recording", "scan"), ("freq", "scan"))
"""One of a pair on the command line overrides the other in the file."""


class _KeyCollector:
    """Stands in for a parser or one of its groups, and keeps the action that each ``add_argument`` returns."""

    def __init__(self, container: Any, keys: dict[str, argparse.Action]) -> None:
        self._container, self._keys = container, keys

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        action = self._container.add_argument(*names, **options)
        self._keys.setdefault(action.dest, action)
        return action

    def add_argument_group(self, *texts: str) -> "_KeyCollector":
        return _KeyCollector(self._container.add_argument_group(*texts), self._keys)

    def get_default(self, dest: str) -> Any:
        return self._container.get_default(dest)


def add_with_config(
    parser: argparse.ArgumentParser, add_options: Callable[[argparse.ArgumentParser], None]
) -> None:
    """Add a command's options, ``--config``, and a ``--no-X`` that switches off each ``X = true`` of the file."""
    keys: dict[str, argparse.Action] = {}
    add_options(cast(argparse.ArgumentParser, _KeyCollector(parser, keys)))
    for key, action in keys.items():
        if action.const is True:
            flag = f"--no-{action.option_strings[-1][2:]}"
            parser.add_argument(flag, dest=key, action="store_false", help=argparse.SUPPRESS)
    parser.add_argument(
        "-c", "--config", metavar="FILE", help="a TOML file of these options; flags override it"
    )
    parser.set_defaults(config_keys=keys)


def paths_from(args: argparse.Namespace, but: Collection[str]) -> list[str]:
    """Return the configuration file, and what every option but these names as a file or folder."""
    keys = [key for key, action in args.config_keys.items() if _is_path(action) and key not in but]
    given = (getattr(args, key) for key in ("config", *keys))
    return [path for value in given for path in (value if isinstance(value, list) else [value]) if path]


def _is_path(action: argparse.Action) -> bool:
    return action.metavar in ("FILE", "DIR", "CAL", "MODEL", "STATE") or not action.option_strings


def with_config(
    parser: argparse.ArgumentParser, argv: Sequence[str], flags: argparse.Namespace
) -> argparse.Namespace:
    """Parse ``argv`` again over the file that ``flags`` names. A bad file exits as a bad flag does."""
    try:
        values = _read(flags.config_keys, Path(flags.config))
    except (OSError, InputError) as error:
        parser.error(describe(error))
    given = vars(flags)
    # argparse would add a repeatable flag to the file's list instead of replacing it.
    replaced = {key for key, value in given.items() if isinstance(value, list) and value}
    replaced |= {key for pair in _EITHER if any(map(given.get, pair)) for key in pair}
    # The file's tuning is of another source.
    if given.get("recording") and _describes_itself(given["recording"]):
        replaced |= {"rate", "freq", "format"}
    parser.set_defaults(**{key: value for key, value in values.items() if key not in replaced})
    return parser.parse_args(argv)


def _describes_itself(path: str) -> bool:
    from ...recordings.iq import describes_itself

    return describes_itself(path)


def _read(actions: Mapping[str, argparse.Action], path: Path) -> dict[str, Any]:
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
    if isinstance(value, str) and "\0" in value:
        raise ValueError("it holds a null character")
    value = action.type(str(value)) if callable(action.type) else value
    if action.choices and value not in action.choices:
        raise ValueError(f"it must be one of {', '.join(map(str, action.choices))}, not {value!r:.60}")
    if action.dest == "kpi_source" and SOURCES[value[0]].address_is_path and value[1]:
        return value[0], str(folder / Path(value[1]).expanduser())
    if _is_path(action) and value not in ("", "-") and "://" not in value:
        return str(folder / Path(value).expanduser())
    return value
