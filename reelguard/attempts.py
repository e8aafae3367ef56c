"""What becomes of a job when fetching or examining it goes wrong."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import structlog

from reelguard.errors import DiskFullError, ReelguardError, TransientError, UnavailableError
from reelguard.job import Failure
from reelguard.ledger.queue import Lease, LeaseLostError, Queue

# The service's own outages, for which no job is to blame.
OUTAGES = (DiskFullError, UnavailableError)
AFTER_OUTAGE_SECONDS, AFTER_REFUSAL_SECONDS = 5, 10

Result = TypeVar("Result")


@contextmanager
def attempt(queue: Queue, lease: Lease) -> Iterator[None]:
    """An error inside it fails the job, or puts it back in the queue."""
    log = structlog.get_logger(job=lease.job_id, tenant=lease.tenant, worker=lease.owner)
    try:
        yield
    except LeaseLostError:
        log.info("job withdrawn")
    except OUTAGES as error:
        log.warning("job put back", cause=str(error))
        queue.release(lease.owner, None, AFTER_OUTAGE_SECONDS)
    except TransientError as error:
        log.warning("job's source failed", cause=error.message)
        failure = Failure(code=error.code, message=error.message)
        queue.release(lease.owner, failure, AFTER_REFUSAL_SECONDS)
    except ReelguardError as error:
        log.info("job failed", result=error.code)
        with suppress(LeaseLostError):
            patiently(partial(queue.fail, lease, error))
    except Exception as error:
        log.exception("job raised")
        message = f"Reelguard met an error of its own ({type(error).__name__}): see its log."
        queue.release(lease.owner, Failure(code="internal_error", message=message))


def patiently(write: Callable[[], Result], pulse: Callable[[], None] = lambda: None) -> Result:
    """Work that is done waits for the database, and is not done again."""
    while True:
        with suppress(*OUTAGES):
            return write()
        time.sleep(1)
        pulse()
