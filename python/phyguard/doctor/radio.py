"""The checks of a radio: what stops a first hour with a B210. It only receives."""

import gc
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..blocks.runtime.window_sink import window_callback
from ..core.errors import PhyGuardError
from ..core.units import format_hz, to_db
from ..flowgraphs.drivers import OpenRadio, uhd_version
from ..flowgraphs.jamming import Feed, WindowFlowgraph
from ..flowgraphs.radio import Radio, SettingRefused
from ..jamming.window import Window
from .finding import FAIL, OK, WARN, Finding

ROOT = Path("/")
PATIENCE_S = 30.0
"""For a radio that opens and then sends nothing."""

_IMAGES_BY_USB_ID = {
    "2500:0020": ("usrp_b200_fpga.bin", "usrp_b210_fpga.bin"),  # the two share an id
    "2500:0021": ("usrp_b200mini_fpga.bin",),
    "2500:0022": ("usrp_b205mini_fpga.bin",),
    "3923:7813": ("usrp_b200_fpga.bin",),
    "3923:7814": ("usrp_b210_fpga.bin",),
}
_PORTS = ("RX2", "TX/RX")
_LISTEN_S = 1.1
_USB2_MOST_HZ = 8e6
_HEADROOM_DB = 20
"""Over the loudest 2 ms: about 10 dB for the peaks of OFDM, and 10 dB for a jammer."""
_FAINT_DBFS = -65
"""Within 10 dB of a 12-bit converter's own noise."""
_LOUDER_DB = 6


class _Reception(NamedTuple):
    mean_dbfs: float
    loudest_dbfs: float
    clipped_share: float
    coverage: float | None
    """None if the radio cannot tell."""
    gain_db: float


def check_radio(radio: Radio) -> Iterator[Finding]:
    if radio.is_b200:
        devices = _usb_devices()
        before = [_images(devices), _usb_device(devices), _udev_rules(devices)]
        yield from before
        if any(finding.status == FAIL for finding in before):
            return
    ports = sorted(_PORTS, key=lambda port: port != radio.antenna) if radio.is_b200 else [radio.antenna]
    if radio.antenna and radio.antenna not in ports:
        yield Finding("Antenna", FAIL, f"a B200 has no port {radio.antenna}", "pass --antenna RX2 or TX/RX")
        return
    try:
        heard = {port: _listen(replace(radio, antenna=port)) for port in ports}
    except SettingRefused as error:
        detail, _, fix = str(error).rpartition(": ")
        yield Finding("Radio", FAIL, detail, fix)
        return
    except PhyGuardError as error:
        yield Finding("Radio", FAIL, str(error), "close other programs that use it, and plug it in again")
        return
    if radio.is_b200:
        # Until UHD has loaded its firmware, a B200 shows as USB 2 on any port. So ask only now.
        yield _usb_speed(_usb_devices(), radio)
        yield _antenna(heard, radio)
    yield _overflows(heard[ports[0]], radio)
    yield _headroom(heard[ports[0]])


def _sysfs_value(device: Path, name: str) -> str:
    return (device / name).read_text().strip()


def _usb_devices() -> dict[Path, str]:
    """Return the id of each B200 on the bus, by its folder in sysfs."""
    folders = (path.parent for path in sorted((ROOT / "sys/bus/usb/devices").glob("*/idVendor")))
    ids = {
        folder: f"{_sysfs_value(folder, 'idVendor')}:{_sysfs_value(folder, 'idProduct')}"
        for folder in folders
    }
    return {folder: usb_id for folder, usb_id in ids.items() if usb_id in _IMAGES_BY_USB_ID}


def _images(devices: dict[Path, str]) -> Finding:
    fix = "sudo apt install uhd-host && sudo uhd_images_downloader -t b2xx"
    try:
        version = uhd_version()
    except PhyGuardError as error:
        return Finding("UHD images", FAIL, str(error), "install gr-uhd (apt: gnuradio; conda: gnuradio-uhd)")
    prefixes = (ROOT / Path(sys.base_prefix).relative_to("/"), ROOT / "usr/local", ROOT / "usr")
    folders = [Path(path) for path in os.environ.get("UHD_IMAGES_DIR", "").split(os.pathsep) if path]
    places = f"share/uhd/{version}/images", "share/uhd/images"
    folders += [prefix / place for prefix in prefixes for place in places]
    folder = next((folder for folder in folders if folder.is_dir()), None)  # UHD looks in no later one
    if folder is None:
        return Finding("UHD images", FAIL, "there is no folder of firmware and FPGA images", fix)
    fpga = {name for usb_id in devices.values() or ["2500:0020"] for name in _IMAGES_BY_USB_ID[usb_id]}
    if missing := [name for name in ("usrp_b200_fw.hex", *sorted(fpga)) if not (folder / name).is_file()]:
        return Finding("UHD images", FAIL, f"{folder} lacks {', '.join(missing)}", f"{fix} -i {folder}")
    return Finding("UHD images", OK, str(folder))


def _usb_device(devices: dict[Path, str]) -> Finding:
    if devices:
        return Finding(
            "USB device", OK, ", ".join(f"{usb_id} at {path.name}" for path, usb_id in devices.items())
        )
    fix = (
        "plug it in with a USB 3 cable and no hub; in a container or virtual machine, pass the device through"
    )
    return Finding("USB device", FAIL, "no B200 or B210 is on the bus", fix)


def _udev_rules(devices: dict[Path, str]) -> Finding:
    fix = "sudo apt install uhd-host && sudo udevadm control --reload-rules && sudo udevadm trigger"
    for device in devices:
        node = (
            ROOT
            / f"dev/bus/usb/{int(_sysfs_value(device, 'busnum')):03}/{int(_sysfs_value(device, 'devnum')):03}"
        )
        if not os.access(node, os.R_OK | os.W_OK):
            return Finding("udev rules", FAIL, f"you may not open {node}", fix)
    for folder in ("etc", "lib", "usr/lib"):
        for rules in (ROOT / folder / "udev/rules.d").glob("*.rules"):
            if rules.is_file() and os.access(rules, os.R_OK) and b'{idVendor}=="2500"' in rules.read_bytes():
                return Finding("udev rules", OK, str(rules))
    return Finding("udev rules", WARN, "no rule names a USRP, so only root can open it", fix)


def _usb_speed(devices: dict[Path, str], radio: Radio) -> Finding:
    mbps = min((float(_sysfs_value(device, "speed")) for device in devices), default=0)
    if mbps >= 5000:
        return Finding("USB 3", OK, f"{mbps:g} Mb/s")
    detail = f"the link is {mbps:g} Mb/s, which carries about {format_hz(_USB2_MOST_HZ, 'S/s')} at most"
    status = FAIL if radio.rate_hz > _USB2_MOST_HZ else WARN
    return Finding("USB 3", status, detail, "use a USB 3 port and cable, with no hub")


def _listen(radio: Radio) -> _Reception:
    windows: list[Window] = []
    top, sink = WindowFlowgraph(Feed(radio, duration_s=_LISTEN_S)), window_callback("Windows", windows.append)
    top.connect(top.synchronizer, sink)
    deadline_s = time.monotonic() + PATIENCE_S
    top.run_to_end(lambda: time.monotonic() > deadline_s)
    assert isinstance(top.origin, OpenRadio)
    gain_db, has_timestamps = top.origin.gain_db, top.origin.has_timestamps
    del top
    gc.collect()  # lets go of the device
    if not (usable := [window for window in windows if window.has_spectrum]):
        raise PhyGuardError("the radio opened, but gave no usable samples")
    rows = [window.total(window.power[window.frames > 0]) for window in usable]
    return _Reception(
        float(to_db(sum(power.mean() for power in rows) / len(rows))),
        float(to_db(max(power.max() for power in rows))),
        max(window.clipped_share for window in usable),
        min(window.coverage for window in windows) if has_timestamps else None,
        gain_db,
    )


def _antenna(heard: dict[str, _Reception], radio: Radio) -> Finding:
    (port, here), (other, there) = heard.items()
    detail = f"{port} hears {here.mean_dbfs:.0f} dBFS and {other} {there.mean_dbfs:.0f} dBFS"
    if there.mean_dbfs - here.mean_dbfs > _LOUDER_DB:
        return Finding(
            "Antenna", FAIL, detail, f"move the antenna to {port} of RF A, or pass --antenna {other}"
        )
    if here.mean_dbfs - there.mean_dbfs < 3 and here.loudest_dbfs - here.mean_dbfs < 3:
        fix = f"both may be only noise: check that the antenna is on RF A and {format_hz(radio.frequency_hz)} is in use"
        return Finding("Antenna", WARN, detail, fix)
    return Finding("Antenna", OK, detail)


def _overflows(heard: _Reception, radio: Radio) -> Finding:
    rate = format_hz(radio.rate_hz, "S/s")
    if heard.coverage is None:
        detail = "unknown: this radio's samples come with no timestamps"
        return Finding(
            "Overflows", WARN, detail, "run phyguard monitor, which infers them from the host's clock"
        )
    if heard.coverage >= 0.99:
        return Finding("Overflows", OK, f"none at {rate}")
    detail = f"only {heard.coverage:.0%} of a window arrived at {rate}"
    return Finding("Overflows", WARN, detail, "lower --rate, or set the CPU governor to performance")


def _headroom(heard: _Reception) -> Finding:
    headroom_db = -heard.loudest_dbfs
    detail = f"{headroom_db:.0f} dB over the loudest 2 ms, at a gain of {heard.gain_db:g} dB"
    lower_db = heard.gain_db - max(_HEADROOM_DB - headroom_db, 6)
    lower = f"pass --gain {lower_db:.0f}" if lower_db >= 0 else "put an attenuator before the radio"
    if heard.clipped_share >= 0.001:
        return Finding("Headroom", FAIL, f"none: {heard.clipped_share:.1%} of samples clip", lower)
    if headroom_db < _HEADROOM_DB:
        return Finding("Headroom", WARN, f"only {detail}, so a jammer would clip", lower)
    if heard.mean_dbfs < _FAINT_DBFS and headroom_db > _HEADROOM_DB + 10:
        fix = f"pass --gain {heard.gain_db + 10:g}"
        return Finding("Headroom", WARN, f"{detail}, and the air is near the converter's own noise", fix)
    return Finding("Headroom", OK, detail)
