"""One offline HTML page from verdict logs."""

import contextlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from .. import __version__
from ..core.clock import parse_utc
from ..core.errors import InputError
from ..core.files import PathLike, atomic_write
from ..core.log import log
from ..core.overwriting import REPORT, check_output
from ..kpi.logs.reader import read_log
from ..recordings.datasets.schedule import JammerSchedule, annotated_schedule, read_schedule
from ..recordings.iq import Recording, open_recording
from ..recordings.iq.sigmf.names import is_sigmf
from . import tables
from .band import band_section
from .fields import JAMMING
from .history import SensorHistory
from .lab.files import check_files, write_files
from .lab.options import LabOptions
from .lab.section import curves_section
from .logs import read_logs
from .markup import document, quiet, tag
from .plots import Plots
from .scoring import Score, entries_for, lab_results, score, score_all, score_section
from .tables import count


def write_report(
    path: PathLike,
    logs: PathLike | Sequence[PathLike],
    recording: PathLike | Recording | None = None,
    schedule: PathLike | None = None,
    kpi: PathLike | None = None,
    kpi_columns: Mapping[str, str] | None = None,
    station: str = "",
    start_time: str = "",
    title: str = "PhyGuard report",
    force: bool = False,
    kpi_interval_s: float | None = None,
    lab: LabOptions | None = None,
) -> Path:
    """Write the page, and return its path.

    Args:
        logs: JSON Lines files of verdicts, from either chain and any number of sensors.
        recording: the IQ that was judged, for spectrograms. Its SigMF annotations serve if there is no schedule.
        schedule: a table, or SigMF annotations, of what was on when, for a confusion matrix and detection delays.
        kpi, kpi_columns, station, kpi_interval_s: a KPI log to plot, as for ``read_log``.
        start_time: the UTC at which logs without one began, to line them up with files that are in UTC.
        force: replace a file that is not a report.
        lab: breakdowns, an operating point, and files of plots and tables. They need a schedule or annotations.
    """
    logs = [logs] if isinstance(logs, str | os.PathLike) else list(logs)
    if recording is not None and not isinstance(recording, Recording):
        recording = open_recording(recording)
    files = [recording.path, recording.data_path, recording.meta_path] if recording else []
    lab = lab or LabOptions()
    inputs = [*logs, schedule, kpi, *files, *lab.clean]
    check_output(path, REPORT, force, *inputs)
    check_files(lab, force, path, *inputs)
    kpis = read_log(kpi, kpi_columns, station, kpi_interval_s) if kpi else None
    truth = _read_truth(schedule) if schedule else None
    start_utc_s = parse_utc(start_time) if start_time else recording.start_utc_s if recording else None
    histories, notes = read_logs(logs)

    events = tables.list_events(histories)
    plots = Plots(histories, events)
    if recording:
        notes += plots.add_recording(recording)
    if kpis:
        plots.add_kpis(kpis, str(kpi), start_utc_s)
    scores: list[Score] = []
    source = ""
    if truth:
        (scores, missed), source = score_all(histories, truth, start_utc_s), Path(truth.source).name
        notes += missed
    elif recording and plots.pictures and plots.recorded.chain == JAMMING:
        with contextlib.suppress(InputError):  # most recordings have no annotations
            span, source = plots.pictures.span, f"the annotations of {recording.path.name}"
            scores = [
                score(
                    plots.recorded, entries_for(plots.recorded, annotated_schedule(recording), span[0]), span
                )
            ]
    curves: list[Element] = []
    if scores:
        results, scores = lab_results(scores, lab)
        curves = curves_section(results)
        write_files(results)
    elif lab != LabOptions():
        raise InputError("plots, tables and an operating point need the truth: give --schedule")
    plots.scheduled = {id(found.history): found.spans for found in scores}
    sections = {
        "Timeline": plots.timeline(),
        "Channels": [part for history in histories for part in band_section(history)],
        "Accuracy": [*curves, *score_section(scores, source)],
        "Events": tables.event_tables(events, sum(history.kinds.total() for history in histories)),
        "Spectrograms": plots.gallery(),
        "Sensors": plots.sensors(),
        "Models": tables.model_table(histories),
        "Health": tables.health_table(histories),
    }
    sections = {name: parts for name, parts in sections.items() if parts}
    for note in notes:
        log.warning("%s", note)
    sources = [*logs, recording.path if recording else None, schedule, kpi]
    page = document(
        title,
        tag("h1", title),
        tag("nav", *(tag("a", name, href=f"#{name.lower()}") for name in sections)),
        _headline(histories),
        *(tag("p", note, class_="note") for note in notes),
        tables.sensor_table(histories),
        *(tag("section", tag("h2", name), *parts, id=name.lower()) for name, parts in sections.items()),
        quiet(f"Made by gr-phyguard {__version__} from {', '.join(Path(s).name for s in sources if s)}."),
    )
    with atomic_write(path) as file:
        file.write(page)
    return Path(path)


def _read_truth(path: PathLike) -> JammerSchedule:
    return annotated_schedule(open_recording(path)) if is_sigmf(path) else read_schedule(path)


def _headline(histories: Sequence[SensorHistory]) -> Element:
    sentences = []
    for chain in dict.fromkeys(history.chain for history in histories):
        own = [history for history in histories if history.chain == chain]
        kinds = sum((history.kinds for history in own), Counter[str]())
        named = ", ".join(f"{amount:,} {kind}" for kind, amount in kinds.most_common(8))
        verdicts = count(sum(len(history.codes) for history in own), "verdict")
        found = count(kinds.total(), f"{chain} event") if kinds else f"No {chain} events"
        sentences.append(f"{found} in {verdicts}" + (f": {named}." if kinds and chain == JAMMING else "."))
    return tag("p", " ".join(sentences), class_="lead")
