"""With no GPU: torch's `meta` device, which can't give a result, stands in for a dead one."""

import signal

import numpy as np
import pytest
import torch

from reelguard.errors import UnavailableError
from reelguard_worker.runtimes import gpu
from reelguard_worker.runtimes.eager import TorchNetwork
from tests.quick import python_path
from tests.serving import Server, alive

FAIL_ON_SIGNAL = """
import signal, sys
fail = lambda *_: sys.modules["reelguard_worker.runtimes.gpu"].devices_in_use.add("meta")
signal.signal(signal.SIGURG, fail)
"""


def test_error_is_an_outage_only_if_the_device_has_stopped_answering(monkeypatch):
    monkeypatch.setattr(gpu, "devices_in_use", set())
    with pytest.raises(RuntimeError, match="shapes"):
        TorchNetwork(torch.nn.Linear(2, 1), "cpu").run(np.ones((1, 1), np.float32))
    with pytest.raises(UnavailableError, match="GPU"):
        TorchNetwork(torch.nn.Linear(1, 1), "meta").run(np.ones((1, 1), np.float32))


@pytest.mark.parametrize("kind", ["embedded", "celery"])
def test_worker_whose_gpu_fails_is_replaced_and_no_job_is_blamed(kind, request, tmp_path, faceless):
    (tmp_path / "sitecustomize.py").write_text(FAIL_ON_SIGNAL)
    settings = request.getfixturevalue("cluster")() if kind == "celery" else {}
    with Server(
        tmp_path / "data", workers=1, PYTHONPATH=python_path(tmp_path), **settings
    ) as server:
        (worker,) = server.workers()
        worker.send_signal(signal.SIGURG)
        job = server.moderate(faceless)
        assert (job["verdict"], job["attempts"], alive(worker)) == ("safe", 1, False)
        assert "GPU failed" in server.log.read_text()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_video_is_decoded_on_the_cpu_when_no_gpu_decoder_can_be_made(scan, with_face):
    assert scan(with_face, gpu_decoding=True).verdict == "flagged"
