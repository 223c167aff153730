"""The processes of gpu_check.py: one for each part, since a CUDA error spoils a whole process."""

from __future__ import annotations

import atexit
import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import harness

PASSED, FAILED, NOT_RUN, SKIPPED = "passed", "FAILED", "not run", "skipped"
_RECORDS = "GPU_CHECK_RECORDS"  # names the file in the child's environment


class Job:
    """A command that reports as it goes, so that what it has done is kept if it is stopped."""

    def __init__(
        self, name: str, command: list[str], folder: Path, environment: Mapping[str, str] = {}
    ) -> None:
        self._records, self._log = folder / f"{name}.jsonl", folder / f"{name}.log"
        self._records.touch()
        paths = os.pathsep.join(filter(None, [str(harness.ROOT), os.environ.get("PYTHONPATH")]))
        own = {_RECORDS: str(self._records), "PYTHONPATH": paths, "PYTHONUNBUFFERED": "1"}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command,
                cwd=harness.ROOT,
                env={**os.environ, **environment, **own},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
        atexit.register(self._stop)

    @staticmethod
    def record(facts: Mapping[str, Any]) -> None:
        """Report something, from within the command."""
        with open(os.environ[_RECORDS], "a") as file:
            print(json.dumps(facts), file=file)

    def finish(self, deadline: float) -> tuple[int | None, list[dict[str, Any]], str]:
        """Return the exit status, or None if time ran out; the records; and the output's end."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        code = self._process.poll()
        self._stop()
        *whole, _ = self._records.read_text().split("\n")
        log = self._log.read_text(errors="replace")
        return code, [*map(json.loads, whole)], log[:20_000] + log[20_000:][-20_000:]

    def _stop(self) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
