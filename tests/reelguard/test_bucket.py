from contextlib import closing

from reelguard.storage.bucket import PART_BYTES, Bucket
from tests.serving import eventually


def test_abandoned_upload_leaves_no_parts_and_spares_the_object_in_its_place(s3, monkeypatch):
    place = s3.new_place()
    for name, value in place.items():
        monkeypatch.setenv(name, value)
    bucket = Bucket(place["storage_url"])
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
