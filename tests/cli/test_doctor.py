"""``phyguard doctor``. A radio is a vector source or the stand-in, and the USB bus is a folder."""

import os
import re
import subprocess
from importlib import metadata

import numpy as np
import onnxruntime
import pytest
from gnuradio import blocks
from gnuradio.phyguard import doctor
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.doctor import install as _doctor
from gnuradio.phyguard.doctor import radio as _doctor_radio
from gnuradio.phyguard.flowgraphs import companion, jamming, self_test
from gnuradio.phyguard.flowgraphs.drivers import OpenRadio, uhd_version
from support import PHYGUARD


def by_check(result):
    return {record["check"]: record for record in result.records}


def test_a_sound_installation_passes(cli):
    result = cli("doctor", "--json")
    found = by_check(result)
    assert result.status == 0, result.out
    assert list(found) == ["GNU Radio", "NumPy", "Libraries", "ONNX Runtime", "UHD", "Companion", "Detector"]
    assert found["NumPy"]["detail"] == np.__version__
    assert found["Detector"]["status"] == "ok"


def test_without_gnu_radio_it_says_how_to_get_it(cli, monkeypatch, tmp_path):
    (tmp_path / "gnuradio").mkdir()
    (tmp_path / "gnuradio" / "__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = cli("doctor")
    assert result.status == 1
    assert result.out.startswith("fail  GNU Radio")
    assert "to mend: sudo apt install gnuradio" in result.out
    assert "ok    ONNX Runtime" in result.out


def test_a_broken_numpy_is_reported_and_the_radio_left_alone(monkeypatch, tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('damaged')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = subprocess.run([*PHYGUARD, "doctor", "--radio"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "fail  NumPy" in result.stdout and "UHD images" not in result.stdout


def test_numpy_2_beside_an_older_gnu_radio_fails(monkeypatch):
    broken = False, "ImportError: numpy.core.multiarray failed to import"
    monkeypatch.setattr(
        _doctor, "_run_python", lambda code: broken if "gnuradio" in code else (True, "2.2.6")
    )
    finding = _doctor._numpy()
    assert finding.status == "fail"
    assert finding.fix == _doctor.pip_command()


def test_libraries_are_checked_by_version_and_the_gpu_build_counts(monkeypatch):
    versions = {"onnxruntime-gpu": "1.23.0", "scipy": "1.8.0"}

    def version(name):
        if name not in versions:
            raise metadata.PackageNotFoundError(name)
        return versions[name]

    monkeypatch.setattr(metadata, "version", version)
    wanted = ["onnxruntime>=1.18", "scipy>=1.13", "numba>=0.60", 'torch>=2; extra == "train"']
    monkeypatch.setattr(metadata, "requires", lambda name: wanted)
    assert _doctor._libraries()[1:3] == ("fail", "missing or too old: scipy>=1.13, numba>=0.60")


def test_a_jetson_without_the_gpu_build_is_told(monkeypatch, tmp_path):
    monkeypatch.setattr(_doctor, "JETSON_RELEASE", tmp_path)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    finding = _doctor._onnx()
    assert finding.status == "warn"
    assert "onnxruntime-gpu" in finding.fix


def test_another_versions_blocks_are_reported(monkeypatch, tmp_path):
    (tmp_path / "phyguard_waterfall.block.yml").write_text("id: phyguard_waterfall\n")
    monkeypatch.setattr(companion, "block_paths", lambda: [tmp_path])
    finding = _doctor._companion()
    assert finding.status == "warn"
    assert str(tmp_path) in finding.fix


def test_a_wrong_verdict_fails_the_self_test(monkeypatch):
    monkeypatch.setattr(self_test, "judge_simulated", lambda jammer: "benign")
    assert _doctor._detector().status == "fail"


class Bench:
    """A B210 on a well set-up machine. ``dbfs`` is the level of the noise at each port."""

    def __init__(self, root):
        self.root, self.opened = root, []
        self.dbfs = {"RX2": -35, "TX/RX": -60}
        self.mbps = 5000
        for name in ("usrp_b200_fw.hex", "usrp_b200_fpga.bin", "usrp_b210_fpga.bin"):
            self.write(f"usr/share/uhd/images/{name}", "")
        self.write("lib/udev/rules.d/60-uhd-host.rules", 'SUBSYSTEMS=="usb", ATTRS{idVendor}=="2500"')
        self.write("dev/bus/usb/002/007", "")
        device = {"idVendor": "2500", "idProduct": "0020", "busnum": 2, "devnum": 7, "speed": 480}
        for name, value in device.items():
            self.write(f"sys/bus/usb/devices/2-1/{name}", value)

    def write(self, path, value):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{value}\n")

    def open(self, radio):
        self.opened.append(radio.antenna)
        self.write("sys/bus/usb/devices/2-1/speed", self.mbps)  # as the firmware does
        parts = np.random.default_rng(0).normal(0, np.sqrt(10 ** (self.dbfs[radio.antenna] / 10) / 2), 20_000)
        return blocks.vector_source_c(parts.clip(-1, 1).view(complex).tolist(), True)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    monkeypatch.delenv("UHD_IMAGES_DIR", raising=False)
    monkeypatch.setattr(doctor, "check_installation", list)
    monkeypatch.setattr(_doctor_radio, "ROOT", tmp_path)
    monkeypatch.setattr(
        jamming, "open_radio", lambda radio: OpenRadio(**vars(radio), source=bench.open(radio))
    )
    return bench


@pytest.fixture
def problems(cli):
    def run(*options):
        result = cli("doctor", "--radio", "--rate", "1M", "--json", *options)
        found = {name: record for name, record in by_check(result).items() if record["status"] != "ok"}
        assert result.status == any(record["status"] == "fail" for record in found.values()), result.log
        assert all(record["fix"] for record in found.values())
        return found

    return run


def test_a_well_set_up_radio_passes(bench, cli):
    result = cli("doctor", "--radio", "--rate", "1M", "--json")
    found = by_check(result)
    assert {record["status"] for record in result.records} == {"ok"}
    assert list(found) == [
        "UHD images",
        "USB device",
        "udev rules",
        "USB 3",
        "Antenna",
        "Overflows",
        "Headroom",
    ]
    assert found["Antenna"]["detail"] == "RX2 hears -35 dBFS and TX/RX -60 dBFS"
    assert found["Headroom"]["detail"].startswith("35 dB")


@pytest.mark.parametrize(
    ("gone", "check"),
    [
        ("usr/share/uhd/images/usrp_b210_fpga.bin", "UHD images"),
        ("sys/bus/usb/devices/2-1/idVendor", "USB device"),
        ("dev/bus/usb/002/007", "udev rules"),
    ],
)
def test_what_stops_the_radio_is_found_without_opening_it(bench, problems, gone, check):
    (bench.root / gone).unlink()
    assert list(problems()) == [check]
    assert bench.opened == []


def test_an_empty_images_folder_from_the_environment_hides_the_others(bench, problems, monkeypatch):
    monkeypatch.setenv("UHD_IMAGES_DIR", os.fspath(bench.root / "lib"))
    assert problems()["UHD images"]["fix"].endswith(f"-i {bench.root / 'lib'}")


def test_usb_2_and_missing_rules(bench, problems):
    bench.mbps = 480
    (bench.root / "lib/udev/rules.d/60-uhd-host.rules").unlink()
    assert {name: found["status"] for name, found in problems().items()} == {
        "udev rules": "warn",
        "USB 3": "warn",
    }
    assert (
        _doctor_radio._usb_speed(_doctor_radio._usb_devices(), jamming.Radio(rate_hz=20e6)).status == "fail"
    )


def test_an_antenna_on_the_other_port(bench, problems):
    bench.dbfs = {"RX2": -60, "TX/RX": -35}
    assert problems()["Antenna"]["fix"].endswith("--antenna TX/RX")
    assert problems("--antenna", "TX/RX") == {}


@pytest.mark.parametrize(
    ("dbfs", "status", "fix"),
    [(0, "fail", "--gain 21"), (-12, "warn", "--gain 32"), (-70, "warn", "--gain 50")],
)
def test_headroom(bench, problems, dbfs, status, fix):
    bench.dbfs = {"RX2": dbfs, "TX/RX": -80}
    (found,) = problems().values()
    assert (found["check"], found["status"], found["fix"]) == ("Headroom", status, f"pass {fix}")


@pytest.fixture
def examine(bench, standin):
    """Run ``doctor --radio`` on the stand-in, and return its findings by check."""
    bench.write("sys/bus/usb/devices/2-1/speed", 5000)
    prelude = (
        "import pathlib; from gnuradio.phyguard import doctor; from gnuradio.phyguard.doctor import radio\n"
        f"doctor.check_installation, radio.ROOT = list, pathlib.Path({str(bench.root)!r})"
    )

    def examine(*options, **device):
        argv = "doctor", "--radio", "--rate", "2M", "--json", *standin.options(**device), *options
        return by_check(standin.run(*argv, prelude=prelude))

    return examine


def test_through_gr_uhd_it_hears_each_port_and_an_overflow(examine, standin):
    standin.play("noise -35 RX2", "noise -60 TX/RX")
    found = examine(fault="overflow", fault_at=400_000)
    assert found["Antenna"]["detail"] == "RX2 hears -35 dBFS and TX/RX -60 dBFS"
    assert found["Overflows"]["detail"] == "only 90% of a window arrived at 2 MS/s"
    assert [name for name in found if found[name]["status"] != "ok"] == ["Overflows"]


def test_a_hackrf_shows_its_clipping_and_cannot_tell_of_overflows(examine, standin):
    standin.play("noise -36")  # 0 dBFS at the highest gain, where 29% of samples have a part beyond 1
    found = examine("--gain", 90, driver="soapy", product="HackRF")
    assert (found["Overflows"]["status"], found["Overflows"]["detail"][:7]) == ("warn", "unknown")
    assert float(re.search(r"([\d.]+)% of samples clip", found["Headroom"]["detail"])[1]) == pytest.approx(
        29, abs=2
    )
    assert found["Headroom"]["fix"] == "pass --gain 57"


def test_a_refused_rate_is_not_blamed_on_the_cable(examine):
    (found,) = examine("--rate", "2.4M", driver="soapy", product="HackRF").values()
    assert found["detail"] == "the radio gives 2 MS/s when asked for 2.4 MS/s"
    assert found["fix"] == "pass a --rate that it supports"


def test_images_in_the_folder_of_this_version_of_uhd_are_found(bench):
    share = bench.root / "usr/share/uhd"
    (share / "3.9.0/images").mkdir(parents=True)
    (share / uhd_version()).mkdir()
    images = (share / "images").rename(share / uhd_version() / "images")
    assert re.fullmatch(r"\d+\.\d+\.\d+", images.parent.name)
    assert _doctor_radio._images({})[1:3] == ("ok", str(images))


def test_a_radio_that_is_busy_or_silent(bench, problems, monkeypatch):
    def busy(radio):
        raise InputError("cannot open the radio")

    bench.open = busy
    assert problems()["Radio"]["detail"] == "cannot open the radio"
    bench.open = lambda radio: blocks.null_source(8)
    assert "no usable samples" in problems()["Radio"]["detail"]
