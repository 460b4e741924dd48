from functools import partial

import pytest
from gnuradio.phyguard.core.errors import InputError, ModelError
from gnuradio.phyguard.jamming.network import check_fit
from gnuradio.phyguard.models import signing
from gnuradio.phyguard.models.signing import sign
from gnuradio.phyguard.models.store import ModelStore, StoreWatcher
from release_support import Publisher, model_id, variant

FITS = partial(check_fit, window_s=0.5)


@pytest.fixture
def publisher(tmp_path):
    return Publisher(tmp_path / "node")


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def from_the_future(key, _):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(signing, "VERSION", 2)
        return sign(variant("x"), 9, key)


BAD = {
    "weights changed": (lambda key, _: flipped(sign(variant("x"), 9, key), 200_000), "tampered"),
    "number changed": (
        lambda key, _: sign(variant("x"), 1, key).replace(b'"number": 1', b'"number": 9'),
        "tampered",
    ),
    "bytes added": (lambda key, _: sign(variant("x"), 9, key) + b"\0", "tampered"),
    "another key": (lambda _, other: sign(variant("x"), 9, other), "not signed with the pinned key"),
    "torn model": (lambda key, _: sign(variant("x"), 9, key)[:-1], "torn"),
    "torn header": (lambda key, _: sign(variant("x"), 9, key)[:80], "torn"),
    "empty": (lambda *_: b"", "torn"),
    "unsigned": (lambda *_: variant("x"), "not a signed release"),
    "older": (lambda key, _: sign(variant("x"), 1, key), "release 1"),
    "other window": (lambda key, _: sign(variant("x", window_s=1.0), 9, key), "windows of 1 s"),
    "other inputs": (lambda key, _: sign(variant("x", kpi_steps=8), 9, key), "takes inputs"),
    "no model": (lambda key, _: sign(b"weights", 9, key), "not a usable ONNX model"),
    "newer format": (from_the_future, "upgrade"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_release_is_refused_and_the_good_one_stays(fault, publisher, tmp_path, caplog):
    make, cause = BAD[fault]
    good = publisher.release(2)
    store = ModelStore(publisher.folder)
    watcher = StoreWatcher(store, FITS)
    bad = make(publisher.key, Publisher(tmp_path / "other").key)

    with pytest.raises(ModelError, match=cause):
        store.add(bad, FITS)
    assert store.files() == [store.path(2)]

    publisher.put("000009.release", bad)
    watcher.look()
    watcher.look()
    assert (watcher.current[0], watcher.current[1].id) == (2, good)
    assert cause in watcher.refusal
    assert caplog.messages == [watcher.refusal]
    assert StoreWatcher(ModelStore(publisher.folder), FITS).current[1].id == good

    better = publisher.release(3)
    watcher.look()
    assert (watcher.current[1].id, watcher.refusal) == (better, None)


def test_a_start_loads_the_newest_release_and_says_nothing_of_older_ones(publisher, caplog):
    newest = [publisher.release(number) for number in (1, 2, 10)][-1]
    assert StoreWatcher(ModelStore(publisher.folder), FITS).current[1].id == newest
    assert not caplog.messages


def test_a_long_history_is_not_read(publisher, monkeypatch):
    for number in range(1, 50):
        publisher.release(number, b"model")
    publisher.release(50)
    store, read = ModelStore(publisher.folder), []
    monkeypatch.setattr(store, "read", lambda path, real=store.read: read.append(path) or real(path))
    StoreWatcher(store, FITS).look()
    assert read == [store.path(50)]


def test_a_torn_copy_loads_once_it_is_whole(publisher):
    model = variant("slow copy")
    data, store = sign(model, 1, publisher.key), ModelStore(publisher.folder)
    store.path(1).write_bytes(data[:1000])
    watcher = StoreWatcher(store, FITS)
    assert watcher.current is None
    store.path(1).write_bytes(data)
    watcher.look()
    assert watcher.current[1].id == model_id(model)


def test_replacing_the_key_file_does_not_move_the_pin(publisher, tmp_path):
    watcher, other = StoreWatcher(ModelStore(publisher.folder), FITS), Publisher(tmp_path / "other")
    (publisher.folder / "signing.pub").write_bytes((other.folder / "signing.pub").read_bytes())
    publisher.put("000001.release", sign(variant("x"), 1, other.key))
    watcher.look()
    assert watcher.current is None


def test_adding_a_release_twice_is_harmless(publisher):
    store, data = ModelStore(publisher.folder), sign(variant("x"), 4, publisher.key, "a note")
    assert store.add(data, FITS) == store.add(data, FITS) == store.latest()
    assert (store.latest().number, store.latest().note) == (4, "a note")


def test_a_store_needs_a_usable_key(tmp_path):
    with pytest.raises(InputError, match="no pinned key"):
        ModelStore(tmp_path)
    (tmp_path / "signing.pub").write_text("ssh-rsa AAAA")
    with pytest.raises(InputError, match="not an Ed25519 public key"):
        ModelStore(tmp_path)
