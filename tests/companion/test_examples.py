"""The examples, opened in Companion and run as the scripts that it generates."""

import itertools

import pytest
import yaml
from companion_support import EXAMPLES, Script
from csi_scenes import LOOP_SCALE, STATIONS, radio_model, wifi_loop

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


def test_the_link_hops_once_when_jammed_and_returns(examples):
    tell = "import sys; from gnuradio import blocks; turn = blocks.rotator_cc.set_phase_inc\n"
    tell += "blocks.rotator_cc.set_phase_inc = lambda *a: sys.stderr.write(f'hop {a[1] > 0}\\n') and turn(*a)"
    with Script(
        examples.folder / "hopping_link_headless.py", "--jam-at-s", 3, "--duration-s", 9, prelude=tell
    ) as script:
        verdicts = list(script.records())
        assert script.status == 0, script.log
    assert [line for line in script.log.splitlines() if line.startswith("hop")] == [
        "hop False",
        "hop True",
        "hop False",
    ]
    assert all(
        verdict["jammed"] == (3 <= verdict["start"] < 6) for verdict in verdicts if verdict["start"] % 3 < 2.6
    )
    away = [
        verdict["kpi"]["snr_db"] for verdict in verdicts if verdict["start"] == 5.5 and not verdict["on_link"]
    ]
    assert away and away[0] > 15


def test_replay_example_judges_a_recording_with_its_kpis(examples, cli, tmp_path):
    scene = tmp_path / "my scene"
    assert cli("simulate", "-o", scene, "--rate", "2M", "--jammer", "none", "wideband").status == 0
    arguments = "--samp-rate", "2M", "--recording", f"{scene}.sigmf-meta", "--kpi-log", f"{scene}.kpi.csv"
    with Script(examples.folder / "jamming_replay.py", *arguments) as script:
        verdicts = list(script.records())
        assert script.status == 0, script.log
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 2 + ["wideband"] * 2
    assert all(verdict["modalities"] == ["spectrogram", "kpi"] for verdict in verdicts)


def test_usrp_example_hears_the_whole_band(examples, standin):
    standin.play("noise -76", "dc -66", "tone 2.430e9 -66", "tone 2.449e9 -66")
    arguments = "--gain", 90, "--device", standin.args(fault="overflow", fault_at=1000)
    with Script(
        examples.folder / "jamming_usrp_headless.py", *arguments, launcher=standin.launcher
    ) as script:
        verdict = script.until(
            lambda verdict: verdict["start"] > 0
        )  # the overflow's log line is not among them
        assert script.stop() == 0, script.log
    assert [found["frequency_hz"] for found in verdict["interferers"]] == pytest.approx([2.430e9], abs=80e3)
    assert (verdict["gain_db"], verdict["power_dbfs"]) == (76, pytest.approx(-26.8, abs=0.5))


def test_usrp_scanning_example_finds_the_jammed_channel(examples, standin):
    standin.play("noise -40", "dc -45", "tone 2462.3e6 -25")
    path, arguments = (
        examples.folder / "scanning_usrp_headless.py",
        ("--samp-rate", "2M", "--device", standin.args()),
    )
    with Script(path, *arguments, launcher=standin.launcher) as script:
        verdicts = list(itertools.islice(script.records(), 9))
        assert script.stop() == 0, script.log
    found = {(verdict["frequency_hz"], verdict["label"]) for verdict in verdicts}
    assert found == {(2412e6, "benign"), (2437e6, "benign"), (2462e6, "single_tone")}


@pytest.fixture
def spoofing_options(standin, tmp_path):
    standin.loop(wifi_loop()[0], 20e6, 2.437e9)
    radio_model(LOOP_SCALE).save(tmp_path / "model.npz")
    return "--model", tmp_path / "model.npz", "--address", STATIONS[0], "--device", standin.args()


def test_usrp_spoofing_example_knows_its_transmitter(examples, standin, spoofing_options):
    path = examples.folder / "spoofing_usrp_headless.py"
    with Script(path, *spoofing_options, launcher=standin.launcher) as script:
        verdicts = list(itertools.islice(script.records(), 12))
        assert script.stop() == 0, script.log
    assert [verdict["spoofed"] for verdict in verdicts] == [False] * 12


def test_headless_spoofing_twin_raises_an_alarm(examples, session):
    with Script(examples.folder / "spoofing_sim_headless.py", env=session) as script:
        assert next(script.records())["spoofed"] is False
        script.until(lambda verdict: verdict["spoofed"], most=2000)
        assert script.stop() == 0, script.log


# Prints what the window shows, clicks a button once that is a clean verdict, and turns up every control if told to.
OPERATOR = """
import itertools, json, os
from PyQt5 import Qt

clean_looks = itertools.count()

def look():
    (window,) = (widget for widget in Qt.QApplication.topLevelWidgets() if hasattr(widget, "display"))
    board = window.display.widget
    whole = board.visibleRegion().boundingRect().size() == board.size()
    print(json.dumps(board.current_banner()._asdict() | {"whole": whole}), flush=True)
    # A jammer that came within the first second could be learned as normal.
    if board.current_banner().label in ("benign", "genuine") and next(clean_looks) >= 12:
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
        ("hopping_link_qt", "On", "No jammer", "Jammed: single tone"),
        ("scanning_sim_qt", "Wideband", "No jammer", "Jammed: wideband"),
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


TELL_TUNING = """
import atexit, sys
from gnuradio import uhd

def opened(*args, open_source=uhd.usrp_source):
    source = open_source(*args)
    atexit.register(lambda: print("tuned", source.get_center_freq(0), source.get_gain(0), file=sys.stderr))
    return source

uhd.usrp_source = opened
"""


def test_usrp_controls_reach_the_radio(examples, session, standin):
    path, env = examples.folder / "jamming_usrp_qt.py", session | {"CLICK": "", "TURN": "1"}
    standin.play("noise -70", "tone 5999.5e6 -60")
    arguments = "--samp-rate", "2M", "--device", standin.args()
    with Script(
        path, *arguments, prelude=TELL_TUNING + OPERATOR, env=env, launcher=standin.launcher
    ) as script:
        script.until(lambda shown: "at 5999." in shown.get("detail", ""))
        assert script.stop() == 0, script.log
    assert "tuned 6000000000.0 76.0" in script.log


def test_usrp_scanning_window_shows_the_whole_band(examples, session, standin):
    standin.play("noise -40", "tone 1004.4e6 -25")
    arguments = "--samp-rate", "2M", "--channels", "1000M:1007M", "--device", standin.args()
    path, env = examples.folder / "scanning_usrp_qt.py", session | {"CLICK": ""}
    with Script(path, *arguments, prelude=OPERATOR, env=env, launcher=standin.launcher) as script:
        script.until(
            lambda shown: "on 1 of 4 channels" in shown.get("detail", "") and "at 1004.40" in shown["detail"]
        )
        assert script.stop() == 0, script.log


def test_usrp_spoofing_window_knows_its_transmitter(examples, session, standin, spoofing_options):
    path, env = examples.folder / "spoofing_usrp_qt.py", session | {"CLICK": ""}
    with Script(path, *spoofing_options, prelude=OPERATOR, env=env, launcher=standin.launcher) as script:
        script.until(lambda shown: shown.get("headline") == "Genuine transmitter")
        assert script.stop() == 0, script.log


def test_every_example_without_hardware_is_run_here():
    assert {name for name in NAMES if "usrp" not in name} == {
        "hopping_link_headless",
        "hopping_link_qt",
        "jamming_replay",
        "scanning_sim_qt",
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
