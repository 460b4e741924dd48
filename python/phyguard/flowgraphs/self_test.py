"""One window of simulated air through the real blocks."""

from gnuradio import gr

from ..blocks.fedjam_classifier import fedjam_classifier
from ..blocks.scene_source import scene_source
from ..blocks.waterfall import waterfall
from ..blocks.window_synchronizer import window_synchronizer
from ..core.records import JammingVerdict
from ..jamming.rows import default_fft_size
from . import runner

_RATE_HZ = 2e6


def judge_simulated(jammer: str) -> str | None:
    """Return the default model's label for a strong jammer on an idle channel, or None if no verdict came."""
    verdicts: list[JammingVerdict] = []
    chain = (
        scene_source(_RATE_HZ, channel="idle", jammer=jammer, level_db=15, paced=False, duration_s=0.5),
        waterfall(_RATE_HZ, default_fft_size(_RATE_HZ)),
        window_synchronizer(),
        fedjam_classifier(on_verdict=verdicts.append),
    )
    top = gr.top_block("phyguard")
    top.connect(*chain)
    runner.run(top)
    return verdicts[0]["label"] if verdicts else None
