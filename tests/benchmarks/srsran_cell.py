"""Five jammers and a fade on a real LTE stack, at default settings (srsRAN, software channel; 15 s of distinct air).

Targets: with the UE's KPIs, 9 of the 10 jammed windows found and named, and no false alarm. KPIs from a calm stretch
add no alarm.
"""

import csv
from dataclasses import replace

from _jamming import options, share
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.logs.replay import LogReplay
from gnuradio.phyguard.recordings.datasets.windows import recording_windows
from gnuradio.phyguard.recordings.iq import open_recording
from support import SHARED_DATA


def main(args):
    path = SHARED_DATA / "srsran/jammed"
    windows = list(recording_windows(open_recording(path), LogReplay(read_log(f"{path}.kpi.csv"), "log")))
    with path.with_suffix(".schedule.csv").open() as file:
        schedule = list(csv.DictReader(file))
    truth = [
        next(row["label"] for row in schedule if window.start_s < float(row["end"])) for window in windows
    ]
    views = {
        "its KPIs": lambda window: window,
        "no KPIs": lambda window: replace(window, kpi=window.kpi * float("nan")),
        "calm KPIs": lambda window: replace(window, kpi=windows[1].kpi),
    }
    print(f"{'':12}{'found':20}{'named':20}false alarms")
    for name, view in views.items():
        detector = Detector(args.model)
        pairs = [
            (label, detector.judge(view(window))["label"])
            for label, window in zip(truth, windows, strict=True)
        ]
        jammed = [(label, said) for label, said in pairs if label != "benign"]
        found, named = share(said != "benign" for _, said in jammed), share(a == b for a, b in jammed)
        print(
            f"{name:12}{found:20}{named:20}{share(said != label for label, said in pairs if label == 'benign')}"
        )


if __name__ == "__main__":
    print(__doc__)
    main(options(__doc__))
