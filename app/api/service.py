"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass

from app.api.admission import Admission
from reelguard.installation import Installation


@dataclass(frozen=True)
class Service(Installation):
    admission: Admission
    wake_workers: Callable[[], None]
    stopping: Callable[[], bool]
