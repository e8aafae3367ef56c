import subprocess
import sys

FIRST_USE = """
from threading import Barrier, Thread
from reelguard_worker.runtimes.cpu import has_bf16
has_bf16()
from openvino import Type
start = Barrier(8)
for _ in range(8):
    Thread(target=lambda: (start.wait(), Type.f32.to_dtype())).start()
"""


def test_threads_that_first_use_openvino_together_do_not_deadlock():
    # It can happen only once in a process, and then not always.
    runs = [subprocess.run([sys.executable, "-c", FIRST_USE], timeout=60) for _ in range(5)]
    assert {run.returncode for run in runs} == {0}
