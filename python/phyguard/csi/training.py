"""Learns the legitimate transmitter. The only user of scikit-learn: blocks never import this file."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ..core.errors import InputError
from ..core.log import log
from . import paper_rule
from .calibration import Calibration, Calibrator
from .detector import Detector
from .features import (
    AOA,
    RANGE,
    RSS,
    WIDE,
    Extractor,
    Features,
    band_count,
    drop_phase,
    phase_is_steady,
    share_in,
)
from .geometry import Array
from .limits import TrainingTrack, choose_library, choose_subspace, fixed_limits, is_moving, moving_limits
from .mixture import Mixture
from .model import LAGS, MOST_COMPONENTS, Limits, SpoofModel
from .snapshots import Snapshots
from .tracking import widened

LEAST_SNAPSHOTS = 50
MOST_VALUES = 200_000_000
"""Of snapshots × antennas × bands, which are all held: the whole KU Leuven set has 161 million."""
MOST_SNAPSHOTS = 2_000_000
_LIKELIHOOD_MARGIN = 4.5
"""Three standard deviations of a Gaussian: later data is never quite like the held-out data."""
_MOST_WIDENINGS = 12


def train(
    files: Sequence[Snapshots],
    calibration: Calibration | None = None,
    *,
    validation: Sequence[Snapshots] = (),
    method: str = "default",
    components: int | None = 3,
    false_alarms: float = 0.01,
    moving: bool | None = None,
    keeps_phase: bool = False,
    progress: Callable[[int], object] = lambda count: None,
) -> SpoofModel:
    """Return a model of the transmitter in ``files``, each of which is one clean track.

    Thresholds come from ``validation`` or, without it, from a held-out part of ``files``. With ``components``
    None, BIC chooses their number. With ``moving`` None, the data decides.
    """
    if not 0 < false_alarms <= 0.2:
        raise InputError(
            f"the false-alarm rate is {false_alarms:g}: give a share up to 0.2, such as 0.01 for 1%"
        )
    first, every = files[0], [*files, *validation]
    most = min(MOST_SNAPSHOTS, MOST_VALUES // (len(first.array.positions) * band_count(first.array)))
    if (count := sum(map(len, every))) > most:
        raise InputError(
            f"{count:,} snapshots are too many to train on: the limit for this array is {most:,}. Give a part"
        )
    if components is not None and components > MOST_COMPONENTS:
        raise InputError(
            f"{components} components are more than the limit of {MOST_COMPONENTS}: ask for fewer"
        )
    for file in every:
        owner = "the calibration" if calibration else first.name
        (calibration or first).array.require_same(file.array, file.name, owner)
    calibration = calibration or Calibration.none(first.array, first.tuning)
    extractor = Extractor(calibration, all(file.coherent for file in every), always_music=method == "paper")
    intervals = np.concatenate(
        [np.diff(file.times()) for file in every if file.time_s is not None] or [np.zeros(0)]
    )
    step_s = float(np.median(intervals[intervals > 0])) if (intervals > 0).any() else 0.0
    measured = [
        _measure(file, calibration, extractor, step_s, first, keeps_phase, progress) for file in every
    ]
    tracks, given = (
        [track for track, _ in part if len(track.clock) > 1]
        for part in (measured[: len(files)], measured[len(files) :])
    )
    _require_enough(tracks, first.name if len(files) == 1 else "the files together", LEAST_SNAPSHOTS)
    if validation:
        _require_enough(given, "the validation data", 20)

    with_phase = _phase_is_usable(tracks, extractor, all(held for _, held in measured))
    columns = _columns(tracks, calibration, extractor, method) if with_phase else [RSS]
    for track in [*tracks, *given] if AOA not in columns else []:
        drop_phase(track.features.values)
    moving = is_moving(tracks, first.array, with_phase) if moving is None else moving
    fitting, held_out = (tracks, given) if given else _split(tracks, moving)
    floors = np.zeros(len(columns)) if method == "paper" else _floors(first.array)[columns]
    mixture = _fit_mixture(_values(fitting), columns, components, floors)
    library = None
    if method != "paper" and not moving:
        library = choose_library(Features.joined([track.features for track in fitting]), with_phase)

    def limits(phase: bool) -> Limits:
        judge = mixture if phase else mixture.marginal([RSS])
        scores = [judge.score(track.features.values) for track in held_out]
        if method == "paper":
            base = float(np.quantile(np.concatenate([paper_rule.windowed(s) for s in scores]), false_alarms))
            return Limits(base, base, np.ones(len(LAGS)))
        familiar = float(np.quantile(np.concatenate(scores), false_alarms / 2))
        if library is None:
            motion = moving_limits([*tracks, *given], first.array, phase, false_alarms / 4)
        else:
            motion = fixed_limits(
                library, Features.joined([t.features for t in held_out]), phase, false_alarms / 2
            )
        return Limits(familiar - _LIKELIHOOD_MARGIN, familiar, **motion)

    wave = AOA in columns and len(first.array.positions) >= WIDE
    model = SpoofModel(
        method, calibration, mixture, limits(False), limits(True) if with_phase else None, moving, step_s,
        coherence=float(np.quantile(np.concatenate([t.features.coherence for t in tracks]), 0.02)) if wave else 0.0,
        gain=first.tuning.gain, frequency_hz=first.tuning.frequency_hz, library=library,
    )  # fmt: skip
    if moving and with_phase and AOA not in columns:
        subspace = choose_subspace(Features.joined([track.features for track in fitting]))
        shares = np.concatenate([share_in(track.features, subspace) for track in held_out])
        model = replace(model, subspace=subspace, subspace_share=0.5 * float(np.median(shares)))
    model = _hold_to_rate(model, held_out, false_alarms)
    if library is not None:  # the thresholds are set, so the latest snapshots may now teach too
        everything = Features.joined([track.features for track in [*tracks, *given]])
        mixture = _fit_mixture(everything.values, columns, len(mixture.weights), floors, mixture.scale)
        model = replace(model, mixture=mixture, library=choose_library(everything, with_phase))
    return model


def _measure(
    file: Snapshots,
    calibration: Calibration,
    extractor: Extractor,
    step_s: float,
    first: Snapshots,
    keeps_phase: bool,
    progress: Callable[[int], object],
) -> tuple[TrainingTrack, bool]:
    """Return a file's valid snapshots, and whether the calibration's phases held throughout."""
    calibrator, parts = Calibrator(calibration, keeps_phase=keeps_phase), []
    for batch in file.batches():
        parts.append(extractor(calibrator.apply(batch.csi, batch.tuning)))
        if batch.tuning.gain and first.tuning.gain:
            parts[-1].values[:, RSS] -= 10 * np.log10(batch.tuning.gain / first.tuning.gain)
        progress(len(batch))
    features, steps = Features.joined(parts), np.ones(len(file))
    if file.time_s is not None and step_s:
        steps[1:] = np.diff(file.times()) / step_s
    clock = np.cumsum(np.where(np.isfinite(steps) & (steps > 0), steps, 1))
    return TrainingTrack(features, clock).part(features.valid), calibrator.epoch is not None


def _values(tracks: Sequence[TrainingTrack]) -> NDArray:
    return np.concatenate([track.features.values for track in tracks])


def _require_enough(tracks: Sequence[TrainingTrack], name: str, least: int) -> None:
    count = sum(len(track.clock) for track in tracks)
    if count < least:
        raise InputError(
            f"too little training data in {name}: {count} valid snapshots, and at least {least} are needed"
        )


def _phase_is_usable(tracks: Sequence[TrainingTrack], extractor: Extractor, calibration_held: bool) -> bool:
    if len(extractor.array.positions) < 2:
        why = "one antenna has no phase to compare"
    elif not extractor.locator or not all(phase_is_steady(track.features) for track in tracks):
        why = "phase between the antennas is not steady"
    elif not calibration_held:
        why = "the receiver was retuned or restarted (--keeps-phase if it keeps its phases)"
    else:
        return True
    log.warning("%s: learning from amplitudes and RSS, with no angle", why)
    return False


def _columns(
    tracks: Sequence[TrainingTrack], calibration: Calibration, extractor: Extractor, method: str
) -> list[int]:
    assert extractor.locator is not None
    if method == "paper":
        return [AOA, RSS]
    coherence = np.median(np.concatenate([track.features.coherence for track in tracks]))
    chance = extractor.locator.chance
    least = min(0.8, chance + 0.2) if calibration.source == "none" else min(0.5, 1.5 * chance)
    if len(extractor.array.positions) >= WIDE and coherence < least:
        cause = "there is no calibration" if calibration.source == "none" else "the calibration does not fit"
        log.warning(
            "the phases show no direct wave, and %s: learning the channel and RSS, with no angle", cause
        )
        return [RSS]
    return [AOA, RSS, RANGE] if extractor.locator.ranging else [AOA, RSS]


def _floors(array: Array) -> NDArray:
    """Return the least standard deviation of angle, RSS and range: what drift does to an unmoved transmitter."""
    beam_deg = np.degrees(array.wavelength_m / max(array.aperture_m, array.wavelength_m / 4))
    return np.array([max(1.0, beam_deg / 50), 1.0, 0.4])


def _split(tracks: Sequence[TrainingTrack], moving: bool) -> tuple[list[TrainingTrack], list[TrainingTrack]]:
    """Hold out whole tracks, or stretches along each, or the end of a fixed transmitter's recording."""
    if moving and len(tracks) >= 4:
        return [t for i, t in enumerate(tracks) if i % 4 != 2], list(tracks[2::4])
    if moving:
        pieces = [
            t.part(rows) for t in tracks for rows in np.array_split(np.arange(len(t.clock)), 12) if len(rows)
        ]
        return _split(pieces, moving)
    cuts = [(track, 2 * len(track.clock) // 3) for track in tracks]
    return [t.part(slice(cut)) for t, cut in cuts], [t.part(slice(cut, None)) for t, cut in cuts]


def _fit_mixture(
    values: NDArray, columns: list[int], components: int | None, floors: NDArray, scale: NDArray | None = None
) -> Mixture:
    values = values[:, columns]
    centre = values.mean(0)
    scale = np.maximum(values.std(0), np.maximum(floors, 1e-4)) if scale is None else scale
    standard = (values - centre) / scale
    if components is not None and not 1 <= components <= len(values) // 5:
        raise InputError(
            f"{components} components cannot be fitted to {len(values)} snapshots: ask for fewer"
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        counts = [components] if components else range(1, min(8, len(values) // 10) + 1)
        fits = [GaussianMixture(count, random_state=0).fit(standard) for count in counts]
    best = min(fits, key=lambda fit: fit.bic(standard))
    covariances = best.covariances_ * np.outer(scale, scale) + np.diag(floors**2)
    return Mixture(np.array(columns), best.weights_, best.means_ * scale + centre, covariances, scale)


def _hold_to_rate(model: SpoofModel, held_out: Sequence[TrainingTrack], wanted: float) -> SpoofModel:
    """Run the whole detector over the held-out tracks, and widen its limits until it alarms rarely enough."""
    count, detector = sum(len(track.clock) for track in held_out), Detector(model)
    for _ in range(_MOST_WIDENINGS):
        alarms = 0
        for features, clock in held_out:
            detector.model = replace(model, step_s=1.0)
            detector.restart()
            verdicts = detector.judge_features(Features.joined([features]), clock)
            alarms += sum(bool(verdict["spoofed"]) for verdict in verdicts)
        # A short recording cannot tell a rate from bad luck, so one standard deviation of slack is given.
        if model.method == "paper" or alarms <= wanted * count + np.sqrt(wanted * count) + 1:
            return replace(model, false_alarms=alarms / count, held_out=count)
        with_phase = model.with_phase and widened(model.with_phase, 1.2)
        model = replace(model, with_phase=with_phase, without_phase=widened(model.without_phase, 1.2))
    raise InputError(
        f"{alarms / count:.0%} of the held-out snapshots are unlike the rest, so no threshold gives {wanted:.1%} "
        "false alarms: train on clean tracks of one transmitter, one track a file"
    )
