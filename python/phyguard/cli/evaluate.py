"""``phyguard evaluate``: how well the detector, or its network alone, judges a dataset."""

import argparse
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.log import log
from .options.common import add_force_option, add_model_options
from .options.groups import Topic, under
from .options.lab import add_lab_options, lab_options_from
from .printing import Record, add_json_option, results

if TYPE_CHECKING:
    from ..models.model import Model
    from ..recordings.datasets.reader import Dataset
    from ..recordings.datasets.split import Indices
    from ..report.lab.results import Results

_JUDGES = {
    "detector": "judged by the whole detector (--judge network for its network alone)",
    "network": "judged by the network alone (--judge detector adds the detector's other evidence)",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "datasets", nargs="+", metavar="DATASET", help="one or more folders of labelled windows"
    )
    add_model_options(parser)
    parser.add_argument(
        "--site", metavar="FILE", help="a site profile (default: any stored with the windows)"
    )
    under(parser, Topic.DETECTOR).add_argument(
        "--judge",
        choices=_JUDGES,
        help="the whole detector, as in a flowgraph (default for recordings), "
        "or its network alone (default for simulated windows and screenshots)",
    )
    under(parser, Topic.DETECTOR).add_argument(
        "--background",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="let the detector learn the spectrum and the KPI baseline from each recording",
    )
    under(parser, Topic.PLOTS).add_argument(
        "--plot", metavar="FILE", help="draw the confusion matrix, as .png, .svg or .pdf"
    )
    under(parser, Topic.RARE).add_argument(
        "--all", action="store_true", help="also judge windows that the model was trained on"
    )
    parser.add_argument(
        "--held-out-of",
        metavar="MODEL",
        help="judge only windows that this other model was not trained on either, to compare the two",
    )
    under(parser, Topic.RARE).add_argument(
        "--straddling", action="store_true", help="also judge windows in which the label changes"
    )
    add_lab_options(parser, "DATASET", "level, fft_size, modality, sensor, label")
    add_force_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from pathlib import Path

    import numpy as np

    from ..core.files import atomic_write
    from ..core.overwriting import CONFUSION_PLOT, check_output
    from ..jamming.sites import Site
    from ..models.labels import BENIGN
    from ..models.model import Model
    from ..recordings.datasets.layout import SCREENSHOTS
    from ..recordings.datasets.reader import Dataset
    from ..report.evaluation import Evaluation, is_recorded
    from ..report.lab.files import check_files, write_files
    from ..report.lab.results import MODALITY, Results, Scale

    options = lab_options_from(args)
    Scale().check(options.threshold)
    picture_format = Path(args.plot or "").suffix[1:].lower() or "png"
    if picture_format not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise InputError(f"{args.plot} must end in .png, .svg, .pdf or .jpg")
    dataset, model = Dataset(*args.datasets), Model.load(args.model, args.provider)
    clean = Dataset(*options.clean) if options.clean else None
    inputs = model.source, args.site, args.held_out_of, *dataset.files(), *(clean.files() if clean else ())
    check_files(options, args.force, *inputs, args.plot)
    if args.plot:
        check_output(args.plot, CONFUSION_PLOT, args.force, *inputs)
    for each in filter(None, (dataset, clean)):
        each.check_model(model.spec, model.source)
    if dataset.layout.spectrum == SCREENSHOTS and args.judge == "detector":
        raise InputError(f"{dataset.name} holds screenshots, which only --judge network takes")
    judge = args.judge or ("detector" if any(map(is_recorded, dataset.all_notes())) else "network")
    if strange := [label for label in dataset.counts() if label not in model.spec.labels]:
        log.warning("the model has no class %s, so it names all those windows wrongly", " or ".join(strange))
    site = Site.load(args.site) if args.site else None
    if site and (difference := site.mismatch_with(dataset[0].window)):
        raise InputError(f"the site profile does not apply: {args.site} was learned with {difference}")
    known = {*dataset.note_names, MODALITY}
    crossed = {column for columns in options.breakdowns(known).values() for column in columns}
    columns = known if options.scores else crossed | {options.level(known) or MODALITY}
    models = [model, *([Model.load(args.held_out_of)] if args.held_out_of else [])]
    indices, seen = _choose(dataset, models, args)

    evaluation = Evaluation(model, judge == "network", args.background, site, columns)
    streams, calibration_error = evaluation.judge(dataset, indices), evaluation.calibration_error
    alone = ("spectrogram", "kpi") if MODALITY in crossed else ()
    halves = [stream for only in alone for stream in evaluation.judge(dataset, indices, only)]
    clean_scores = None
    if clean:
        judged = evaluation.judge(clean, clean.usable)
        clean_scores = np.concatenate([[], *(each.score[each.truth == BENIGN] for each in judged)])
    found = Results(streams, options, known, Scale(), clean_scores, halves)
    about = {
        "judge": judge,
        "model": model.id,
        "calibration_error": calibration_error,
        "includes_training": seen,
    }
    with results(args.json, lambda result: _text(result, found)) as show:
        show(found.summary | about)
    write_files(found)
    if args.plot:
        with atomic_write(args.plot) as file:
            title = (
                f"{judge}, model {model.id}: {found.summary['accuracy']:.1%} of {len(found.windows)} windows"
            )
            found.windows.confusion().figure(title).savefig(file, format=picture_format, dpi=150)


def _text(result: Record, found: "Results") -> str:
    from ..report.lab.breakdowns import breakdown_text, figures_text

    lines = [figures_text(result), _JUDGES[result["judge"]], found.operating_point]
    if result["auc"]:
        lines.append(f"the area under the ROC is {result['auc']['all']:.4f}")
    if (delay := result["delay"]) and delay["median_s"] is not None:
        lines.append(
            f"bursts found: {delay['bursts'] - delay['missed']} of {delay['bursts']}, "
            f"half of those within {delay['median_s']:.2f} s and nine in ten within {delay['p90_s']:.2f} s"
        )
    if result["calibration_error"] is not None:
        lines.append(f"confidence is off by {result['calibration_error']:.1%} on average")
    breakdowns = (breakdown_text(name, parts) for name, parts in result["by"].items())
    return "\n\n".join(["\n".join(filter(None, lines)), found.windows.confusion().as_text(), *breakdowns])


def _choose(dataset: "Dataset", models: list["Model"], args: argparse.Namespace) -> tuple["Indices", bool]:
    """Return the windows to judge, and whether a model was trained on any of them."""
    import numpy as np

    from ..recordings.datasets.marks import unseen_windows

    fresh = wanted = np.arange(len(dataset)) if args.straddling else dataset.usable
    if not len(wanted):
        raise InputError(f"every window of {dataset.name} straddles a change of label: pass --straddling")
    if left_out := len(dataset) - len(wanted):
        log.info("leaving out %d windows in which the label changes", left_out)
    for model in models:
        fresh = np.intersect1d(fresh, unseen_windows(dataset, model.spec.training.get("trained_on", {})))
    if len(fresh) == len(wanted):
        return wanted, False
    if args.all or not len(fresh):
        log.warning("the model was trained on these windows, so the figures flatter it: test on other data")
        return wanted, True
    log.info(
        "judging the %d windows of %d that were held out of training (--all for all)", len(fresh), len(wanted)
    )
    return fresh, False
