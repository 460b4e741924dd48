"""A node's folder: its keys, and the store that flowgraphs watch."""

import secrets
from pathlib import Path

from ...core.errors import InputError
from ...models.store import KEY_FILE, ModelStore
from .bundle import Bundle
from .documents import SECRET_FILE, write_text


def enrol(bundle: Bundle, folder: Path) -> None:
    """Lay out the node's folder. The first bundle pins the signing key for good."""
    pinned = folder / KEY_FILE
    if not pinned.exists():
        write_text(pinned, bundle.signing_key, 0o644)
    elif pinned.read_text() != bundle.signing_key:
        raise InputError(f"{folder} is pinned to the signing key of another fleet: give another --store")
    ModelStore(folder).models.mkdir(exist_ok=True)
    write_text(folder / "node.key", bundle.node_key)
    write_text(folder / "authority.crt", bundle.authority)
    write_text(folder / SECRET_FILE, secrets.token_hex(32))
