"""`reelguard serve`: the API, its periodic tasks and, if there is no broker, its workers."""

import shlex
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from reelguard.catalogue import Catalogue
from reelguard.errors import ConflictError
from reelguard.installation import Installation
from reelguard.jobs import retention
from reelguard.models.service import Models, activate, adopt_downloads
from reelguard.process.logs import configure_logging
from reelguard.process.periodic import PeriodicTask
from reelguard.queue.attempts import OUTAGES
from reelguard.queue.downloading import Downloader
from reelguard.queue.service import Queue
from reelguard.settings import Settings
from reelguard.tenants.keys import DEFAULT_TENANT, Keys, all_keys, find_key, new_secret
from reelguard.webhooks.delivery import Deliverer
from reelguard.webhooks.outbox import Outbox
from reelguard_app.api.application import create_app
from reelguard_app.api.connections import HttpServer
from reelguard_app.api.service import Admission, Service
from reelguard_app.cli.supervisor import Supervisor
from reelguard_app.dashboard import admin, jobs, models, overview, policies, review, sign_in

FIRST_KEY = "admin.key"
PAGES = [page.router for page in (sign_in, overview, jobs, review, policies, models, admin)]


def serve(settings: Settings) -> None:
    configure_logging(settings.log_format)
    # Uvicorn raises these again once it has stopped, and the workers must be stopped after that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _listen(settings) as listener, ExitStack() as stack:
        installation = Installation.open(settings)
        database = installation.database
        database.migrate()
        adopt_downloads(installation)
        if settings.models:
            activate(installation, settings.models)
        Catalogue.of(settings.disabled_detectors, Models(database).active()).require_usable()
        key_file = _ensure_first_key(installation)

        # A restored backup must not show or send an erased job. On an outage, the sweep retries.
        with suppress(*OUTAGES):
            retention.erase_again(installation)

        wake = _start_fetching(installation, stack, _start_workers(installation, stack))
        deliverer = stack.enter_context(closing(Deliverer(Outbox(database, settings), settings)))
        stack.enter_context(PeriodicTask("sending webhooks", 0.2, deliverer.send_due))
        stack.enter_context(PeriodicTask("expiring", 5, partial(retention.expire, installation)))
        stack.enter_context(PeriodicTask("sweeping", 600, partial(retention.sweep, installation)))
        stack.enter_context(PeriodicTask("finishing erasures", 1, database.finish_erasures))

        admission, store = Admission(settings), installation.store
        service = Service(settings, database, store, admission, wake, lambda: server.should_exit)
        server: HttpServer = HttpServer(create_app(service, PAGES), settings.request_seconds)
        print(_welcome(listener, key_file), flush=True)
        server.run([listener])


def _start_workers(installation: Installation, stack: ExitStack) -> Callable[[], None]:
    """Returns a function that tells the workers of a new job."""
    settings = installation.settings
    if not settings.broker_url:
        supervisor = stack.enter_context(closing(Supervisor(installation)))
        stack.enter_context(PeriodicTask("supervising", 0.25, supervisor.check))
        return supervisor.wake
    from reelguard.queue.broker import WakeUps

    queue = Queue(installation.database, settings)
    wake_ups = WakeUps(settings.broker_url, installation.database)
    stack.enter_context(PeriodicTask("reaping", 1, queue.reap))
    publishing = stack.enter_context(PeriodicTask("publishing", 0.5, wake_ups.publish))

    def wake() -> None:
        wake_ups.add()
        publishing.wake()

    return wake


def _start_fetching(
    installation: Installation, stack: ExitStack, wake_workers: Callable[[], None]
) -> Callable[[], None]:
    """Returns a function that tells the downloader and the workers of a new job."""
    downloader = stack.enter_context(closing(Downloader(installation, wake_workers)))
    stack.enter_context(PeriodicTask("renewing fetches", 0.25, downloader.renew_leases))
    fetching = stack.enter_context(PeriodicTask("fetching links", 0.25, downloader.start_due))

    def wake() -> None:
        wake_workers()
        fetching.wake()

    return wake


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


def _ensure_first_key(installation: Installation) -> Path | None:
    """Create the first admin key. A revoked key counts as existing, so it is not made again."""
    settings, database = installation.settings, installation.database
    keys, key_file = Keys(database, DEFAULT_TENANT), settings.data_dir.resolve() / FIRST_KEY
    if settings.admin_key:
        if not find_key(database, settings.admin_key):
            keys.add(settings.admin_key, FIRST_KEY, "admin")
        return None
    if not any(key.name == FIRST_KEY for key in all_keys(database, DEFAULT_TENANT)):
        # A key that is already there may be another database's only one.
        if not key_file.exists() or not key_file.stat().st_size:
            key_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            key_file.touch(mode=0o600)
            key_file.chmod(0o600)
            key_file.write_text(new_secret() + "\n")
        if len(secret := key_file.read_text().strip()) < 32:
            raise ConflictError("weak_key", f"{key_file} is too short to be a key. Remove it.")
        keys.add(secret, FIRST_KEY, "admin")
    return key_file if key_file.exists() else None


def _welcome(listener: socket.socket, key_file: Path | None) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key = f"$(cat {shlex.quote(str(key_file))})" if key_file else "$REELGUARD_ADMIN_KEY"
    curl = f'curl -H "Authorization: Bearer {key}"'
    return f"""\
Reelguard and its dashboard are at {url} (sign in with the key). Ctrl-C stops it.

Upload a video (yours, in place of video.mp4) and wait for its verdict:
  {curl} -H "Prefer: wait=60" -F file=@video.mp4 {url}/v1/jobs
Then read the report, with the id from that answer:
  {curl} {url}/v1/jobs/ID/result
"""
