"""The file in which a link's baseline outlasts a restart."""

import json
import time
from pathlib import Path

from ...core.errors import DAMAGE, InputError
from ...core.files import atomic_write, read_at_most
from ...kpi.baseline import LinkBaseline

_FORMAT, _VERSION, _MOST_BYTES = "phyguard-link", 1, 1_000_000
_LONGEST_BREAK_S = 600.0
"""After longer the link may have drifted, or be another one. That must not raise an alarm."""


def save_link(path: Path, link: LinkBaseline) -> None:
    document = {"format": _FORMAT, "version": _VERSION, "time": time.time(), **link.state()}
    with atomic_write(path) as file:
        file.write(json.dumps(document).replace("NaN", "null").encode())


def resume_link(path: Path, link: LinkBaseline) -> None:
    """Do nothing unless the file exists and is recent."""
    if not path.exists():
        return
    text = read_at_most(path, _MOST_BYTES, "a link's baseline", "delete it to learn afresh")
    try:
        document = json.loads(text)
        is_readable = (document["format"], document["version"]) == (_FORMAT, _VERSION)
        if is_readable and abs(time.time() - document["time"]) < _LONGEST_BREAK_S:
            link.resume(document)
    except DAMAGE:
        is_readable = False
    if not is_readable:
        raise InputError(f"{path} is damaged, or from a newer gr-phyguard: delete it to learn afresh")
