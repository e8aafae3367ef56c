"""Times a three-stream bundle in Reelguard and in a plain implementation, in turn.

The plain one decodes every frame with PyAV, with threads unless that would spoil the motion
vectors, and runs the same networks in eager torch, in batches. It shares our preprocessing.
"""

import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path

import av
import numpy as np
import torch
from av.video.frame import PictureType
from safetensors.torch import load_file

from benchmarks.timing import heading, medians, reelguard_with, row
from reelguard.chunks import (
    SAMPLE_RATE,
    Chunk,
    FramePair,
    Sound,
    SoundChunk,
    Tick,
    TickView,
    VideoChunk,
)
from reelguard.models.schemas import read_manifest
from reelguard.settings import load_settings
from reelguard_worker.media.rendering.display import Display, Orientation
from reelguard_worker.media.rendering.motion import read_vectors
from reelguard_worker.media.rendering.scaling import scale
from reelguard_worker.networks.embedder import Embedder
from reelguard_worker.networks.heads import Lstm
from reelguard_worker.streams.inputs import Preparer
from reelguard_worker.streams.scoring import heads_of

BATCH = 16


def decode_everything(path: Path, view: TickView) -> list[Chunk]:
    display = Display(Orientation(), 1)
    resampler, ticks, audio, anchor = av.AudioResampler("flt", "mono", SAMPLE_RATE), [], [], None
    with av.open(str(path)) as container:
        video = container.streams.video[0]
        if video.codec_context.name == "h264":
            video.codec_context.options = {"flags2": "+export_mvs"}
        else:
            video.thread_type = "AUTO"
        for frame in container.decode(video, *container.streams.audio[:1]):
            if isinstance(frame, av.AudioFrame):
                audio += [part.to_ndarray()[0] for part in resampler.resample(frame)]
                continue
            if frame.pict_type == PictureType.P and anchor and frame.time >= len(ticks):
                views = {view: scale(frame, display, view.size).picture()}
                vectors, pair = read_vectors(frame, display, frame.time - anchor.time), None
                if vectors is None:
                    before = {view: scale(anchor, display, view.size).picture()}
                    pair = FramePair(before, views, frame.time - anchor.time)
                ticks.append(Tick(len(ticks), False, views, vectors, pair))
            if frame.pict_type != PictureType.B:
                anchor = frame
    samples = np.concatenate(audio or [[]])
    sounds = [
        Sound(n, samples[n * SAMPLE_RATE :][:SAMPLE_RATE])
        for n in range(len(samples) // SAMPLE_RATE)
    ]
    return [VideoChunk(track=0, ticks=ticks), SoundChunk(sounds)]


def plain_with(folder: Path):
    manifest = read_manifest(folder)
    recipe, embedders, projections, heads = manifest.recipe, {}, {}, {}
    for name, stream in recipe.streams.items():
        weights = folder / f"stream-{name}.safetensors"
        embedders[name] = Embedder.load(stream, recipe.geometry, weights)
        projections[name] = load_file(folder / f"projection-{name}.safetensors")
    for name, streams in heads_of(recipe).items():
        width = sum(embedders[stream].width + 1 for stream in streams)
        heads[name] = Lstm(width, recipe.head.units, len(manifest.labels), 0)
        heads[name].load_state_dict(load_file(folder / f"head-{name}.safetensors"))

    @torch.inference_mode()
    def plain(path: Path) -> dict:
        preparer = Preparer(recipe.geometry, {stream.input for stream in recipe.streams.values()})
        arrays, rows = defaultdict(list), {}
        for chunk in decode_everything(path, TickView(recipe.size)):
            for item in preparer.prepare(chunk):
                arrays[item.kind].append(item.array)
        for name, stream in recipe.streams.items():
            rows[name] = torch.zeros(len(arrays["picture"]), embedders[name].width + 1)
            if inputs := arrays[stream.input][: len(rows[name])]:
                batches = torch.from_numpy(np.stack(inputs)).split(BATCH)
                embedded = torch.cat([embedders[name](batch) for batch in batches])
                scaled = (embedded - projections[name]["mean"]) * projections[name]["scale"]
                rows[name][: len(inputs)] = torch.nn.functional.pad(scaled, (0, 1), value=1)
        return {
            name: heads[name](torch.hstack([rows[stream] for stream in streams])[None])[0]
            for name, streams in heads_of(recipe).items()
        }

    return plain


def against_plain(bundle: Path, videos: list[Path], runs: int) -> None:
    plain, ratios = plain_with(bundle), []
    ours = reelguard_with(load_settings(models=[str(bundle)], nudity=False))
    heading("video", "plain", "Reelguard", "")
    for path in videos:
        took = medians({"plain": partial(plain, path), "ours": partial(ours, path)}, runs)
        ratios.append(took["plain"] / took["ours"])
        row(path.name, *(f"{seconds:.2f} s" for seconds in took.values()), f"{ratios[-1]:.1f}x")
    row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}x")
