"""A job's pictures for its reviewer: one zip file, which is stored for as long as its upload."""

from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from reelguard.errors import NotFoundError
from reelguard.reviews.schemas import ExhibitList, Form
from reelguard.storage.store import Store
from reelguard.storage.uploads import exhibits_key

INDEX = "index.json"
MEDIA_TYPES: dict[Form, str] = {"blurred": "image/jpeg", "frame": "image/jpeg", "clip": "video/mp4"}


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
    key = exhibits_key(tenant, job_id)
    try:
        with store.open(key, lambda: None) as file, ZipFile(file) as zipped:
            yield Exhibits(zipped)
    except FileNotFoundError:
        raise _missing() from None


def _missing() -> NotFoundError:
    return NotFoundError("exhibit_not_found", "There is no such exhibit.")
