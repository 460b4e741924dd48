"""Options that several commands share."""

import argparse
import contextlib
import re
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...recordings.formats import RAW_FORMATS
from .groups import Topic, under

if TYPE_CHECKING:
    from ...recordings.iq import Recording

MOST_NUMBER, MOST_BYTES = 1e9, 1e15


def hertz(text: str) -> float:
    """An argparse type for ``20M`` and the like."""
    from ...core.units import parse_hz

    try:
        return parse_hz(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def one_or_several(text: str) -> float | tuple[float, ...]:
    """An argparse type for a frequency, or for several with commas between them."""
    return tuple(map(hertz, text.split(","))) if "," in text else hertz(text)


def positive(text: str) -> float:
    """An argparse type for a number above zero."""
    with contextlib.suppress(ValueError):
        if 1 / MOST_NUMBER <= float(text) <= MOST_NUMBER:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text:.40} is not a number above zero (from 1e-9 to 1e9)")


def byte_size(text: str) -> int:
    """An argparse type for ``50M`` and the like."""
    match = re.fullmatch(r"(\d+(?:\.\d*)?)\s*(?:([kmgt])(i?))?b?", text.strip().lower())
    size = match and float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
    if not size or not 1000 <= size <= MOST_BYTES:
        raise argparse.ArgumentTypeError(
            f"{text!r:.40} is not a size of 1k or more (to 1000T), such as 50M or 2G"
        )
    return int(size)


def add_recording_options(parser: argparse.ArgumentParser, scans: bool = False) -> None:
    """What a raw IQ file does not say of itself."""
    parser.add_argument("--rate", type=hertz, help="sample rate, such as 20M (default: the file's)")
    parser.add_argument(
        "--freq",
        type=one_or_several if scans else hertz,
        help=f"centre frequency, such as 2.437G{', or a list to scan: A,B,C' * scans} (default: the file's)",
    )
    under(parser, Topic.RECORDING).add_argument(
        "--format",
        choices=list(RAW_FORMATS),
        metavar="FORMAT",
        help=f"of raw samples: {', '.join(RAW_FORMATS)} (default: from the file's ending)",
    )


def add_channel_option(parser: argparse.ArgumentParser) -> None:
    under(parser, Topic.RECORDING).add_argument(
        "--channel", type=int, metavar="N", help="which of a recording's channels, from 0"
    )


def add_force_option(parser: argparse.ArgumentParser) -> None:
    under(parser, Topic.RARE).add_argument(
        "--force", action="store_true", help="let an output replace, or add to, a file of another kind"
    )


def add_fft_size_option(parser: argparse.ArgumentParser) -> None:
    under(parser, Topic.RARE).add_argument(
        "--fft-size",
        type=int,
        choices=(256, 512, 1024),
        help="of the spectrogram (default: to suit the rate)",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="FILE", help="an ONNX model (default: the one that is shipped)")
    under(parser, Topic.RARE).add_argument(
        "--provider",
        choices=("auto", "tensorrt", "cuda", "cpu"),
        default="auto",
        help="what runs the model (default: the first that works)",
    )


def recording_from(path: str, args: argparse.Namespace) -> "Recording":
    from ...recordings.iq import open_recording

    return open_recording(path, args.rate, args.format, args.freq, channel=getattr(args, "channel", None))
