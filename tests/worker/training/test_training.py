import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from examples.drawn import draw_video
from reelguard.errors import InvalidError, ReelguardError
from reelguard.models.recipe import built_in_recipes, load_recipe
from reelguard.models.schemas import catalogue_of_folders, read_manifest
from reelguard.policies.loading import load_policy
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import load_detectors
from reelguard_worker.examine import examine
from reelguard_worker.media.video import open_video
from reelguard_worker.networks.embedder import digest_weights
from reelguard_worker.training import loop
from reelguard_worker.training.backbones import initial_embedder, trained_embedder
from reelguard_worker.training.bundles import reviewed_labels, write_bundle
from reelguard_worker.training.commands import train
from reelguard_worker.training.dataset import Example, decode_all
from reelguard_worker.training.evaluation import measure
from reelguard_worker.training.model import fit
from reelguard_worker.training.splits import for_training
from reelguard_worker.training.video_list import list_videos
from tests.conftest import SMALL_RECIPE
from tests.worker.training.conftest import RecordingReporter, context_in

QUICK = ["streams.*.scratch.epochs=1", "head.schedule.epochs=2"]
# Between them, these have every backbone and every kind of input. The other recipes add only a
# head or a fusion, so they get a small backbone: exporting one takes most of a test's time.
FULL_SIZE = {"freitas-lstm", "perez-alexnet", "perez-vgg", "three-stream"}
FULL_SIZE |= {"perez-early-colour", "perez-early-grey", "perez-flow"}


def served(folder, path):
    settings = Settings(models=[str(folder)], nudity=False)
    with path.open("rb") as file, open_video(file, settings) as video:
        policy = load_policy("default", catalogue_of_folders(settings))
        (findings,) = examine(video, load_detectors(settings, policy), policy.scan_options).findings
    return {part.stream: part.score for part in findings.streams}


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def fewest(tmp_path_factory):
    """One video of each class to train on and one to validate on, each of two seconds."""
    folder = tmp_path_factory.mktemp("fewest")
    for seed, (label, signal) in enumerate([("safe", None), ("alarm", "sign")] * 2):
        (folder / label).mkdir(exist_ok=True)
        draw_video(folder / label / f"{seed}.mp4", seed, signal, seconds=2)
    return folder


@pytest.mark.parametrize("name", built_in_recipes())
def test_every_recipe_trains_saves_loads_and_scores_as_torch_does(
    fewest, tmp_path, shared_cache, name
):
    changes = [*QUICK, "size=80" if name.startswith("freitas") else "size=32"]
    for stream in load_recipe(name).streams:
        if stream == "audio":
            changes.append("streams.audio.width=0.1")
        elif name not in FULL_SIZE:
            changes.append(f"streams.{stream}.backbone=timm/test_resnet")
    recipe, ctx = load_recipe(name, changes, from_scratch=True), context_in(shared_cache)
    examples = decode_all(list_videos(fewest), [recipe], ctx).examples
    split = for_training(examples)
    model = fit(recipe, ("safe", "alarm"), split, {}, ctx)
    write_bundle(model, split, 0, tmp_path / "bundle", ctx)

    expected = {stream: scores.video[0] for stream, scores in model.score(examples[0]).items()}
    assert set(expected) == {*recipe.streams, "fused"}
    assert served(tmp_path / "bundle", examples[0].path) == pytest.approx(expected, abs=0.02)
    if recipe.head.fusion == "late":
        assert expected["fused"] == pytest.approx((expected["static"] + expected["motion"]) / 2)
    shutil.rmtree(tmp_path / "bundle")


def test_bundle_records_how_it_was_made_and_holds_no_pickle(bundle):
    manifest = read_manifest(bundle)
    assert (manifest.recipe, manifest.labels) == (load_recipe(str(SMALL_RECIPE)), ("alarm",))
    assert manifest.data.training == {"safe": 36, "alarm": 36}
    assert manifest.data.validation == {"safe": 6, "alarm": 6}
    assert manifest.validation["fused"].accuracy > 0.9
    assert {path.suffix for path in bundle.iterdir()} == {".json", ".onnx", ".safetensors", ".txt"}


def test_bundle_is_as_readable_as_any_new_file(bundle, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    assert bundle.stat().st_mode == (tmp_path / "folder").stat().st_mode
    assert {path.stat().st_mode for path in bundle.iterdir()} == {
        (tmp_path / "file").stat().st_mode
    }


def test_bundle_may_clear_only_labels_that_were_both_approved_and_rejected():
    decided = [("safe", {"face_male", "weapon"}), ("rejected", {"face_male", "anus_covered"})]
    examples = [Example(Path(), label, "", 1, 0, found=found) for label, found in decided]
    assert reviewed_labels(examples) == ("face_male",)


@pytest.fixture
def picture_only(few, ctx):
    recipe = load_recipe(str(SMALL_RECIPE), ["streams.motion=false", "streams.audio=false"])
    return recipe, for_training(decode_all(list_videos(few), [recipe], ctx).examples)


def test_interrupted_training_resumes_to_the_same_weights(picture_only, ctx, monkeypatch):
    recipe, split = picture_only
    arguments = "static", recipe.streams["static"], recipe.geometry, split, ctx
    whole = digest_weights(trained_embedder(*arguments))
    shutil.rmtree(ctx.settings.cache_dir / "networks")

    def interrupted(self, items, doing, total):
        for step, item in enumerate(items):
            if step == 5:
                raise KeyboardInterrupt
            yield item

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(RecordingReporter, "track", interrupted)
        trained_embedder(*arguments)
    assert digest_weights(trained_embedder(*arguments)) == whole
    assert ctx.reporter.said == ["Training static: resuming at step 5 of 12"]


def test_pretrained_weights_stay_frozen_or_are_tuned_as_the_recipe_says(few, tmp_path):
    ctx, recipe = (
        context_in(tmp_path, weights_dir=tmp_path),
        load_recipe("perez-static", ["size=32"]),
    )
    tuned, frozen = recipe.streams["static"], load_recipe("perez-static-frozen").streams["static"]
    random = initial_embedder(tuned.model_copy(update={"pretrained": False}), recipe.geometry, ctx)
    torch.save(random.backbone.state_dict(), tmp_path / "googlenet.pth")
    tuned = tuned.model_copy(update={"tuning": tuned.tuning.model_copy(update={"epochs": 1})})
    split = for_training(decode_all(list_videos(few), [recipe], ctx).examples)
    moved = [
        (embedder.backbone.conv1.conv.weight - random.backbone.conv1.conv.weight).abs().max()
        for embedder in (
            trained_embedder("s", s, recipe.geometry, split, ctx) for s in (frozen, tuned)
        )
    ]
    assert moved[0] == 0 < moved[1] < 0.001


def test_projection_is_fitted_on_the_training_videos_alone(picture_only, ctx):
    recipe, split = picture_only
    model = fit(recipe, ("safe", "alarm"), split, {}, ctx)
    rows = [model.embeddings["static"].table(e, "picture").read(0, 3)[0] for e in split.training]
    assert model.scorer.projections["static"].mean == pytest.approx(
        np.vstack(rows).mean(0), abs=1e-5
    )


def test_network_that_gives_nan_stops_training_and_names_the_video(picture_only, ctx):
    recipe, split = picture_only
    broken = initial_embedder(recipe.streams["static"], recipe.geometry, ctx)
    next(broken.parameters()).data.fill_(np.nan)
    with pytest.raises(ReelguardError, match=f"NaN or infinity for {split.training[0].path}"):
        fit(recipe, ("safe", "alarm"), split, {"static": broken}, ctx)


def test_any_categories_train_and_a_stream_with_no_input_is_left_out(tmp_path, ctx):
    for seed, (label, signal) in enumerate(
        [("safe", None), ("Red Sign", "sign"), ("unsteady", "swaying")] * 14
    ):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        draw_video(tmp_path / "data" / label / f"{seed}.mp4", seed, signal, sound=None)
    manifest = train(
        list_videos(tmp_path / "data"), load_recipe(str(SMALL_RECIPE)), tmp_path / "b", None, ctx
    )
    assert (manifest.labels, list(manifest.recipe.streams)) == (
        ("red_sign", "unsteady"),
        ["static", "motion"],
    )
    assert manifest.validation["fused"].accuracy > 0.8
    assert any("audio" in message for message in ctx.reporter.said)


def test_existing_bundle_is_never_overwritten(few, bundle, ctx):
    with pytest.raises(InvalidError, match="already exists"):
        train(list_videos(few), load_recipe(str(SMALL_RECIPE)), bundle, None, ctx)


def test_class_that_a_fold_neither_has_nor_predicts_is_left_out_of_the_means():
    metrics = measure(["safe", "x", "y"], ["safe", "x"], ["safe", "x"])
    assert (metrics.precision, metrics.recall, metrics.f1, metrics.f2) == (1, 1, 1, 1)
    assert metrics.classes["y"].recall == 0
    assert metrics.confusion == ((1, 0, 0), (0, 1, 0), (0, 0, 0))


def test_metrics_are_the_usual_ones():
    true, predicted = ["safe"] * 6 + ["x"] * 4, ["safe"] * 4 + ["x"] * 5 + ["safe"]
    metrics = measure(["safe", "x"], true, predicted)
    assert (metrics.accuracy, metrics.precision, metrics.recall) == (0.7, 0.6, 0.75)
    assert (metrics.f1, metrics.f2) == pytest.approx((2 / 3, 5 / 7))
    assert metrics.confusion == ((4, 2), (1, 3))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("sise=112", "sise: unknown key"),
        ("streams.static.backbone=resnet", "timm/NAME"),
        ("streams.audio.width=0.5", "pretrained = false"),
        ("head.pooling=statistics", "top or mean or last"),
        ("size", "KEY=VALUE"),
    ],
)
def test_mistake_in_a_recipe_is_named(change, named):
    with pytest.raises(InvalidError, match=named):
        load_recipe("three-stream", [change])
