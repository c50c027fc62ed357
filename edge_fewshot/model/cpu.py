"""What this CPU is, as far as quantised arithmetic cares."""

import os
import platform
from pathlib import Path
from typing import Literal

Cpu = Literal["x86", "x86-vnni", "arm"]

# A network this small gains nothing from more.
_MOST_THREADS = 4


def this_cpu() -> Cpu:
    if platform.machine().lower().startswith(("arm", "aarch")):
        return "arm"
    # Where there is no such file, plain x86 is the safe answer: its models run on either kind.
    info = Path("/proc/cpuinfo")
    return "x86-vnni" if info.exists() and b"_vnni" in info.read_bytes() else "x86"


def default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_THREADS)
