import pytest
import torch

from examples.drawn import draw_data_set
from reelguard.settings import Settings
from reelguard_worker.training.context import TrainingContext


class RecordingReporter:
    def __init__(self):
        self.said, self.done = [], []

    def track(self, items, doing, total):
        self.done.append(doing)
        return items

    def say(self, message):
        self.said.append(message)


def context_in(cache, **settings):
    return TrainingContext(Settings(cache_dir=cache, **settings), "cpu", RecordingReporter())


@pytest.fixture(autouse=True)
def one_torch_thread():
    """With networks this small, further threads mostly spin while they wait."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def ctx(tmp_path):
    return context_in(tmp_path / "cache")


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    return draw_data_set(tmp_path_factory.mktemp("few") / "videos", 4)
