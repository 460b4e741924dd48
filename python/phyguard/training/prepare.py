"""Turns a dataset into cached model inputs, with a split that does not leak."""

import fcntl
import hashlib
import io
import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from .. import __version__
from ..core.errors import InputError
from ..core.files import PathLike, atomic_write
from ..core.machine import check_room
from ..models.labels import BENIGN, KINDS
from ..models.spec import ModelSpec
from ..recordings.datasets.example import Example
from ..recordings.datasets.reader import Dataset
from ..recordings.datasets.split import Indices
from ..simulate.augment import with_jammer, without_jammer
from ..simulate.examples import simulate_examples
from .inputs import InputFile

_AUGMENTED_WINDOWS = 3000


@dataclass(frozen=True)
class Prepared:
    """``train`` and ``held_out`` are records of ``data``; the other arrays have a value for each record."""

    data: InputFile
    train: Indices
    held_out: Indices
    label_ids: Indices
    """Into the model's labels; -1 for a record on neither side whose label the model lacks."""
    sources: Indices
    """The dataset's window that a record was made of. Without augmentation, that is the record's own index."""


def prepare(
    dataset: Dataset,
    spec: ModelSpec,
    folder: PathLike,
    no_transmitter: bool = False,
    held_out_share: float = 0.1,
    seed: int = 0,
) -> Prepared:
    """Work out the dataset's inputs in ``folder``, or as many of them as an earlier call has not left there.

    With ``no_transmitter``, the records are the benign windows, half of them with simulated jammers.
    """
    if no_transmitter:
        return _prepare_augmented(dataset, spec, Path(folder), held_out_share, seed)
    if strange := [label for label in dataset.counts() if label not in spec.labels]:
        raise InputError(f"{dataset.name} has labels that the model lacks: {', '.join(strange)}")
    label_ids = np.array([_label_id(spec, label) for label in dataset.labels])[dataset.label_ids]
    keys = dataset.checksums.astype(np.int64) << 16 | label_ids + 1
    data = _cached(Path(folder), "windows", spec, keys, lambda at: dataset.examples(range(at, len(dataset))))
    return Prepared(data, *dataset.split(held_out_share, seed), label_ids, np.arange(len(dataset)))


def prepare_simulated(spec: ModelSpec, folder: PathLike, count: int, seed: int = 0) -> InputFile:
    """Return the cached inputs of simulated windows of every kind, for rehearsal."""

    def examples(at: int) -> Iterator[Example]:
        return itertools.islice(simulate_examples(1_000_003 + seed, "wide", spec.window_s), at, count)

    return _cached(Path(folder), "simulated", spec, np.full(count, seed), examples)


def _prepare_augmented(dataset: Dataset, spec: ModelSpec, folder: Path, share: float, seed: int) -> Prepared:
    kinds = [kind for kind in KINDS if kind in spec.labels]
    if not kinds or not dataset.layout.is_ours():
        raise InputError(f"simulated jammers need waterfall rows, and a model with any of {', '.join(KINDS)}")
    clean = np.array(
        [
            index
            for index in dataset.usable
            if dataset.labels[dataset.label_ids[index]] == BENIGN and dataset.notes(index)["coverage"] >= 0.5
        ],
        int,
    )
    if not len(clean):
        raise InputError(f"{dataset.name} has no whole benign window to add jammers to")
    copies = 2 * math.ceil(_AUGMENTED_WINDOWS / 2 / len(clean))
    sources, copy = np.repeat(clean, copies), np.tile(np.arange(copies), len(clean))
    checksums = dataset.checksums[sources].astype(np.int64)
    turn = (copy // 2 + checksums) % len(kinds)
    label_ids = np.where(
        copy % 2, np.array([spec.labels.index(k) for k in kinds])[turn], _label_id(spec, BENIGN)
    )

    def examples(at: int) -> Iterator[Example]:
        for source, records in itertools.groupby(range(at, len(sources)), sources.__getitem__):
            example = dataset[source]
            for k in records:
                rng = np.random.default_rng([seed, checksums[k], copy[k]])
                jammed = copy[k] % 2 and example.window.has_spectrum
                yield with_jammer(example, rng, [kinds[turn[k]]]) if jammed else without_jammer(example, rng)

    data = _cached(folder, "augmented", spec, checksums << 16 | copy | seed % 2**15 << 48, examples)
    train, held_out = (np.flatnonzero(np.isin(sources, side)) for side in dataset.split(share, seed, clean))
    return Prepared(data, train, held_out, label_ids, sources)


def _label_id(spec: ModelSpec, label: str) -> int:
    return spec.labels.index(label) if label in spec.labels else -1


def _cached(
    folder: Path, name: str, spec: ModelSpec, keys: NDArray, examples: Callable[[int], Iterable[Example]]
) -> InputFile:
    """Return a file with a record for each key. ``examples`` yields those from a given record on.

    Records stay as far as the keys are those of last time, so an interrupted run or a grown dataset costs
    only what is new.
    """
    about = json.loads(spec.to_json())
    matters = ("labels", "kpis", "window_s", "spectrum_input", "uses_site", "input_shapes")
    tag = hashlib.sha256(repr([__version__, *(about[key] for key in matters)]).encode()).hexdigest()[:12]
    path, keys_path = folder / f"{name}-{tag}.inputs", folder / f"{name}-{tag}.keys"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for stale in folder.glob(f"{name}-*"):
            if stale.suffix in (".inputs", ".keys") and stale not in (path, keys_path):
                stale.unlink()
        data = InputFile(path, spec)
        old = np.load(keys_path) if keys_path.exists() else keys[:0]
        shared = min(len(old), len(keys), len(data))
        kept = int(np.argmin(np.r_[old[:shared] == keys[:shared], False]))
        if kept < len(keys):
            os.truncate(path, kept * data.record_bytes)
            needed = (len(keys) - kept) * data.record_bytes
            check_room(folder, needed, f"the inputs of {len(keys)} windows", "make room, or use fewer")
            buffer = io.BytesIO()
            np.save(buffer, keys)
            with atomic_write(keys_path) as file:
                file.write(buffer.getvalue())
            todo = examples(kept)
            data.extend(
                tqdm(todo, "preparing", len(keys), False, initial=kept, unit=" windows", disable=None)
            )
    return data
