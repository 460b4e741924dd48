"""Reads datasets. Memory holds a few numbers a window; everything else stays on disk."""

import functools
import itertools
import json
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DAMAGE, InputError
from ...core.files import PathLike
from ...core.log import log
from ...jamming.site import SiteProfile
from ...kpi.own import MEANING, own_kpis_from
from ...models.labels import in_order
from ...models.spec import MOST_LABELS, SCREENSHOT, ModelSpec
from .example import Example
from .layout import INDEX_ENDING, LONGEST_LINE, ROWS, SHARD_ENDING, Layout, check_line, decode, own_values
from .split import Indices, assign_groups, hold_out

_ENTRY = np.dtype(
    [
        *((name, "u4") for name in ("shard", "line_at", "crc", "label", "named_group")),
        *((name, "f8") for name in ("origin_s", "start_s", "burst_start_s", "burst_end_s")),
        ("straddles", "?"),
    ]
)
_LARGEST_WINDOW_BYTES = 200_000


class Dataset:
    """The windows of one or more dataset folders, in the order in which they were written.

    Attributes:
        labels: the classes that occur, ``benign`` first.
        label_ids: each window's index into ``labels``.
        groups: a number for each window. Those that share one belong on the same side of any split.
        straddles: for each window, whether its label changed inside it.
        bursts_s: windows × 2, when each one's schedule entry starts and ends, in UTC if it has that; or NaN.
        usable: the indices of the other windows, which are those to train and test on.
        checksums: of each window's content.
        kpis: the KPIs that any window has a value of.
        own_kpis: for each KPI of the user's own, its lowest value, its lowest above zero, and its highest.
        kpi_steps: the most KPI steps of any window.
        note_names: the names that occur in ``notes``.
        has_sites: whether any window comes with a site profile.
    """

    def __init__(self, *paths: PathLike) -> None:
        self.paths = list({Path(path).resolve(): Path(path) for path in paths}.values())
        self.name = " and ".join(map(str, self.paths))
        self.kpi_steps, self.has_sites = 0, False
        self._indexes: list[Path] = []
        self._labels: dict[str, int] = {}
        self._kpis: set[str] = set()
        self.own_kpis: dict[str, tuple[float, float, float]] = {}
        self.note_names: set[str] = set()
        self._load_site = functools.lru_cache(8)(SiteProfile.load)
        entries = np.concatenate([self._scan_folder(path) for path in self.paths])
        self._entries = entries
        self.labels = in_order(self._labels)
        self.label_ids = np.array([self.labels.index(label) for label in self._labels])[entries["label"]]
        self.straddles, self.checksums = entries["straddles"], entries["crc"]
        self.bursts_s = np.column_stack([entries["burst_start_s"], entries["burst_end_s"]])
        self.usable = np.flatnonzero(~self.straddles)
        self.kpis = tuple(name for name in self.layout.kpis if name in self._kpis)
        self.groups, self._end_groups = assign_groups(entries, self.label_ids, self.layout.window_s)

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> Example:
        line, path = self._line(index), self._indexes[self._entries["shard"][index]].with_suffix(SHARD_ENDING)
        with path.open("rb", buffering=0) as file:
            file.seek(line["at"])
            data = file.read(line["size"])
        window = None
        if zlib.crc32(data) == line["crc"]:
            with suppress(*DAMAGE):
                window = decode(line, data, self.layout)
        if window is None:
            raise InputError(
                f"{path} is damaged at byte {line['at']}: move it and its index away to use the rest"
            )
        site = self._load_site(path.parent / "sites" / f"{line['site']}.json") if "site" in line else None
        return Example(window, line["label"], site, _notes(line))

    def examples(self, indices: Iterable[int] | None = None) -> Iterator[Example]:
        """Yield these windows, or all of them."""
        return (self[index] for index in (range(len(self)) if indices is None else indices))

    def notes(self, index: int) -> dict[str, Any]:
        """Return a window's radio settings, sensor and schedule columns, without reading its arrays."""
        return _notes(self._line(index))

    def all_notes(self) -> Iterator[dict[str, Any]]:
        """Yield each window's ``notes``, reading each index once."""
        counts = np.bincount(self._entries["shard"]).tolist()
        for path, count in zip(self._indexes, counts, strict=False):
            for text in itertools.islice(_lines_of(path), 1, 1 + count):
                yield _notes(json.loads(text.decode()))

    def counts(self) -> dict[str, int]:
        """Return the number of usable windows of each label that has any."""
        counts = np.bincount(self.label_ids[self.usable], minlength=len(self.labels))
        return {label: int(count) for label, count in zip(self.labels, counts, strict=True) if count}

    def split(
        self, share: float = 0.1, seed: int = 0, among: Indices | None = None
    ) -> tuple[Indices, Indices]:
        """Return the windows to train on, and about ``share`` of each label held out, in whole groups.

        A label that has one group only stays in training, so a small dataset may hold out nothing.
        """
        among = self.usable if among is None else np.intersect1d(among, self.usable)
        chosen = hold_out(self.groups[among], self.label_ids[among], share, seed)
        while True:
            train = among[~np.isin(self.groups[among], chosen) & ~np.isin(self._end_groups[among], chosen)]
            if np.isin(self.label_ids[among], self.label_ids[train]).all():
                break
            chosen = chosen[:-1]  # windows that reach into a held-out group were the last of their label
        return train, np.intersect1d(among[np.isin(self.groups[among], chosen)], self.apart_from(train))

    def apart_from(self, indices: Indices) -> Indices:
        """Return the windows that neither start nor end in a group of these."""
        taken = np.union1d(self.groups[indices], self._end_groups[indices])
        return np.flatnonzero(~np.isin(self.groups, taken) & ~np.isin(self._end_groups, taken))

    def check_model(self, spec: ModelSpec, source: str) -> None:
        """Raise unless a model of this description can take these windows."""
        kinds = {True: "screenshots", False: "waterfall rows"}
        ours, theirs = kinds[self.layout.spectrum != ROWS], kinds[spec.spectrum_input == SCREENSHOT]
        if ours != theirs:
            raise InputError(f"{self.name} holds {ours}, but {source} was trained on {theirs}")
        if not math.isclose(spec.window_s, self.layout.window_s):
            raise InputError(
                f"{self.name} has windows of {self.layout.window_s:g} s, but {source} takes {spec.window_s:g} s"
            )
        if strange := [
            kpi.name for kpi in spec.kpis if kpi.name not in self.layout.kpis and kpi.meaning != MEANING
        ]:
            raise InputError(
                f"{self.name} and {source} have different KPI schemas: the data lacks {strange[0]}"
            )

    def shards(self) -> Iterator[tuple[str, Indices]]:
        """Yield a name for each shard's content, which survives copying, and its windows."""
        for indices in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self._entries["shard"])) + 1):
            yield f"{self.checksums[indices[0]]:08x}", indices

    def files(self) -> list[Path]:
        return [path for index in self._indexes for path in (index, index.with_suffix(SHARD_ENDING))]

    def _line(self, index: int) -> dict[str, Any]:
        entry = self._entries[index]
        with self._indexes[entry["shard"]].open("rb") as file:
            file.seek(entry["line_at"])
            return json.loads(file.readline())

    def _scan_folder(self, folder: Path) -> NDArray:
        if not folder.is_dir():
            problem = "is a file, not a dataset folder" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {problem}: make a dataset with phyguard record or phyguard dataset")
        stems = {p.stem for p in folder.glob("[!.]*") if p.suffix in (INDEX_ENDING, SHARD_ENDING)}
        parts = [self._scan_index(folder / f"{stem}{INDEX_ENDING}") for stem in sorted(stems)]
        if not sum(map(len, parts)):
            raise InputError(
                f"{folder} is empty: it holds no whole window (add some with phyguard record or phyguard dataset)"
            )
        return np.concatenate(parts)

    def _scan_index(self, path: Path) -> NDArray:
        """Return the entries of one shard. An unfinished last line is what a killed writer leaves."""
        shard = path.with_suffix(SHARD_ENDING)
        size = shard.stat().st_size if shard.exists() else 0
        texts = _lines_of(path)
        if header := next(texts, b""):
            self._check_layout(Layout.from_header(header, path), path)
        rows: list[tuple] = []
        at, end = len(header), 0
        for number, text in enumerate(texts, 2):
            try:
                check_line(line := json.loads(text.decode()), self.layout)
                if (end := line["at"] + line["size"]) > size and shard.exists():
                    size = shard.stat().st_size  # a recorder may be adding to it
                if end > size:
                    lost = 1 + sum(1 for _ in texts)
                    log.warning("%s is torn: its last %d windows are cut off, and left out", shard, lost)
                    break
                rows.append((len(self._indexes), at, line["crc"], *self._entry_of(line)))
            except DAMAGE as error:
                raise InputError(
                    f"{path} is damaged at line {number}: move it and its shard away to use the rest"
                ) from error
            if len(self._labels) > MOST_LABELS:
                raise InputError(f"{self.name} has over {MOST_LABELS} labels, which is the limit: merge some")
            at += len(text)
        if size - end > _LARGEST_WINDOW_BYTES:
            log.warning("%s is torn or missing: windows that it does not list are left out", path)
        self._indexes.append(path)
        return np.array(rows, _ENTRY)

    def _check_layout(self, layout: Layout, path: Path) -> None:
        if not hasattr(self, "layout"):
            self.layout, self._first_index = layout, path
        places = self._first_index, path
        self.layout.check(layout, *(p if path.parent == places[0].parent else p.parent for p in places))
        if layout.spectrum == ROWS and not layout.is_ours():
            raise InputError(f"{path} has KPIs that this version does not know: upgrade gr-phyguard")

    def _note_own_kpis(self, line: dict[str, Any]) -> None:
        for kpi, values in zip(own_kpis_from(line["own_kpis"] or ()), own_values(line).tolist(), strict=True):
            if known := [
                value for value in (*values, *self.own_kpis.get(kpi.name, ())) if math.isfinite(value)
            ]:
                positive = min((value for value in known if value > 0), default=math.nan)
                self.own_kpis[kpi.name] = min(known), positive, max(known)

    def _entry_of(self, line: dict[str, Any]) -> tuple:
        self._kpis.update(line["kpis"])
        if "own_kpis" in line:
            self._note_own_kpis(line)
        self.kpi_steps = max(self.kpi_steps, line["kpi_steps"])
        self.has_sites |= "site" in line
        settings, group = line.get("settings", {}), line["notes"].get("group")
        self.note_names.update(settings, line["notes"])
        return (
            self._labels.setdefault(line["label"], len(self._labels)),
            0 if group is None else zlib.crc32(str(group).encode(errors="replace")) or 1,
            settings.get("utc_s", math.nan) - settings.get("start_s", 0),
            settings.get("utc_s", settings.get("start_s", 0)),
            *line.get("burst", (math.nan, math.nan)),
            bool(line.get("straddles")),
        )


def _lines_of(path: Path) -> Iterator[bytes]:
    """Yield an index's whole lines."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        while (text := file.readline(LONGEST_LINE)).endswith(b"\n"):
            yield text
        if len(text) == LONGEST_LINE:
            raise InputError(
                f"{path} has a line of over {LONGEST_LINE} bytes: move it and its shard away to use the rest"
            )


def _notes(line: dict[str, Any]) -> dict[str, Any]:
    settings = line.get("settings", {})
    return settings | ({"fft_size": int(settings["fft_size"])} if settings else {}) | line["notes"]
