"""Models and signed releases for the tests of the store and the fleet."""

import hashlib
import json
import time

import onnx
from gnuradio.phyguard.fleet.storage.keys import load_signing_key, new_signing_key
from gnuradio.phyguard.models.model import DEFAULT_MODEL
from gnuradio.phyguard.models.signing import sign


def variant(name, **spec):
    """The shipped model under another id, with these parts of its description changed."""
    model = onnx.load(DEFAULT_MODEL)
    (entry,) = (entry for entry in model.metadata_props if entry.key == "phyguard")
    entry.value = json.dumps({**json.loads(entry.value), "training": {"name": name}, **spec})
    return model.SerializeToString()


def model_id(model):
    return hashlib.sha256(model).hexdigest()[:8]


def wait_for(condition, timeout_s=120):
    deadline_s = time.monotonic() + timeout_s
    while not (outcome := condition()):
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(0.05)
    return outcome


class Publisher:
    """A node's folder, and the private key to the one that is pinned there."""

    def __init__(self, folder):
        self.folder = folder
        private, public = new_signing_key()
        self.key = load_signing_key(private.encode())
        (folder / "models").mkdir(parents=True)
        (folder / "signing.pub").write_text(public)

    def put(self, name, data):
        partial = self.folder / "models" / ".part"
        partial.write_bytes(data)
        partial.replace(partial.with_name(name))

    def release(self, number, model=None):
        model = model or variant(str(number))
        self.put(f"{number:06d}.release", sign(model, number, self.key))
        return model_id(model)
