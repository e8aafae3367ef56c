import os
import secrets
import signal
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from examples.drawn import draw_data_set
from reelguard.judging import judge
from reelguard.policies.loading import parse_policy
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import load_detectors
from reelguard_worker.examine import examine
from reelguard_worker.media.video import open_video
from tests import servers
from tests.footage import face_during, film
from tests.serving import reelguard

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

CACHE = Path.home() / ".cache" / "reelguard-tests"
SMALL_RECIPE = Path(__file__).with_name("small.toml")
NO_FACES = b'name = "no-faces"\n[[rules]]\nlabels = ["face_female", "face_male"]\n'


def pytest_configure():
    for name in [name for name in os.environ if name.startswith("REELGUARD_")]:
        del os.environ[name]
    os.environ.update(SVT_LOG="1", GOMP_SPINCOUNT="1000")
    # Apart from the developer's own, whose downloaded models every server would take up.
    os.environ["REELGUARD_CACHE_DIR"] = str(CACHE / "plain")
    # Hundreds of processes start, and each would compile the source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if "bundle" in item.fixturenames:
            # Whichever comes first has to train it.
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session")
def detectors(no_faces):
    return load_detectors(Settings(), no_faces)


@pytest.fixture(scope="session")
def no_faces():
    return parse_policy(NO_FACES)


@pytest.fixture(scope="session")
def evidence_of(detectors, no_faces):
    def evidence_of(path, policy=no_faces, **settings):
        with path.open("rb") as file, open_video(file, Settings(**settings)) as video:
            return examine(video, detectors, policy.scan_options)

    return evidence_of


@pytest.fixture(scope="session")
def scan(evidence_of, no_faces):
    """The report on a file, under a policy that flags faces."""
    return lambda path, policy=no_faces, **settings: judge(
        evidence_of(path, policy, **settings), policy
    )


@pytest.fixture(scope="session")
def faceless(tmp_path_factory):
    return film(tmp_path_factory.mktemp("footage") / "faceless.mp4")


@pytest.fixture(scope="session")
def with_face(tmp_path_factory):
    return film(tmp_path_factory.mktemp("footage") / "face.mp4", face_during((2.3, 4.1)))


@pytest.fixture(scope="session")
def sample_media():
    """Third-party files, which can't be part of the project. See docs/development.md."""
    default = Path(__file__).parents[2] / "shared" / "media"
    folder = Path(os.environ.get("SAMPLE_MEDIA", default))
    if not (folder / "manifest.csv").exists():
        pytest.skip("no folder of third-party sample media")
    return folder


@pytest.fixture(scope="session")
def drawn(build_once):
    return build_once("drawn", lambda folder: draw_data_set(folder / "videos", 42)) / "videos"


@pytest.fixture(scope="session")
def bundle(build_once, drawn):
    """three-stream with small backbones, trained by the command until it really works."""

    def train(folder):
        options = ["--recipe", SMALL_RECIPE, "--cache-dir", folder / "cache"]
        run = reelguard("train", drawn, "--out", folder / "bundle", *options)
        assert run.returncode == 0, run.stderr

    return build_once("trained", train) / "bundle"


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.S3() as server:
        yield server


@pytest.fixture(scope="session")
def cluster(postgres, redis, s3):
    """Makes the settings of a new, empty service on the real servers."""
    return lambda: (
        s3.new_place()
        | {
            "database_url": postgres.new_database(),
            "broker_url": redis.new_database(),
            "admin_key": secrets.token_hex(32),
            "lease_seconds": 5,
        }
    )


@pytest.fixture(scope="session")
def added_models(tmp_path_factory):
    """The settings of a machine on which the real speech and threat models have been added."""
    run = reelguard(
        "models", "add", "speech", "threats", env=os.environ | {"REELGUARD_CACHE_DIR": str(CACHE)}
    )
    assert run.returncode == 0, run.stderr
    return {"cache_dir": CACHE}
