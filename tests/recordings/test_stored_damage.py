"""Damaged or oversized models, releases, datasets and fleet files are refused in one line, or else work."""

import io
import json
import os
import struct
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest
from capped import capped
from dataset_support import simulated, write
from gnuradio.phyguard.core.errors import InputError, ModelError, PhyGuardError
from gnuradio.phyguard.fleet.operations.status import node_states
from gnuradio.phyguard.fleet.storage.bundle import Bundle
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.jamming.network import check_fit
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.models.signing import sign, verify
from gnuradio.phyguard.models.spec import ModelSpec
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.recordings.datasets.summary import summarise
from gnuradio.phyguard.recordings.iq.capture.folder import LEDGER, CaptureFolder
from gnuradio.phyguard.recordings.iq.capture.ring import EventCapture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from release_support import Publisher, variant

ODD = [
    None,
    True,
    -1,
    0,
    3,
    0.5,
    10**12,
    10**400,
    float("nan"),
    float("inf"),
    "",
    "../x",
    [],
    [[1]],
    {},
    {"a": 1},
]
DEEP = b"[" * 5000


def places(value):
    keys = value if isinstance(value, dict) else range(min(len(value), 2)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@st.composite
def mutated(draw, data):
    """A JSON document with a value changed or gone, or with some bytes changed."""
    if draw(st.integers(0, 3)):
        holder, key = draw(st.sampled_from(list(places(document := json.loads(data)))))
        holder[key] = draw(st.sampled_from([*ODD, ...]))
        if holder[key] is ...:
            del holder[key]
        return json.dumps(document).encode()
    at = draw(st.integers(0, len(data) - 1))
    piece = draw(st.binary(max_size=3) | st.sampled_from([DEEP, b"A", b"9"]))
    return data[:at] + piece + data[at + draw(st.integers(0, 3)) :]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    write(folder / "set", simulated(1))
    Fleet.create(folder / "fleet", "127.0.0.1").add_node("roof", folder / "bundle")
    with CaptureFolder(folder / "iq", 1e6).adding("one", 0) as stem:
        stem.with_suffix(".sigmf-data").touch(), stem.with_suffix(".sigmf-meta").touch()
    (index,) = folder.glob("set/*.index")
    paths = {"index": index, "bundle": folder / "bundle", "fleet": folder / "fleet/fleet.json"}
    paths["ledger"] = folder / "iq" / LEDGER
    return {name: (path, path.read_bytes()) for name, path in paths.items()}


@pytest.fixture(scope="module")
def model():
    return Model.load()


@given(data=st.data())
def test_a_models_metadata(data, model):
    good = model.spec
    text = data.draw(mutated(good.to_json().encode())).decode(errors="replace")
    try:
        with suppress(PhyGuardError):
            model.spec = ModelSpec.from_json(text, "m")
            check_fit(model, 0.5)
            if len(model.spec.labels) == len(good.labels):
                json.dumps(judge(simulated(1)[0].window, model), allow_nan=False)
    finally:
        model.spec = good


@given(data=st.data())
def test_a_datasets_index(data, files):
    path, good = files["index"]
    lines = good.splitlines()
    number = data.draw(st.sampled_from([1, 1, 1, 0]))
    lines[number] = data.draw(mutated(lines[number]))
    path.write_bytes(b"\n".join([*lines, b""]))
    with suppress(InputError):
        dataset = Dataset(path.parent)
        assert json.dumps(summarise(dataset), allow_nan=False) and len(dataset.split()[0]) <= 1
        assert dataset[0].window.power.shape[1] == 256


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("bundle", Bundle.load),
        ("fleet", lambda path: node_states(Fleet(path.parent), None)),
        ("ledger", lambda path: CaptureFolder(path.parent, 1e6).close()),
    ],
)
@given(data=st.data())
def test_a_small_document(name, read, data, files):
    path, good = files[name]
    path.write_bytes(data.draw(mutated(good)))
    try:
        read(path)
    except InputError as error:
        assert str(path) in str(error)


def test_no_changed_release_passes(tmp_path):
    key = Publisher(tmp_path).key
    good = sign(b"model", 1, key)

    @given(st.integers(0, len(good)), st.binary(max_size=3), st.integers(0, 3))
    def check(at, piece, cut):
        with suppress(ModelError):
            release = verify(good[:at] + piece + good[at + cut :], key.public_key(), "r")
            assert (release.number, release.model) == (1, b"model")

    check()


@pytest.mark.parametrize("name", ["before_s", "after_s", "delay_s"])
@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e300, -1])
def test_a_captures_times(name, value, tmp_path):
    with pytest.raises(InputError, match="capture"):
        EventCapture(tmp_path, 1e6, quota_bytes=float("inf"), **{name: value})


def png_claiming(side):
    Image.fromarray(np.zeros((8, 8), np.uint8)).save(file := io.BytesIO(), "png")
    header = b"IHDR" + struct.pack(">II", side, side) + file.getvalue()[24:29]
    return file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]


_EACH = """
import json, sys
from gnuradio.phyguard.cli.main import main
for line in json.loads(sys.argv[1]):
    try:
        assert main(line.split()) == 1
    except SystemExit:
        pass
"""


def test_what_is_past_a_limit_is_refused_under_a_cap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def huge(path):
        path.touch()
        os.truncate(path, 10**10)

    huge(tmp_path / "huge")
    (tmp_path / "wide.onnx").write_bytes(variant("", input_shapes={"spectrum": [10**5, 10**5]}))
    (tmp_path / "steps.onnx").write_bytes(variant("", kpi_steps=10**9))
    (tmp_path / "labels.onnx").write_bytes(variant("", labels=["benign", *map(str, range(2000))]))
    indexes = {name: next(write(tmp_path / name, simulated(1)).glob("*.index")) for name in ("set", "a", "b")}
    huge(indexes["a"])
    indexes["b"].write_text(indexes["b"].read_text().replace('"kpi_steps":', '"kpi_steps":9999999'))
    for side in (9000, 90_000):
        (tmp_path / f"{side}/train/benign/images").mkdir(parents=True)
        (tmp_path / f"{side}/train/benign/images/1.png").write_bytes(png_claiming(side))
    cases = {
        "evaluate set --model huge": "larger than 500 MB",
        "evaluate set --model wide.onnx": "input values",
        "evaluate set --model steps.onnx": "over 4096 KPI steps",
        "evaluate set --model labels.onnx": "over 1024 labels",
        "dataset info a": "a line of over 1000000 bytes",
        "dataset info b --verify": "damaged at line 2",
        "dataset import 9000 -o new": "over 50 megapixels",
        "dataset import 90000 -o new": "over 50 megapixels",
        "dataset simulate -o new --windows 99999999999": "give 1 to 10000000",
        "train set -o m --epochs 99999999": "give 1 to 100000",
        "train set -o m --image-size 99999": "give 64 to 2048",
        "train set -o m --rehearse 99999999999": "give 0 to 1000000",
        "fleet node huge": "larger than 0.1 MB",
        "fleet local set -o m --nodes 99999999 --in-process": "give 1 to 1000",
        "fleet local set -o m --nodes 500": "add --in-process",
    }
    errors = capped(json.dumps(list(cases)), program=[sys.executable, "-c", _EACH]).stderr.splitlines()
    assert len(errors) == len(cases), errors
    assert [line for line, cause in zip(errors, cases.values(), strict=True) if cause not in line] == []
