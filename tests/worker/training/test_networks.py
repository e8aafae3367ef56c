"""Our networks against independent ones."""

import importlib.util
from importlib.metadata import distribution

import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from reelguard.errors import InvalidError
from reelguard.models.recipe import Geometry, Head, Stream
from reelguard_worker.networks.heads import Lstm
from reelguard_worker.runtimes.eager import TorchNetwork
from reelguard_worker.streams.features import BLOCK_SECONDS, Features, Projection
from reelguard_worker.streams.log_mel import log_mel
from reelguard_worker.streams.scoring import margins
from reelguard_worker.streams.table import Table
from reelguard_worker.training import pooled_heads
from reelguard_worker.training.backbones import initial_embedder
from reelguard_worker.training.calibration import fit_sigmoid
from reelguard_worker.training.lstm_head import pool
from reelguard_worker.training.projection import fit_projection
from tests.footage import portrait
from tests.worker.training.conftest import context_in

IMAGENET = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
PICTURE = torch.from_numpy(portrait(224))[None]


def torchvggish(name):
    """One of its modules alone: the package imports audio libraries that it doesn't declare."""
    path = distribution("torchvggish").locate_file(f"torchvggish/{name}.py")
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def pretrained(folder, **stream):
    return initial_embedder(Stream(**stream), Geometry(), context_in(folder, weights_dir=folder))


def sensitive(model):
    """Random weights under which the output still depends on the input."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
    return model.eval()


def table(path, rows, seconds=None):
    with path.open("wb") as file:
        for second, row in zip(seconds or range(len(rows)), rows, strict=True):
            Table(file, len(row)).put(second, row)
    return Table(path, rows.shape[1])


def test_log_mel_equals_googles_front_end():
    samples = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    theirs = torchvggish("mel_features").log_mel_spectrogram(
        samples,
        16000,
        0.01,
        0.025,
        0.01,
        num_mel_bins=64,
        lower_edge_hertz=125,
        upper_edge_hertz=7500,
    )
    assert log_mel(samples) == pytest.approx(theirs[:96], abs=1e-4)


@torch.no_grad()
def test_vggish_equals_its_pytorch_conversion_but_for_the_last_relu(tmp_path):
    theirs = sensitive(torchvggish("torchvggish")._vgg())
    torch.save(theirs.state_dict(), tmp_path / "vggish-10086976.pth")
    patches = torch.randn(2, 96, 64)
    ours = pretrained(tmp_path, input="sound", backbone="vggish")(patches)
    assert ours.min() < 0
    torch.testing.assert_close(ours.relu(), theirs(patches[:, None]), atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_googlenet_from_a_folder_equals_torchvisions_with_its_input_transform(tmp_path):
    theirs = sensitive(torchvision.models.googlenet(transform_input=True, init_weights=False))
    torch.save(theirs.state_dict(), tmp_path / "googlenet.pth")
    theirs.fc = torch.nn.Identity()
    expected = theirs(IMAGENET(PICTURE.permute(0, 3, 1, 2) / 255))
    torch.testing.assert_close(
        pretrained(tmp_path, input="picture")(PICTURE), expected, atol=1e-3, rtol=1e-3
    )

    # dx and dy each pass through it as a grey picture.
    motion, grey = pretrained(tmp_path, input="flow"), pretrained(tmp_path, input="picture")
    halves = [grey(PICTURE[..., [channel] * 3]) for channel in (0, 1)]
    torch.testing.assert_close(motion(PICTURE[..., :2]), torch.hstack(halves), atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_any_timm_model_loads_from_a_folder(tmp_path):
    theirs = timm.create_model("resnet18.a1_in1k").eval()
    save_file(theirs.state_dict(), tmp_path / "resnet18.a1_in1k.safetensors")
    features = theirs.forward_features(IMAGENET(PICTURE.permute(0, 3, 1, 2) / 255))
    ours = pretrained(tmp_path, input="picture", backbone="timm/resnet18.a1_in1k")(PICTURE)
    torch.testing.assert_close(ours, features.mean(dim=(2, 3)), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("present", ["nothing", "another network's"])
def test_weights_that_cannot_be_had_stop_training_and_say_what_to_do(tmp_path, present):
    if present != "nothing":
        torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "googlenet.pth")
    with pytest.raises(InvalidError, match=r"(?s)googlenet.*--weights FOLDER.*--from-scratch"):
        pretrained(tmp_path, input="picture")


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    vectors = rng.normal(3, 1, (90, 12)).astype(np.float32)
    targets = (vectors[:, :1] + rng.normal(0, 0.5, (90, 1))) > 3
    return (vectors[:60], targets[:60]), (vectors[60:], targets[60:])


def output(module, vectors):
    return TorchNetwork(module, "cpu").run(vectors)[0][:, 0]


def test_rbf_svm_equals_scikit_learns(points):
    (vectors, targets), (new, _) = points
    theirs = SVC(C=1, gamma="scale").fit(vectors, targets[:, 0]).decision_function(new)
    ours = pooled_heads.rbf_svm(Head(kind="rbf-svm"), points[0])
    assert output(ours, new) == pytest.approx(theirs, abs=2e-3)


def test_linear_svm_equals_scikit_learns_at_the_best_c(points):
    (vectors, targets), (new, truth) = points
    machines = [SVC(C=2.0**n, kernel="linear").fit(vectors, targets[:, 0]) for n in range(-5, 8, 2)]
    best = max(machines, key=lambda machine: machine.score(new, truth[:, 0]))
    ours = pooled_heads.linear_svm(Head(kind="linear-svm"), *points)
    assert output(ours, new) == pytest.approx(best.decision_function(new), abs=0.02)


def test_recall_weight_trades_precision_for_recall(points):
    def found(weight):
        head = Head(kind="rbf-svm", recall_weight=weight)
        return (output(pooled_heads.rbf_svm(head, points[0]), points[1][0]) > 0).sum()

    assert found(5) > found(1) > found(0.2)
    misses, alarms = torch.tensor([[-1.0]]), torch.tensor([[1.0]])
    head = Head(kind="lstm", recall_weight=3)
    miss = pooled_heads.weighted_loss(head, misses, torch.ones(1, 1))
    assert miss == pytest.approx(3 * pooled_heads.weighted_loss(head, alarms, torch.zeros(1, 1)))


def test_neighbours_equal_scikit_learns(points):
    (vectors, targets), (new, _) = points
    votes = 5 * KNeighborsClassifier(5).fit(vectors, targets[:, 0]).predict_proba(new)[:, 1]
    ours = output(pooled_heads.neighbours(Head(kind="knn"), points[0]), new)
    assert ours == pytest.approx(np.log((votes + 0.5) / (5.5 - votes)), abs=1e-5)


def test_pca_in_one_pass_equals_scikit_learns(tmp_path, points):
    (vectors, _), (new, _) = points
    tables = [table(tmp_path / str(n), part) for n, part in enumerate(np.split(vectors, 3))]
    ours = fit_projection(Stream(input="picture", pca=4), 12, tables).apply(new)
    assert np.abs(ours) == pytest.approx(np.abs(PCA(4).fit(vectors).transform(new)), abs=1e-3)


@pytest.fixture
def long_video(tmp_path):
    """Longer than one chunk, with seconds that couldn't be read."""
    seconds = [n for n in range(2 * BLOCK_SECONDS + 9) if n % 50 != 7]
    rows = np.random.default_rng(0).normal(size=(len(seconds), 6)).astype(np.float32)
    identity = Projection(np.zeros(6, np.float32), np.ones(6, np.float32))
    return rows, Features({"s": table(tmp_path / "s", rows, seconds)}, {"s": identity})


def test_statistics_leave_out_missing_seconds(long_video):
    rows, features = long_video
    expected = np.concatenate([rows.mean(0), rows.std(0), rows.min(0), rows.max(0)])
    assert features.pooled(["s"], statistics=True) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("pooling", ["top", "mean", "last"])
@torch.no_grad()
def test_lstm_served_in_chunks_equals_the_one_that_is_trained(long_video, pooling):
    head, model = Head(kind="lstm", pooling=pooling), Lstm(7, (10, 10), 2, 0).eval()
    rows, present = map(torch.tensor, long_video[1].sequence(["s"], 0, 2 * BLOCK_SECONDS + 20))
    trained = pool(head, model(rows[None])[0], present[None])[0].numpy()
    served = margins(head, TorchNetwork(model, "cpu"), long_video[1], ["s"]).video
    assert served == pytest.approx(trained, abs=1e-5)


def test_calibration_recovers_true_probabilities():
    rng = np.random.default_rng(0)
    raw = rng.normal(0, 4, 4000)
    truth = rng.random(4000) < 1 / (1 + np.exp(-(0.5 * raw - 1)))
    assert fit_sigmoid(raw, truth) == pytest.approx((0.5, -1), abs=0.1)
