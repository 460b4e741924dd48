import json

import onnx
import onnxruntime
import pytest
from gnuradio.phyguard.core.errors import ModelError
from gnuradio.phyguard.jamming.network import check_fit
from gnuradio.phyguard.models.model import DEFAULT_MODEL, PROVIDERS, Model


def with_metadata(**changes):
    model = onnx.load(DEFAULT_MODEL)
    (entry,) = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | changes)
    return model.SerializeToString()


def test_the_shipped_model_is_small_and_says_how_it_was_made():
    model = Model.load()
    check_fit(model, 0.5)
    assert DEFAULT_MODEL.stat().st_size <= 500_000
    assert model.spec.labels == ("benign", "single_tone", "pulse", "wideband", "sweep", "unknown")
    assert model.spec.training["data"].startswith("simulated")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"labels": ["benign", "pulse"]}, "each of its labels"),
        ({"labels": list("abcdef")}, "no 'benign'"),
        ({"kpis": 7}, "damaged metadata"),
        ({"kpi_steps": 16}, "takes inputs of"),
    ],
)
def test_wrong_metadata_is_named(changes, cause):
    with pytest.raises(ModelError, match=cause):
        check_fit(Model(with_metadata(**changes), "m.onnx"))


def test_someone_elses_onnx_file_is_refused():
    model = onnx.load(DEFAULT_MODEL)
    del model.metadata_props[:]
    with pytest.raises(ModelError, match="not a PhyGuard model"):
        Model(model.SerializeToString(), "m.onnx")


@pytest.mark.parametrize(("working", "expected"), [(3, "tensorrt"), (2, "cuda"), (1, "cpu")])
def test_the_provider_named_is_the_one_that_really_runs(monkeypatch, tmp_path, working, expected):
    """Stands in for a GPU build in which the better providers are listed but silently fall back."""
    everything, asked = list(PROVIDERS.values()), []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, data, options, providers, **more):
            super().__init__(data, options, providers=everything[-1:])
            asked.append(providers[0])
            self.left = [name for name in everything[-len(providers) :] if name in everything[-working:]]

        def get_providers(self):
            return self.left

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: everything)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    model = Model.load()
    assert model.provider == expected
    assert asked[0][1]["trt_engine_cache_path"].endswith(model.id)


def test_a_provider_that_was_asked_for_and_is_missing_is_an_error(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [PROVIDERS["cpu"]])
    with pytest.raises(ModelError, match="cuda cannot run"):
        Model.load(provider="cuda")
