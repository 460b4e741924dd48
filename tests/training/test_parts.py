from dataclasses import replace

import numpy as np
import pytest
import torch
from dataset_support import simulated, write
from gnuradio.phyguard.core.errors import ModelError
from gnuradio.phyguard.jamming.inputs.image import picture
from gnuradio.phyguard.kpi.schema import MODEL_KPIS
from gnuradio.phyguard.models.spec import IMAGE, ModelSpec
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.simulate.augment import with_jammer, without_jammer
from gnuradio.phyguard.training import inputs
from gnuradio.phyguard.training.augment import drop_modalities
from gnuradio.phyguard.training.export import from_onnx, to_onnx
from gnuradio.phyguard.training.fusion import FUSIONS
from gnuradio.phyguard.training.loop import Schedule, fit_temperature
from gnuradio.phyguard.training.networks import build_network, complete, widen
from gnuradio.phyguard.training.prepare import prepare

SPEC = complete(ModelSpec(("benign", "single_tone", "pulse", "wideband"), MODEL_KPIS[:3]))


def batch(spec, count=5):
    torch.manual_seed(0)
    values = {name: torch.rand(count, *shape) for name, shape in spec.input_shapes.items()}
    values["context"][:, 0], values["kpi"][:, len(spec.kpis) :] = 1, 1
    return values


@pytest.mark.parametrize("fusion", FUSIONS)
def test_each_fusion_survives_export(fusion):
    spec = replace(SPEC, network={"arch": "compact", "fusion": fusion})
    sample, network = batch(spec), build_network(spec)
    again, _ = from_onnx(to_onnx(network, spec, sample), "test")
    torch.testing.assert_close(again.eval()(**sample), network(**sample))


@pytest.mark.parametrize("fusion", FUSIONS)
def test_the_papers_network_hears_both_modalities_and_ignores_a_masked_one(fusion):
    network = {"arch": "fedjam", "fusion": fusion, "image_size": 64}
    spec = complete(replace(SPEC, spectrum_input=IMAGE, network=network))
    sample = {name: values.requires_grad_() for name, values in batch(spec).items()}
    with torch.no_grad():
        sample["context"][0], sample["kpi"][1] = 0, 0
    network = build_network(spec).eval()
    network(**sample).square().sum().backward()
    assert sample["spectrum"].grad.flatten(1).any(dim=1).tolist() == [False, True, True, True, True]
    assert sample["kpi"].grad[:, :3].flatten(1).any(dim=1).tolist() == [True, False, True, True, True]
    assert network.hidden.weight.shape == (256, 1152)


def test_export_refuses_a_network_that_onnx_runs_differently():
    class Moody(torch.nn.Module):
        def forward(self, spectrum, context, kpi):
            logits = spectrum[:, 0, :4] + context[:, :4] + kpi[:, 0, :4]
            return logits if torch.jit.is_tracing() else -logits

    with pytest.raises(ModelError, match="disagree"):
        to_onnx(Moody(), SPEC, batch(SPEC))


def test_new_labels_and_kpis_change_no_answer():
    wider = complete(replace(SPEC, labels=(*SPEC.labels, "radar"), kpis=MODEL_KPIS[:5]))
    sample, network = batch(wider), build_network(SPEC)
    logits = widen(network, SPEC, wider)(**sample)
    torch.testing.assert_close(
        logits[:, :4], network(**sample | {"kpi": sample["kpi"][:, [0, 1, 2, 5, 6, 7]]})
    )
    assert (logits.argmax(dim=1) < 4).all()


def test_dropout_takes_either_modality_but_never_both():
    sample = batch(SPEC, 600)
    sample["kpi"][:100] = 0
    drop_modalities(sample, 0.1)
    blind, deaf = sample["context"][:, 0] == 0, ~sample["kpi"].flatten(1).any(dim=1)
    assert 30 < blind.sum() < 70 and 180 < deaf.sum() < 260 and not (blind & deaf).any()
    assert not sample["spectrum"][blind].any()


def test_calibration_finds_how_overconfident_a_network_is():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 4)
    labels = torch.multinomial(torch.softmax(logits, dim=1), 1)[:, 0]
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.08)


def test_the_papers_rate_warms_up_and_ends_at_its_floor():
    schedule = Schedule(learning_rate=5e-4, final_rate=1e-6)
    rates = [5e-4 * schedule.rate_share(step, 1000) for step in (0, 30, 1000)]
    assert rates == pytest.approx([5e-4 / 30, 5e-4, 1e-6], rel=0.01)


def test_inputs_are_worked_out_once_even_as_a_dataset_grows(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        inputs, "model_input", lambda *a, real=inputs.model_input: calls.append(1) or real(*a)
    )
    examples = simulated(12)
    for added, expected in ((examples[:8], 8), ([], 8), (examples[8:], 12)):
        prepared = prepare(Dataset(write(tmp_path / "d", added)), SPEC, tmp_path / "cache")
        assert len(calls) == expected
    other = prepare(Dataset(write(tmp_path / "e", examples[::-1])), SPEC, tmp_path / "cache")
    assert len(calls) == 24 and other.label_ids.tolist() == prepared.label_ids[::-1].tolist()
    assert next(other.data.batches(np.arange(12), 12))[1].tolist() == other.label_ids.tolist()


def test_added_jammers_leave_no_trace_in_the_kpis():
    clean, rng = simulated(1)[0], np.random.default_rng(0)
    jammed, benign = with_jammer(clean, rng, ["wideband"]), without_jammer(clean, rng)
    assert not np.isnan(clean.window.kpi).all()
    assert np.isnan(jammed.window.kpi).all() and np.isnan(benign.window.kpi).all()
    assert (jammed.label, benign.label) == ("wideband", "benign")
    assert jammed.window.power.sum() > 1.05 * benign.window.power.sum()


def test_the_picture_does_not_depend_on_gain():
    window = simulated(2)[1].window
    image, louder = (picture(replace(window, power=window.power * gain), 224) for gain in (1, 1024))
    assert image.shape == (3, 224, 224) and image.std() > 30
    np.testing.assert_array_equal(image, louder)
