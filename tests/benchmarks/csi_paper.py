"""The paper's experiment: train on tracks 1-50, set thresholds on 51-60, attack samples 175-225 of 65-70.

Simulated unless a KU Leuven folder is given. The paper's test tracks lie outside the trained strip, so the
same is also run on unseen tracks inside it. Writes spoofing-detection.png and spoofing-calibration.png.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from csi_scenes import ATTACK, alarms, leuven_track, spliced
from gnuradio.phyguard.core.errors import PhyGuardError
from gnuradio.phyguard.csi.calibration import Calibration
from gnuradio.phyguard.csi.detector import Detector
from gnuradio.phyguard.csi.features import AOA, RSS, Extractor, Features
from gnuradio.phyguard.csi.snapshots import Snapshots
from gnuradio.phyguard.csi.survey import from_survey
from gnuradio.phyguard.csi.training import train
from gnuradio.phyguard.recordings.csi import open_tracks
from gnuradio.phyguard.simulate.room import Room, survey_grid
from matplotlib.figure import Figure
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.svm import OneClassSVM
from tqdm import tqdm

OFFSETS_MM = (5, 10, 15, 25, 50, 100, 150, 250, 350, 450)
INSIDE = (8, 15, 22, 29, 36, 43)


class Laboratory:
    """Numbered tracks, and places for a survey, from the simulator or the real data set."""

    def __init__(self, folder, seed):
        self.folder, self.room = folder, None if folder else Room(seed=seed)
        self.kind = "real" if folder else "simulated"

    def track(self, number):
        if self.room:
            return self.room.measure(leuven_track(number))
        (track,) = open_tracks(self.folder, str(number))
        # Neighbouring tracks may be walked in opposite directions; the spoofer keeps beside the true one.
        backwards = track.positions is not None and track.positions[-1, 1] < track.positions[0, 1]
        return track[::-1] if backwards else track[:]

    def places(self, unseen):
        if self.room:
            return self.room.measure(survey_grid(13 if unseen else 10) + np.array([0.03 * unseen, 0, 0]))
        return Snapshots.joined([self.track(number)[::25] for number in range(1 + 2 * unseen, 161, 5)])


def measure(extractor, calibration, track):
    return Features.joined([extractor(calibration.apply(batch.csi)) for batch in track.batches()])


def baselines(paper, training, validation):
    """Return a function for each, from feature rows to alarms; each has 1% false alarms on validation."""
    centre, scale = training[:, :2].mean(0), training[:, :2].std(0)

    def standard(values):
        return (values[:, :2] - centre) / scale

    points = standard(training)
    lof, svm = LocalOutlierFactor(novelty=True).fit(points), OneClassSVM(nu=0.01).fit(points)
    neighbours = NearestNeighbors(n_neighbors=5).fit(points)
    scores = {
        "fixed-threshold GMM": paper.mixture.score,
        "LOF": lambda values: lof.score_samples(standard(values)),
        "one-class SVM": lambda values: svm.score_samples(standard(values)),
        "k-NN": lambda values: -neighbours.kneighbors(standard(values))[0].mean(1),
    }
    thresholds = {name: np.quantile(score(validation), 0.01) for name, score in scores.items()}
    return {name: lambda values, name=name: scores[name](values) < thresholds[name] for name in scores}


def experiment(lab, calibration, training_numbers, test_numbers):
    """Return each method's false alarms and detection rates, and print what else the default must do."""
    training, validation = ([lab.track(n) for n in numbers] for numbers in (training_numbers, range(51, 61)))
    ours = Detector(train(training, calibration, validation=validation))
    paper = Detector(train(training, calibration, validation=validation, method="paper"))
    extractor = paper.model.extractor()
    values = [
        np.concatenate([measure(extractor, calibration, t).values for t in part])
        for part in (training, validation)
    ]
    others = baselines(paper.model, *values)

    def judge(track):
        verdicts = list(paper.run(track))
        rows = np.array([[verdict["aoa_deg"], verdict["rss_db"]] for verdict in verdicts])
        found = {"default": alarms(ours, track), "paper's rule": np.array([v["spoofed"] for v in verdicts])}
        return found | {name: decide(rows) for name, decide in others.items()}

    clean, attacked, interleaved = [], [], []
    for number in tqdm(test_numbers, disable=None, leave=False):
        true = lab.track(number)
        clean.append(judge(true))
        attacked.append([judge(spliced(true, lab.track(number + mm // 5), ATTACK)) for mm in OFFSETS_MM])
        rows = (np.random.default_rng(number).random(len(true)) < 0.5) & (np.arange(len(true)) >= 50)
        interleaved.append(np.mean(alarms(ours, spliced(true, lab.track(number + 5), rows)) == rows))
    rates = {
        name: (
            np.mean([track[name] for track in clean]),
            np.mean([[run[name][ATTACK].mean() for run in track] for track in attacked], axis=0),
        )
        for name in clean[0]
    }
    print(f"{'found at mm':22}" + "".join(f"{mm:6d}" for mm in OFFSETS_MM) + "  false alarms")
    for name, (false_alarms, found) in rates.items():
        print(f"{name:22}" + "".join(f"{rate:6.0%}" for rate in found) + f"  {false_alarms:.2%}")
    late = [run["default"][ATTACK.stop :] for track in attacked for run in track[OFFSETS_MM.index(25) :]]
    slowest = max(np.flatnonzero(run).max(initial=-1) + 1 for run in late)
    print(f"default: cleared {slowest} snapshots after the attack at worst [target 10]")
    print(f"default: {np.mean(interleaved):.1%} of verdicts right with a spoofer interleaved at 25 mm")
    for mm in (200, 300, 500):
        print(
            f"default: {alarms(ours, lab.track(50 + mm // 5)).mean():.0%} found of an outsider {mm} mm beyond the strip"
        )
    return rates


def plot_detection(results, kind, path):
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    for axes, (title, rates) in zip(figure.subplots(1, 2, sharey=True), results.items(), strict=True):
        for (name, (false_alarms, found)), marker in zip(rates.items(), "os^vDx", strict=True):
            width = 2.5 if name == "default" else 1
            axes.plot(
                OFFSETS_MM, 100 * found, marker=marker, ms=4, lw=width, label=f"{name}: {false_alarms:.1%}"
            )
        axes.set(xscale="log", xlabel="Spoofer's offset (mm)", title=f"{title} ({kind})")
        axes.set_xticks(OFFSETS_MM[:-2] + OFFSETS_MM[-1:], OFFSETS_MM[:-2] + OFFSETS_MM[-1:])
        axes.grid(alpha=0.3)
        axes.legend(
            title="False alarms on clean tracks", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15)
        )
    figure.axes[0].set_ylabel("Spoofed snapshots found (%)")
    figure.savefig(path, dpi=90)


def plot_calibration(lab, calibration, path):
    """RSS is compared with free space, less the survey's own level once there is a calibration."""
    places = lab.places(unseen=True)
    array = places.array
    free_space_db = 10 * np.log10((np.abs(array.line_of_sight(places.positions)) ** 2).mean((1, 2)))
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for name, used in (("before", Calibration.none(array)), ("after", calibration)):
        values = measure(Extractor(used, always_music=True), used, places).values
        errors = (
            values[:, AOA] - array.angle_deg(places.positions),
            values[:, RSS] - used.level_db - free_space_db,
        )
        for axes, error, unit in zip(panels, np.abs(errors), ("°", " dB"), strict=True):
            axes.ecdf(error, label=f"{name} calibration: mean {error.mean():.2f}{unit}")
        print(
            f"{name} calibration: mean errors {np.abs(errors[0]).mean():.2f}°, {np.abs(errors[1]).mean():.2f} dB"
        )
    panels[0].set(
        xscale="log", xlim=(0.01, 180), xlabel="Root-MUSIC's angle error (°)", ylabel="Share of unseen places"
    )
    panels[1].set(xlabel="RSS error against free space (dB)")
    for axes in panels:
        axes.grid(alpha=0.3)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    figure.suptitle(f"Calibration ({lab.kind})")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="the KU Leuven ultra-dense ULA set, tracks 1-160 at least")
    parser.add_argument("--seed", type=int, default=11, help="of the simulated room")
    parser.add_argument("-o", "--output", type=Path, default=Path("build"), help="folder for the plots")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    lab = Laboratory(args.folder, args.seed)
    calibration = from_survey([lab.places(unseen=False)])
    print(f"Data: {lab.kind}. Target for the default: 95% found from 25 mm, at 1% false alarms.")
    plot_calibration(lab, calibration, args.output / "spoofing-calibration.png")
    splits = {
        "The paper's split": (range(1, 51), range(65, 71)),
        "Unseen tracks inside the trained strip": ([n for n in range(1, 51) if n not in INSIDE], INSIDE),
    }
    results = {}
    for title, numbers in splits.items():
        print(f"\n{title}")
        results[title] = experiment(lab, calibration, *numbers)
    plot_detection(results, lab.kind, args.output / "spoofing-detection.png")


if __name__ == "__main__":
    try:
        main()
    except PhyGuardError as error:
        sys.exit(str(error))
