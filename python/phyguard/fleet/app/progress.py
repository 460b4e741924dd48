"""A run's records, as text for its operator."""

from collections.abc import Mapping
from typing import Any

Record = dict[str, Any]


def progress_text(record: Mapping[str, Any]) -> str:
    """Describe a round, or the run's outcome."""
    if "round" in record:
        clipped = f"; scaled down {', '.join(record['clipped'])}" if record["clipped"] else ""
        return (
            f"round {record['round']}: {len(record['nodes'])} nodes, began at {_figures(record['before'])}; "
            f"training {record['training_s']:.1f} s, transfer {record['transfer_s']:.1f} s, "
            f"server {record['server_s']:.2f} s; {record['up_bytes'] / 1e6:.2f} MB up a node{clipped}"
        )
    lines = [f"model {record['model']}: {_figures(record)} on {record['windows']} held-out windows"]
    lines += [f"{rival['name']}, {rival['model']}: {_figures(rival)}" for rival in record["rivals"]]
    if record["objection"]:
        lines.append(f"not published: {record['objection']}")
    elif record.get("release"):
        lines.append(f"published as release {record['release']}")
    return "\n".join(lines)


def _figures(figures: Mapping[str, Any]) -> str:
    if figures["accuracy"] is None:
        return "no held-out windows"
    alarms = (
        "" if figures["false_alarm_rate"] is None else f", {figures['false_alarm_rate']:.1%} false alarms"
    )
    return f"{figures['accuracy']:.1%} right{alarms}"
