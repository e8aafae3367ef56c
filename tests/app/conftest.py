import pytest

from tests.footage import film
from tests.serving import Server

NO_FACES = {"name": "no-faces", "rules": [{"labels": ["face_female", "face_male"]}]}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "data", max_upload_bytes="30MB") as server:
        assert server.http.post("/v1/policies", json=NO_FACES).status_code == 201
        yield server


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Ten minutes, which keep a worker busy for long enough to be interrupted."""
    path = film(tmp_path_factory.mktemp("footage") / "long.ts", seconds=5, rate=1)
    path.write_bytes(path.read_bytes() * 120)
    return path
