"""A child process that examines files on disk in turn, so that one which ends it costs no other."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NoReturn

from reelguard.errors import InvalidError, ReelguardError, UnreadableError
from reelguard.evidence import Evidence
from reelguard.policy import Policy
from reelguard.process.budget import CHECK_SECONDS, BudgetMeter
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import load_detectors
from reelguard_worker.examine import examine
from reelguard_worker.runner.metering import Heap, metered_video

# An error's code and message, since the errors themselves can't be pickled.
Refusal = tuple[str, str]


class ScanProcess:
    """The parent's side, for one thread at a time. A child that has ended is replaced."""

    def __init__(self, policy: Policy, settings: Settings) -> None:
        self._policy, self._settings = policy, settings
        self._start()

    def examine(self, path: Path, keep_alive: Callable[[float], None]) -> Evidence | ReelguardError:
        """`keep_alive` is often given the share that is done, and may raise to stop the work."""
        if self._connection.closed:
            self._start()
        if not self._loaded:
            self._await_models(keep_alive)
        try:
            return self._follow(path, keep_alive)
        except (EOFError, ConnectionError):
            message = f"The process that was reading the file crashed ({self.close()})."
            return UnreadableError("worker_crashed", message)
        except UnreadableError as error:
            self.close()
            return error

    def close(self) -> str:
        """Says how the process ended."""
        if not self._connection.closed:
            os.kill(self._pid, signal.SIGKILL)
            self._connection.close()
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        status = self._status
        return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"

    def _start(self) -> None:
        ours, theirs = Pipe()
        with theirs:
            # A fork saves importing everything again, but threads and CUDA don't survive one.
            if threading.active_count() > 1 or sys.modules.keys() & {"openvino", "torch"}:
                self._pid = _spawn(theirs)
            elif pid := os.fork():
                self._pid = pid
            else:
                ours.close()
                _main(theirs)
        self._connection, self._loaded = ours, False
        ours.send((self._policy, self._settings))

    def _await_models(self, keep_alive: Callable[[float], None]) -> None:
        while not self._connection.poll(CHECK_SECONDS):
            keep_alive(0)
        try:
            refusal = self._connection.recv()
        except (EOFError, ConnectionError):
            refusal = "invalid_model", f"Loading the models crashed ({self.close()})."
        if refusal:
            self.close()
            raise InvalidError(*refusal)
        self._loaded = True

    def _follow(self, path: Path, keep_alive: Callable[[float], None]) -> Evidence | ReelguardError:
        meter, stall = BudgetMeter(self._pid, self._settings), self._settings.stall_seconds
        self._connection.send(path)
        while meter.stalled_seconds < stall:
            message = meter.receive(self._connection)
            if isinstance(message, Evidence):
                return message
            if isinstance(message, tuple):
                return UnreadableError(*message)
            keep_alive(meter.progress.done)
        raise UnreadableError(
            "worker_hung",
            f"Reading the file made no progress for {stall:g} seconds (REELGUARD_STALL_SECONDS).",
        )


def _spawn(connection: Connection) -> int:
    number = connection.fileno()
    # -P: nothing is imported from the folder in which the command was run.
    command = [sys.executable, "-P", "-m", "reelguard_worker.runner.scan_process", str(number)]
    inherit = [(os.POSIX_SPAWN_DUP2, number, number)]
    return os.posix_spawn(
        sys.executable, command, os.environ, file_actions=inherit, setsigmask=[signal.SIGINT]
    )


def _main(connection: Connection) -> NoReturn:
    try:
        # Ctrl-C is for the parent, which then ends this process.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(EOFError, ConnectionError):
            _serve(connection, *connection.recv())
    except Exception:
        traceback.print_exc()
    finally:
        # A fork must never return into its parent's code.
        os._exit(1)


def _serve(connection: Connection, policy: Policy, settings: Settings) -> None:
    def examine_file(path: Path) -> Evidence | Refusal:
        try:
            if path.exists() and not path.is_file() and not path.is_dir():
                return "not_a_video", "It is a pipe or a device, not a file."
            with path.open("rb") as file, metered_video(file, settings, connection) as video:
                return examine(video, detectors, policy.scan_options)
        except ReelguardError as error:
            return error.code, error.message
        except OSError as error:
            return "cannot_open", f"The file can't be read: {error.strerror}."
        except Exception as error:
            return "internal_error", f"Reelguard met an error of its own: {error!r}"

    try:
        detectors = load_detectors(settings, policy)
    except (ReelguardError, OSError) as error:
        connection.send(("invalid_model", str(error)))
        return
    connection.send(None)
    heap = Heap()
    while True:
        result = examine_file(connection.recv())
        # First, since the next file's meter starts as soon as the parent has this result.
        heap.trim()
        connection.send(result)


if __name__ == "__main__":
    _main(Connection(int(sys.argv[1])))
