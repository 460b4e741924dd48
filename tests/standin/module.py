"""Builds the stand-in's SoapySDR module, and makes the namespace in which it may be opened."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

from gnuradio import gr

_SOURCES = Path(__file__).parent
_NAMESPACE = ["unshare", "-Urn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def why_not():
    """Return why the stand-in cannot run here, or None."""
    prefix = Path(gr.prefix())
    if missing := [tool for tool in ("c++", "unshare", "nsenter", "ip") if not shutil.which(tool)]:
        return f"{', '.join(missing)} is not installed"
    if not (prefix / "include/SoapySDR/Device.hpp").exists():
        return f"the GNU Radio in {prefix} has no SoapySDR headers to build it with (apt: libsoapysdr-dev)"
    if not any(any(prefix.glob(f"{lib}/uhd/modules/libsoapySupport.so")) for lib in ("lib*", "lib/*")):
        return f"the UHD in {prefix} cannot open SoapySDR modules (apt: uhd-soapysdr)"
    trial = subprocess.run([*_NAMESPACE, "true"], capture_output=True, text=True)
    return f"no network namespace can be made ({trial.stderr.strip()})" if trial.returncode else None


def _build(cache):
    """Compile the module unless that is done, and return its folder. Several processes may share ``cache``."""
    text = b"".join((_SOURCES / name).read_bytes() for name in ("device.cpp", "scene.hpp"))
    folder, prefix = Path(cache) / f"standin-{hashlib.sha256(text).hexdigest()[:12]}", gr.prefix()
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "standin.so").exists():
            flags = [
                "-std=c++17",
                "-O2",
                "-ftree-vectorize",
                "-fcx-limited-range",
                "-shared",
                "-fPIC",
                f"-I{prefix}/include",
            ]
            linked = [f"-L{prefix}/lib", "-lSoapySDR", "-o", folder / "partial"]
            subprocess.run(["c++", *flags, _SOURCES / "device.cpp", *linked], check=True)
            (folder / "partial").rename(folder / "standin.so")
    return folder


def launcher(cache):
    """Return the words that run a program where it can open the stand-in, which is built in ``cache``."""
    settings = (
        f"SOAPY_SDR_PLUGIN_PATH={_build(cache)}",
        "UHD_LOG_CONSOLE_LEVEL=warning",
    )
    return [*_NAMESPACE, "env", *settings]
