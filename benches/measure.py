"""Times whole processes, and takes their peak memory."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    mebibytes: float
    stdout: bytes

    def json(self) -> Any:
        return json.loads(self.stdout)


def run_once(command: Command, exit_codes: Sequence[int], keep_output: bool) -> Measurement:
    environment = {**os.environ, "ROCVET_NO_CACHE": "1"}
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode not in exit_codes:
            raise SystemExit(f"{command} exited {child.returncode}: {stderr.read().decode()}")
        return Measurement(seconds, usage.ru_maxrss / 1024, stdout.read() if keep_output else b"")


def in_turn(
    commands: Sequence[Command], rounds: int, exit_codes: Sequence[int] = (0,), keep_output: bool = True
) -> list[Measurement]:
    """Each command's median time and highest peak.

    The commands alternate, so that a slow spell of the machine falls on all of them.
    """
    runs = [[run_once(command, exit_codes, keep_output) for command in commands] for _ in range(rounds)]
    return [
        Measurement(
            statistics.median(run.seconds for run in own), max(run.mebibytes for run in own), own[0].stdout
        )
        for own in zip(*runs, strict=True)
    ]


def warm(path: Path) -> Path:
    """Reads a file, or a directory's files, into the page cache."""
    for file in [path] if path.is_file() else (file for file in path.rglob("*") if file.is_file()):
        with file.open("rb", buffering=0) as stream:
            while stream.read(1 << 20):
                pass
    return path
