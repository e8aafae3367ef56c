import pytest

from examples.drawn import draw_data_set
from reelguard.settings import Settings
from reelguard_worker.training.cache import Cache
from reelguard_worker.training.context import TrainingContext


class Listener:
    def __init__(self):
        self.said, self.done = [], []

    def track(self, items, doing, total):
        self.done.append(doing)
        return items

    def say(self, message):
        self.said.append(message)


def workshop(cache, **settings):
    return TrainingContext(Settings(**settings), Cache(cache), "cpu", Listener())


@pytest.fixture
def shop(tmp_path):
    return workshop(tmp_path / "cache")


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    return draw_data_set(tmp_path_factory.mktemp("few") / "videos", 4)
