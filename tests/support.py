"""What tests and benchmarks share."""

import os
import sys
from pathlib import Path

PHYGUARD = [sys.executable, "-m", "gnuradio.phyguard"]
ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = Path(os.environ.get("PHYGUARD_DATA", ROOT.parent / "shared" / "data"))
