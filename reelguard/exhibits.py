"""A job's pictures for its reviewer: one zip file, which is stored for as long as its upload."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from zipfile import ZipFile

from reelguard.errors import NotFoundError
from reelguard.report import Segment
from reelguard.storage.store import Store
from reelguard.values import Rounded, Value

INDEX = "index.json"
Form = Literal["blurred", "frame", "clip"]
MEDIA_TYPES: dict[Form, str] = {"blurred": "image/jpeg", "frame": "image/jpeg", "clip": "video/mp4"}


class Exhibit(Value):
    number: int
    at: Rounded
    """When its frame is shown. Its clip runs from `start` to `end`."""
    start: Rounded
    end: Rounded
    width: int
    height: int
    segments: tuple[Segment, ...]
    """What was found here. With none, it only shows what the video is."""
    view: str = "usual"
    """Or `close-up`, or another picture in the same frames, such as `second field`."""


class ExhibitList(Value):
    items: tuple[Exhibit, ...]


def exhibits_key(tenant: str, job_id: str) -> str:
    return f"exhibits/{tenant}/{job_id}"


def member_name(number: int, form: Form) -> str:
    return f"{number}.{form}"


class Exhibits:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.items = ExhibitList.model_validate_json(archive.read(INDEX)).items

    def read(self, number: int, form: Form) -> bytes:
        if not 0 <= number < len(self.items):
            raise _missing()
        return self._archive.read(member_name(number, form))


@contextmanager
def open_exhibits(store: Store, tenant: str, job_id: str) -> Iterator[Exhibits]:
    try:
        with (
            store.open(exhibits_key(tenant, job_id), lambda: None) as file,
            ZipFile(file) as zipped,
        ):
            yield Exhibits(zipped)
    except FileNotFoundError:
        raise _missing() from None


def _missing() -> NotFoundError:
    return NotFoundError("exhibit_not_found", "There is no such exhibit.")
