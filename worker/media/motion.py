"""The codec's motion vectors, on one scale whatever the video's size, rate and rotation."""

from dataclasses import dataclass
from typing import cast

import av
import numpy as np
from av.sidedata.motionvectors import MotionVectors
from av.video.frame import PictureType
from numpy.typing import NDArray

from worker.media.display import Display


@dataclass(frozen=True)
class Motion:
    """A row for each block, with x then y as displayed."""

    centres: NDArray[np.float32]
    """Fractions of the picture."""
    sizes: NDArray[np.float32]
    velocities: NDArray[np.float32]
    """Picture heights a second. Positive is to the right and down."""


def read_motion(frame: av.VideoFrame, display: Display, since_reference: float) -> Motion | None:
    """None unless this is a P-frame of a codec that exports its vectors."""
    exported = cast(MotionVectors | None, frame.side_data.get("MOTION_VECTORS"))
    if exported is None or frame.pict_type != PictureType.P or since_reference <= 0:
        return None
    blocks = exported.to_ndarray()
    stored = (frame.width, frame.height)
    centres = np.column_stack([blocks["dst_x"], blocks["dst_y"]]) / stored
    sizes = np.column_stack([blocks["w"], blocks["h"]]) / stored
    # A vector points at where its block came from.
    moved = -np.column_stack([blocks["motion_x"], blocks["motion_y"]])
    pixels = moved / blocks["motion_scale"][:, None] * (display.pixel_aspect, 1)
    velocities = pixels / display.size(frame)[1] / since_reference

    turn = display.orientation
    if turn.transpose:
        centres, sizes, velocities = centres[:, ::-1], sizes[:, ::-1], velocities[:, ::-1]
    flipped = np.array([turn.flip_x, turn.flip_y])
    return Motion(
        np.where(flipped, 1 - centres, centres).astype(np.float32),
        sizes.astype(np.float32),
        np.where(flipped, -velocities, velocities).astype(np.float32),
    )
