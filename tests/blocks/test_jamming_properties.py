import json

import numpy as np
from air import KINDS, jammer
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.flowgraphs.runner import run
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.logs.replay import LogReplay
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.windows import recording_windows
from gnuradio.phyguard.recordings.iq import open_recording
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jamming_support import quiet

MODEL = Model.load()


def write_scene(folder, seed, rate, breaks):
    """1.2 s with a jammer, KPIs, and a gap or a retune at each break."""
    rng, samples = np.random.default_rng(seed), quiet(1.2, seed, rate)
    added = jammer(rng, rng.choice(KINDS), len(samples), rate).samples
    (samples + 0.03 * added * (np.arange(len(samples)) > rate / 2)).astype("<c8").tofile(
        folder / "air.sigmf-data"
    )
    captures, lost = [{"core:sample_start": 0, "core:global_index": 0, "core:frequency": 1e9}], 0
    for first, (gap_s, tuned) in sorted({int(at * rate): rest for at, *rest in breaks}.items()):
        lost += round(gap_s * rate)
        captures.append(
            {"core:sample_start": first, "core:global_index": first + lost, "core:frequency": tuned}
        )
    about = {"core:datatype": "cf32_le", "core:sample_rate": rate}
    (folder / "air.sigmf-meta").write_text(json.dumps({"global": about, "captures": captures}))
    times_s = np.sort(rng.uniform(0, 2, rng.choice([3, 2000]))) * [0.1, 1][seed % 2]
    (folder / "kpi.csv").write_text(
        "time,snr_db\n0,9\n" + "".join(f"{t:.6f},{rng.uniform(5, 30)}\n" for t in times_s)
    )


@settings(max_examples=settings().max_examples // 4)
@example(seed=25, rate=0.5e6, size=256, hop_s=0.123, breaks=[], packet=2000, rows=1)
@given(
    seed=st.integers(0, 2**32),
    rate=st.sampled_from([0.5e6, 0.777777e6, 1e6]),
    size=st.sampled_from([256, 512, 1024]),
    hop_s=st.sampled_from([0.05, 0.123, 0.5]),
    breaks=st.lists(
        st.tuples(st.floats(0.001, 1.19), st.sampled_from([0, 1e-4, 0.03, 0.8]), st.sampled_from([1e9, 2e9])),
        max_size=4,
    ),
    packet=st.integers(200, 300_000),
    rows=st.integers(1, 300),
)
def test_blocks_agree_with_the_plain_classes_however_the_stream_is_cut(
    tmp_path, seed, rate, size, hop_s, breaks, packet, rows
):
    write_scene(tmp_path, seed, rate, breaks)
    kpis = LogReplay(read_log(tmp_path / "kpi.csv"), "log")
    windows = recording_windows(
        open_recording(tmp_path / "air"), kpis, hop_s=hop_s, fft_size=size, early=True
    )
    detector, expected = Detector(MODEL), []
    for window in windows:
        if window.early:
            detector.alert(window)
        else:
            expected.append(detector.judge(window) | {"sensor": None})

    verdicts, top = [], gr.top_block()
    cutter, tagger = blocks.copy(gr.sizeof_gr_complex), phyguard.kpi_tagger(tmp_path / "kpi.csv")
    cutter.set_max_noutput_items(packet)
    tagger.set_max_noutput_items(rows)
    chain = (
        *(phyguard.recording_source(tmp_path / "air"), cutter, phyguard.waterfall(rate, size), tagger),
        *(
            phyguard.window_synchronizer(hop_s=hop_s),
            phyguard.fedjam_classifier(MODEL, on_verdict=verdicts.append),
        ),
    )
    top.connect(*chain)
    assert run(top)
    assert verdicts == expected != []
