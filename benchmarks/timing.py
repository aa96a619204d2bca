"""Times whole commands, and measures the memory of all their processes."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]
_SAMPLE_SECONDS = 0.005


class Cost(NamedTuple):
    wall: float
    cpu: float


def run(command: Command, statuses: Sequence[int] = (0, 1), **options) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise SystemExit(f"{' '.join(map(str, command))} exited with {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def compare(commands: Sequence[Command], rounds: int, **options) -> list[Cost]:
    """Median costs. The commands take turns, so that a busy moment slows them alike."""
    runs = [[run(command, **options) for command in commands] for _ in range(rounds)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)
    ]


def peak_memory(command: Command, **options) -> float:
    """In MiB, the sum of each process's own peak. Pages that they share count once for each."""
    peaks: dict[int, int] = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            pending = [process.pid]
            while pending:
                pid = pending.pop()
                with contextlib.suppress(OSError, IndexError):
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks[pid] = int(status.partition("VmHWM:")[2].split()[0])
                    for children in Path(f"/proc/{pid}/task").glob("*/children"):
                        pending += map(int, children.read_text().split())
            time.sleep(_SAMPLE_SECONDS)
    return sum(peaks.values()) / 1024
