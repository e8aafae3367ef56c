"""The wheel, built and run as a user who installs it gets it."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import PathDistribution
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[2]
DATA = ("templates", "static", "policies", "recipes", "migrations")


def test_wheel_is_whole_and_no_package_named_app_or_worker_breaks_it(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (path,), installed, foreign = tmp_path.glob("*.whl"), tmp_path / "site", tmp_path / "foreign"
    with ZipFile(path) as wheel:
        wheel.extractall(installed)
        names = set(wheel.namelist())
    assert [name for name in names if not name.startswith("reelguard")] == []

    for kind in DATA:
        expected = {
            file.relative_to(package.parent).as_posix()
            for package in (ROOT / "reelguard", ROOT / "app/reelguard_app")
            for file in package.glob(f"**/{kind}/**/*.*")
            if "__pycache__" not in file.parts
        }
        assert expected and expected <= names, kind

    for name in ("app", "worker"):
        (foreign / name).mkdir(parents=True)
        (foreign / name / "__init__.py").write_text("raise SystemExit('a foreign package ran')")
    (metadata,) = installed.glob("*.dist-info")
    (script,) = PathDistribution(metadata).entry_points.select(group="console_scripts")
    code = f"import {script.module} as main; print(main.__file__); main.{script.attr}()"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "--version"],
        env=os.environ | {"PYTHONPATH": f"{foreign}{os.pathsep}{installed}"},
        cwd=foreign,
        text=True,
    )
    source, said = output.splitlines()
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert Path(source).is_relative_to(installed)
    assert (script.name, said) == ("reelguard", f"reelguard {version}")
