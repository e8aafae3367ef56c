"""`reelguard models add`, and `scan` with what it has added."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from reelguard.catalogue import Catalogue
from reelguard.installation import Installation
from reelguard.models.schemas import read_manifest
from reelguard.models.service import Models, adopt_downloads
from reelguard.settings import Settings
from reelguard_app.cli.downloads import add_model, downloadable
from tests.serving import Server, reelguard, variables
from tests.speaking import say, sound_file, timeline

DOWNLOADS = {spec.name: spec.download for spec in Catalogue.of().specs if spec.download}


@pytest.mark.parametrize("name", DOWNLOADS)
def test_added_model_is_pinned_to_what_was_fetched(added_models, name):
    manifest = json.loads(
        (added_models["cache_dir"] / "models" / name / "manifest.json").read_text()
    )
    pinned = DOWNLOADS[name].repository, DOWNLOADS[name].revision
    assert (manifest["repository"], manifest["revision"]) == pinned
    assert len(manifest["originals"]["model.safetensors"]) == 64


def test_scan_shows_the_quote_and_what_was_checked(added_models, tmp_path):
    path = sound_file(tmp_path / "v.ogg", timeline(5, (1, say("We walked on the glacier today."))))
    (tmp_path / "p.toml").write_text('name = "p"\n[[rules]]\nlabel = "ice"\nwords = ["glacier"]')
    environment = os.environ | variables(added_models)
    said = reelguard("scan", path, "--policy", tmp_path / "p.toml", env=environment).stdout
    assert said.startswith("flagged")
    assert all(
        x in said for x in ("checked: speech", "heard: en", "ice in the speech", "“glacier”")
    )


def test_new_service_takes_up_the_models_and_keeps_them_when_others_change(added_models, tmp_path):
    with Server(tmp_path / "data", workers=1, **added_models) as server:
        server.command("models", "deactivate")
        listed = server.http.get("/v1/models").json()["items"]
        assert {x["name"] for x in listed if x["active"]} >= {"whisper-base", "toxic-bert"}


def test_bad_folder_is_refused_and_the_model_that_was_there_stays(added_models, tmp_path):
    good, damaged = added_models["cache_dir"] / "models" / "speech", tmp_path / "damaged"
    shutil.copytree(good, damaged)
    (damaged / "config.json").write_text("{}")
    environment = os.environ | variables({"cache_dir": tmp_path / "cache"})

    def add(*arguments):
        return reelguard("models", "add", *arguments, env=environment, cwd=tmp_path)

    assert add("speech", "--from", good).returncode == 0
    for arguments, said in (
        (("speech", "--from", damaged), "config.json is missing or has changed"),
        (("threats", "--from", good), "is not a model for threats"),
        (("speech", "--from", tmp_path / "mistyped"), "There is no folder"),
        (("spech",), "there is no 'spech'"),
    ):
        assert said in add(*arguments).stderr
    kept = tmp_path / "cache" / "models"
    assert [path.name for path in kept.iterdir()] == ["speech"]
    assert (kept / "speech" / "config.json").read_bytes() == (good / "config.json").read_bytes()


def add_empty(folder, settings, while_converting=lambda: None):
    """Adds a speech model that has no files."""
    folder.mkdir(parents=True, exist_ok=True)
    download = replace(DOWNLOADS["speech"], convert=lambda *_: while_converting())
    return add_model(replace(downloadable()["speech"], download=download), str(folder), settings)


def test_service_starts_with_a_new_download_but_not_with_one_that_was_replaced(tmp_path):
    first, second = (Settings(data_dir=tmp_path / "data", cache_dir=tmp_path / x) for x in "ab")
    add_empty(tmp_path / "tiny", first)
    add_empty(tmp_path / "base", second)
    for settings, expected in ((first, "tiny"), (second, "base"), (first, "base")):
        installation = Installation.open(settings)
        installation.database.migrate()
        adopt_downloads(installation)
        assert [model.name for model in Models(installation.database).active()] == [expected]


def test_add_removes_what_a_killed_add_left_but_not_what_a_running_one_has(tmp_path):
    settings = Settings(cache_dir=tmp_path)
    (tmp_path / "models" / ".unfinished-killed" / "new").mkdir(parents=True)
    added = add_empty(tmp_path / "slow", settings, lambda: add_empty(tmp_path / "fast", settings))
    assert read_manifest(added).name == "slow"
    assert list(added.parent.iterdir()) == [added]


def test_hub_snapshot_is_named_after_its_model(tmp_path):
    snapshot = tmp_path / "models--openai--whisper-base" / "snapshots" / "e37978b9"
    assert read_manifest(add_empty(snapshot, Settings(cache_dir=tmp_path))).name == "whisper-base"


def test_name_that_is_neither_a_folder_nor_a_size_is_refused_as_both(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    environment = os.environ | variables({"cache_dir": tmp_path}) | offline
    run = reelguard("models", "add", "speech", "--from", "files", env=environment, cwd=tmp_path)
    assert "There is no folder files, and openai/whisper-files can't be fetched" in run.stderr
