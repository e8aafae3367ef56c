from contextlib import closing
from io import BytesIO

import pytest

from reelguard.errors import UnavailableError
from reelguard.storage.bucket import PART_BYTES, Bucket
from reelguard.storage.store import copy_in
from tests.serving import eventually
from tests.site import Site


@pytest.fixture
def open_bucket(s3, monkeypatch):
    def open_bucket(**changes):
        place = s3.new_place() | changes
        for name, value in place.items():
            monkeypatch.setenv(name, value)
        return Bucket(place["storage_url"])

    return open_bucket


def test_abandoned_upload_leaves_no_parts_and_spares_the_object_in_its_place(s3, open_bucket):
    bucket = open_bucket()
    with closing(bucket.create("video")) as first:
        first.write(b"whole")
        first.commit()

    before = s3.unfinished_uploads()
    with closing(bucket.create("video")) as second:
        for _ in range(4):
            second.write(bytes(PART_BYTES))
        eventually(lambda: s3.unfinished_uploads() - before)
    eventually(lambda: s3.unfinished_uploads() <= before)
    with bucket.open("video", lambda: None) as file:
        assert file.read() == b"whole"


def test_store_without_bulk_delete_still_deletes(open_bucket):
    with Site() as site:
        handler, deleted = site.server.RequestHandlerClass, []
        handler.do_DELETE = lambda request: (deleted.append(request.path), request.do_GET())
        site.routes["/videos"] = (501, {}, b"")
        open_bucket(storage_url="s3://videos", AWS_ENDPOINT=site.url).delete("uploads/a/b")
    assert deleted == ["/videos/uploads/a/b"]


def test_mistyped_bucket_is_an_outage_and_not_a_missing_object(open_bucket):
    bucket = open_bucket(storage_url="s3://mistyped", AWS_ACCESS_KEY_ID="user")
    for use in (
        bucket.ping,
        lambda: copy_in(bucket, "video", BytesIO(b"video")),
        lambda: copy_in(bucket, "video", BytesIO(bytes(2 * PART_BYTES))),
        bucket.open("video", lambda: None).__enter__,
    ):
        with pytest.raises(UnavailableError):
            use()


@pytest.mark.parametrize(
    "changes", [{"AWS_ACCESS_KEY_ID": "user"}, {"storage_url": "s3://made-by-its-first-write"}]
)
def test_empty_bucket_is_ready_and_says_that_an_object_is_missing(open_bucket, changes):
    bucket = open_bucket(**changes, AWS_DISABLE_BULK_DELETE="true")
    bucket.ping()
    bucket.delete("video")
    with pytest.raises(FileNotFoundError), bucket.open("video", lambda: None):
        pass
