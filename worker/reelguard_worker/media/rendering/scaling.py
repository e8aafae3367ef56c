"""Scales a decoded frame to the small upright RGB picture that a model is given."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, cast

import av
import av.filter
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.media.rendering.display import Display, Orientation, Pixels
from reelguard_worker.media.rendering.hdr import HDR_TRANSFERS, tone_map

# FFmpeg's numbers for the colour matrices that its scaler converts.
_KNOWN_MATRICES = (0, 1, 4, 5, 6, 7, 9)
# A scaler is not thread-safe.
_local = threading.local()
# In levels of 255. Two fields of one picture differ this much along a sharp edge.
SAME_FIELDS = 24
# An alpha layer that varies by no more than this holds no picture.
FLAT_ALPHA = 4

# What a frame can show besides its usual picture, depending on the player or the page behind it.
Layer = Literal["usual", "second field", "light alpha", "dark alpha"]


@dataclass(frozen=True)
class Scaled:
    """A frame at its new size, with both of its fields and its alpha."""

    samples: NDArray[Any]
    fields: int
    transfer: int
    orientation: Orientation

    def picture(self, layer: Layer = "usual") -> Pixels:
        pixels = self.samples[int(layer == "second field") :: self.fields]
        if layer in ("light alpha", "dark alpha"):
            alpha = pixels[..., 3] if layer == "light alpha" else 255 - pixels[..., 3]
            pixels = cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB)
        elif self.transfer in HDR_TRANSFERS:
            pixels = tone_map(pixels, self.transfer)
        elif pixels.shape[2] == 4:
            pixels = _flatten(pixels)
        return self.orientation.apply(pixels)

    def other_layers(self) -> Iterator[Layer]:
        """The layers besides the usual one that hold a different picture."""
        if self.fields == 2:
            # Blurred, since the fields of one picture are a line apart.
            first, second = self.picture(), self.picture("second field")
            blurred = (cv2.blur(field, (17, 17)) for field in (first, second))
            if cv2.absdiff(*blurred).max() > SAME_FIELDS:
                yield "second field"
        if self.samples.shape[2] == 4 and np.ptp(self.samples[..., 3]) > FLAT_ALPHA:
            yield from ("light alpha", "dark alpha")


def scale(
    frame: av.VideoFrame,
    display: Display,
    size: int,
    region: Box = WHOLE_PICTURE,
    quick: bool = False,
) -> Scaled:
    """The region as displayed, with `size` pixels on its longer side.

    `quick` is as good a picture, but not to the last bit the one that bundles were trained on.
    """
    matrix = _assumed_matrix(frame)
    if region != WHOLE_PICTURE:
        frame = _crop(frame, display.orientation.stored(region))
    width, height = fit(*display.unturned_size(frame), size)
    # The scaler keeps fields apart, and one field has no combing.
    fields = 2 if frame.interlaced_frame else 1
    hdr = frame.color_trc in HDR_TRANSFERS
    alpha = frame.format.has_palette or any(c.is_alpha for c in frame.format.components)
    # Setting a scaler up costs more than a small picture does, so each use keeps its own.
    scalers: dict[tuple[int, bool], VideoReformatter] = vars(_local).setdefault("scalers", {})
    scaler = scalers.setdefault((size, region == WHOLE_PICTURE), VideoReformatter())
    scaled = scaler.reformat(
        _halved(frame, width, height) if quick else frame,
        width,
        height * fields,
        "rgb48le" if hdr else "rgba" if alpha else "rgb24",
        src_colorspace=matrix,
        interpolation="AREA",
        threads=1,
    )
    return Scaled(scaled.to_ndarray(), fields, frame.color_trc, display.orientation)


def fit(width: int, height: int, size: int) -> tuple[int, int]:
    factor = size / max(width, height)
    return max(2, round(width * factor)), max(2, round(height * factor))


def _halved(frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
    """Halve the frame while it stays larger than this. OpenCV is twice as fast as the scaler."""
    usual = frame.format.name == "yuv420p" and not frame.interlaced_frame
    even = frame.width % 4 == frame.height % 4 == 0
    if not (usual and even and frame.width > 2 * width and frame.height > 2 * height):
        return frame
    half = av.VideoFrame(frame.width // 2, frame.height // 2, "yuv420p")
    for name in ("colorspace", "color_range", "color_trc", "color_primaries"):
        setattr(half, name, getattr(frame, name))
    for plane, smaller in zip(map(rows_of, frame.planes), map(rows_of, half.planes), strict=True):
        cv2.resize(plane, smaller.shape[::-1], smaller, interpolation=cv2.INTER_AREA)
    return _halved(half, width, height)


def rows_of(plane: VideoPlane, kind: str = "u1") -> NDArray[Any]:
    """The plane as an array that shares its memory."""
    return np.frombuffer(cast(bytes, plane), kind).reshape(plane.height, -1)[:, : plane.width]


def _crop(frame: av.VideoFrame, region: Box) -> av.VideoFrame:
    """Crop before scaling, so that the rest of the frame costs nothing."""
    left, top, width, height = (
        round(x * n) for x, n in zip(region, (frame.width, frame.height) * 2, strict=True)
    )
    width, height = min(max(width, 4), frame.width), min(max(height, 4), frame.height)
    if frame.interlaced_frame:
        # Otherwise the two fields would swap, in luma or in chroma.
        top, height = min(top, frame.height - height) // 4 * 4, max(height // 4 * 4, 4)
        height = min(height, frame.height)
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base="1/1",
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    crop = graph.add("crop", f"{width}:{height}:{left}:{top}:exact={int(min(width, height) < 16)}")
    graph.link_nodes(source, crop, graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def _assumed_matrix(frame: av.VideoFrame) -> Colorspace | None:
    """The colour matrix that players assume when the video doesn't state one."""
    if frame.colorspace in _KNOWN_MATRICES or frame.format.is_rgb:
        return None
    if frame.color_trc in HDR_TRANSFERS:
        return Colorspace.BT2020
    return Colorspace.ITU709 if frame.width >= 1280 or frame.height > 576 else Colorspace.ITU601


def _flatten(rgba: Pixels) -> Pixels:
    """Blend with white by half at most, since some players ignore alpha and others apply it."""
    veil = (255 - rgba[..., 3:].astype(np.uint16)) // 2
    return ((rgba[..., :3] * (255 - veil) + 255 * veil) // 255).astype(np.uint8)
