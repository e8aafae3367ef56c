"""How `pytest -n auto` shares the tests between its processes."""

import fcntl
import shutil

import pytest

from reelguard.cores import usable_cores

MAX_PROCESSES = 8


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers():
    # With one more than there are cores, a test that waits leaves no core idle.
    return min(usable_cores() + 1, MAX_PROCESSES)


def group_of(item):
    """Tests that share a server, or a module's fixtures, run in one process."""
    if "server" in item.fixturenames:
        return item.callspec.params["server"]
    return "one_machine" if "one_machine" in item.fixturenames else item.nodeid.split("::")[0]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    yield
    # The long groups start first, so that short ones fill the end of the run.
    items.sort(key=lambda item: not {"training", "app"}.intersection(item.path.parts))


@pytest.fixture(scope="session")
def build_once(tmp_path_factory, worker_id):
    """Gives a named folder, which the first process to ask for it fills while the others wait."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def build_once(name, fill):
        folder, built = shared / name, shared / f"{name}.built"
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not built.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                built.touch()
        return folder

    return build_once
