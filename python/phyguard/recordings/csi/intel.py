"""Logs of the Linux 802.11n CSI Tool for the Intel 5300."""

import struct
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.log import log
from ...csi.geometry import Array
from ...csi.snapshots import Snapshots
from ...csi.stored import Rows

_NOMINAL_CARRIER_HZ = 5.32e9
"""A log gives neither the channel nor the antennas' places. Its phase is not used, so neither matters."""
_REPORT, _HEADER_BYTES, _WIDE_CHANNEL = 0xBB, 21, 0x800


def _reports(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yield each whole CSI record and its place. csiread trusts a record's lengths, so they are checked first."""
    at = count = 0
    with path.open("rb") as file:
        while len(start := file.read(2)) == 2:
            size = int.from_bytes(start, "big")
            record = file.read(size)
            if not size or len(record) < size or (record[0] == _REPORT and not _is_whole(record)):
                break
            if record[0] == _REPORT and _has_antennas(record):
                count += 1
                yield at, record
            at += 2 + size
    if not count:
        raise InputError(f"{path} is not an Intel 5300 log: it holds no CSI record")
    if at < path.stat().st_size:
        log.warning("%s is cut short or damaged at byte %d: using the %d packets before", path, at, count)


def _is_whole(record: bytes) -> bool:
    if len(record) < _HEADER_BYTES:
        return False
    antennas, streams, stated = struct.unpack_from("<BB6xH", record, 9)
    payload = (30 * (antennas * streams * 16 + 3) + 7) // 8
    return 0 < antennas <= 3 and 0 < streams <= 3 and payload == stated <= len(record) - _HEADER_BYTES


def _has_antennas(record: bytes) -> bool:
    return all(record[16] >> 2 * chain & 3 < 3 for chain in range(record[9]))


def _is_wide(record: bytes) -> bool:
    return bool(struct.unpack_from("<H", record, 19)[0] & _WIDE_CHANNEL)


def read_intel(path: Path) -> Snapshots:
    """Return the first spatial stream of each packet."""
    import csiread

    if not path.is_file():
        raise InputError(f"{path} does not exist")
    places, time_s, wide, last, elapsed = array("q"), array("d"), 0, None, 0
    for at, record in _reports(path):
        microseconds = int.from_bytes(record[1:5], "little")
        elapsed += 0 if last is None else (microseconds - last) % 2**32
        last, wide = microseconds, wide + _is_wide(record)
        places.append(at)
        time_s.append(elapsed / 1e6)
    mostly_wide = wide > len(places) / 2

    def read(start: int, stop: int) -> NDArray:
        csi = np.full((stop - start, 3, 30), np.nan, np.complex64)
        with path.open("rb") as file, np.errstate(all="ignore"):  # a packet with no power becomes NaN
            for out, at in zip(csi, places[start:stop], strict=True):
                file.seek(at)
                record = file.read(int.from_bytes(file.read(2), "big"))
                if not (_is_whole(record) and _has_antennas(record)):
                    raise InputError(f"{path} was replaced while it was being read: try again")
                if _is_wide(record) == mostly_wide:  # other subcarriers are not comparable
                    parser = csiread.Intel(
                        None, nrxnum=3, ntxnum=3, if_report=False
                    )  # it never clears buffers
                    parser.pmsg(record)
                    out[:] = parser.get_scaled_csi()[0, :, :, 0].T
        return csi

    frequencies = _NOMINAL_CARRIER_HZ + 312.5e3 * csiread.scidx(*((40, 4) if mostly_wide else (20, 2)))
    csi = Rows((len(places), 3, 30), np.complex64, read)
    return Snapshots(str(path), Array.line(3, 0, frequencies), csi, np.frombuffer(time_s), coherent=False)
