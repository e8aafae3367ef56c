"""Marks the packets that are large enough to hold an inserted picture."""

from collections import defaultdict, deque

from reelguard_worker.media.packets.track import CodedFrame

# A large packet is this many times the 80th percentile of the recent packets of its kind.
LARGE_RATIO, HISTORY = 2, 15
# A lower ratio applies to an anchor late in a long GOP, which is cheap to reach, or in a GOP that
# the encoder ended early, as it does when an insert ends.
LOWER_RATIO, LATE_IN_GOP = 1.55, 30
# A new picture takes about as many bytes as a keyframe. At a constant bit rate it would not stand
# out from its neighbours, so any packet of this share of a keyframe counts as large.
LARGE_SHARE_OF_KEYFRAME = 0.7
# A smaller packet holds only a cursor's or a speaker's movement, so it is never large.
MIN_BITS_PER_PIXEL = 0.004


class PacketSizes:
    def __init__(self, pixels: int) -> None:
        self._min_size = MIN_BITS_PER_PIXEL * pixels / 8
        self._keyframe = self._since_keyframe = self._last_gop = 0
        self._undecided: list[CodedFrame] = []
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque([0], HISTORY))
        self._after_anchor = False

    def mark(self, frame: CodedFrame, size: int) -> None:
        """Set `large`. At a keyframe this may also mark earlier frames of the GOP that it ends."""
        kinds = ["anchor" if frame.anchor else "B"]
        # The first B-frame after an anchor is often a reference, and would hide the smaller rest.
        if not (frame.anchor or self._after_anchor):
            kinds.append("later B")
        self._after_anchor = frame.anchor
        if frame.random_access:
            for earlier in self._undecided if self._since_keyframe != self._last_gop else ():
                earlier.large = True
            self._last_gop, self._undecided = self._since_keyframe, []
            frame.large, self._keyframe, self._since_keyframe = True, size, 0
            return
        recents = [self._recent[kind] for kind in kinds]
        usual = min(sorted(recent)[len(recent) * 4 // 5] for recent in recents)
        for recent in recents:
            recent.append(size)
        self._since_keyframe += 1
        threshold = max(LARGE_RATIO * usual, self._min_size)
        frame.large = size > min(threshold, LARGE_SHARE_OF_KEYFRAME * self._keyframe)
        if frame.anchor and size > max(LOWER_RATIO * usual, self._min_size):
            if self._since_keyframe > LATE_IN_GOP:
                frame.large = True
            else:
                self._undecided.append(frame)
