"""Reads a source once, in bounded memory: demuxes, decodes ahead, and records the coverage."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import BinaryIO

import av
import cv2

from reelguard.chunks import Chunk
from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.coverage import CoverageTracker
from reelguard_worker.media.decoding.reader import DecodedChunk
from reelguard_worker.media.demuxing import Demuxer
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sources.embedded import WholeFile, open_source
from reelguard_worker.media.sources.formats import caption_format
from reelguard_worker.media.sources.ranges import size_of
from reelguard_worker.media.sources.source import Source

# Packets are read ahead of the detectors, so that a long GOP doesn't leave other decoders idle.
AHEAD_BYTES = 96 * 2**20
AHEAD_CHUNKS = 3


@contextmanager
def open_video(
    file: BinaryIO, settings: Settings, on_progress: Callable[[float], None] = lambda done: None
) -> Iterator["Video"]:
    _configure_libraries()
    settings.require_size(size := size_of(file))
    with closing(WholeFile(_open_upload(file, settings), size, settings)) as source:
        yield Video(source, settings, on_progress)


class Video:
    def __init__(
        self, source: WholeFile, settings: Settings, on_progress: Callable[[float], None]
    ) -> None:
        """`on_progress` is called often, from any thread, and may raise to stop the reading."""
        self.source, self._settings, self._on_progress = source, settings, on_progress
        self.seen = CoverageTracker(source, settings)
        """The coverage, which is complete once `chunks` is exhausted."""
        self._done = 0.0

    def chunks(self, needs: Needs) -> Generator[Chunk, None, None]:
        source = self.source.main
        has_other = (needs.listens and source.sounds) or (needs.captions and source.captions)
        if not has_other and not any(track.context and not track.cover for track in source.tracks):
            raise self.seen.nothing_examined_error()
        demuxer = Demuxer(self.source, needs, self._settings, self.keep_alive)
        for item in self._decode_ahead(demuxer, needs.pictures):
            yield self.seen.add(item) if isinstance(item, DecodedChunk) else item
        self.seen.close(needs, demuxer.audio, demuxer.captions.values())
        # Excerpts may all be of other tracks.
        if not (self.seen.main_track or needs.excerpts or has_other):
            raise self.seen.nothing_examined_error()

    def keep_alive(self) -> None:
        self._on_progress(self._done)

    def _decode_ahead(self, demuxer: Demuxer, pictures: bool) -> Iterator[DecodedChunk | Chunk]:
        """Decodes on several threads, and yields the results in the file's order."""
        threads = self._settings.threads
        ahead: deque[tuple[Future[DecodedChunk], int, float]] = deque()

        def oldest() -> DecodedChunk:
            future, _, self._done = ahead.popleft()
            return future.result()

        pool, in_order = ThreadPoolExecutor(threads, "decoder"), ThreadPoolExecutor(1, "chain")
        try:
            for item in demuxer:
                if not isinstance(item, tuple):
                    self._done = self._done if ahead else self.source.main.progress
                    yield item
                    continue
                reader, gops = item
                reader.probe(gops)
                if not pictures:
                    continue
                future = (in_order if reader.in_order(gops) else pool).submit(reader.read, gops)
                ahead.append((future, reader.memory_needed(gops), self.source.main.progress))
                while len(ahead) > AHEAD_CHUNKS * threads or (
                    len(ahead) > threads and sum(size for _, size, _ in ahead) > AHEAD_BYTES
                ):
                    yield oldest()
            while ahead:
                yield oldest()
        finally:
            in_order.shutdown(cancel_futures=True)
            pool.shutdown(cancel_futures=True)


def _open_upload(file: BinaryIO, settings: Settings) -> Source:
    """A video's bytes can pass for captions, so only what is no video is taken for them."""
    try:
        return open_source(file, settings)
    except UnreadableError as error:
        if error.code not in ("not_a_video", "playlist") or not (name := caption_format(file)):
            raise
    # Imported late, so that reading a video doesn't wait for its library.
    from reelguard_worker.media.sources.caption_files import CaptionFile

    return CaptionFile(file, name)


def _configure_libraries() -> None:
    # Errors that FFmpeg recovers from show only in its log.
    av.logging.set_level(av.logging.ERROR)
    # A decoder's own threads log outside any capture, and must not print.
    logging.getLogger("libav").propagate = False
    logging.getLogger("libav").handlers = [logging.NullHandler()]
    av.logging.set_skip_repeated(False)
    # The pictures are small and the cores are busy, so OpenCV's own threads would only spin.
    cv2.setNumThreads(0)
