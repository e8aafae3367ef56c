"""Chooses the frames of each tick, the same way in training and serving."""

from dataclasses import dataclass, field
from typing import Literal

from reelguard.chunks import FramePair, Tick, TickView
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import CodedFrame
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.motion import Field
from reelguard_worker.media.sampling.frames import FrameIndex
from reelguard_worker.media.sampling.needs import Needs

# The picture is the one on screen at the second. Motion is what happened between the other two.
Role = Literal["picture", "before", "after"]
REACH = 0.5


@dataclass(eq=False)
class PlannedTick:
    """A tick that is filled in as its frames come back."""

    second: int
    hidden: bool
    samples: dict[Role, CodedFrame]
    views: dict[Role, dict[TickView, Pixels]] = field(default_factory=dict)
    vectors: Field | None = None

    def tick(self) -> Tick | None:
        views, pair = self.views, None
        if "before" in views and "after" in views:
            pair = FramePair(views["before"], views["after"], self.samples["after"].lead)
        if "picture" not in views:
            return None
        return Tick(self.second, self.hidden, views["picture"], self.vectors, pair)


def order_ticks(frames: FrameIndex, edits: EditList, needs: Needs) -> list[PlannedTick]:
    if not needs.ticks or not frames.samples:
        return []
    start, end = frames.samples[0].start, frames.samples[-1].end
    seconds = list(edits.seconds(start, end))
    # A track that starts just after a whole second would otherwise leave that second out.
    if frames.first:
        place = edits.place(start, frames.samples[0].end)[0]
        if (int(place.start), place.hidden) not in [second[:2] for second in seconds]:
            seconds.insert(0, (int(place.start), place.hidden, start))
    return [
        PlannedTick(n, hidden, {"picture": frames.on_screen(time), **_moving(frames, time, needs)})
        for n, hidden, time in seconds
    ]


def _moving(frames: FrameIndex, time: float, needs: Needs) -> dict[Role, CodedFrame]:
    """The nearest P-frame and its reference. Failing that, any anchor will do for optical flow."""
    if not needs.motion:
        return {}
    earliest = frames.samples[0].start - 0.001
    nearby = frames.starting(time - REACH, time + REACH)
    anchors = [s for s in nearby if s.anchor and s.start - s.lead >= earliest]
    if not anchors:
        return {}
    after = min(
        anchors, key=lambda s: (s.packet.is_keyframe, s in frames.final, abs(s.start - time))
    )
    return {"before": frames.on_screen(after.start - after.lead + 0.0005), "after": after}
