import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "qr-codes"


@pytest.fixture(scope="session")
def qr_package(tmp_path_factory):
    """A folder in which pip has installed the example, to be put on the path."""
    folder = tmp_path_factory.mktemp("qr")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    return folder


@pytest.fixture
def with_qr(qr_package):
    """The environment of a command that has the example installed."""
    return {"PYTHONPATH": os.pathsep.join([str(qr_package), os.environ.get("PYTHONPATH", "")])}
