"""Stand-ins for a Jetson's files and for nvidia-smi."""

import mmap
import threading
import time

import numpy as np
import pytest
from gnuradio.phyguard.core import machine
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.core.machine import Gpu, GpuWatch, check_room, memory_mb, power_mode, read_gpu


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    return write


def test_a_jetsons_power_mode(put):
    assert power_mode() is None
    put("var/lib/nvpmodel/status", "pmode:0002 fmode:quiet")
    assert power_mode() == "mode 2"
    modes = (
        "# < POWER_MODEL ID=2 NAME=old >",
        "< POWER_MODEL ID=20 NAME=7W >",
        "< POWER_MODEL ID=2 NAME=MAXN_SUPER >",
    )
    put("etc/nvpmodel.conf", "\n".join(modes))
    assert power_mode() == "MAXN_SUPER (mode 2)"


def test_a_jetsons_gpu_counts_in_thousandths_and_comes_before_nvidia_smi(put):
    put("bin/nvidia-smi", "#!/bin/sh\necho 'Orin (nvgpu), [N/A], [N/A]'")
    put("proc/device-tree/model", "NVIDIA Jetson Orin Nano Developer Kit\0")
    for device, name, load in (("15340000.vic", "vic", 7), ("17000000.gpu", "gpu", 250)):
        put(f"sys/class/devfreq/{device}/device/of_node/name", f"{name}\0")
        put(f"sys/class/devfreq/{device}/device/load", f"{load}\n")
    assert read_gpu() == Gpu("NVIDIA Jetson Orin Nano Developer Kit", 25, None)


@pytest.mark.parametrize(
    ("script", "gpu"),
    [
        ("echo 'NVIDIA RTX A2000, 37, 1000'", Gpu("NVIDIA RTX A2000", 37, 1048.576)),
        ("echo 'GeForce GT 710, [Not Supported], [N/A]'", Gpu("GeForce GT 710", None, None)),
        ("echo 'NVIDIA-SMI has failed, since, the driver is gone'; exit 9", None),
        ("echo No devices were found", None),
    ],
)
def test_what_nvidia_smi_says(put, script, gpu):
    assert read_gpu() is None
    put("bin/nvidia-smi", f"#!/bin/sh\n{script}")
    assert read_gpu() == gpu


def test_the_watch_averages_and_a_hung_driver_holds_nothing_up(monkeypatch):
    readings, hung, freed = [Gpu("card", 10, 300), Gpu("card", 30, 200)], threading.Event(), threading.Event()
    monkeypatch.setattr(machine, "_EVERY_S", 0)
    monkeypatch.setattr(
        machine, "read_gpu", lambda: readings.pop() if readings else hung.set() or not freed.wait()
    )
    watch = GpuWatch()
    hung.wait()
    assert (watch.name, watch.since(0)) == ("card", {"gpu_percent": 20, "gpu_memory_mb": 300})
    assert watch.since(time.monotonic()) == {"gpu_percent": None, "gpu_memory_mb": None}
    watch.close()
    freed.set()


def test_memory_follows_an_allocation():
    before = memory_mb()
    data = mmap.mmap(-1, 100_000_000, mmap.MAP_PRIVATE)  # the allocator could reuse pages that it holds
    np.frombuffer(data, np.uint8)[:] = 1
    assert 80 < memory_mb() - before < 130
    del data
    assert memory_mb(peak=True) > memory_mb() + 80


def test_room_is_checked_for_a_folder_that_does_not_exist_yet(tmp_path):
    check_room(tmp_path / "a/b", 1, "a byte", "")
    with pytest.raises(InputError, match=r"a flood would take 1e\+06 TB, and .*a/b has .* free: stop"):
        check_room(tmp_path / "a/b", 10**18, "a flood", "stop")
