"""The plain classes, as a notebook would use them:  python _plain.py FUNCTION ARGUMENT..."""

import sys


def jamming(path):
    from gnuradio.phyguard.jamming.judge import judge
    from gnuradio.phyguard.jamming.synchronizer import Synchronizer
    from gnuradio.phyguard.jamming.waterfall import Waterfall
    from gnuradio.phyguard.models.model import Model
    from gnuradio.phyguard.recordings.iq import open_recording

    recording, model, step = open_recording(path), Model.load(), 1 << 18
    waterfall, synchronizer = Waterfall(recording.rate_hz, 1024), Synchronizer()
    for first in range(0, recording.length, step):
        for window in synchronizer.push(
            waterfall.push(recording.read(first, min(step, recording.length - first)))
        ):
            print(judge(window, model)["label"])


def detect(path):
    from gnuradio import phyguard
    from matplotlib.figure import Figure

    recording, figure = phyguard.open_recording(path), Figure()
    verdicts = phyguard.detect(recording.read(), recording.rate_hz)
    verdicts.plot(figure.subplots())
    figure.savefig("verdicts.png")
    print(verdicts.to_table()["label"])


def kpis(path):
    from gnuradio.phyguard.kpi.logs.reader import read_log

    print(len(read_log(path).times_s))


def spoofing(path, model):
    from gnuradio.phyguard.csi.detector import Detector
    from gnuradio.phyguard.csi.model import SpoofModel
    from gnuradio.phyguard.recordings.csi import open_tracks

    for verdict in Detector(SpoofModel.load(model)).run(open_tracks(path)[0]):
        print(verdict["spoofed"])


def detect_spoofing(path, model):
    from gnuradio import phyguard

    print(len(phyguard.detect_spoofing(path, phyguard.SpoofModel.load(model))))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
