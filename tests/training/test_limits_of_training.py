import shutil
from types import SimpleNamespace


def test_training_refuses_a_batch_or_inputs_that_cannot_fit(cli, tmp_path, monkeypatch):
    cli("dataset", "simulate", "--windows", 12, "--preset", "paper", "-o", tmp_path / "data")
    train = ("train", tmp_path / "data", "-o", tmp_path / "model.onnx")
    monkeypatch.setattr("gnuradio.phyguard.training.run._MOST_BATCH_VALUES", 10**7)
    assert "lower --batch-size" in cli(*train, "--batch-size", 1000).log
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "the inputs of 12 windows would take" in cli(*train).log
