"""Uvicorn, with limits on the connections that are waiting for their sender."""

import asyncio
import resource
import socket
from contextlib import suppress
from typing import Literal

import h11
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

# Longer than a proxy keeps an idle connection, or the two would race to close it.
KEEP_ALIVE_SECONDS = 75
UPLOAD_GRACE_SECONDS = 10
MAX_WAITING = 4096
WANTED_OPEN_FILES = 65_536
BACKLOG = 2048

# "header" also covers the rest of a body that has already been refused.
Phase = Literal["idle", "header", "body", "answering"]


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, header_seconds: float) -> None:
        shared = {
            "header_seconds": header_seconds,
            "open_files": _raise_open_file_limit(),
            "waiting": set(),
        }
        config = uvicorn.Config(
            app,
            # Uvicorn takes a class, and makes each connection itself.
            http=type("Connection", (_Connection,), shared),
            ws="none",
            loop="asyncio",
            log_level="warning",
            timeout_graceful_shutdown=2,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            # asyncio accepts this many before any can be counted, and logs each one that fails.
            backlog=1,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio also set the kernel's queue to that backlog of 1.
        for listener in sockets or ():
            listener.listen(BACKLOG)


def _raise_open_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(WANTED_OPEN_FILES, hard)
    # macOS allows less than its hard limit says.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


class _Connection(H11Protocol):
    header_seconds: float
    open_files: int
    waiting: set["_Connection"]

    _phase: Phase | None = None
    _timer: asyncio.TimerHandle | None = None
    _phase_began = _last_received = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._make_room()
        self._update_deadline()

    def data_received(self, data: bytes) -> None:
        self._last_received = self.loop.time()
        super().data_received(data)
        self._update_deadline()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._update_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.waiting.discard(self)
        if self._timer:
            self._timer.cancel()

    def _update_deadline(self) -> None:
        """Each phase has one deadline, which more bytes don't extend. A route times its body."""
        phase = self._current_phase()
        if phase == self._phase:
            return
        self._phase, self._phase_began = phase, self.loop.time()
        (self.waiting.discard if phase == "answering" else self.waiting.add)(self)
        if self._timer:
            self._timer.cancel()
        if seconds := {"idle": KEEP_ALIVE_SECONDS, "header": self.header_seconds}.get(phase):
            self._timer = self.loop.call_later(seconds, self.transport.close)

    def _current_phase(self) -> Phase:
        if self.cycle and not self.cycle.response_complete:
            return "body" if self.cycle.more_body else "answering"
        begun = self.conn.their_state is not h11.IDLE or self.conn.trailing_data[0]
        return "header" if begun else "idle"

    def _make_room(self) -> None:
        # Each may hold an upload's file too, and the last third is for the database and webhooks.
        free_files = self.open_files - (len(self.connections) - len(self.waiting))
        while self.waiting and len(self.waiting) >= min(MAX_WAITING, free_files // 3):
            longest = min(self.waiting, key=_Connection._waiting_since)
            self.waiting.remove(longest)
            longest.transport.abort()

    def _waiting_since(self) -> float:
        """An upload may take any time, so it is dropped last for as long as it keeps arriving."""
        if self._phase == "body" and self.scope["state"].get("uploading"):
            return self._last_received + UPLOAD_GRACE_SECONDS
        return self._phase_began
