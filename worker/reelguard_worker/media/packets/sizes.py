"""Which packets are large enough to hold a picture that doesn't belong."""

from collections import defaultdict, deque

from reelguard_worker.media.packets.track import CodedFrame

# Of the packets of its kind just before it, a large one is this many times the 80th percentile.
STANDS_OUT, REMEMBERED = 2, 15
# Less will do for an anchor deep in a long GOP, which costs little more to reach, or in one that
# the encoder cut short, as it does on the way back from an insert.
STANDS_OUT_A_LITTLE, DEEP = 1.55, 30
# A new picture costs about what a keyframe does. Beside packets this near to that, as at a constant
# bit rate, it would not stand out, so each of them counts as large.
OF_A_KEYFRAME = 0.7
# Less than this is a cursor or a speaker's gesture, however still the rest is.
MIN_BITS_PER_PIXEL = 0.004


class Sizes:
    def __init__(self, pixels: int) -> None:
        self._least = MIN_BITS_PER_PIXEL * pixels / 8
        self._keyframe = self._since_keyframe = self._last_gop = 0
        self._undecided: list[CodedFrame] = []
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque([0], REMEMBERED))
        self._after_anchor = False

    def mark(self, sample: CodedFrame, size: int) -> None:
        """A GOP's samples may still be marked when the next one's keyframe comes."""
        kinds = ["anchor" if sample.anchor else "B"]
        # The first B-frame after an anchor is often a reference, and would hide the smaller rest.
        if not (sample.anchor or self._after_anchor):
            kinds.append("later B")
        self._after_anchor = sample.anchor
        if sample.entry:
            for earlier in self._undecided if self._since_keyframe != self._last_gop else ():
                earlier.large = True
            self._last_gop, self._undecided = self._since_keyframe, []
            sample.large, self._keyframe, self._since_keyframe = True, size, 0
            return
        recents = [self._recent[kind] for kind in kinds]
        usual = min(sorted(recent)[len(recent) * 4 // 5] for recent in recents)
        for recent in recents:
            recent.append(size)
        self._since_keyframe += 1
        sample.large = size > min(
            max(STANDS_OUT * usual, self._least), OF_A_KEYFRAME * self._keyframe
        )
        if sample.anchor and size > max(STANDS_OUT_A_LITTLE * usual, self._least):
            if self._since_keyframe > DEEP:
                sample.large = True
            else:
                self._undecided.append(sample)
