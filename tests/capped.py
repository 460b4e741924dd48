"""Runs a command in a process of its own, with caps on memory and time."""

import resource
import subprocess

from support import PHYGUARD


def capped(*argv, memory_mb=1500, cpu_s=20, program=PHYGUARD):
    """Past a cap the process fails or is killed. The time is CPU time, so a busy machine changes nothing."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_s,) * 2)

    return subprocess.run([*program, *map(str, argv)], preexec_fn=cap, capture_output=True, text=True)


def refusal(*argv, **caps):
    """Return the one line with which a capped command refuses its input."""
    result = capped(*argv, **caps)
    errors = [line for line in result.stderr.splitlines() if "error:" in line]
    assert result.returncode in (1, 2) and len(errors) == 1, (result.returncode, result.stderr[-2000:])
    assert not any(word in result.stderr for word in ("Traceback", "MemoryError", "allocate")), result.stderr
    return errors[0]
