"""What a benchmark is to try."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import InputError
from ..core.files import PathLike
from ..kpi.sources.flood import MOST_SAMPLES_PER_S

TRIAL_S = 4.0
_LONGEST_TRIAL_S = 86_400


@dataclass(frozen=True)
class BenchSettings:
    """Giving ``rates_hz`` or ``duration_s`` lifts the time limit of a minute.

    Attributes:
        rates_hz: the rates to try; none for a search.
        duration_s: of each trial; None for ``TRIAL_S``, or two windows if that is longer.
        hop_s: between verdicts; None for the model's window.
        model: an ONNX file; empty for the shipped one.
        training: also try detection beside training.
    """

    rates_hz: Sequence[float] = ()
    duration_s: float | None = None
    hop_s: float | None = None
    kpi_rate_hz: float = 1000.0
    model: PathLike = ""
    provider: str = "auto"
    training: bool = True

    def __post_init__(self) -> None:
        if (self.duration_s or 0) > _LONGEST_TRIAL_S:
            raise InputError(
                f"--duration is {self.duration_s:g} s: give at most {_LONGEST_TRIAL_S}, which is a day"
            )
        if not 0 <= self.kpi_rate_hz <= MOST_SAMPLES_PER_S:
            raise InputError(
                f"--kpi-rate is {self.kpi_rate_hz:g}: give 0 to {MOST_SAMPLES_PER_S} samples a second"
            )
