"""The codec's motion vectors, on one scale whatever the video's size, rate and rotation."""

from itertools import product
from typing import cast

import av
import numpy as np
from av.sidedata.motionvectors import MotionVectors
from av.video.frame import PictureType
from numpy.typing import NDArray

from reelguard_worker.media.rendering.display import Display
from reelguard_worker.media.rendering.side_data import side_data

# Rows, columns, then dx and dy as displayed, in picture heights a second to the right and down.
Field = NDArray[np.float32]
# FFmpeg exports blocks of one or two of these a side.
CELL = 8


def read_vectors(frame: av.VideoFrame, display: Display, since_reference: float) -> Field | None:
    """None unless this is a P-frame of a codec that exports its vectors."""
    exported = cast(MotionVectors | None, side_data(frame, "MOTION_VECTORS"))
    if exported is None or frame.pict_type != PictureType.P:
        return None
    blocks = exported.to_ndarray()
    # A vector points at where its block came from.
    moved = -np.column_stack([blocks["motion_x"], blocks["motion_y"]])
    pixels = moved / blocks["motion_scale"][:, None] * (display.pixel_aspect, 1)
    velocities = pixels / display.size(frame)[1] / since_reference

    rows, columns = -(-frame.height // CELL), -(-frame.width // CELL)
    field = np.zeros((rows, columns, 2), np.float32)
    width, height = blocks["w"].astype(int), blocks["h"].astype(int)
    # dst_x and dst_y are the block's centre. Paint the cell at each of its corners.
    for down, right in product((-height // 2, height // 2 - 1), (-width // 2, width // 2 - 1)):
        row, column = (blocks["dst_y"] + down) // CELL, (blocks["dst_x"] + right) // CELL
        field[row.clip(0, rows - 1), column.clip(0, columns - 1)] = velocities

    turn = display.orientation
    field = turn.apply(field[..., ::-1] if turn.transpose else field)
    return field * np.array([-1 if turn.flip_x else 1, -1 if turn.flip_y else 1], np.float32)
