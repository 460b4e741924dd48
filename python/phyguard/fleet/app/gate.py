"""Decides from the nodes' held-out windows whether a model may be published."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .strategy import most_influence

_NOISE_WINDOWS, _NOISE_SHARE = 3, 0.05


@dataclass(frozen=True)
class Score:
    """How one model did on one node's held-out windows."""

    windows: int
    correct: int
    benign_windows: int
    false_alarms: int

    @classmethod
    def read(cls, said: Mapping[str, Any]) -> "Score | None":
        """Return None unless the counts could be true."""
        values = [said.get(field.name) for field in fields(cls)]
        if not all(isinstance(value, int) for value in values):
            return None
        counts = cls(*values)  # type: ignore[arg-type]
        possible = 0 <= counts.false_alarms <= counts.benign_windows <= counts.windows
        return counts if possible and 0 <= counts.correct <= counts.windows else None


def pooled(scores: Mapping[str, Score]) -> dict[str, Any]:
    """Return the fleet's figures. A rate over no windows is None."""
    each = list(scores.values())
    return {
        "windows": sum(counts.windows for counts in each),
        "accuracy": _rate([(counts.correct, counts.windows) for counts in each]),
        "false_alarm_rate": _rate([(counts.false_alarms, counts.benign_windows) for counts in each]),
    }


def objection(new: Mapping[str, Score], old: Mapping[str, Score], rival: str) -> str | None:
    """Return why the new model may not replace ``rival``, or None. Both were scored by the same nodes."""
    ours, theirs = pooled(new), pooled(old)
    if ours["false_alarm_rate"] is None:
        return "the nodes hold out no benign window to check it on: record more bursts of each label"
    if ours["accuracy"] < theirs["accuracy"]:
        return f"its accuracy is {ours['accuracy']:.2%}, against {theirs['accuracy']:.2%} for {rival}"
    if ours["false_alarm_rate"] > theirs["false_alarm_rate"]:
        rates = ours["false_alarm_rate"], theirs["false_alarm_rate"]
        return f"it has {rates[0]:.2%} false alarms, against {rates[1]:.2%} for {rival}"
    # One node's gain, true or not, must not pay for another's ruin.
    for name, counts in new.items():
        for what, rise, among in (
            ("errors", old[name].correct - counts.correct, counts.windows),
            ("false alarms", counts.false_alarms - old[name].false_alarms, counts.benign_windows),
        ):
            if rise > _NOISE_WINDOWS + _NOISE_SHARE * among:
                return f"on {name} it has {rise} more {what} in {among} windows than {rival}"
    return None


def _rate(pairs: list[tuple[int, int]]) -> float | None:
    most = most_influence([whole for _, whole in pairs])
    shares = [(part / whole, min(whole, most)) for part, whole in pairs if whole]
    if not shares:
        return None
    return round(sum(share * weight for share, weight in shares) / sum(weight for _, weight in shares), 9)
