"""Jobs as a CSV."""

import json
from collections.abc import Iterable, Iterator

from reelguard.files.spreadsheets import BYTE_ORDER_MARK, csv_line
from reelguard.jobs.schemas import Job

_OF_THE_JOB = ["id", "created_at", "status", "verdict", "outcome", "filename", "url", "external_id"]
_OF_THE_JOB += ["collection", "policy", "priority", "sha256", "legal_hold"]
_OF_THE_REVIEW = ("decision", "by", "at", "label", "context", "note", "reason")
BATCH_CHARACTERS = 2**16


def as_csv(jobs: Iterable[Job]) -> Iterator[bytes]:
    reviews = (f"review_{name}" for name in _OF_THE_REVIEW)
    text = BYTE_ORDER_MARK + csv_line([*_OF_THE_JOB, *reviews, "error", "metadata"])
    for job in jobs:
        cells = [getattr(job, name) for name in _OF_THE_JOB]
        cells += [getattr(job.review, name, None) for name in _OF_THE_REVIEW]
        metadata = json.dumps(job.metadata, ensure_ascii=False) if job.metadata else None
        text += csv_line([*cells, job.error and job.error.message, metadata])
        if len(text) > BATCH_CHARACTERS:
            yield text.encode(errors="replace")
            text = ""
    yield text.encode(errors="replace")
