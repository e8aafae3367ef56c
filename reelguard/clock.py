"""The time, and ids that sort by it, so that they also serve as cursors and a queue's order."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


def new_id() -> str:
    return first_id_at(datetime.now(UTC))[:14] + secrets.token_hex(9)


def first_id_at(time: datetime) -> str:
    micros = (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // _MICROSECOND
    return f"{min(max(micros, 0), 16**14 - 1):014x}".ljust(32, "0")


def time_of(id_: str) -> datetime:
    return _EPOCH + int(id_[:14], 16) * _MICROSECOND


def now() -> datetime:
    return datetime.now(UTC)
