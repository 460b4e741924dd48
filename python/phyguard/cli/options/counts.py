"""Options that are whole numbers, and their limits."""

import argparse
from collections.abc import Callable


def whole(least: int, most: int) -> Callable[[str], int]:
    """An argparse type."""

    def whole_number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text[:30]} is out of range: give {least} to {most}")
        return int(text)

    return whole_number


BATCH_SIZE = whole(1, 16_384)
EPOCHS = whole(1, 100_000)
LARGEST_IMAGE = 2048
NODES = whole(1, 1000)
REHEARSED = whole(0, 1_000_000)
ROUNDS = whole(1, 9999)
SEED = whole(0, 2**62)
WINDOWS = whole(1, 10_000_000)
