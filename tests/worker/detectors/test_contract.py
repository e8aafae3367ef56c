"""What every detector must do. Any that is installed is tested, so an outside one can be too."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from reelguard.catalogue import Catalogue
from reelguard.evidence import Evidence
from reelguard.judging import judge
from reelguard.models.schemas import read_manifest
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import LoadedDetector
from tests.footage import face_during, film, tone, truncate
from tests.worker.detectors.running import policy_for, run_loaded

INSTALLED = {spec.name: spec for spec in Catalogue.of().specs}
QUICK = [name for name, spec in INSTALLED.items() if not spec.download]
SLOW = [*sorted(INSTALLED.keys() - QUICK), "bundle", "classifier"]


@pytest.fixture(
    scope="module",
    params=[*QUICK, "example", *(pytest.param(x, marks=pytest.mark.slow) for x in SLOW)],
)
def detector(request):
    if request.param == "example":
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(request.getfixturevalue("qr_package"))
            spec, folder = import_module("reelguard_qr").SPEC, Path()
    elif request.param in INSTALLED and INSTALLED[request.param].download:
        folder = request.getfixturevalue("added_models")["cache_dir"] / "models" / request.param
        specs = Catalogue.of(manifests=[read_manifest(folder)]).specs
        spec = next(spec for spec in specs if spec.name == request.param)
    elif request.param in INSTALLED:
        spec, folder = INSTALLED[request.param], Path()
    else:
        folder = request.getfixturevalue(request.param)
        spec = Catalogue.of(manifests=[read_manifest(folder)]).specs[-1]
    return LoadedDetector(spec, Settings(), folder, lambda: None)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "v.mkv"
    return film(path, face_during((1.5, 3)), 5, rate=10, sound=tone)


def test_specs_load_no_decoder_or_model():
    code = "import sys, reelguard.catalogue as c; c.Catalogue.of(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"av", "cv2", "numpy", "openvino", "torch"}.isdisjoint(loaded.stdout.split())


def test_scan_starts_without_the_database_library():
    code = "import sys, reelguard_app.cli.scan; print(*sys.modules)"
    assert b"sqlalchemy" not in subprocess.check_output([sys.executable, "-c", code]).split()


def test_it_checks_all_its_labels_from_end_to_end(detector, clip):
    spec, evidence = detector.spec, run_loaded(clip, [detector])
    (findings,) = evidence.findings
    assert (findings.kind, findings.model, findings.labels) == (spec.kind, spec.model, spec.labels)
    assert findings.coverage.examined == pytest.approx(5, abs=0.1)
    if {"frames", "ticks"} & set(spec.needs):
        assert findings.coverage.longest_gap <= max(1.05, spec.sampling.interval)
    assert all(0 <= item.start <= item.end <= 6 for item in findings.items)
    codes = {reason.code for reason in judge(evidence, policy_for(spec)).reasons}
    assert codes <= {"rule_matched"}


def test_its_findings_can_be_stored_and_owe_nothing_to_an_earlier_video(detector, clip, with_face):
    first = run_loaded(clip, [detector])
    run_loaded(with_face, [detector])
    assert Evidence.unpack(run_loaded(clip, [detector]).pack()) == first


@pytest.mark.parametrize("shape", [(2, 2), (8, 900), (900, 8)])
def test_it_takes_a_still_of_any_shape(detector, tmp_path, shape):
    Image.fromarray(np.full((*shape, 3), 128, np.uint8)).save(tmp_path / "v.png")
    assert run_loaded(tmp_path / "v.png", [detector]).media.height == shape[0]


def test_it_never_calls_half_a_video_safe(detector, clip, tmp_path):
    (path := tmp_path / "v.mkv").write_bytes(clip.read_bytes())
    report = judge(run_loaded(truncate(path, 0.5), [detector]), policy_for(detector.spec))
    assert "truncated" in [reason.code for reason in report.reasons]
