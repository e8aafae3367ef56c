import json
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


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    """A tiny timm network with random weights, converted as `--model` would convert it."""
    import timm
    from safetensors.torch import save_file

    from reelguard_worker.networks.classifier import convert

    folder = tmp_path_factory.mktemp("tiny")
    model = timm.create_model("test_resnet", num_classes=2)
    save_file(model.state_dict(), folder / "model.safetensors")
    data = {"input_size": [3, 64, 64], "mean": [0.5] * 3, "std": [0.5] * 3}
    config = {"architecture": "test_resnet", "num_classes": 2, "pretrained_cfg": data}
    (folder / "config.json").write_text(json.dumps(config))
    convert(str(folder), folder / "converted")
    return folder / "converted"
