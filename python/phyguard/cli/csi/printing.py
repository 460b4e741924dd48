"""Prints a record for each snapshot, for ``csi locate`` and ``csi detect``."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ..printing import Record, results
from .options import progress_bar, tracks_from

if TYPE_CHECKING:
    from ...csi.snapshots import Snapshots


def print_records(args: argparse.Namespace, judge: Callable[["Snapshots"], Iterable[Record]]) -> Counter[Any]:
    """Print each track's records, and count them by their verdict."""
    tracks = tracks_from([args.file], args.tracks)
    counts: Counter[Any] = Counter()
    with (
        progress_bar(sum(map(len, tracks)), not sys.stdout.isatty()) as bar,
        results(args.json, snapshot_text) as emit,
    ):
        for track in tracks:
            for record in judge(track):
                emit({"track": track.number, **record} if track.number else record)
                counts[record.get("spoofed")] += 1
                bar.update()
    return counts


def snapshot_text(record: Record) -> str:
    parts = [f"track {record['track']}"] if "track" in record else []
    parts.append(f"{record['index']:6d}")
    if record["rss_db"] is None:
        return "  ".join([*parts, "no data"])
    if "spoofed" in record:
        parts.append(f"{'SPOOFED (' + record['reason'] + ')' if record['spoofed'] else 'true':20}")
    if record["aoa_deg"] is not None:
        parts.append(f"{record['aoa_deg']:6.1f}°")
    parts.append(f"{record['rss_db']:6.1f} dB")
    if record["position"]:
        parts.append("at {:.3f}, {:.3f}, {:.3f} m".format(*record["position"]))
    return "  ".join(parts)
