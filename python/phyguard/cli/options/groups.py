"""How ``--help`` is laid out: a short usage line, the common options, and then the others by topic.

An option that is added to the parser itself is a common one.
"""

import argparse
import enum
from collections.abc import Iterable
from typing import Any, cast


class Topic(enum.Enum):
    """In the order in which they are shown."""

    LABELS = "labels (default: the recording's SigMF annotations)"
    PLOTS = "plots and tables"
    OPERATING_POINT = "operating point (default: the verdicts as they are given)"
    RADIO = "radio"
    SCAN = "scanning"
    RECORDING = "recording"
    KPIS = "KPIs"
    DETECTOR = "detector"
    SPOOFING = "spoof detection"
    OUTPUTS = "outputs"
    CAPTURE = "IQ capture"
    CONSOLE = "console and MQTT"
    PAGE = "the page"
    BROKER = "the broker"
    FLEET = "fleet"
    TUNING = "tuning (the defaults suit the network and the amount of data)"
    RARE = "rarely needed"


class _ShortUsage(argparse.HelpFormatter):
    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: Any, prefix: str | None = None
    ) -> None:
        listed = list(actions)
        needed = [action for action in listed if action.required or not action.option_strings]
        others = [argparse.Action(["options"], "", nargs=0)] * (len(needed) < len(listed))
        super().add_usage(usage, others + needed, [], prefix)


class TopicParser(argparse.ArgumentParser):
    """Has one group for each topic, however many functions add to it."""

    def __init__(self, **options: Any) -> None:
        self._topics: dict[str | None, Any] = {}
        super().__init__(**options, formatter_class=_ShortUsage)
        self._topics = {topic.value: self.add_argument_group(topic.value) for topic in Topic}

    def add_argument_group(self, title: str | None = None, *more: Any, **options: Any) -> Any:
        return self._topics.get(title) or super().add_argument_group(title, *more, **options)


def under(parser: argparse.ArgumentParser, topic: Topic) -> argparse.ArgumentParser:
    """Return the group of a topic. It takes options just as the parser does."""
    return cast(argparse.ArgumentParser, parser.add_argument_group(topic.value))
