"""Spoofing Display: where the transmitter seems to be, its score, and the alarms."""

from ..core.errors import InputError
from ..core.files import PathLike
from ..csi.model import SpoofModel
from .qt.display import Display
from .qt.spoofing import SpoofingWidget
from .runtime.csi_stream import model_path


class spoofing_display(Display):
    """Takes the GMM Spoof Detector's ``verdicts`` and ``health``. Put ``widget`` in a Qt layout.

    Args:
        model: the detector's, for the ellipses; empty for none.
        span: how many snapshots are shown.
    """

    def __init__(self, model: PathLike = "", span: int = 500, on_error: str = "exit") -> None:
        if not 32 <= span <= 5000:
            raise InputError(f"a span of {span} snapshots is outside 32 to 5,000")
        mixture = SpoofModel.load(model_path(model)).ellipses() if model else None
        super().__init__("Spoofing Display", SpoofingWidget(mixture, span), None, on_error)
