"""`reelguard serve`: the API, and the workers that it supervises."""

import fcntl
import shlex
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from app.api.application import create_app
from app.api.service import Service
from app.cli.supervisor import Supervisor
from reelguard.catalogue import Catalogue
from reelguard.errors import ConflictError
from reelguard.ledger.database import Database
from reelguard.ledger.keys import DEFAULT_TENANT, Keys, new_secret
from reelguard.logs import configure_logging
from reelguard.settings import Settings
from reelguard.storage import Storage

FIRST_KEY = "admin.key"


def serve(settings: Settings) -> None:
    configure_logging()
    catalogue = Catalogue.of(settings)
    # Uvicorn raises these again once it has stopped, and the workers must be stopped after that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    database, storage = Database(settings), Storage(settings)
    with suppress(KeyboardInterrupt), _only_server(settings), _listen(settings) as listener:
        database.migrate()
        key_file = settings.data_dir.resolve() / "admin.key"
        _ensure_first_key(Keys(database), key_file)
        with Supervisor(settings, database, storage) as workers:
            service = Service(
                settings,
                catalogue,
                database,
                storage,
                workers.wake,
                workers.ready,
                lambda: server.should_exit,
            )
            config = uvicorn.Config(
                create_app(service), log_level="warning", timeout_graceful_shutdown=2
            )
            server: uvicorn.Server = uvicorn.Server(config)
            print(_welcome(listener, key_file), flush=True)
            server.run([listener])


@contextmanager
def _only_server(settings: Settings) -> Iterator[None]:
    with (settings.data_dir / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"Another `reelguard serve` is using {settings.data_dir}."
            raise ConflictError("data_dir_in_use", message) from None
        yield


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        message = f"Can't listen on {settings.host}, port {settings.port}: {error.strerror}"
        raise ConflictError("address_unusable", message) from None
    # asyncio sets this only on sockets that it made, and each answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _ensure_first_key(keys: Keys, key_file: Path) -> None:
    # Revoked keys are listed too, so revoking this one is final.
    if any(key.name == FIRST_KEY for key in keys.all()):
        return
    # A key that is already there may be another database's only one.
    if not key_file.exists() or not key_file.stat().st_size:
        key_file.touch(mode=0o600)
        key_file.chmod(0o600)
        key_file.write_text(new_secret() + "\n")
    secret = key_file.read_text().strip()
    if len(secret) < 32:
        raise ConflictError("weak_key", f"{key_file} is too short to be a key. Remove it.")
    keys.add(secret, FIRST_KEY, DEFAULT_TENANT)


def _welcome(listener: socket.socket, key_file: Path) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key = f"$(cat {shlex.quote(str(key_file))})" if key_file.exists() else "$REELGUARD_KEY"
    curl = f'curl -H "Authorization: Bearer {key}"'
    return f"""\
Reelguard is at {url}. Ctrl-C stops it.

Upload a video (yours, in place of video.mp4) and wait for its verdict:
  {curl} -H "Prefer: wait=60" -F file=@video.mp4 {url}/v1/jobs
Then read the report, with the id from that answer:
  {curl} {url}/v1/jobs/ID/result
"""
