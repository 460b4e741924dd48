"""The confusion matrix: its counts, the rates that follow from them, and its text and picture."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..models.labels import BENIGN, NO_DATA, in_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Confusion:
    """Counts verdicts by true label. A rate over no windows is None."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self._labels = tuple(labels)
        self.counts: Counter[tuple[str, str]] = Counter()
        """By the true label and the verdict's."""

    def add(self, truth: str, verdict: str, count: int = 1) -> None:
        self.counts[truth, verdict] += count

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels of the rows and of the columns alike."""
        return in_order([*self._labels, *(label for pair in self.counts for label in pair)])

    @property
    def matrix(self) -> list[list[int]]:
        """A row for each true label, and a column for each verdict."""
        labels = self.labels
        return [[self.counts[truth, verdict] for verdict in labels] for truth in labels]

    @property
    def windows(self) -> int:
        return sum(self.counts.values())

    @property
    def correct(self) -> int:
        return sum(count for (truth, verdict), count in self.counts.items() if truth == verdict)

    @property
    def benign_windows(self) -> int:
        return sum(count for (truth, _), count in self.counts.items() if truth == BENIGN)

    @property
    def false_alarms(self) -> int:
        return self._alarms(benign=True)

    @property
    def accuracy(self) -> float | None:
        return _rate(self.correct, self.windows)

    @property
    def false_alarm_rate(self) -> float | None:
        return _rate(self.false_alarms, self.benign_windows)

    @property
    def detection_rate(self) -> float | None:
        """The share of jammed windows that raised an alarm, under whatever name."""
        return _rate(self._alarms(benign=False), self.windows - self.benign_windows)

    def figures(self) -> dict[str, Any]:
        names = (
            "windows",
            "accuracy",
            "benign_windows",
            "false_alarms",
            "false_alarm_rate",
            "detection_rate",
        )
        return {name: getattr(self, name) for name in names}

    def as_text(self) -> str:
        rows = [["truth \\ verdict", *self.labels], *([name, *map(str, row)] for name, row in self._rows())]
        return text_table(rows)

    def figure(self, title: str = "") -> "Figure":
        """Return a picture, for ``savefig``. Each row is shaded by its own shares."""
        from matplotlib.figure import Figure

        names, rows = zip(*self._rows(), strict=True)
        figure = Figure(figsize=(2 + 0.9 * len(self.labels), 1.6 + 0.7 * len(rows)), layout="constrained")
        axes = figure.subplots()
        shares = [[count / sum(row) for count in row] for row in rows]
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for y, row in enumerate(rows):
            for x, count in enumerate(row):
                text = f"{shares[y][x]:.1%}\n{count}" if count else ""
                axes.text(x, y, text, ha="center", va="center", color="w" if shares[y][x] > 0.5 else "k")
        axes.set_xticks(range(len(self.labels)), self.labels, rotation=30, ha="right", parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set(xlabel="verdict", ylabel="truth")
        axes.set_title(title, parse_math=False)
        return figure

    def _rows(self) -> list[tuple[str, list[int]]]:
        return [(label, row) for label, row in zip(self.labels, self.matrix, strict=True) if any(row)]

    def _alarms(self, benign: bool) -> int:
        return sum(
            count
            for (truth, verdict), count in self.counts.items()
            if (truth == BENIGN) == benign and verdict not in (BENIGN, NO_DATA)
        )


def text_table(rows: list[list[str]]) -> str:
    """Return rows of cells, the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def _rate(count: int, total: int) -> float | None:
    return count / total if total else None
