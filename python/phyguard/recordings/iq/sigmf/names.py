"""The files of a SigMF recording, from the name of any of them or from their common stem."""

import os
from pathlib import Path
from typing import NamedTuple

import sigmf
from sigmf.sigmffile import get_sigmf_filenames

from ....core.errors import InputError
from ....core.files import PathLike


class SigmfFiles(NamedTuple):
    stem: Path
    meta: Path
    data: Path

    @property
    def kpi_log(self) -> Path:
        return Path(f"{self.stem}.kpi.csv")


def sigmf_files(path: PathLike) -> SigmfFiles:
    if not Path(path).name:
        raise InputError(f"{path} is a folder, not a recording")
    names = get_sigmf_filenames(Path(path))
    return SigmfFiles(names["base_fn"], names["meta_fn"], names["data_fn"])


def is_pair(path: Path) -> bool:
    """Whether this is either file of a pair, or their stem. A file that is named like the stem is itself."""
    is_member = path.suffix in (sigmf.SIGMF_METADATA_EXT, sigmf.SIGMF_DATASET_EXT)
    # pathlib raises for a name that no file can have
    return bool(path.name) and os.path.isfile(sigmf_files(path).meta) and (is_member or not path.is_file())  # noqa: PTH113


def is_sigmf(path: PathLike) -> bool:
    """Whether a name means a SigMF recording, whole or not."""
    return Path(path).suffix in sigmf.SIGMF_SUFFIXES or is_pair(Path(path))
