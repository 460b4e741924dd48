import os
import time
from types import SimpleNamespace

import pytest
from capped import refusal
from gnuradio.phyguard.bench import BenchSettings, run_bench, steps, subprocesses, trials
from gnuradio.phyguard.blocks.fedjam_classifier import fedjam_classifier
from gnuradio.phyguard.core import machine
from gnuradio.phyguard.jamming.waterfall import Waterfall
from gnuradio.phyguard.models.model import Model


@pytest.fixture
def lenient(monkeypatch):
    for limit in ("_MOST_BEHIND_S", "_HOPELESS_S"):
        monkeypatch.setattr(trials, limit, 1000)  # however busy this machine is


@pytest.fixture
def instant(monkeypatch):
    """Trials take no time, and hold up to ``most_hz``. The machine has no GPU and no train extra."""
    state = SimpleNamespace(most_hz=40e6)

    def try_rate(self, rate_hz, duration_s, deadline_s):
        figures = dict.fromkeys(("behind_ms", "shed", "cpu_cores", "memory_mb", "latency_ms"), 1)
        return figures | {"rate_hz": rate_hz, "held": rate_hz <= state.most_hz, "worst_latency_ms": 2}

    monkeypatch.setattr(trials.RateTrials, "try_rate", try_rate)
    monkeypatch.setattr(subprocesses, "can_train", lambda: False)
    monkeypatch.setattr(subprocesses, "gpu_providers", list)
    monkeypatch.setattr(machine, "read_gpu", lambda: None)
    return state


def stand_in(monkeypatch, tmp_path, start, body):
    """Let ``start`` run this code in place of its own."""
    (tmp_path / "stand_in.py").write_text(f"import json, time\ndef main():\n    {body}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(subprocesses, "can_train", lambda: True)
    monkeypatch.setattr(subprocesses, start, lambda *_: subprocesses.ReportingChild("stand_in:main"))


@pytest.mark.parametrize("limit_hz", [0, *steps.RATES_HZ])
def test_the_search_finds_the_highest_rate_that_holds(limit_hz):
    tried = []
    steps.search_rates(lambda rate_hz: tried.append(rate_hz) or rate_hz <= limit_hz)
    assert max((rate_hz for rate_hz in tried if rate_hz <= limit_hz), default=0) == limit_hz
    assert len(tried) <= 4
    assert (56e6 in tried) == (limit_hz >= 20e6)


def test_a_rate_holds_alone_and_beside_real_training(cli, lenient, monkeypatch):
    priorities, try_rate, start = [], trials.RateTrials.try_rate, subprocesses.start_training
    started = []
    monkeypatch.setattr(subprocesses, "start_training", lambda *a: started.append(start(*a)) or started[0])

    def spy(*arguments):
        priorities.extend(os.getpriority(os.PRIO_PROCESS, child._process.pid) for child in started)
        return try_rate(*arguments)

    monkeypatch.setattr(trials.RateTrials, "try_rate", spy)
    (result,) = cli("bench", "--rate", "1M", "--duration", 1, "--hop", 0.25, "--json").records
    for part in (result, result["training"]):
        (trial,) = part["trials"]
        assert (part["rate_hz"], trial["verdicts"], trial["verdicts_with_kpis"]) == (1e6, 3, 3)
        assert 0 < part["latency_ms"] <= part["worst_latency_ms"]
        assert 50 < trial["memory_mb"] <= result["peak_memory_mb"]
    assert result["training"]["windows_per_s_alone"] > 0 and result["training"]["peak_memory_mb"] > 100
    assert (priorities, result["notes"]) == ([19], [])
    assert started[0]._process.wait(timeout=200) is not None


def test_a_chain_at_a_third_of_real_time_holds_nothing(cli, monkeypatch):
    push = Waterfall.push
    monkeypatch.setattr(
        Waterfall, "push", lambda self, x, *out: time.sleep(3 * len(x) / 1e6) or push(self, x, *out)
    )
    result = cli("bench", "--rate", "1M")
    assert (result.status, "holds none of these rates" in result.out) == (0, True)


def test_a_classifier_slower_than_the_hop_does_not_hold_though_nothing_is_shed_yet(cli, monkeypatch):
    take = fedjam_classifier.take
    monkeypatch.setattr(fedjam_classifier, "take", lambda *arguments: time.sleep(0.8) or take(*arguments))
    (result,) = cli("bench", "--rate", "1M", "--duration", 1, "--kpi-rate", 0, "--json").records
    (trial,) = result["trials"]
    assert (trial["held"], trial["shed"], trial["verdicts_with_kpis"]) == (False, 0, 0)


def test_without_the_train_extra_it_says_so_and_finishes(cli, instant):
    result = cli("bench")
    assert result.status == 0
    assert "holds 40 MS/s" in result.out and "not tried: it needs the train extra" in result.out
    assert "train extra" not in cli("bench", "--no-training").out


def test_a_program_gets_the_figures_as_a_dict(instant):
    result = run_bench(BenchSettings(rates_hz=[5e6, 56e6], hop_s=0.1, training=False))
    assert [trial["held"] for trial in result["trials"]] == [True, False]
    assert (result["rate_hz"], result["hop_s"], result["notes"]) == (5e6, 0.1, [])


def test_beside_training_it_steps_down_to_a_rate_that_holds(cli, instant, monkeypatch, tmp_path):
    totals = "dict(alone=50, windows=k, cpu_s=k / 100, memory_mb=700)"
    body = f"for k in range(9999): print('bench: ' + json.dumps({totals})); time.sleep(0.01)"
    stand_in(monkeypatch, tmp_path, "start_training", body)
    start = subprocesses.start_training
    monkeypatch.setattr(
        subprocesses, "start_training", lambda *_: setattr(instant, "most_hz", 10e6) or start()
    )
    out = cli("bench").out
    assert "This machine holds 40 MS/s" in out and "Beside training it holds 10 MS/s" in out
    assert "700 MB more" in out


def test_training_that_fails_or_hangs_costs_only_its_own_figures(cli, instant, monkeypatch, tmp_path):
    stand_in(monkeypatch, tmp_path, "start_training", "raise MemoryError('none left')")
    (result,) = cli("bench", "--json").records
    assert (result["rate_hz"], result["training"]) == (40e6, None)
    assert result["notes"] == ["Training beside detection failed: MemoryError: none left"]

    stand_in(monkeypatch, tmp_path, "start_training", "time.sleep(9999)")
    clock = iter(range(10**9))
    monkeypatch.setattr(
        subprocesses, "time", SimpleNamespace(monotonic=lambda: 1e6 * next(clock), sleep=time.sleep)
    )
    (result,) = cli("bench", "--json").records
    assert (result["rate_hz"], result["training"]) == (40e6, None)
    assert "the minute ran out" in result["notes"][0]


def test_no_trial_starts_or_goes_on_past_the_time_limit(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("gnuradio.phyguard.bench._LIMIT_S", 3)
    (result,) = cli("bench", "--json").records
    assert result["trials"] == [] and "the minute ran out" in result["notes"][0]
    with pytest.raises(TimeoutError):
        trials.RateTrials(tmp_path, Model.load(), 0.5, 0).try_rate(1e6, 9999, time.monotonic())


def test_a_gpu_that_differs_fails_the_command(cli, instant, monkeypatch, tmp_path):
    check = {"check": "inference", "device": "cuda", "agrees": False, "errors": {"probability": 0.4}}
    check |= {"windows_per_s": 900, "cpu_windows_per_s": 3000}
    stand_in(monkeypatch, tmp_path, "start_checks", f"print('bench: ' + json.dumps({check}))")
    monkeypatch.setattr(subprocesses, "gpu_providers", lambda: ["cuda"])
    monkeypatch.setattr(steps, "power_mode", lambda: "15W (mode 0)")
    result = cli("bench", "--no-training")
    assert result.status == 1 and "Power mode: 15W (mode 0)" in result.out
    assert "Inference on cuda DIFFERS from the CPU's (errors: probability 0.4), at 900 windows" in result.out


@pytest.mark.skipif(bool(subprocesses.gpu_providers()), reason="ONNX Runtime has a GPU provider")
def test_a_gpu_that_the_libraries_cannot_use_is_explained(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("sys.argv", ["", Model.load().source, str(tmp_path)])
    monkeypatch.setattr(subprocesses, "can_train", lambda: False)
    subprocesses.check()
    inference, training = capsys.readouterr().out.split("bench: ")[1:]
    assert '"agrees": null' in inference and "cuda cannot run" in inference
    assert '"agrees": null' in training and "train extra" in training


@pytest.mark.parametrize("provider", ["cpu", "cuda", "tensorrt"])
def test_inference_agrees_with_the_cpus(provider):
    if provider not in ("cpu", *subprocesses.gpu_providers()):
        pytest.skip(f"ONNX Runtime has no {provider} provider here")
    check = subprocesses.compare_inference(Model.load(provider="cpu"), Model.load(provider=provider))
    assert (check["device"], check["agrees"]) == (provider, True)
    assert check["windows_per_s"] > 0


def test_inference_that_drops_the_kpis_is_found():
    faulty = Model.load(provider="cpu")
    run = faulty.probabilities
    faulty.probabilities = lambda inputs: run(inputs | {"kpi": 0 * inputs["kpi"]})
    assert subprocesses.compare_inference(Model.load(provider="cpu"), faulty)["agrees"] is False


def test_options_past_their_limits_are_refused_at_once():
    assert "at most 86400" in refusal("bench", "--duration", "1e8", cpu_s=2)
    assert "0 to 5000" in refusal("bench", "--kpi-rate", "nan", cpu_s=2)
