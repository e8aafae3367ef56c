"""Bundles and frame classifiers, through the commands and the API."""

import json
import shutil

import pytest
import timm
import torch
from safetensors.torch import save_file

from examples.drawn import SIGNALS, draw_video
from tests.conftest import SMALL_RECIPE
from tests.footage import film, scene, set_edits
from tests.serving import Server, reelguard

STREAM_OF = dict(zip(SIGNALS, ("static", "motion", "audio"), strict=True))


def scan_with(model, *arguments):
    run = reelguard("scan", "--json", "--model", model, *arguments)
    assert run.stdout, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.fixture(scope="module")
def serving(tmp_path_factory, bundle):
    with Server(tmp_path_factory.mktemp("data"), models=bundle, workers=1) as server:
        yield server


@pytest.mark.parametrize("signal", SIGNALS)
def test_any_stream_can_raise_the_fused_score_and_place_it(serving, tmp_path, signal):
    plain = serving.report(serving.moderate(draw_video(tmp_path / "a.mp4", 501, None, 12)))
    job = serving.moderate(draw_video(tmp_path / "b.mp4", 501, signal, 12, (6, 9)))
    report, stream = serving.report(job), STREAM_OF[signal]
    assert list(report["scores"]) == ["nudity", "static", "motion", "audio", "fused"]
    # At the length that it was trained on: a lone stream's tiny head can saturate on longer ones.
    without, with_it = (
        serving.moderate(draw_video(tmp_path / "c.mp4", 501, shown))["scores"][stream]
        for shown in (None, signal)
    )
    assert with_it > without
    assert plain["scores"]["fused"] < 0.4 < report["scores"]["fused"]
    (segment,) = [segment for segment in report["segments"] if segment["label"] == "alarm"]
    assert (segment["score"], segment["start"]) == (
        report["scores"]["fused"],
        pytest.approx(6, abs=1),
    )

    timeline = serving.http.get(f"/v1/jobs/{job['id']}/timeline").json()["series"]
    (fused,) = [series["scores"] for series in timeline if series["stream"] == "fused"]
    assert max(fused[:6]) < 0.4 < max(fused[6:9])


def test_worker_serves_a_bundle_without_torch(serving):
    (worker,) = serving.workers()
    assert not any("torch" in mapping.path for mapping in worker.memory_maps())


def test_built_in_policies_and_the_models_route_know_the_bundle(serving):
    assert "alarm" in serving.http.get("/v1/policies/strict").json()["rules"][0]["labels"]
    nudenet, ours = serving.http.get("/v1/models").json()["items"]
    assert (nudenet["name"], ours["labels"]) == ("nudenet-320n", ["alarm"])
    assert ours["manifest"]["recipe"]["size"] == 48


def test_silent_video_and_codec_without_vectors_are_ordinary_input(bundle, tmp_path):
    silent = draw_video(tmp_path / "a.mp4", 502, "swaying", sound=None)
    vp9 = draw_video(tmp_path / "b.webm", 502, "swaying", codec="libvpx-vp9")
    silent, vp9 = scan_with(bundle, "--no-nudity", silent, vp9)
    assert (silent["scores"]["audio"], silent["motion_source"]) == (None, "vectors")
    assert (vp9["motion_source"], vp9["checked"], "nudity" in vp9["scores"]) == (
        "flow",
        ["alarm"],
        False,
    )
    assert "safe" not in (silent["verdict"], vp9["verdict"])


def test_bundle_sees_what_an_edit_list_hides(bundle, tmp_path):
    path = set_edits(draw_video(tmp_path / "v.mp4", 503, "sign", 9, (5, 9), sound=None), (3, 0))
    (report,) = scan_with(bundle, "--no-nudity", path)
    worst = max(report["segments"], key=lambda segment: segment["score"])
    assert (worst["hidden"], worst["start"] >= 4) == (True, True)


def test_bundle_that_has_changed_is_refused(bundle, faceless, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    shutil.copy(copy / "stream-motion.onnx", copy / "stream-static.onnx")
    for command in (["scan", faceless], ["serve", "--data-dir", tmp_path / "data"]):
        run = reelguard(*command, "--model", copy)
        assert (run.returncode, "stream-static.onnx is missing or has changed" in run.stderr) == (
            2,
            True,
        )
    assert "manifest.json" in reelguard("scan", faceless, "--model", tmp_path / "typo").stderr


def test_evaluate_compares_recipes_and_writes_a_page(drawn, bundle, tmp_path):
    data = shutil.copytree(drawn, tmp_path / "data")
    (data / "safe" / "<b>notes.mp4").write_text("Not a video.")
    (tmp_path / "deaf.toml").write_text(
        SMALL_RECIPE.read_text().replace("audio = {", "audio = false #")
    )
    shutil.copytree(bundle.with_name("cache"), tmp_path / "cache")
    recipes = ["--recipe", SMALL_RECIPE, "--recipe", tmp_path / "deaf.toml", "--backbones", bundle]
    quick = ["--set", "head={kind='linear-svm', pooling='statistics'}", "--cache-dir", "cache"]
    run = reelguard("evaluate", data, *recipes, *quick, "--json", cwd=tmp_path)
    figures = json.loads(run.stdout)
    whole, deaf = figures["results"]
    assert (len(whole["folds"]), sum(map(sum, whole["confusion"]))) == (10, 5 * 84)
    assert whole["mean"]["accuracy"] > deaf["mean"]["accuracy"] + 0.05
    assert figures["comparisons"][0]["p"] < 0.05
    page = (tmp_path / "evaluation.html").read_text()
    assert deaf["worst_mistakes"][0]["path"] in page
    assert "<svg" in page and "&lt;b&gt;notes.mp4" in page


@pytest.mark.parametrize("more", [(), ("--weights", ".")])
def test_evaluate_tests_a_trained_bundle(drawn, bundle, tmp_path, more):
    if more:
        # Only the other case has to start with nothing cached.
        shutil.copytree(bundle.with_name("cache"), tmp_path / "cache")
    options = ("--model", bundle, "--cache-dir", "cache", *more)
    run = reelguard("evaluate", drawn, *options, cwd=tmp_path)
    (line,) = [
        line.split() for line in run.stdout.splitlines() if line.split()[:2] == ["small", "test"]
    ]
    assert float(line[2]) > 90


def test_timm_classifier_is_converted_once_and_scores_as_timm_does(tmp_path, monkeypatch):
    torch.manual_seed(0)
    model, folder = timm.create_model("test_resnet", num_classes=2).eval(), tmp_path / "tiny"
    torch.nn.init.normal_(model.fc.weight, std=2)
    folder.mkdir()
    save_file(model.state_dict(), folder / "model.safetensors")
    data = {"input_size": [3, 160, 160], "mean": [0.5] * 3, "std": [0.5] * 3}
    config = {"architecture": "test_resnet", "num_classes": 2, "label_names": ["NSFW", "SFW"]}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": data}))
    monkeypatch.setenv("REELGUARD_CACHE_DIR", str(tmp_path / "cache"))

    pixels = scene()[:160, :160]
    video = film(tmp_path / "v.mp4", lambda time: pixels, 1, options={"crf": "5"})
    (tmp_path / "both.toml").write_text(
        'name = "x"\n[[rules]]\nlabels = ["nsfw"]\nreview_at = 0.01'
    )
    (report,) = scan_with(folder, video, "--policy", tmp_path / "both.toml")
    expected = (
        model(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1).softmax(1)[0, 0].item()
    )
    assert 0.01 < expected < 0.99
    assert report["scores"]["tiny"] == pytest.approx(expected, abs=0.02)
    assert "nsfw" in scan_with(folder, video)[0]["checked"]
    assert len(list((tmp_path / "cache" / "classifiers").iterdir())) == 1
