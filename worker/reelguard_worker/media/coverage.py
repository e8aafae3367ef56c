"""Counts what was examined, from the frames that the decoder returned and never from the plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from reelguard.chunks import Place, VideoChunk
from reelguard.errors import UnreadableError
from reelguard.evidence import MAX_GAP, Coverage, Media, Source, Span, Unreadable
from reelguard.settings import Settings
from reelguard_worker.media.audio import AudioDecoder
from reelguard_worker.media.captions import CaptionDecoder
from reelguard_worker.media.decoding.reader import DecodedChunk
from reelguard_worker.media.packets.track import Loss, SoundTrack, Track, playback_end
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sources.embedded import WholeFile
from reelguard_worker.media.sources.limits import MAX_SOUND_TRACKS

# Recordings often start or stop mid-GOP, so a loss of fewer seconds at either end is ignored.
MAX_END_LOSS = 1.0
_NO_FRAMES = "the decoder returned no frames for it"


class CoverageTracker:
    def __init__(self, source: WholeFile, settings: Settings) -> None:
        self._file, self._source, self._settings = source, source.main, settings
        self._tracks: dict[int, _TrackCoverage] = {}
        self._in_sound: list[Unreadable] = []
        self._in_captions: list[Unreadable] = []
        self._held_seconds = 0.0

    def add(self, decoded: DecodedChunk) -> VideoChunk:
        chunk, shown = decoded.chunk, self._source.tracks[:1]
        self._of(chunk.track).add(decoded)
        main = any(track.number == chunk.track and not track.cover for track in shown)
        # The last frame stays on screen while the sound plays on, or as long as the header says.
        for frame in chunk.frames[-1:] if decoded.last and main else ():
            place = frame.places[-1]
            end = max([self._source.held_until, *map(playback_end, self._source.sounds)])
            if not place.hidden and end - place.end > 1:
                frame.places[-1], self._held_seconds = place._replace(end=end), end - place.end
        return replace(chunk, main=main)

    def close(
        self,
        needs: Needs,
        audio: Mapping[SoundTrack, AudioDecoder],
        captions: Iterable[CaptionDecoder],
    ) -> None:
        source = self._source
        for track in self._file.tracks:
            if not needs.pictures and track.size:
                self._of(track.number).pass_over()
            self._of(track.number).close(self._file.losses(track))
        for sound in source.sounds if needs.all_sound else audio:
            if decoder := audio.get(sound):
                places, why = decoder.undecodable, "its sound can't be decoded"
            else:
                places = [Place(0, playback_end(sound))] if sound.clock.packets else []
                why = f"only {MAX_SOUND_TRACKS} sound tracks are decoded"
            self._in_sound += [_unread("speech", sound.number, why, *x[:2]) for x in places]
        if needs.all_sound and source.late_sounds:
            why = "a sound track begins partway through the file"
            self._in_sound.append(_unread("speech", len(source.sounds), why))
        self._in_captions = [part for decoder in captions for part in decoder.unreadable]
        if needs.captions and source.late_captions:
            why = "it has a caption track that can't be read"
            self._in_captions.append(_unread("captions", len(source.captions), why))
        if not self.main_track and source.cut_short:
            end = self.media.duration
            for sound in source.sounds[:1]:
                why = "its sound breaks off"
                self._in_sound.append(_unread("speech", sound.number, why, end, end, "truncated"))
            if source.captions:
                why = "its captions break off"
                self._in_captions.append(_unread("captions", 0, why, end, end, "truncated"))

    @property
    def main_track(self) -> Track | None:
        seen = (track for track in self._source.tracks if self._of(track.number).has_frames)
        return next((track for track in seen if not track.cover), None)

    @property
    def media(self) -> Media:
        source, main = self._source, self.main_track
        width, height = (main and main.size) or (0, 0)
        # A sparse track's last frame claims to last as long as the wait before it.
        ends = [
            playback_end(t, t.clock.last_start if t in source.tracks and t is not main else None)
            for t in self._file.all_tracks
            if t.clock.packets
        ]
        ends += [x.end for track in self._tracks.values() for x in track.unreadable if not x.hidden]
        ends += [] if main or source.sounds else [track.end for track in source.captions]
        # A cut file's header may claim any length.
        duration = min(max([source.held_until, *ends]), self._settings.max_duration_seconds + 1)
        return Media(
            duration=0 if source.still else duration,
            width=width,
            height=height,
            container=source.name,
            video_codec=main.codec if main else "none",
            has_audio=any(sound.clock.packets for sound in source.sounds),
            video_tracks=sum(t.clock.packets > 0 and not t.cover for t in self._file.tracks),
            has_captions=bool(source.captions or source.captions_in_video or source.late_captions),
        )

    def coverage(self, needs: Needs) -> Coverage:
        """Sound and captions that can't be decoded count only for a detector that needs them."""
        file, main = self._file, None if self._source.still else self.main_track
        tracks = [self._of(track.number) for track in file.tracks if track not in file.optional]
        unreadable = [part for track in tracks for part in track.unreadable]
        sounds = self._source.sounds[: None if needs.all_sound else needs.sound]
        heard = {sound.number for sound in sounds}
        unreadable += [x for x in self._in_sound if needs.all_sound or x.track in heard]
        unreadable += self._in_captions if needs.captions else ()
        # Listed only for a file with no damage, since damage leaves bytes unread too.
        unexamined = (
            Unreadable(start=0, end=0, reason="undecodable", detail=why, hidden=True)
            for why in file.unexamined
        )
        played = self._of(main.number) if main else None
        examined = played.examined + self._held_seconds * (not played.unreadable) if played else 0
        if not self.main_track and (sounds or (needs.captions and self._source.captions)):
            lost = (x for x in unreadable if x.source != "picture")
            examined = max(0, self.media.duration - _total_seconds(lost))
        return Coverage(
            examined=examined,
            longest_gap=max((track.longest_gap for track in tracks), default=0),
            frames_scored=0,
            unreadable=tuple(unreadable or unexamined),
            extra_looks=sum(track.extra_looks for track in tracks),
            over_budget=tuple(part for track in tracks for part in track.over_budget),
        )

    def nothing_examined_error(self) -> UnreadableError:
        """The error for a file of which nothing could be examined."""
        track = next((track for track in self._source.tracks if not track.cover), None)
        if track is None and self._source.sounds:
            message = "The file has sound but no video, and the policy checks nothing in sound."
            return UnreadableError("no_video", f"{message} The policy `school` checks speech.")
        if track is None and self._source.captions:
            message = "The file has captions but no video, and the policy checks no captions."
            return UnreadableError("no_video", f"{message} The policy `school` does.")
        if track is None:
            return UnreadableError("no_video", "The file has no video track.")
        if track.context is None:
            message = f"There is no decoder for the video's codec, {track.codec!r}."
            return UnreadableError("unsupported_codec", message)
        causes = "".join(f": {part.detail}" for part in self._of(track.number).unreadable[:1])
        message = f"No frame of the {track.codec} video could be decoded{causes}."
        return UnreadableError("damaged_file", message)

    def _of(self, number: int) -> "_TrackCoverage":
        # Embedded tracks are added while the file is read.
        for track in self._file.tracks[len(self._tracks) :]:
            self._tracks[track.number] = _TrackCoverage(track)
        return self._tracks[number]


class _TrackCoverage:
    def __init__(self, track: Track) -> None:
        self._track = track
        self._first: float | None = None
        self._seen_until = 0.0
        self._losses: list[Loss] = []
        self._over_budget: list[tuple[float, float]] = []
        self.longest_gap = 0.0
        self.extra_looks = 0

    @property
    def has_frames(self) -> bool:
        return self._first is not None

    def add(self, decoded: DecodedChunk) -> None:
        self._losses += decoded.losses
        for start, end in decoded.over_budget:
            if self._over_budget and start - self._over_budget[-1][1] <= MAX_GAP:
                start = self._over_budget.pop()[0]
            self._over_budget.append((start, end))
        for frame in decoded.chunk.frames:
            self.extra_looks += frame.extra
            if self._first is None:
                self._first = self._seen_until = frame.start
            self._gap(self._seen_until, frame.start, MAX_GAP)
            self._seen_until = max(self._seen_until, frame.end)

    def pass_over(self) -> None:
        """No detector needs its pictures, so only the container's losses count."""
        clock = self._track.clock
        self._first, self._seen_until = clock.start, clock.end
        self.longest_gap = 0 if self._track.cover else clock.end - clock.start

    def close(self, losses: Iterable[Loss]) -> None:
        """Add the losses that the container shows, and the unseen time at the start and the end."""
        clock = self._track.clock
        self._losses += losses
        if self._first is not None:
            self._gap(clock.start, self._first, MAX_END_LOSS)
            self._gap(self._seen_until, clock.end, MAX_END_LOSS)
        elif clock.packets:
            self._gap(clock.start, clock.end, -1)
        # A short loss at an end is allowed, but not if it is a large share of a very short clip.
        allowed = min(MAX_END_LOSS, (clock.end - clock.start) / 3)
        merged = _merge(self._losses)
        self._losses = [x for x in merged if not (x.forgivable and x.end - x.start < allowed)]

    @property
    def examined(self) -> float:
        clock, edits = self._track.clock, self._track.edits
        spans, start = [], clock.start
        for loss in self._losses:
            spans.append((start, min(loss.start, clock.end)))
            start = max(start, loss.end)
        spans.append((start, clock.end))
        return sum(p.end - p.start for a, b in spans if a < b for p in edits.shown(a, b))

    @property
    def unreadable(self) -> list[Unreadable]:
        return [
            Unreadable(
                start=place.start,
                end=place.end,
                reason=loss.reason,
                detail=loss.detail,
                track=self._track.number,
                hidden=place.hidden or self._track.cover,
            )
            for loss in self._losses
            for place in self._track.edits.place(loss.start, loss.end)
        ]

    @property
    def over_budget(self) -> list[Span]:
        return [
            Span(start=place.start, end=place.end, track=self._track.number, hidden=place.hidden)
            for span in self._over_budget
            for place in self._track.edits.place(*span)
        ]

    def _gap(self, start: float, end: float, allowed: float) -> None:
        self.longest_gap = max(self.longest_gap, end - start)
        if end - start > allowed:
            self._losses.append(Loss(start, end, "undecodable", _NO_FRAMES))


def _unread(
    source: Source,
    track: int,
    detail: str,
    start: float = 0,
    end: float = 0,
    reason: Literal["truncated", "undecodable"] = "undecodable",
) -> Unreadable:
    return Unreadable(
        start=start, end=end, reason=reason, detail=detail, source=source, track=track
    )


def _total_seconds(spans: Iterable[Span]) -> float:
    """Where they overlap, the time counts once."""
    merged = _merge([Loss(span.start, span.end, "undecodable", "") for span in spans])
    return sum(loss.end - loss.start for loss in merged)


def _merge(losses: Sequence[Loss]) -> list[Loss]:
    """Merge overlapping losses, and keep the most informative reason."""
    merged: list[Loss] = []
    for loss in sorted(losses, key=lambda loss: loss.start):
        if not merged or loss.start > merged[-1].end + 0.001:
            merged.append(loss)
            continue
        last = merged[-1]
        kept = loss if loss.reason == "truncated" or last.detail == _NO_FRAMES else last
        end, forgivable = max(last.end, loss.end), last.forgivable and loss.forgivable
        merged[-1] = replace(kept, start=last.start, end=end, forgivable=forgivable)
    return merged
