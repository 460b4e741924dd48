import base64
import io
import json
import re
import socket
from html.parser import HTMLParser

import numpy as np
import pytest
from browser import CHROMIUM, chromium
from day_log import write_day
from gnuradio.phyguard.core.clock import format_utc
from gnuradio.phyguard.recordings.iq.sigmf.writer import write_sigmf
from gnuradio.phyguard.report.charts import COLOURS
from gnuradio.phyguard.report.logs import read_logs
from gnuradio.phyguard.report.page import write_report
from PIL import Image, ImageColor
from verdict_support import START_UTC_S, jamming_verdicts

HOSTILE = '</style></title><script>alert(1)</script><img src="x.png">$\\frac{$ "&amp;'
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")


class Page(HTMLParser):
    """``rows`` holds each section's table rows as lists of text."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self._section, self._cell = [], {}, "", "top", False
        self.feed(path.read_text())

    def handle_starttag(self, name, attributes):
        self.tags.append((name, dict(attributes)))
        if name == "section":
            self._section = dict(attributes)["id"]
        elif name == "tr":
            self.rows.setdefault(self._section, []).append([])
        elif name in ("td", "th"):
            self.rows[self._section][-1].append("")
            self._cell = True

    def handle_endtag(self, name):
        self._cell &= name not in ("td", "th")

    def handle_data(self, text):
        self.text += text
        if self._cell:
            self.rows[self._section][-1][-1] += text


def save(path, records, tail=""):
    path.write_text("".join(json.dumps(record) + "\n" for record in records) + tail)
    return path


def untimed(verdicts):
    return [verdict | {"utc": None, "sensor": None} for verdict in verdicts]


def test_minimal_logs_of_both_chains_with_events_and_a_torn_line(cli, tmp_path):
    jamming = untimed(jamming_verdicts([(2, 5, "pulse")], 10))
    jamming.insert(
        4, {"event": "health", "kind": "clipping", "active": True, "message": "it clips", "start": 1.5}
    )
    jamming.insert(9, {"event": "start", "chain": "jamming", "kind": "sweep", "start": 2, "end": 3})
    spoofing = [
        {
            "index": k,
            "spoofed": 100 <= k < 120,
            "reason": "jump",
            "score": -31.2,
            "aoa_deg": -21.3,
            "rss_db": -4.2,
        }
        for k in range(200)
    ]
    logs = save(tmp_path / "a", jamming, '{"start": 10.0, "en'), save(tmp_path / "b", spoofing)
    assert cli("report", *logs, "-o", tmp_path / "page").status == 0
    page = Page(tmp_path / "page")
    assert page.rows["events"][1::2] == [
        ["1", "a", "pulse", "2.00 s", "3.00 s", "-0.200 MHz", "100 kHz", "+10.0 dB", "90%"],
        ["2", "b", "jump", "snapshot 100", "20 snapshots", "20", "-21.3°", "-4.2 dB", "-31.2"],
    ]
    assert page.rows["health"][1] == ["a", "1.50 s", "it clips"]
    assert "skipped a line that is no whole verdict (line 23)" in page.text


def test_rotated_logs_are_joined_in_order_and_a_restart_stays_on_the_axis(tmp_path):
    first = jamming_verdicts([(8, 12, "pulse")], 20)
    again = [
        v | {"utc": format_utc(START_UTC_S + 100 + v["start"])}
        for v in jamming_verdicts([(1, 4, "sweep")], 8)
    ]
    newer, older = save(tmp_path / "log", first[20:] + again), save(tmp_path / "log.1", first[:20])
    other = save(tmp_path / "mast", [verdict | {"sensor": "mast"} for verdict in first])
    (roof, mast), notes = read_logs([newer, older, other, newer])
    assert [(e.details["kind"], e.start - START_UTC_S, e.length) for e in roof.events] == [
        ("pulse", 8, 4),
        ("sweep", 101, 3),
    ]
    assert (roof.runs, len(roof.codes), mast.name, len(mast.events), notes) == (2, 56, "mast", 1, [])


def test_runs_that_cannot_share_an_axis_stay_apart(tmp_path):
    verdicts = jamming_verdicts([], 5)
    logs = [
        save(tmp_path / "twice", untimed(verdicts * 2)),
        *(save(tmp_path / name, verdicts) for name in "ab"),
    ]
    assert [(trace.name, len(trace.codes)) for trace in read_logs(logs)[0]] == [
        ("roof", 10),
        ("roof, run 2", 10),
        ("twice", 10),
        ("twice, run 2", 10),
    ]


@pytest.mark.parametrize("origin_s", [0, START_UTC_S])
def test_a_schedule_gives_the_matrix_and_the_delays(tmp_path, origin_s):
    log = save(
        tmp_path / "log", jamming_verdicts([(3, 4, "sweep"), (4, 6, "pulse"), (15, 15.5, "pulse")], 20)
    )
    schedule = tmp_path / "schedule.csv"
    schedule.write_text(
        f"start,end,label\n{origin_s + 2.2},{origin_s + 6},pulse\n{origin_s + 10},{origin_s + 12},tone\n"
    )
    page = Page(write_report(tmp_path / "page", log, schedule=schedule))
    head, benign, tone, pulse, _, found, missed = page.rows["accuracy"]
    assert [head[1:], benign, tone, pulse] == [
        ["benign", "single_tone", "pulse", "sweep"],
        ["benign", "27", "0", "1", "0"],
        ["single_tone", "4", "0", "0", "0"],
        ["pulse", "1", "0", "4", "2"],
    ]
    assert (found[3:], missed[3:]) == (["1.30 s", "2.30 s", "86%"], ["missed", "never", "0%"])
    assert "31 of 39 verdicts are right (79.49%). 1 false alarm in 28" in page.text


def test_spoofing_is_scored_and_unlisted_time_is_not_if_clean_time_is_listed(tmp_path):
    log = save(tmp_path / "log", [{"index": k, "time": k / 10, "spoofed": 53 <= k < 80} for k in range(200)])
    (tmp_path / "s.csv").write_text("start,end,label\n0,5,off\n5,8,laptop\n")
    rows = Page(write_report(tmp_path / "page", log, schedule=tmp_path / "s.csv")).rows["accuracy"]
    assert (rows[1], rows[2], rows[4][3]) == (["genuine", "50", "0"], ["spoofed", "3", "27"], "0.30 s")


def test_the_recording_shows_the_jammer_in_its_place_and_its_annotations_are_the_truth(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.01, 4_000_000).astype(np.float32).view(np.complex64)
    samples[1_000_000:] += 0.3 * np.exp(2j * np.pi * 0.25 * np.arange(1_000_000))
    note = {"core:sample_start": 1_000_000, "core:sample_count": 1_000_000, "core:label": "single_tone"}
    recording = write_sigmf(tmp_path / "air", [samples], 0.5e6, 868e6, annotations=[note])
    log = save(tmp_path / "log", untimed(jamming_verdicts([(2, 4, "single_tone")], 4)))
    page = Page(write_report(tmp_path / "page", [log], recording))
    assert "8 of 8 verdicts are right" in page.text
    sources = [attributes["src"] for name, attributes in page.tags if name == "img"][-2:]
    for source, onset in zip(sources, (0.2, 0.5), strict=True):
        picture = np.array(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).convert("L"))
        rows, columns = np.nonzero(picture > 180)
        assert np.median(rows) / 256 == pytest.approx(0.25, abs=0.01)  # from the top
        assert columns.min() / picture.shape[1] == pytest.approx(onset, abs=0.01)


def test_kpis_from_verdicts_and_from_a_log_are_plotted(cli, tmp_path):
    log = save(
        tmp_path / "log", [v | {"kpi": {"cqi": v["start"], "snr_db": "?"}} for v in jamming_verdicts([], 10)]
    )
    (tmp_path / "kpi.csv").write_text(
        "time,rtt_ms\n" + "".join(f"{START_UTC_S + k},{700 + 20 * k}\n" for k in range(10))
    )
    assert cli("report", log, "--kpi", tmp_path / "kpi.csv", "-o", tmp_path / "page").status == 0
    text = Page(tmp_path / "page").text
    assert re.search(r"cqi05(10)?rtt_ms700800", text)
    assert "snr_db" not in text


def test_users_text_stays_text(tmp_path):
    verdicts = [
        v | {"sensor": HOSTILE, "model": HOSTILE + "\ud800"} for v in jamming_verdicts([(1, 3, HOSTILE)], 5)
    ]
    verdicts[3] |= {"confidence": HOSTILE, "interference": {"offset_hz": HOSTILE}, "kpi": {HOSTILE: [1]}}
    log = save(
        tmp_path / "<b>", [*verdicts, {"event": "health", "message": HOSTILE}, [1], {"start": HOSTILE}]
    )
    page = Page(write_report(tmp_path / "page", log, title=HOSTILE))
    assert page.rows["events"][1][1:3] == [HOSTILE, HOSTILE]
    assert (page.rows["models"][1][1], page.rows["health"][1][2]) == (HOSTILE + "?", HOSTILE)
    assert not {"script", "img"} & {name for name, _ in page.tags}
    assert all(attributes.get("href", "#").startswith(("#", "data:")) for _, attributes in page.tags)


def test_bad_input_is_named_and_nothing_is_overwritten(cli, tmp_path):
    log = save(tmp_path / "log", [verdict | {"rate_hz": 2e6} for verdict in jamming_verdicts([], 5)])
    (tmp_path / "text").write_text("    0.00 -    0.50 s  benign        99%\n")
    (tmp_path / "late.csv").write_text("start,end,label\n2031-01-01T00:00:00Z,2031-01-01T00:01:00Z,pulse\n")
    other = write_sigmf(tmp_path / "other", [np.ones(100, np.complex64)], 1e6)
    for words, message in [
        ((tmp_path / "text",), "with --json"),
        ((save(tmp_path / "empty", []),), "there are no verdicts"),
        ((tmp_path / "absent",), "absent: No such file"),
        ((log, "--schedule", tmp_path / "late.csv"), "late.csv misses roof"),
        ((log, "--recording", other), "is at 1 MS/s"),
        ((log, "-o", log), "is also an input"),
    ]:
        result = cli("report", "-o", tmp_path / "page", *words)
        assert (result.status, message in result.log) == (1, True), result.log
    assert not (tmp_path / "page").exists()


def test_a_flood_of_sensors_and_events_stays_under_10_mb(tmp_path):
    flicker = jamming_verdicts([(4 * k, 4 * k + 1.5, "pulse") for k in range(50)], 200)
    rng = np.random.default_rng(0)
    names = ("rssi_dbm", "noise_dbm", "snr_db", "cqi", "rtt_ms", "jitter_ms")
    verdicts = [
        verdict | {"sensor": f"s{n}", "kpi": dict(zip(names, rng.random(6), strict=True))}
        for n in range(40)
        for verdict in flicker
    ]
    path = write_report(tmp_path / "page", save(tmp_path / "log", verdicts))
    assert path.stat().st_size < 10e6
    assert "Only the 1,000 longest of 2,000 are listed" in path.read_text()


def test_rows_past_the_first_are_counted(tmp_path):
    verdicts = [verdict | {"gain_db": verdict["end"]} for verdict in jamming_verdicts([], 250)]
    health = [{"event": "health", "message": f"fault {k}", "sensor": "roof"} for k in range(900)]
    page = Page(write_report(tmp_path / "page", save(tmp_path / "log", health + verdicts)))
    assert (len(page.rows["models"]), len(page.rows["health"])) == (201, 201)
    assert "Not listed: 300 later rows" in page.text and "Not listed: 700 later rows" in page.text


def requests_of(page, *options):
    """Return what the page asks for: Chromium logs each request with the origin that made it."""
    netlog = page.with_suffix(".netlog")
    result = chromium(page, f"--log-net-log={netlog}", "--enable-logging=stderr", *options)
    return re.findall(
        r'"initiator":"(?:null|file://)"[^\n]*?"url":"([^"]+)"', netlog.read_text()
    ), result.stderr


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    write_day(folder / "log")
    page = write_report(folder / "day.html", folder / "log")
    (folder / "log").unlink()
    return page


def test_a_day_is_small_and_complete(day):
    assert day.stat().st_size < 1e6
    page = Page(day)
    assert "48 jamming events in 171,000 verdicts" in page.text
    assert [(row[1], row[4]) for row in page.rows["models"][1:]] == [
        ("3fa9c1d2", "86,400"),
        ("5b2e77a0", "84,600"),
    ]


@needs_chromium
def test_chromium_draws_a_day_with_no_request(day):
    requests, console = requests_of(day, f"--screenshot={day.with_suffix('.png')}", "--window-size=1280,600")
    assert (requests, "Content Security Policy" in console) == ([], False)
    pixels = np.array(Image.open(day.with_suffix(".png")).convert("RGB"))
    for label in ("benign", "single_tone", "pulse", "wideband", "sweep"):
        assert (pixels == ImageColor.getrgb(COLOURS[label])).all(axis=2).sum() > 300  # more than its key


@needs_chromium
def test_a_request_would_have_been_seen(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{ours.getsockname()[1]}/x.png"
        (tmp_path / "page.html").write_text(f'<img src="{address}">')
        assert requests_of(tmp_path / "page.html", "--dump-dom")[0] == [address]


def test_a_scan_has_a_lane_and_a_row_for_each_channel(cli, tmp_path):
    rng, channels_hz, visit = np.random.default_rng(0), [1575.42e6, 1227.6e6, 1176.45e6] * 12, 50_000
    samples = 0.01 * rng.standard_normal((len(channels_hz), 2 * visit), np.float32).view(np.complex64)
    samples[::3] += 0.05 * np.exp(0.2j * np.pi * np.arange(visit))
    meta = tmp_path / "air.sigmf-meta"
    write_sigmf(meta, [samples.ravel()], 1e6, channels_hz[0])
    captures = [{"core:sample_start": k * visit, "core:frequency": hz} for k, hz in enumerate(channels_hz)]
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"captures": captures}))
    log = save(tmp_path / "log.jsonl", cli("detect", meta, "--json").records)
    page = Page(write_report(tmp_path / "report.html", log, meta))

    assert [(row[0], row[2].partition(" ")[2]) for row in page.rows["channels"][1:]] == [
        ("1.17645 GHz", "(0.0%)"),
        ("1.2276 GHz", "(0.0%)"),
        ("1.57542 GHz", "(100.0%)"),
    ]
    assert (
        len(page.rows["events"]) == len(page.rows["models"]) == 2 and "3 channels" in page.rows["models"][1]
    )
    band, *_, spectrogram = (
        np.array(Image.open(io.BytesIO(base64.b64decode(found["src"].partition(",")[2]))).convert("RGB"))
        for name, found in page.tags
        if name == "img"
    )
    assert list(map(tuple, band[:, 250])) == [
        ImageColor.getrgb(COLOURS[k]) for k in ("single_tone", "benign", "benign")
    ]
    brightest = spectrogram[:, 100:, 1].argmax(axis=0) / len(spectrogram)
    assert brightest == pytest.approx(np.full(len(brightest), 0.4 / 3), abs=0.01)


def test_events_in_utc_start_at_their_onset_and_an_alert_is_one(tmp_path):
    verdicts = jamming_verdicts([(1.2, 2.8, "pulse"), (6.1, 6.3, "wideband")], 10)
    verdicts[2]["onset"], verdicts[5]["ceased"], verdicts[3]["onset"] = 1.2, 2.8, "soon"
    verdicts[12] |= {"alert": {"start": 6.1, "end": 6.22, "label": "wideband"}, "ceased": 6.3}
    (history,), _ = read_logs([save(tmp_path / "log", verdicts)])
    times_s = [time - START_UTC_S for event in history.events for time in event[:2]]
    assert times_s == pytest.approx([1.2, 2.8, 6.1, 6.3], abs=1e-5)


def test_kpis_of_your_own_are_plotted(tmp_path):
    verdicts = [verdict | {"kpi": {"evm": 0.1, HOSTILE: 1}} for verdict in jamming_verdicts([], 3)]
    write_report(tmp_path / "page.html", [save(tmp_path / "log", verdicts)])
    page = Page(tmp_path / "page.html")
    assert "evm" in page.text and "alert(1)" not in page.text
