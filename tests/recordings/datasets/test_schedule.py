import pytest
from dataset_support import UTC_S, window_at
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.recordings.datasets.schedule import Entry, read_schedule
from gnuradio.phyguard.recordings.datasets.truth import AnnouncementLabeller, ScheduleLabeller


@pytest.fixture
def schedule(tmp_path):
    def read(text):
        (tmp_path / "s.csv").write_text(text)
        return read_schedule(tmp_path / "s.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label,tx_gain\n1,2.5,single_tone,10\n3,4,benign,\n",
        "\ufeffRun 7\r\n\r\nStart (s);End (s);Label;TX gain\r\n3;4;off;\r\n1;2,5;Single-Tone;10,0\r\n;;;\r\n",
        "Jammer\tstart_ms\tstop_ms\ttx-gain\nsingle tone\t1000\t2500\t10\nnone\t3000\t4000\tn/a\n",
        '{"start": 1, "end": 2.5, "label": "single_tone", "tx_gain": 10}\n{"start": 3, "end": 4, "label": "benign"}\n',
    ],
)
def test_a_schedule_as_people_save_it(schedule, text):
    assert schedule(text).entries == [Entry(1, 2.5, "single_tone", {"tx_gain": 10}), Entry(3, 4, "benign")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,label\n1,pulse\n", "no end column"),
        ("start,end,label\n2,1,pulse\n", "line 2: the entry does not end after"),
        ("start,end,label\n# a note\n#VALUE!,2,pulse\n", "line 3: an entry needs"),
        ("start,end,label\n1,2,\n", "line 2: an entry needs"),
        ("start,end,label\n1,3,pulse\n2,4,sweep\n", "lines 2 and 3 overlap"),
        ("start,end,label\n1,2,pulse\n1750000000,1750000001,sweep\n", "line 3: times must be all UTC"),
        ("start,end,label\n10:00,10:05,pulse\n", "no date"),
    ],
)
def test_an_unclear_schedule_is_refused(schedule, text, message):
    with pytest.raises(InputError, match=message):
        schedule(text)


def labels(labeller, starts_s, **changes):
    truths = (
        labeller(window_at(t, **{k: v + t if k == "utc_s" else v for k, v in changes.items()}))
        for t in starts_s
    )
    return [truth and truth.label + "?" * truth.straddles for truth in truths]


def test_windows_that_straddle_a_change_of_label_or_gain_are_marked(schedule):
    read = schedule("start,end,label,gain\n0.5,1.2,pulse,10\n1.2,2,pulse,20\n2.1,3,sweep,10\n")
    starts_s = [k / 2 for k in range(7)]
    assert labels(ScheduleLabeller(read), starts_s) == [
        "benign",
        "pulse",
        "pulse?",
        "pulse",
        "sweep?",
        "sweep",
        "benign",
    ]
    assert labels(ScheduleLabeller(read, None), starts_s) == [
        None,
        "pulse",
        "pulse?",
        "pulse",
        "sweep?",
        "sweep",
        None,
    ]


def test_a_utc_schedule_follows_the_windows_clock_and_reaches_only_so_far(schedule):
    read = schedule("start,end,label\n2025-06-15T17:06:41+02:00,2025-06-15T15:06:42Z,pulse\n")
    assert labels(ScheduleLabeller(read), [0, 1, 2, 3600], utc_s=UTC_S) == ["benign", "pulse", "benign", None]
    assert labels(ScheduleLabeller(read), [0], utc_s=UTC_S - 3600) == [None]
    with pytest.raises(InputError, match="misses the stream"):
        labels(ScheduleLabeller(read), [0], utc_s=UTC_S + 3600)
    with pytest.raises(InputError, match="--start-time"):
        labels(ScheduleLabeller(read), [0])


def test_announcements_hold_until_the_next():
    labeller = AnnouncementLabeller()
    for time_s, label in ((1.7, "off"), (UTC_S + 0.5, "pulse"), (0.8, "pulse")):
        labeller.announce({"label": label, "time": time_s})
    assert labels(labeller, [0, 0.5, 1, 1.5, 2], utc_s=UTC_S) == [None, "pulse", "pulse", "benign?", "benign"]
    labeller.announce(("pressed", "sweep"))
    assert labels(labeller, [2.5]) == ["sweep"]


def test_live_an_announcement_counts_from_its_arrival(monkeypatch):
    labeller = AnnouncementLabeller("benign")
    monkeypatch.setattr("time.time", lambda: UTC_S + 0.6)
    labeller.announce("wideband")
    assert labels(labeller, [0, 0.5, 1], utc_s=UTC_S, live=True) == ["benign", "wideband?", "wideband"]
