import shutil
import threading
from types import SimpleNamespace

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.blocks.runtime.names import EVENTS
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.recordings.iq.capture import ring as module
from gnuradio.phyguard.recordings.iq.capture.folder import LEDGER
from gnuradio.phyguard.recordings.iq.capture.ring import EventCapture

RATE_HZ = 1e5
AIR = (
    (np.random.default_rng(0).integers(-32768, 32768, 2_000_000) / 32768)
    .astype(np.float32)
    .view(np.complex64)
)


def event(start_s, kind="pulse"):
    utc = f"2025-05-22T09:00:{start_s:05.2f}Z"
    return {
        "event": "start",
        "chain": "jamming",
        "kind": kind,
        "start": start_s,
        "utc": utc,
        "sensor": "../roof",
    }


def take(capture, start_s, kind="pulse"):
    capture.request(event(start_s, kind), start_s)
    assert capture.wait(100)


def test_the_samples_around_an_event_are_saved_exactly(tmp_path):
    capture = EventCapture(tmp_path, RATE_HZ, 868e6)
    capture.push([AIR[:500_000]])
    capture.request(event(4), 4)
    capture.push([AIR[500_000:600_000]])  # the ring has wrapped, and the rest comes after the request
    assert capture.wait(100)
    saved = open_recording(tmp_path / "20250522T090004Z-.._roof-pulse")
    np.testing.assert_array_equal(saved.read(), AIR[350_000:550_000])
    assert saved.start_utc_s % 60 == pytest.approx(3.5)
    (note,) = saved.metadata["annotations"]
    assert (note["core:sample_start"], note["core:sample_count"], note["core:label"]) == (
        50_000,
        150_000,
        "pulse",
    )
    assert capture.outcomes == {"whole": 1, "short": 0, "missed": 0}


def test_a_capture_never_spans_an_overflow(tmp_path):
    capture = EventCapture(tmp_path, RATE_HZ)
    capture.push([AIR[:100_000]])
    capture.restart(1.3)
    capture.push([AIR[100_000:300_000]])
    take(capture, 1.5)
    np.testing.assert_array_equal(open_recording(next(tmp_path.glob("*meta"))).read(), AIR[100_000:270_000])
    assert capture.outcomes["short"] == 1


def test_a_stuck_disk_loses_the_capture_and_holds_nothing_up(tmp_path, monkeypatch):
    release, write = threading.Event(), module.write_sigmf
    monkeypatch.setattr(module, "write_sigmf", lambda *a, **k: release.wait() and write(*a, **k))
    capture = EventCapture(tmp_path, RATE_HZ)
    capture.push([AIR[:200_000]])
    for _ in range(20):
        capture.request(event(1), 1)
    capture.push([AIR])
    release.set()
    assert capture.wait(100)
    assert capture.outcomes == {"whole": 0, "short": 0, "missed": 20}
    assert [path.name for path in tmp_path.iterdir()] == [LEDGER]


def test_the_quota_deletes_its_own_oldest_across_restarts_and_nothing_else(tmp_path):
    def run(*kinds):
        capture = EventCapture(tmp_path, RATE_HZ, quota_bytes=1.7e6)
        capture.push([AIR[:300_000]])
        for kind in kinds:
            take(capture, 1, kind)
        capture.folder.close()
        return sorted(path.stem.split("roof-")[1] for path in tmp_path.glob("*.sigmf-data"))

    assert run("a", "b") == ["a", "b"]
    for path in list(tmp_path.glob("*-a.sigmf-*")):
        shutil.copy2(
            path, path.with_name(path.name.replace("-a.", "-c."))
        )  # the user's, named as the next would be
    with next(tmp_path.glob("*-b.sigmf-meta")).open("a") as edited:
        edited.write("\n")
    assert run("c", "d", "e") == ["b", "c", "d", "e"]


def test_a_nearly_full_disk_is_left_to_the_logs(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50e6))
    capture = EventCapture(tmp_path, RATE_HZ)
    capture.push([AIR[:300_000]])
    take(capture, 1)
    assert (capture.outcomes["missed"], "nearly full" in caplog.text) == (1, True)


def test_a_shared_folder_and_a_newer_ledger_are_refused(tmp_path):
    first = EventCapture(tmp_path, RATE_HZ)
    with pytest.raises(InputError, match="another program's captures"):
        EventCapture(tmp_path, RATE_HZ)
    first.folder.close()
    (tmp_path / LEDGER).write_text('{"version": 2}')
    with pytest.raises(InputError, match="newer gr-phyguard"):
        EventCapture(tmp_path, RATE_HZ)


def test_the_block_takes_events_on_its_port(tmp_path):
    top, sink = gr.top_block(), phyguard.iq_capture(tmp_path, RATE_HZ)
    top.connect(blocks.vector_source_c(AIR[:300_000]), sink)
    sink.to_basic_block()._post(EVENTS, pmt.to_pmt(event(1.0)))
    top.run()
    assert sink.capture.wait(100)
    np.testing.assert_array_equal(open_recording(next(tmp_path.glob("*meta"))).read(), AIR[50_000:250_000])
