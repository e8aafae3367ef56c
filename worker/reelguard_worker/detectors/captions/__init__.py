"""The cues of every text subtitle track. They are read with the video, so it only keeps them."""

from collections.abc import Iterator

from reelguard.plugins import Chunk, DetectorSpec, Passage, ScanOptions, TextChunk


class CaptionDetector:
    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Passage]:
        return (cue for chunk in chunks if isinstance(chunk, TextChunk) for cue in chunk.passages)


SPEC = DetectorSpec(
    name="captions",
    version="1",
    labels={},
    build=lambda settings, folder: CaptionDetector(),
    kind="text",
    needs=("captions",),
    source="captions",
)
