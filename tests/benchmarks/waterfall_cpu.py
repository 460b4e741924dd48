"""The Waterfall's CPU beside the stock C++ chain's, tuned (simulated samples).

The stock chain is stream to vector, FFT, magnitude squared, integrate and log. It gets whichever enlarged buffers
suit it best. Target: the Waterfall takes no more CPU than that; the aim is half.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from _jamming import options
from gnuradio import blocks, fft, gr, phyguard
from gnuradio.phyguard.jamming.rows import ROW_S

CASES = [
    *((20e6, size, False) for size in (1024, 512, 256)),
    (61.44e6, 1024, False),
    (1e6, 256, False),
    (20e6, 1024, True),
    (56e6, 512, True),
]
BUFFERS = (1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21)


class drain(gr.sync_block):
    """The cheapest sink for small packets: unlike a Null Sink, it is not woken for each."""

    def __init__(self):
        super().__init__("drain", [np.complex64], None)

    def work(self, input_items, output_items):
        time.sleep(0.01)
        return len(input_items[0])


def stock(buffer, front, rate, size, live):
    chain = [
        blocks.stream_to_vector(gr.sizeof_gr_complex, size),
        fft.fft_vcc(size, True, fft.window.hann(size), True, 1),
        blocks.complex_to_mag_squared(size),
        blocks.integrate_ff(max(1, round(rate * ROW_S / size)), size),
        blocks.nlog10_ff(10, size, 0),
    ]
    enlarge(front, buffer)
    for block in chain:
        block.set_min_output_buffer(buffer // size)
    if live:
        chain[0].set_output_multiple(buffer // size // 4)
    return [*chain, blocks.null_sink(4 * size)]


def ours(front, rate, size, live):
    block = phyguard.waterfall(samp_rate=rate, fft_size=size)
    return [block, blocks.null_sink(block.output_signature().sizeof_stream_item(0))]


def nothing(buffer, front, rate, size, live):
    enlarge(front, buffer)
    return [drain() if live and buffer > 0.03 * rate else blocks.null_sink(gr.sizeof_gr_complex)]


def enlarge(front, buffer):
    front[-1].set_min_output_buffer(buffer)


def cpu_ns(chain, path, rate, size, live, count):
    """The process's CPU time a sample. Live, the samples come in real time, in packets of 2,000."""
    top = gr.top_block()
    front = [blocks.file_source(gr.sizeof_gr_complex, str(path), True)]
    if live:
        front[0].set_min_output_buffer(1 << 17)
        front[0].set_output_multiple(1 << 15)
        front.append(blocks.throttle(gr.sizeof_gr_complex, rate))
        front[-1].set_max_noutput_items(2000)
    stages = chain(front, rate, size, live)
    top.connect(*front, *stages)
    top.start()

    def after(samples):
        while front[-1].nitems_written(0) < samples:
            time.sleep(0.02)
        return np.array([time.process_time(), stages[0].nitems_read(0)])

    warm = after(1 << 22)
    cpu_s, samples = after(warm[1] + count) - warm
    top.stop()
    top.wait()
    return cpu_s / samples * 1e9


def cheapest(chain, run):
    return min((partial(chain, buffer) for buffer in BUFFERS), key=lambda sized: run(sized) + run(sized))


if __name__ == "__main__":
    args = options(__doc__, pairs=7, first=0, last=len(CASES))
    print(
        f"{__doc__}\nCPU ns a sample, less the source's at its cheapest; medians of {args.pairs} paired runs\n"
    )
    print("| Input | FFT | Source | Stock, tuned | Waterfall | Ratio (range) |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "noise.cf32")
        np.random.default_rng(0).normal(0, 0.05, 1 << 21).astype(np.float32).tofile(path)
        for rate, size, live in CASES[args.first : args.last]:
            run = partial(cpu_ns, path=path, rate=rate, size=size, live=live)
            tune = partial(run, count=0.2 * rate if live else 4e7)
            chains = cheapest(nothing, tune), cheapest(stock, tune), ours
            runs = np.array(
                [[run(c, count=rate if live else 2e8) for c in chains] for _ in range(args.pairs)]
            )
            theirs, mine = (runs[:, 1:] - runs[:, :1]).T
            ratios = mine / theirs
            print(
                f"| {rate / 1e6:g} MS/s, {'live' if live else 'replay'} | {size} | {np.median(runs[:, 0]):.1f} | "
                f"{np.median(theirs):.1f} | {np.median(mine):.1f} | "
                f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}) |",
                flush=True,
            )
