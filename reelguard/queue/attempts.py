"""What becomes of leased work when it raises an error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import structlog

from reelguard.errors import DiskFullError, ReelguardError, TransientError, UnavailableError
from reelguard.jobs.schemas import Failure
from reelguard.queue.service import Lease, LeaseLostError, Queue

# The service's own outages, for which no job is to blame.
OUTAGES = (DiskFullError, UnavailableError)
AFTER_OUTAGE_SECONDS = 5

Result = TypeVar("Result")


def logger_for(lease: Lease) -> Any:
    return structlog.get_logger(job=lease.job_id, tenant=lease.tenant, worker=lease.owner)


@contextmanager
def attempt(queue: Queue, lease: Lease) -> Iterator[None]:
    """An error inside it fails the work, or puts it back in the queue."""
    log = logger_for(lease)
    try:
        yield
    except LeaseLostError:
        log.info(f"{lease.kind} withdrawn")
    except OUTAGES as error:
        log.warning(f"{lease.kind} put back", cause=str(error))
        queue.release(lease.owner, None, AFTER_OUTAGE_SECONDS)
    except TransientError as error:
        log.warning(f"{lease.kind} attempt failed", cause=error.message)
        failure = Failure(code=error.code, message=error.message)
        queue.release(lease.owner, failure, error.retry_after)
    except ReelguardError as error:
        fail(queue, lease, error)
    except Exception as error:
        log.exception(f"{lease.kind} raised")
        message = f"Reelguard met an error of its own ({type(error).__name__}): see its log."
        queue.release(lease.owner, Failure(code="internal_error", message=message))


def fail(queue: Queue, lease: Lease, error: ReelguardError) -> None:
    # A task's error is stored nowhere else.
    cause = {} if lease.kind in ("fetch", "job") else {"cause": error.message}
    logger_for(lease).info(f"{lease.kind} failed", result=error.code, **cause)
    with suppress(LeaseLostError):
        retry_outages(partial(queue.fail, lease, error))


def retry_outages(
    write: Callable[[], Result], keep_alive: Callable[[], None] = lambda: None
) -> Result:
    """Retries a write until the database is back, so that finished work is not done again."""
    while True:
        with suppress(*OUTAGES):
            return write()
        time.sleep(1)
        keep_alive()
