from contextlib import closing
from io import BytesIO

import pytest

from reelguard.errors import UnavailableError
from reelguard.settings import Settings
from reelguard.storage.folder import Folder
from reelguard.storage.store import copy_in


def test_delete_takes_the_keys_unfinished_files_and_no_others(tmp_path):
    folder = Folder(Settings(data_dir=tmp_path))
    copy_in(folder, "uploads/a/job", BytesIO(b"erased"))
    keys = ["uploads/a/job", "uploads/a/job", "uploads/a/job2", "uploads/b/job"]
    first, second, *others = map(folder.create, keys)
    first.write(bytes(2**20))

    # As from another process, which knows only the key.
    Folder(Settings(data_dir=tmp_path)).delete("uploads/a/job")
    for other in others:
        with closing(other):
            other.commit()
    files = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()]
    assert sorted(files) == keys[2:]
    for late in (first, second):
        with closing(late), pytest.raises(UnavailableError):
            late.commit()
