"""Fits a calibration by joint nonlinear least squares.

The sum of ``|measured - calibration.distort(c × exp(-j2π f τ) × expected)|²`` is minimised over the
receiver's errors and over each snapshot's own gain ``c`` and timing ``τ``, one group of unknowns at a time.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.log import log
from .calibration import Calibration
from .geometry import Array
from .locator import gives_range
from .snapshots import Snapshots, mean_power

_MOST_SNAPSHOTS, _MOST_VALUES = 400, 1 << 24
_ROUNDS = 12
_USUAL_IMAGE = 0.05
_WORST_RESIDUAL = 0.75


def from_survey(surveys: Sequence[Snapshots]) -> Calibration:
    """Fit to snapshots of a transmitter at known positions."""
    for survey in surveys:
        if survey.positions is None:
            raise InputError(
                f"{survey.name} has no positions, so it is not a survey: record it with --position, "
                "or pass --splitter or --bearing"
            )
    csi, positions = _sample(surveys)
    array, name = surveys[0].array, _name(surveys)
    reach_m = np.linalg.norm(positions - array.centre, axis=1)
    if reach_m.min() < array.wavelength_m / 2:
        raise InputError(f"{name} has a position at the array itself: give the transmitter's positions")
    if gives_range(array) and reach_m.min() > 300:
        raise InputError(f"{name} has positions {reach_m.min():.0f} m from the array: give them in metres")
    spread_m = np.linalg.norm(np.ptp(positions, axis=0))
    if gives_range(array) and spread_m < array.wavelength_m:
        raise InputError(
            f"{name} cannot determine the calibration: its positions are all at one place, where an array "
            "this wide cannot tell its own errors from reflections. Survey three or more places"
        )
    places = np.unique(np.round(positions / (array.wavelength_m / 2)), axis=0, return_inverse=True)[1].ravel()
    fitted = _fit(surveys, csi, array.line_of_sight(positions), places, "survey")
    behind = array.is_flat and np.median((positions - array.centre) @ array.broadside) < 0
    side = -1.0 if behind else 1.0
    angles = array.angle_deg(positions, side)
    sector_deg = float(angles.min() + angles.max()) / 2
    return replace(fitted, height_m=float(np.median(positions[:, 2])), side=side, sector_deg=sector_deg)


def from_reference(surveys: Sequence[Snapshots], bearing_deg: float | None) -> Calibration:
    """Fit to a distant transmitter at a known bearing or, with None, to a splitter that feeds every input."""
    array = surveys[0].array
    if bearing_deg is not None and not abs(bearing_deg) <= (90 if array.is_flat else 180):
        raise InputError(f"a bearing of {bearing_deg:g}° is behind the array: count it from broadside")
    csi, _ = _sample(surveys)
    if bearing_deg is None:
        return _fit(surveys, csi, np.ones((1, *array.shape), np.complex64), 0, "splitter")
    fitted = _fit(surveys, csi, array.plane_wave(bearing_deg)[None], 0, "bearing")
    return replace(fitted, sector_deg=bearing_deg)


def _name(surveys: Sequence[Snapshots]) -> str:
    return surveys[0].name if len(surveys) == 1 else "the survey"


def _sample(surveys: Sequence[Snapshots]) -> tuple[NDArray, NDArray]:
    """Return evenly chosen valid snapshots and their positions."""
    first, csi, positions = surveys[0], [], []
    most = min(_MOST_SNAPSHOTS, _MOST_VALUES // math.prod(first.array.shape))
    for survey in surveys:
        first.array.require_same(survey.array, survey.name, first.name)
        if not survey.coherent or len(survey.array.positions) < 2:
            raise InputError(
                f"{survey.name} has no usable phase between antennas: train without a calibration"
            )
        known = np.arange(len(survey))
        if survey.positions is not None:
            known = known[np.isfinite(survey.positions[:]).all(1)]
        count = min(len(known), max(3, most // len(surveys)))
        part = survey[known[np.linspace(0, len(known) - 1, count).astype(int)]]
        if count:
            part = part[np.isfinite(mean_power(part.csi))]
        csi.append(part.csi)
        positions.append(np.zeros((len(part), 3)) if part.positions is None else part.positions)
    tunings = [tuning for survey in surveys for tuning in (survey.tuning, survey.tuning_at(-1))]
    if change := next(filter(None, (tuning.change_from(first.tuning) for tuning in tunings)), ""):
        log.warning("the survey spans %s, which can shift phase: check the residual", change)
    if not sum(map(len, csi)):
        raise InputError(f"{_name(surveys)} has no valid snapshot: all are empty or NaN, or lack a position")
    return np.concatenate(csi), np.concatenate(positions)


def _refine_delay(array: Array, products: NDArray) -> NDArray:
    """One Gauss-Newton step for the delay that is left in each row of subcarriers."""
    turned = products * np.exp(-1j * np.angle(products.sum(1)))[:, None]
    slope = 2 * np.pi * array.offsets_hz
    return -(turned.imag @ slope) / np.maximum(np.abs(turned) @ slope**2, 1e-30)


def _fit(
    surveys: Sequence[Snapshots], csi: NDArray, expected: NDArray, places: NDArray | int, source: str
) -> Calibration:
    """``places`` numbers the place of each snapshot."""
    array, name = surveys[0].array, _name(surveys)
    level = np.sqrt(mean_power(csi)).astype(np.float32)
    csi = csi / level[:, None, None]
    heard = (np.abs(csi) ** 2).mean((0, 2))
    if heard.min() < 1e-5 * heard.max():
        raise InputError(
            f"{name} cannot determine the calibration: antenna {heard.argmin()} receives nothing"
        )
    strength = np.broadcast_to(np.abs(expected[..., 0]) ** 2, csi.shape[:2])

    ratio = csi * expected.conj()
    timing_s = array.delay_s(ratio)
    ratio *= array.delayed(-timing_s)[:, None]
    delay_s = array.delay_s(ratio.transpose(1, 0, 2))
    pooled = (ratio * array.delayed(-delay_s)).mean(2) / np.sqrt(strength)
    gain = np.linalg.eigh(pooled.T @ pooled.conj())[1][:, -1]
    fit = replace(
        Calibration.none(array, surveys[-1].tuning_at(-1)), gain=gain, delay_s=delay_s, source=source
    )
    mirrored = np.allclose(array.offsets_hz, -array.offsets_hz[::-1], atol=1e3)

    residual = np.inf
    for _ in range(_ROUNDS):
        clean = fit.apply(csi) * fit.response
        ratio = clean * expected.conj()
        products = (ratio * fit.response.conj()).sum(1)
        timing_s += _refine_delay(array, products * array.delayed(-timing_s))
        own = array.delayed(timing_s)
        scale = (products * own.conj()).mean(1) / (strength @ np.abs(fit.gain) ** 2)
        own *= scale[:, None].astype(np.complex64)

        products = (ratio * own.conj()[:, None]).sum(0)
        delay_s = fit.delay_s + _refine_delay(array, products * fit.response.conj())
        products *= array.delayed(-delay_s)
        gain = (products * fit.ripple.conj()).mean(1) / (np.abs(scale) ** 2 @ strength)
        fit = replace(fit, gain=gain, delay_s=delay_s, ripple=np.exp(1j * np.angle(gain.conj() @ products)))

        direct = expected * own[:, None] * fit.response
        image = direct[..., ::-1].conj()
        error = csi - direct - fit.image[:, None].astype(np.complex64) * image
        before, residual = residual, float(mean_power(error[None] + 1e-12)[0])
        if mirrored:
            # Reflections pass for IQ imbalance unless the place or the carrier's phase varies. A prior holds
            # the fit to what is usual, as far as they do not.
            turns = np.zeros(len(csi), complex)
            np.add.at(turns, np.broadcast_to(places, len(csi)), np.exp(2j * np.angle(scale)) / len(csi))
            doubt = residual * np.vdot(turns, turns).real / _USUAL_IMAGE**2
            step = (error * image.conj()).sum((0, 2)) / (np.abs(image) ** 2).sum((0, 2))
            fit = replace(fit, image=(fit.image + step) / (1 + doubt))
        if abs(before - residual) < 1e-3 * residual:
            break

    if not residual < _WORST_RESIDUAL:
        raise InputError(
            f"{name} cannot determine the calibration: {residual:.0%} of its power does not fit. Check the "
            "positions, their units and the order of the antennas, and keep a line of sight"
        )
    agreement = (clean * direct.conj()).sum(2)
    residual_deg = np.degrees(np.sqrt(np.average(np.angle(agreement) ** 2, weights=np.abs(agreement))))
    # Power, unlike the fitted gain, is not lowered by reflections.
    size = np.sqrt((np.abs(clean) ** 2).mean((0, 2)) / (np.abs(scale) ** 2 @ strength))
    gain = size / np.exp(np.log(size).mean()) * np.exp(1j * np.angle(fit.gain * fit.gain[0].conj()))
    fit = replace(fit, gain=gain, delay_s=fit.delay_s + np.median(timing_s))
    level_db = np.median(10 * np.log10(mean_power(fit.apply(csi)) * level**2 / strength.mean(1)))
    return replace(fit, residual=residual, residual_deg=float(residual_deg), level_db=float(level_db))
