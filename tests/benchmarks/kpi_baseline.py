"""Interference found from KPIs alone, and false alarms, on the srsRAN runs and the G-NetTrack logs."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
from _measuring import table_head, table_line
from gnuradio.phyguard.kpi.baseline import LinkBaseline
from gnuradio.phyguard.kpi.resample import Downsampler
from link_support import alarms, gnettrack, srsran_alarms, whole_log
from support import SHARED_DATA

PART_S = 120


def share(alarmed, hop_s=0.5):
    return f"{alarmed.sum()} of {len(alarmed)} ({alarmed.mean():.1%}; {len(alarmed) * hop_s:.0f} s)"


def srsran():
    print("srsRAN, software channel. Windows of 0.5 s that alarm; run1 begins with `jammed`.")
    table_head("Run", "Hop", "Jammed", "Clean", "Fade", "Recovery")
    for run, hop_s in (("jammed", 0.5), ("run1", 0.5), ("run2", 0.5), ("run1", 0.05), ("run2", 0.05)):
        by_kind = srsran_alarms(SHARED_DATA / "srsran", run, hop_s=hop_s)
        table_line(run, f"{hop_s} s", *(share(alarmed, hop_s) for alarmed in by_kind.values()))


def real_modems():
    print("\nReal, benign 5G logs. Most false alarms come early, so each is also cut up.")
    table_head("Log", "Whole", f"Starting afresh every {PART_S} s")
    for path in sorted(SHARED_DATA.glob("kpi/gnettrack_*.csv")):
        times_s, values = gnettrack(path)
        parts = [times_s // PART_S == part for part in np.unique(times_s // PART_S)]
        afresh = [alarms(times_s[part] - times_s[part][0], values[part])[1] for part in parts]
        table_line(path.stem, share(alarms(times_s, values)[1]), share(np.concatenate(afresh)))


def cost():
    grid, count = Downsampler()(*whole_log(SHARED_DATA / "srsran/run1.kpi.csv"), 0.5, 1.0), 2000
    for name, kpi in (("with", grid), ("without", np.full_like(grid, np.nan))):
        baseline, spent_s = LinkBaseline(), {"judge": 0.0, "learn": 0.0}
        for n in range(count):
            for call in spent_s:
                began_s = time.process_time()
                getattr(baseline, call)(kpi, n / 2, n / 2 + 0.5)
                spent_s[call] += time.process_time() - began_s
        print(
            f"CPU a window {name} KPIs:", *(f"{call} {1e3 * s / count:.3f} ms" for call, s in spent_s.items())
        )


if __name__ == "__main__":
    srsran()
    real_modems()
    print()
    cost()
