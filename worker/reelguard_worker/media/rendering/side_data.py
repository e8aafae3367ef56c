"""Reads a frame's side data without crashing PyAV."""

import threading
from typing import Any

import av
import av.filter

# A filter graph is not thread-safe.
_local = threading.local()


def side_data(frame: av.VideoFrame, kind: str) -> Any:
    """Use this, never `frame.side_data`.

    PyAV 18 frees the tags of each entry that it lists, and FFmpeg then frees them again. The only
    entry with tags is a colour profile, so the list is read from a copy of the frame without one.
    """
    shape = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
    if getattr(_local, "shape", None) != shape:
        graph = av.filter.Graph()
        graph.threads = 1
        delete = graph.add("sidedata", "mode=delete:type=ICC_PROFILE")
        graph.link_nodes(graph.add("buffer", shape), delete, graph.add("buffersink")).configure()
        _local.shape, _local.graph = shape, graph
    _local.graph.vpush(frame)
    return _local.graph.vpull().side_data.get(kind)
