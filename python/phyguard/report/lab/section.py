"""The plots and breakdowns of a report's page."""

from xml.etree.ElementTree import Element

from ..history import MOST_ROWS
from ..markup import embedded, quiet, table, tag
from ..tables import more_rows
from .breakdowns import breakdown_rows
from .results import Results

_CAPTIONS = {
    "roc": "The ROC, over all scored verdicts.",
    "jsr": "Detection at each level. A burst counts as one trial, or as one per 5 s if it is long.",
    "delay": "Detection delay, for bursts that began on a clean channel. Missed bursts keep a curve below 1.",
}


def curves_section(results: Results) -> list[Element]:
    from .plots import draw  # matplotlib takes a while to load

    obstacles, figures = results.plots(), []
    for name, caption in _CAPTIONS.items():
        if not obstacles[name]:
            image = embedded(draw(name, results, ["png"], 160)[0], "png", alt=caption, width=370)
            figures.append(tag("figure", image, tag("figcaption", caption), style="width:370px"))
    parts = [tag("div", *figures, style="display:flex;flex-wrap:wrap;gap:8px 28px")] if figures else []
    if results.operating_point:
        text = f"In this section {results.operating_point}. The others show the verdicts as they were logged."
        parts.insert(0, quiet(text))
    for name, values in results.summary["by"].items():
        heads, *rows = breakdown_rows(name, values)
        parts += [table(heads, rows[:MOST_ROWS]), *more_rows(max(0, len(rows) - MOST_ROWS))]
    return parts
