"""Snapshots a second through calibration and detector, beside a plain version of the paper's method.

Simulated snapshots, and frames for the estimator. Times are CPU time of all threads, so they are those of one core.
"""

import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from csi_scenes import ATTACK, joined, leuven_track, small_array, spliced, standing
from gnuradio import blocks
from gnuradio.phyguard.blocks.csi_source import csi_source
from gnuradio.phyguard.csi.detector import Detector
from gnuradio.phyguard.csi.estimation.estimator import Estimator
from gnuradio.phyguard.csi.paper_rule import PaperRule
from gnuradio.phyguard.csi.survey import from_survey
from gnuradio.phyguard.csi.training import train
from gnuradio.phyguard.flowgraphs.spoofing import SpoofingChain
from gnuradio.phyguard.simulate.room import Room, survey_grid
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from wifi_frames import data_frame, modulate, receive


def plain_features(snapshot, response):
    """Textbook Root-MUSIC on half-length subarrays, and RSS."""
    csi, size = snapshot / response, max(2, len(snapshot) // 2)
    full = csi @ csi.conj().T
    covariance = sum(full[first : first + size, first : first + size] for first in range(len(csi) - size + 1))
    noise = np.linalg.eigh(covariance)[1][:, :-1]
    projector = noise @ noise.conj().T
    roots = np.roots([np.trace(projector, lag) for lag in range(size - 1, -size, -1)])
    step = np.angle(roots[np.abs(np.abs(roots) - 1).argmin()])
    return np.degrees(np.arcsin(-step / (2 * np.pi * 0.61))), 10 * np.log10(np.mean(np.abs(csi) ** 2))


def plain_method(training, response):
    points = np.array([plain_features(snapshot, response) for snapshot in training])
    scaler = StandardScaler().fit(points)
    mixture = GaussianMixture(3, random_state=0).fit(scaler.transform(points))

    def run(csi):
        rule = PaperRule()
        for snapshot in csi:
            rule.update(
                mixture.score_samples(scaler.transform([plain_features(snapshot, response)]))[0], -5.0
            )

    return run


def through_blocks(track, model, messages):
    chain, sink = SpoofingChain(csi_source(track), model), blocks.message_debug()
    if messages:
        chain.msg_connect(chain.detector, "verdicts", sink, "store")
    return lambda: (chain.run(), sink)


def rate(count, work):
    start = time.process_time()
    work()
    return count / (time.process_time() - start)


def estimator_load(channels, rate_hz, per_second, own=False):
    rng = np.random.default_rng(0)
    sequence = np.tile(np.exp(-1j * np.pi * 25 * np.arange(128) ** 2 / 128), 2) if own else None
    frame = sequence if own else modulate(data_frame("02:00:00:00:00:01", bytes(500)), 24)
    bursts = [(frame, np.tile([[1, 0.3], [1j, 0.2]], (channels // 2, 1)), 1e-3)] * max(2, per_second // 25)
    samples, starts = receive(bursts, round(rate_hz / per_second) - len(frame), 25, rng)
    estimator, piece, loads = Estimator(rate_hz, channels, sequence, "any"), (1 << 18) // channels, []
    for _ in range(5):
        start = time.process_time()
        pieces = (list(samples[:, at : at + piece]) for at in range(0, samples.shape[1], piece))
        found = sum(len(estimator.push(each)) for each in pieces) + len(estimator.flush())
        loads.append((time.process_time() - start) / (samples.shape[1] / rate_hz))
    print(
        f"Estimator, {'own preamble' if own else '802.11'}, {channels} × {rate_hz / 1e6:g} MS/s, {per_second} frames "
        f"a second: {np.median(loads):.0%} of a core; {found} of {len(starts)} frames"
    )


def by_antennas(antennas):
    """A fixed transmitter, on 52 subcarriers."""
    room = Room(small_array(antennas), seed=12)
    calibration, track = from_survey([room.measure(survey_grid())]), standing(room, (1, 3), 2000)
    model, plain = (
        train([standing(room, (1, 3))], calibration),
        plain_method(track.csi[:60], calibration.response),
    )
    rounds = np.array(
        [
            [
                rate(100, lambda: plain(track.csi[:100])),
                rate(len(track), lambda: list(Detector(model).run(track))),
                rate(len(track), through_blocks(track, model, True)),
            ]
            for _ in range(3)
        ]
    )
    rates, gains = np.median(rounds, axis=0), np.median(rounds / rounds[:, :1], axis=0)
    print(
        f"{antennas} antennas: plain {rates[0]:.0f} a second; Python {rates[1]:.0f}, {gains[1]:.1f} times plain; "
        f"blocks with verdict messages {rates[2]:.0f}, {gains[2]:.1f} times plain"
    )


def main():
    room = Room(seed=12)
    calibration = from_survey([room.measure(survey_grid())])
    training = [room.measure(leuven_track(number)) for number in (1, 17, 34, 50)]
    model, paper = (train(training, calibration, method=method) for method in ("default", "paper"))
    there = spliced(room.measure(leuven_track(25)), room.measure(leuven_track(45)), ATTACK)
    track = joined(*[there, there[::-1]] * 4)
    plain = plain_method(training[0].csi[::4], calibration.response)
    ways = {
        "Python, default method": lambda: lambda: list(Detector(model).run(track)),
        "Python, paper's rule": lambda: lambda: list(Detector(paper).run(track)),
        "blocks, default method": lambda: through_blocks(track, model, False),
        "blocks, with verdict messages": lambda: through_blocks(track, model, True),
    }
    rounds = np.array(
        [
            [rate(100, lambda: plain(track.csi[:100]))] + [rate(len(track), way()) for way in ways.values()]
            for _ in range(5)
        ]
    )
    print(f"Simulated. Plain NumPy and scikit-learn: {np.median(rounds[:, 0]):.0f} snapshots a second")
    for name, rates in zip(ways, rounds.T[1:], strict=True):
        gain = np.median(rates / rounds[:, 0])
        print(f"{name}: {np.median(rates):.0f} a second [target 2000], {gain:.1f} times plain [5]")
    for antennas in (2, 4, 8, 16):
        by_antennas(antennas)
    for case in ((2, 5e6, 100), (2, 20e6, 100), (2, 20e6, 1000), (2, 20e6, 4000), (8, 20e6, 1000)):
        estimator_load(*case)
    for rate_hz in (1e6, 20e6, 61.44e6):
        estimator_load(2, rate_hz, 1000, own=True)


if __name__ == "__main__":
    main()
