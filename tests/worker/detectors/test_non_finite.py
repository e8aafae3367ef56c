"""NaN and infinity, in a file or from a network, never pass for nothing found."""

import av
import numpy as np
import onnx
import pytest
import torch

from examples.drawn import draw_video
from reelguard.errors import ReelguardError
from reelguard.evidence import ScanOptions
from reelguard.policies.loading import load_policy
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import load_detectors
from reelguard_worker.detectors.nudity import detector as nudity
from reelguard_worker.examine import examine
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.video import open_video
from reelguard_worker.runtimes.eager import TorchNetwork
from tests.footage import tone
from tests.reading import read


def examined(path, detectors):
    with path.open("rb") as file, open_video(file, Settings()) as video:
        return examine(video, detectors, lambda labels: ScanOptions(thresholds={}))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_bad_embedding_fails_the_video(bundle, tmp_path, monkeypatch, value):
    (detector,) = load_detectors(
        Settings(models=[str(bundle)], nudity=False), load_policy("default")
    )
    network = detector.detector.loaded.networks["audio"]
    run = network.run

    def spoilt(*inputs):
        (embeddings,) = run(*inputs)
        embeddings[-1, 0] = value
        return [embeddings]

    monkeypatch.setattr(network, "run", spoilt)
    with pytest.raises(ReelguardError, match="The model small computed NaN or infinity"):
        examined(draw_video(tmp_path / "v.mp4", 501, "sign", 12, (6, 9)), [detector])


def test_frame_detector_that_gives_nan_fails_the_video(with_face, tmp_path, monkeypatch):
    model = onnx.load(nudity.weights())
    bias = [x for x in model.graph.initializer if "cv3" in x.name and x.name.endswith("2.bias")][-1]
    bias.raw_data = np.full(bias.dims, np.nan, np.float32).tobytes()
    onnx.save(model, tmp_path / "broken.onnx")
    monkeypatch.setattr(nudity, "weights", lambda: tmp_path / "broken.onnx")
    with pytest.raises(ReelguardError, match="has other weights than it expects"):
        load_detectors(Settings(cache_dir=tmp_path), load_policy("default"))
    monkeypatch.setattr(nudity, "digest_of", lambda path: nudity.SPEC.version)
    with pytest.raises(ReelguardError, match="The model nudenet-320n computed NaN"):
        examined(with_face, load_detectors(Settings(cache_dir=tmp_path), load_policy("default")))


def test_half_precision_is_never_float16():
    layer, large = torch.nn.Linear(1, 1, bias=False), np.full((1, 1), 1e6, np.float32)
    torch.nn.init.ones_(layer.weight)
    # As on CUDA, where float16 is the default.
    with torch.autocast("cpu", torch.float16, enabled=False):
        assert TorchNetwork(layer, "cpu", True).run(large)[0] == pytest.approx(large, rel=0.01)


@pytest.mark.parametrize(("codec", "layout"), [("pcm_f32le", "flt"), ("pcm_f64le", "dbl")])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 3e38])
def test_bad_samples_cost_none_of_the_sound_around_them(faceless, tmp_path, codec, layout, value):
    def heard(filler):
        samples = tone(np.arange(48000) / 48000).astype(np.float32 if layout == "flt" else float)
        samples[::50] = filler
        with av.open(faceless) as source, av.open(tmp_path / "v.mkv", "w") as output:
            picture = output.add_stream_from_template(source.streams.video[0])
            sound = output.add_stream(codec, 48000, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], layout, "mono")
            frame.sample_rate, frame.pts = 48000, 0
            output.mux(sound.encode(frame))
            for packet in filter(lambda packet: packet.size, source.demux(video=0)):
                packet.stream = picture
                output.mux(packet)
        return [sound.samples for sound in read(tmp_path / "v.mkv", Needs(sound=True)).sounds]

    expected = heard(0)
    assert np.any(expected)
    assert np.array_equal(heard(value), expected)
