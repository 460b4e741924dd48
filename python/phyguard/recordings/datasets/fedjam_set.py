"""Reads the FedJam authors' set: Arrow files under ``train/`` and ``test/``, or folders of images and KPI tables."""

import io
import re
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DAMAGE, InputError
from ...core.files import read_at_most
from ...jamming.inputs.image import IMAGE_SIZE, Screenshot
from ...models.spec import MOST_KPI_STEPS, MOST_KPIS
from ...tables.reader import Column, open_table
from .example import Example
from .schedule import clean_label, snake_case

PARTS = ("train", "test")
KPI_NAMES = ("latency", "jitter", "loss_count", "noise", "snr")
"""Their units are not published, so they stay apart from our schema. The Arrow files' order is inferred."""

_NUMBERED_LABELS = ("benign", "pulse", "single_tone", "wideband")
_STEPS = 256
_MOST_PIXELS = 50_000_000
_MOST_IMAGE_BYTES = 200_000_000
_NEIGHBOURS = 20
"""Images overlap in time, so this many with consecutive numbers stay on one side of a split."""


def fedjam_parts(path: Path) -> list[Path]:
    """Return the parts of the set at ``path``, which may itself be one part; none if it is no such set."""
    folders = [folder for part in PARTS for folder in (path / part, path / "data" / part)] + [path]
    return [folder for folder in folders if any(folder.glob("*.arrow")) or any(folder.glob("*/images"))]


def read_fedjam_part(folder: Path) -> Iterator[Example]:
    for path in sorted(folder.glob("[!.]*.arrow")):
        if not path.name.startswith("cache-"):  # what the datasets library derived from the others
            yield from _read_arrow(path)
    for path in sorted(folder.glob("*/images/[!.]*")):
        if path.suffix.lower() in (".png", ".jpg", ".jpeg"):
            kpis = _read_kpis(path.parents[1] / "kpis" / f"{path.stem}.csv")
            picture = read_at_most(path, _MOST_IMAGE_BYTES, "an image", "scale it down")
            yield _example(path, picture, kpis, KPI_NAMES, path.parents[1].name, path.stem, folder.name)


def _read_arrow(path: Path) -> Iterator[Example]:
    import pyarrow as pa

    try:
        with pa.OSFile(str(path)) as file:
            if file.read(6) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                file.seek(0)
                batches = pa.ipc.open_stream(file)
            for batch in batches:
                for number in range(len(batch)):
                    yield _arrow_example(path, batch.slice(number, 1).to_pylist()[0])
    except InputError:
        raise
    except (pa.ArrowException, OSError, *DAMAGE) as error:
        raise InputError(
            f"{path} is damaged, or is no Arrow file with image, timeseries and label: {error!r}"
        ) from error


def _arrow_example(path: Path, row: dict[str, Any]) -> Example:
    image = row["image"] if isinstance(row["image"], dict) else {"bytes": row["image"]}
    kpis = np.array(row["timeseries"], np.float32)
    if kpis.ndim == 1:
        kpis = kpis.reshape(-1, len(KPI_NAMES))
    if kpis.ndim != 2 or not 0 < len(kpis) <= MOST_KPI_STEPS or kpis.shape[1] > MOST_KPIS:
        raise InputError(
            f"{path} has a time series of shape {kpis.shape}: "
            f"it must be 1 to {MOST_KPI_STEPS} steps of up to {MOST_KPIS} KPIs"
        )
    kpis[len(np.trim_zeros(kpis.any(axis=1), "b")) :] = np.nan  # padding
    # A selection of columns does not say which they are.
    names = KPI_NAMES if kpis.shape[1] == len(KPI_NAMES) else tuple(f"kpi_{k}" for k in range(kpis.shape[1]))
    stem = Path(image.get("path") or "").stem
    return _example(path, image["bytes"], kpis, names, str(row["label"]), stem, path.parent.name)


def _read_kpis(path: Path) -> NDArray[np.float32]:
    """Return steps × ``KPI_NAMES``. An image without a table has its KPIs masked."""
    kpis = np.full((_STEPS, len(KPI_NAMES)), np.nan, np.float32)
    if not path.exists():
        return kpis
    table = open_table(path, lambda name: _kpi_column(name) is not None)
    columns = {k: column for k, name in enumerate(table.names) if (column := _kpi_column(name)) is not None}
    if sorted(columns.values()) != list(range(len(KPI_NAMES))):
        raise InputError(
            f"{path} has another KPI schema: its columns are {', '.join(table.names)}, not {', '.join(KPI_NAMES)}"
        )
    lines, values = table.read(dict.fromkeys(columns, Column()))
    for k, column in columns.items():
        kpis[:, column] = values[k][np.arange(_STEPS) * len(lines) // _STEPS]
    return kpis


def _kpi_column(name: str) -> int | None:
    words = snake_case(name).replace("rtt", "latency")
    return next((k for k, kpi in enumerate(KPI_NAMES) if kpi.partition("_")[0] in words), None)


def _read_image(path: Path, picture: bytes) -> NDArray[np.uint8]:
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            opened = Image.open(io.BytesIO(picture))
        if opened.width * opened.height <= _MOST_PIXELS:
            image = opened.convert("RGB").resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BILINEAR)
            return np.ascontiguousarray(np.asarray(image).transpose(2, 0, 1))
    except Image.DecompressionBombError:
        pass
    except (OSError, SyntaxError, *DAMAGE) as error:
        raise InputError(f"{path} holds a damaged image") from error
    raise InputError(f"{path} holds an image of over {_MOST_PIXELS / 1e6:g} megapixels: scale it down")


def _example(
    path: Path, picture: bytes, kpis: NDArray, names: tuple[str, ...], label: str, stem: str, part: str
) -> Example:
    if re.fullmatch(r"-?\d+", label):
        if not 0 <= int(label) < len(_NUMBERED_LABELS):
            raise InputError(f"{path} has the label {label}, and the set's labels are 0 to 3")
        label = _NUMBERED_LABELS[int(label)]
    image = _read_image(path, picture)
    numbered = re.fullmatch(r"(.*?)(\d+)", stem)
    group = (
        f"{label} {numbered[1]} {int(numbered[2]) // _NEIGHBOURS}" if numbered else str(zlib.crc32(picture))
    )
    kpis[np.isinf(kpis)] = np.nan
    window = Screenshot.of(image, kpis, names)
    return Example(window, clean_label(label), None, {"part": part, "group": group})
