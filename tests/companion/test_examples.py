"""The examples, opened in Companion and run as the scripts that it generates."""

import itertools
import json

import pytest
import yaml
from companion_support import EXAMPLES, FAKE_UHD, Script
from gnuradio.phyguard.flowgraphs.radio import Radio

NAMES = [path.stem for path in EXAMPLES]


def overlap(first, second):
    return all(min(first[k + 2], second[k + 2]) > max(first[k], second[k]) for k in (0, 1))


def test_every_example_opens_with_no_error_and_no_overlap(examples):
    assert sorted(examples.opened) == sorted(NAMES)
    for name, opened in examples.opened.items():
        assert opened["errors"] == [], name
        pairs = itertools.combinations(opened["boxes"].items(), 2)
        assert [(a, b) for (a, first), (b, second) in pairs if overlap(first, second)] == [], name
        compile((examples.folder / f"{name}.py").read_text(), name, "exec")


@pytest.mark.parametrize("path", EXAMPLES, ids=NAMES)
def test_example_is_safe_to_leave_running(path):
    graph = yaml.safe_load(path.read_text())
    options = graph["options"]["parameters"]
    assert options["generate_options"] == ("qt_gui" if path.stem.endswith("_qt") else "no_gui")
    assert options["generate_options"] == "qt_gui" or options["run_options"] == "run"
    radios = [block["parameters"] for block in graph["blocks"] if block["id"].startswith("uhd_")]
    assert len(radios) == ("_usrp_" in path.stem)
    for radio in radios:
        assert radio["dev_addr"] == "usrp.device_args"
        assert radio["center_freq0"] == "uhd.tune_request(freq, lo_offset)"


def test_headless_twin_prints_verdicts_and_ends(examples):
    arguments = "--samp-rate", "2M", "--jammer", "wideband", "--duration-s", "1.5"
    with Script(examples.folder / "jamming_sim_headless.py", *arguments) as script:
        verdicts = list(script.records())
        assert script.status == 0, script.log
    assert [(verdict["start"], verdict["label"]) for verdict in verdicts] == [
        (start_s, "wideband") for start_s in (0, 0.5, 1)
    ]
    assert verdicts[-1]["modalities"] == ["spectrogram", "kpi"]


def test_replay_example_judges_a_recording_with_its_kpis(examples, cli, tmp_path):
    scene = tmp_path / "my scene"
    assert cli("simulate", "-o", scene, "--rate", "2M", "--jammer", "none", "wideband").status == 0
    arguments = "--samp-rate", "2M", "--recording", f"{scene}.sigmf-meta", "--kpi-log", f"{scene}.kpi.csv"
    with Script(examples.folder / "jamming_replay.py", *arguments) as script:
        verdicts = list(script.records())
        assert script.status == 0, script.log
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 2 + ["wideband"] * 2
    assert all(verdict["modalities"] == ["spectrogram", "kpi"] for verdict in verdicts)


def test_usrp_example_tunes_as_monitor_does(examples):
    arguments = "--samp-rate", "2M", "--gain", "33"
    with Script(examples.folder / "jamming_usrp_headless.py", *arguments, prelude=FAKE_UHD) as script:
        verdict = script.until(lambda verdict: verdict["label"] == "wideband")
        assert script.stop() == 0, script.log
    calls = [json.loads(line[4:]) for line in script.log.splitlines() if line.startswith("UHD ")]
    radio = Radio(rate_hz=2e6)
    assert calls[0][1].strip(",") == radio.device_args
    assert ["set_center_freq", [2.437e9, radio.dc_offset_hz()], 0] in calls
    assert ["set_gain", 33, 0] in calls
    assert "an overflow" in script.log
    assert (verdict["gain_db"], verdict["frequency_hz"]) == (33, 2.437e9)
    assert "dc_offset_hz=lo_offset" in (examples.folder / "jamming_usrp_headless.py").read_text()


def test_headless_spoofing_twin_raises_an_alarm(examples, session):
    with Script(examples.folder / "spoofing_sim_headless.py", env=session) as script:
        assert next(script.records())["spoofed"] is False
        script.until(lambda verdict: verdict["spoofed"], most=2000)
        assert script.stop() == 0, script.log


# Prints what the window shows, clicks a button once that is a clean verdict, and turns up every control if told to.
OPERATOR = """
import json, os
from PyQt5 import Qt

def look():
    (window,) = (widget for widget in Qt.QApplication.topLevelWidgets() if hasattr(widget, "display"))
    board = window.display.widget
    whole = board.visibleRegion().boundingRect().size() == board.size()
    print(json.dumps(board.current_banner()._asdict() | {"whole": whole}), flush=True)
    if board.current_banner().label in ("benign", "genuine"):
        for button in window.findChildren(Qt.QRadioButton):
            if button.text() == os.environ["CLICK"]:
                button.click()
    for slider in window.findChildren(Qt.QDoubleSpinBox) if board.heard_s and "TURN" in os.environ else ():
        slider.setValue(slider.maximum())

def exec_(run=Qt.QApplication.exec_):
    timer = Qt.QTimer(interval=200, timeout=look)
    timer.start()
    run()

Qt.QApplication.exec_ = staticmethod(exec_)
"""


@pytest.mark.parametrize(
    ("name", "button", "clean", "alarm"),
    [
        ("jamming_sim_qt", "Wideband", "No jammer", "Jammed: wideband"),
        ("spoofing_sim_qt", "Replaces the transmitter", "Genuine transmitter", "Spoofed"),
    ],
)
def test_qt_twin_answers_its_switch(examples, session, name, button, clean, alarm):
    with Script(examples.folder / f"{name}.py", prelude=OPERATOR, env=session | {"CLICK": button}) as script:
        script.until(lambda shown: shown.get("headline") == clean)
        shown = script.until(lambda shown: shown.get("headline") == alarm)
        assert script.stop() == 0, script.log
    assert shown["whole"]
    assert "error" not in script.log.lower()


def test_usrp_controls_reach_the_radio(examples, session):
    path, env = examples.folder / "jamming_usrp_qt.py", session | {"CLICK": "", "TURN": "1"}
    with Script(path, "--samp-rate", "2M", prelude=FAKE_UHD + OPERATOR, env=env) as script:
        script.until(lambda shown: "at 6000." in shown.get("detail", ""))
        assert script.stop() == 0, script.log
    assert 'UHD ["set_center_freq", [6000000000.0, 500000.0], 0]' in script.log
    assert 'UHD ["set_gain", 76.0, 0]' in script.log


def test_every_example_without_hardware_is_run_here():
    assert {name for name in NAMES if "usrp" not in name} == {
        "jamming_replay",
        *(f"{chain}_sim_{kind}" for chain in ("jamming", "spoofing") for kind in ("qt", "headless")),
    }


BREAK_WORK = """
from gnuradio import phyguard
def fault(*_):
    raise RuntimeError("a test fault")
phyguard.window_synchronizer.general_work = fault
"""
BREAK_THREAD = BREAK_WORK.replace("window_synchronizer.general_work", "fedjam_classifier.take")


@pytest.mark.parametrize(
    ("name", "prelude", "block"),
    [
        ("jamming_sim_headless", BREAK_WORK, "Window Synchronizer"),
        ("jamming_sim_qt", BREAK_THREAD, "FedJam Classifier"),
    ],
    ids=["headless", "qt"],
)
def test_a_fault_in_a_block_ends_the_script_with_one_line(examples, session, name, prelude, block):
    with Script(examples.folder / f"{name}.py", "--samp-rate", "1M", prelude=prelude, env=session) as script:
        assert script.status == 1
    assert script.log.splitlines() == [f"phyguard: error: {block}: RuntimeError: a test fault"]


def test_a_missing_file_ends_the_script_with_a_clear_last_line(examples):
    with Script(examples.folder / "jamming_replay.py", "--recording", "absent.sigmf-meta") as script:
        assert script.status == 1
    assert "InputError: " in (line := script.log.splitlines()[-1]) and "absent.sigmf-meta" in line
