"""What ``detect`` returns."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..core.records import Event, Interference, JammingVerdict
from .samples import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIRST = ("start", "end", "label", "jammed", "p_jammed", "confidence")
_NESTED = ("interference", "interferers", "probabilities", "kpi", "alert")


class Verdicts(list[JammingVerdict]):
    """A list of verdicts, each a plain dict, that knows the samples which they judge.

    Attributes:
        events: the start and the end of each jammer, as from the Event Tracker.
    """

    def __init__(self, source: Input, verdicts: Iterable[JammingVerdict] = ()) -> None:
        super().__init__(verdicts)
        self._source = source
        self.events: list[Event] = []

    def to_table(self) -> dict[str, list[Any]]:
        """Return a column for each measurement, with a row a verdict, as ``pandas.DataFrame`` takes them.

        The strongest interferer's measurements are ``jammer_…``, and the KPIs ``kpi_…``. None is a missing value.
        """
        rows = [_flat(verdict) for verdict in self]
        names = dict.fromkeys([*_FIRST, *(name for row in rows for name in row)])
        return {name: [row.get(name) for row in rows] for name in names}

    def to_pandas(self) -> Any:
        """Return that table as a DataFrame. It needs pandas."""
        import pandas

        return pandas.DataFrame(self.to_table())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the spectrogram, with each jammer outlined and the verdicts above it. Return the Matplotlib axes."""
        from .plot import plot_verdicts

        return plot_verdicts(self, self._source, ax)

    def _repr_html_(self) -> str:
        from xml.etree.ElementTree import tostring

        from ..report.markup import quiet, table

        columns = Verdicts(self._source, self[:40]).to_table()
        names = [*_FIRST, "link", "jammer_offset_hz", "jammer_bandwidth_hz", "jammer_excess_db"]
        cells = [[None if value is None else str(value) for value in columns.get(name, ())] for name in names]
        parts = table(names, zip(*cells, strict=False)), quiet(f"{len(self)} verdicts")
        return "".join(tostring(part, encoding="unicode", method="html") for part in parts)


def _flat(verdict: Mapping[str, Any]) -> dict[str, Any]:
    jammer = verdict["interference"] or {}
    return {
        **{name: value for name, value in verdict.items() if name not in _NESTED},
        "modalities": " ".join(verdict["modalities"]),
        **{f"jammer_{name}": jammer.get(name) for name in Interference.__annotations__},
        **{f"p_{label}": share for label, share in (verdict["probabilities"] or {}).items()},
        **{f"kpi_{name}": value for name, value in (verdict["kpi"] or {}).items()},
    }
