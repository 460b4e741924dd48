"""What the Qt displays cost, in CPU time, on simulated scenes:  python tests/benchmarks/displays.py"""

import statistics
import threading
import time

import numpy as np
import pmt
from gnuradio import gr, phyguard
from gnuradio.phyguard.flowgraphs import runner
from gnuradio.phyguard.jamming.rows import ROW
from PyQt5.QtWidgets import QApplication


def cpu_ms(action, repeats):
    costs = []
    for _ in range(repeats):
        start_s = time.process_time()
        action()
        costs.append(1e3 * (time.process_time() - start_s))
    return statistics.median(costs)


def frame_ms(top, judge, display):
    top.msg_connect(judge, "verdicts_json", display, "verdicts")
    runner.run(top)
    display.widget.resize(display.widget.sizeHint())
    display.widget.refresh()
    return cpu_ms(display.widget.grab, 15)


def longest_span():
    """Return the CPU time of a frame, and the longest stretch of it that kept another thread waiting, in ms."""
    display, rng, rows = phyguard.jamming_display(600), np.random.default_rng(0), np.zeros(1, ROW)
    rows["index"], rows["settings"], rows["sums"][:, 0] = 299_999, (20e6, 1024, 2.4e9, 40, 0), 1
    display.widget.spectrogram.add(rows)
    for k in range(12_000):
        verdict = {
            "start": k / 20,
            "end": k / 20 + 0.5,
            "label": "benign",
            "jammed": False,
            "confidence": 0.9,
        }
        kpis = dict(zip(("snr_db", "rtt_ms", "dl_bler"), rng.random(3).tolist(), strict=True))
        display.handle_verdict(pmt.to_pmt(verdict | {"modalities": ["kpi"], "kpi": kpis}))
    display.widget.resize(display.widget.sizeHint())
    display.widget.refresh()
    clock, waits_s, done = time.pthread_getcpuclockid(threading.get_ident()), [], threading.Event()

    def wake_often():
        while not done.is_set():
            before_s = time.clock_gettime(clock)
            time.sleep(0.0005)
            waits_s.append(time.clock_gettime(clock) - before_s)

    threading.Thread(target=wake_often).start()
    frame = cpu_ms(display.widget.grab, 5)
    done.set()
    return frame, 1e3 * max(waits_s)


def main():
    application = QApplication(["displays", "-platform", "offscreen"])
    top, display, classifier = gr.top_block(), phyguard.jamming_display(), phyguard.fedjam_classifier()
    source = phyguard.scene_source(0.5e6, jammer="pulse", paced=False, duration_s=10)
    waterfall, synchronizer = phyguard.waterfall(0.5e6, 256), phyguard.window_synchronizer(hop_s=0.25)
    top.connect(source, waterfall, synchronizer, classifier)
    top.connect(waterfall, display)
    print(f"Jamming Display, a frame of 10 s (simulated): {frame_ms(top, classifier, display):.1f} ms")

    print(
        "Jamming Display, 600 s at a hop of 50 ms: {:.0f} ms a frame, {:.0f} ms at a stretch".format(
            *longest_span()
        )
    )

    rows = np.zeros(4, ROW)  # what a live Waterfall gives at a time
    rows["index"], rows["settings"] = range(4), (20e6, 1024, 2.4e9, 40, 0)
    share = cpu_ms(lambda: display.widget.spectrogram.add(rows), 200) / 8
    print(f"Jamming Display, pooling live rows of 1,024 bins: {share:.1%} of a core")

    top, display = gr.top_block(), phyguard.spoofing_display("builtin:room")
    source, detector = (
        phyguard.room_source("cycle", paced=False, count=500),
        phyguard.gmm_spoof_detector("builtin:room"),
    )
    top.connect(source, detector)
    print(
        f"Spoofing Display, a frame of 500 snapshots (simulated): {frame_ms(top, detector, display):.1f} ms"
    )
    application.quit()


if __name__ == "__main__":
    main()
