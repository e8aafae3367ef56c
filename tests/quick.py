"""`pytest --quick` runs the tests that need no torch, server or browser, and holds them to that."""

import os
import re
import sys
from pathlib import Path

import pytest

# A module that imports one of these is left out. So is the folder of a conftest.py that does.
TORCH_IMPORT = re.compile(
    r"^(import|from) (torch|timm|onnx|sklearn|reelguard_worker\.training)", re.MULTILINE
)
# These leave out only a module: a conftest.py starts its servers in fixtures.
SERVER_IMPORT = re.compile(
    r"^from tests\.(servers import|serving import (\([^)]*|.*)\bServer\b)", re.MULTILINE
)
SLOW_FIXTURES = {
    "server",
    "one_machine",
    "browser",
    "postgres",
    "redis",
    "s3",
    "bundle",
    "added_models",
}
# The values of a parameter that make a fixture ask for servers while it runs.
SLOW_PARAMETERS = ("postgresql", "celery")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="need no torch, server or browser")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if config.getoption("quick"):
        # In this process and in each that it starts.
        no_torch = str(Path(__file__).with_name("no_torch"))
        sys.path.insert(0, no_torch)
        os.environ.update(QUICK_TESTS="1", PYTHONPATH=python_path(no_torch))
        # A GPU would be used through torch.
        os.environ["REELGUARD_DEVICE"] = "cpu"


def pytest_ignore_collect(collection_path, config):
    if not config.getoption("quick"):
        return None
    if (conftest := collection_path / "conftest.py").exists():
        return bool(TORCH_IMPORT.search(conftest.read_text())) or None
    if collection_path.match("test_*.py"):
        source = collection_path.read_text()
        return bool(TORCH_IMPORT.search(source) or SERVER_IMPORT.search(source)) or None
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


def is_slow(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return bool(
        SLOW_FIXTURES.intersection(item.fixturenames)
        or any(isinstance(value, str) and value in SLOW_PARAMETERS for value in values)
        or item.get_closest_marker("slow")
    )


def refuse_if_quick(what):
    if os.environ.get("QUICK_TESTS"):
        pytest.fail(f"A quick test can't start {what}. Mark it with @pytest.mark.slow.")


def python_path(folder):
    """A PYTHONPATH that has the folder first, and keeps what this process was given."""
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
