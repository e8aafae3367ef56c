"""`reelguard submit`: a back catalogue, sent a few videos at a time."""

import hashlib
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from reelguard.client import ApiError, Client
from reelguard.client.jobs import is_url
from reelguard.client.sending import Sender
from reelguard.errors import InvalidError
from reelguard.jobs.schemas import Job
from reelguard_app.cli.back_catalogue import Item
from reelguard_app.cli.outcomes import Journal, Outcome
from reelguard_app.cli.terminal import Terminal

INTERRUPTED = 130
# These refuse one video. Any other refusal would apply to the next video too.
_PER_VIDEO_STATUSES = (409, 413, 422)
_RETRYABLE_CODES = ("source_", "worker_", "internal_error", "address_refused", "upload_missing")


def submit(items: Sequence[Item], server: str, key: str, out: Path, in_flight: int) -> int:
    """Returns the exit status."""
    client, terminal = Client(server, key), Terminal()
    # A wrong address or key shows at once, and not after minutes of trying.
    policies = Sender(server, key, patience=0).send("GET", "v1/policies")["items"]
    names = [policy["name"] for policy in policies]
    journal = Journal(out, server.rstrip("/"))
    items = [_with_known_policy(item, names, journal) for item in items]
    # Jobs that have ended are checked again, since a person may have decided meanwhile.
    due = [item for item in items if not item.skipped]
    # Those that are already at the service go first, and count as in flight.
    due.sort(key=lambda item: journal.outcome(item).job_id is None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        ended = _in_threads(partial(_moderate, client, journal), due, in_flight)
        for _ in terminal.track(ended, "Moderating", len(due)):
            pass
    except KeyboardInterrupt:
        terminal.say("Stopped. The same command resumes.")
        return INTERRUPTED
    finally:
        journal.write_csv(items)

    outcomes = [journal.outcome(item) for item in items]
    counts = Counter(o.outcome if o.status == "done" or o.decision else o.status for o in outcomes)
    print(f"{', '.join(f'{n} {word}' for word, n in sorted(counts.items()))}. See {out}.")
    if counts.keys() - {"publish", "hold", "block", "skipped"}:
        return 3
    return int(counts["hold"] + counts["block"] > 0)


def _with_known_policy(item: Item, names: list[str], journal: Journal) -> Item:
    """Spreadsheets capitalise words, so case matters only between policies that differ in it."""
    if item.policy in names:
        return item
    alike = [name for name in names if name.casefold() == item.policy.casefold()]
    if len(alike) == 1:
        return replace(item, policy=alike[0])
    # A policy may be deleted once its jobs exist.
    if item.skipped or journal.outcome(item).job_id:
        return item
    message = f"there is no policy named {item.policy!r}. Use: {', '.join(alike or names)}."
    raise InvalidError("unknown_policy", f"{item.policy_from}: {message}")


def _in_threads(work: Callable[[Item], None], items: list[Item], threads: int) -> Iterator[None]:
    """Uses daemon threads and not a pool, so that Ctrl-C needn't wait for jobs in flight."""
    waiting, ended = iter(items), SimpleQueue[Exception | None]()

    def run() -> None:
        try:
            for item in waiting:
                work(item)
                ended.put(None)
        except Exception as error:
            ended.put(error)

    for _ in range(threads):
        Thread(target=run, daemon=True).start()
    for _ in items:
        if error := ended.get():
            raise error
        yield


def _moderate(client: Client, journal: Journal, item: Item) -> None:
    try:
        job = _resume(client, item, journal.outcome(item)) or _send(client, item, journal.salt)
        journal.note(item, Outcome.of(job))
        journal.note(item, Outcome.of(job if job.ended else client.wait(job.id)))
    except ApiError as error:
        if error.code == "job_not_found":
            journal.note(item, Outcome(status="erased", job_id=journal.outcome(item).job_id))
        elif error.status in _PER_VIDEO_STATUSES and error.code != "unknown_policy":
            journal.note(item, Outcome(status="refused", error=f"{error.code}: {error.message}"))
        else:
            raise
    except OSError as error:
        if is_url(item.source):
            raise
        journal.note(item, Outcome(status="refused", error=f"cannot_open: {error}"))


def _resume(client: Client, item: Item, earlier: Outcome) -> Job | None:
    if earlier.job_id is None:
        return None
    job = client.job(earlier.job_id)
    if job.error and job.error.code.startswith(_RETRYABLE_CODES) and not job.review:
        # With this run's link, in case the last one had expired.
        if is_url(item.source):
            return client.retry(job.id, item.source)
        return client.retry(job.id) if job.upload_kept else None
    return job


def _send(client: Client, item: Item, salt: str) -> Job:
    return client.submit(
        item.source,
        idempotency_key=hashlib.sha256(ascii([salt, item.key, item.source]).encode()).hexdigest(),
        policy=item.policy,
        external_id=item.external_id,
        collection=item.collection,
        priority="low",
    )
