"""The memory and CPU time that reading one file may take.

They are measured from another process, since a native call can keep every thread of its own
process from running. The address space is not limited: CUDA reserves far more than it uses.
"""

import signal
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection

import psutil
from pydantic import ByteSize

from reelguard.errors import UnreadableError
from reelguard.settings import Settings

CHECK_SECONDS = 0.05
# A process that uses less than this share of a core is waiting, which need not be the file's fault.
BUSY_SHARE = 0.1
# The share of a lease or stall that one step may take. The rest is for recording the failure.
MAX_STEP_SHARE = 0.8
# Ends a worker that is over its budget. Nothing handles it, and it leaves no core dump.
OVER_BUDGET_SIGNAL = signal.SIGVTALRM


@dataclass(frozen=True)
class Progress:
    steps: int = 0
    """Rises unless the reading has stalled."""
    done: float = 0
    """The share of the file that has been examined."""
    seconds_read: float = 0
    bytes_read: float = 0


def memory_allowance(settings: Settings) -> ByteSize:
    # Each decoder keeps its own reference frames.
    return settings.max_job_memory_bytes or ByteSize((2 + 2 * settings.threads) * 2**30)


def cpu_allowance(progress: Progress, settings: Settings) -> tuple[float, str]:
    """The CPU seconds that the file may take so far, and the setting that would raise them.

    Both length and size bound it: a few bytes can claim any length, and padding gives any size.
    """
    by_length = progress.seconds_read * settings.max_cpu_seconds_per_second
    by_size = progress.bytes_read / 1e6 * settings.max_cpu_seconds_per_megabyte
    rate = "_PER_SECOND" if by_length < by_size else "_PER_MEGABYTE"
    earned = min(by_length, by_size)
    return settings.max_cpu_seconds + earned, f"REELGUARD_MAX_CPU_SECONDS{rate if earned else ''}"


@dataclass(frozen=True)
class _Usage:
    seconds: float
    cpu_seconds: float
    memory: int


class BudgetMeter:
    """Counts from now, so a file is not charged for models, or for what earlier files left."""

    def __init__(self, pid: int, settings: Settings) -> None:
        self._process, self._settings = psutil.Process(pid), settings
        self._seconds, self._clock = 0.0, time.monotonic()
        self._started = self._heard = self._advanced = self._usage()
        self.progress = Progress()

    @property
    def stalled_seconds(self) -> float:
        return self._seconds - self._advanced.seconds

    def receive(self, connection: Connection) -> object:
        """The process's next message that isn't `Progress`, or None after a moment.

        Raises UnreadableError if it is over its budget, and EOFError if it has ended.
        """
        message = connection.recv() if connection.poll(CHECK_SECONDS) else None
        if not isinstance(message, Progress | None):
            return message
        usage = self._usage()
        if message:
            self._advanced = usage if message.steps > self.progress.steps else self._advanced
            self._heard, self.progress = usage, message
        # A waiting message may raise the allowance, or say that the process is done.
        if not connection.poll():
            self._require_memory(usage)
            self._require_cpu(usage)
            self._require_response(usage)
        return None

    def _require_memory(self, usage: _Usage) -> None:
        if usage.memory - self._started.memory > (allowance := memory_allowance(self._settings)):
            raise UnreadableError(
                "too_much_memory",
                f"The file needs more memory than the limit of {allowance.human_readable()} "
                "(REELGUARD_MAX_JOB_MEMORY_BYTES).",
            )

    def _require_cpu(self, usage: _Usage) -> None:
        allowance, setting = cpu_allowance(self.progress, self._settings)
        if usage.cpu_seconds - self._started.cpu_seconds > allowance:
            raise UnreadableError(
                "too_much_work",
                f"The file needs more than the limit of {allowance:,.1f} s of CPU time for the "
                f"{self.progress.seconds_read:,.1f} s and {self.progress.bytes_read:,.0f} bytes "
                f"that were read of it ({setting}).",
            )

    def _require_response(self, usage: _Usage) -> None:
        """Fails a long computation before it is mistaken for a hung worker, and retried."""
        for last, limit, setting in (
            (self._heard, self._settings.lease_seconds, "REELGUARD_LEASE_SECONDS"),
            (self._advanced, self._settings.stall_seconds, "REELGUARD_STALL_SECONDS"),
        ):
            seconds = usage.seconds - last.seconds
            busy = usage.cpu_seconds - last.cpu_seconds > BUSY_SHARE * seconds
            if busy and seconds > MAX_STEP_SHARE * limit:
                raise UnreadableError(
                    "too_much_work",
                    f"One step of reading the file computes for longer than the limit of "
                    f"{MAX_STEP_SHARE * limit:g} s ({MAX_STEP_SHARE:.0%} of {setting}).",
                )

    def _usage(self) -> _Usage:
        # The clock runs on while this process is suspended, as by Ctrl-Z.
        before, self._clock = self._clock, time.monotonic()
        self._seconds += min(self._clock - before, 1)
        try:
            times, memory = self._process.cpu_times(), self._process.memory_info()
        except psutil.NoSuchProcess:
            raise EOFError from None
        return _Usage(self._seconds, times.user + times.system, memory.rss)
