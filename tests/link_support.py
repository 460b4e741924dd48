"""Runs KPI samples through a link baseline, which learns from its own findings alone."""

import csv
from datetime import datetime

import numpy as np
from gnuradio.phyguard.kpi.baseline import LinkBaseline
from gnuradio.phyguard.kpi.limits import is_possible
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.resample import Downsampler
from gnuradio.phyguard.kpi.schema import INDEX, NAMES

_GNETTRACK = {"RSRP": "rsrp_dbm", "RSRQ": "rsrq_db", "SNR": "snr_db", "CQI": "cqi", "RSSI": "rssi_dbm"}


def findings(times_s, values, window_s=0.5, hop_s=0.5, steps=32, baseline=None):
    """Return each window's start, and its finding."""
    baseline, grid, found = baseline or LinkBaseline(), Downsampler(steps), []
    starts_s = np.arange(0, times_s[-1] + 0.11 - window_s, hop_s).round(6)
    for start_s in starts_s.tolist():
        window = grid(times_s, values, start_s, start_s + window_s), start_s, start_s + window_s
        found.append(baseline.judge(*window))
        if found[-1].p_interference <= 0.5:
            baseline.learn(*window)
    return starts_s, found


def alarms(*samples, **windows):
    starts_s, found = findings(*samples, **windows)
    return starts_s, np.array([finding.p_interference > 0.5 for finding in found])


def whole_log(path):
    log = read_log(path)
    return log.times_s, log.values


def gnettrack(path):
    """Return a G-NetTrack log's last row of each second, in seconds from its start."""
    with path.open() as file:
        rows = {datetime.strptime(row["Timestamp"], "%Y.%m.%d_%H.%M.%S"): row for row in csv.DictReader(file)}
    times = sorted(rows)
    values = np.full((len(rows), len(NAMES)), np.nan)
    for n, time in enumerate(times):
        for column, kpi in _GNETTRACK.items():
            if rows[time][column] != "-" and is_possible(kpi, value := float(rows[time][column])):
                values[n, INDEX[kpi]] = value
    return np.array([(time - times[0]).total_seconds() for time in times]), values


def srsran_alarms(folder, run, window_s=0.5, hop_s=0.5, steps=32):
    """Return the alarms of the windows that lie wholly in ``jammed``, ``clean``, ``fade`` or ``after`` time."""
    starts_s, alarmed = alarms(
        *whole_log(folder / f"{run}.kpi.csv"), window_s=window_s, hop_s=hop_s, steps=steps
    )
    with (folder / f"{run}.schedule.csv").open() as file:
        rows = list(csv.DictReader(file))
    kinds = np.array([row["kind"] if row["label"] == "benign" else "jammed" for row in rows])
    edges_s = np.array([float(row["start"]) for row in rows])
    first, last = (kinds[edges_s.searchsorted(starts_s + s) - 1] for s in (1e-4, window_s - 1e-4))
    return {kind: alarmed[(first == kind) & (last == kind)] for kind in ("jammed", "clean", "fade", "after")}
