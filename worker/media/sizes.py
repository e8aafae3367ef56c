"""Which packets are large enough to hold a picture that doesn't belong."""

from collections import deque

# Of the packets of its kind just before it, a large one is this many times the 80th percentile.
# B-frames' sizes vary more among themselves.
ANCHOR_STANDS_OUT, B_STANDS_OUT = 1.6, 2
REMEMBERED = 15
# A new picture costs about what a keyframe does. Beside packets this near to that, as at a constant
# bit rate, it would not stand out, so each of them counts as large.
OF_A_KEYFRAME = 0.7
# Less than this is a cursor or a speaker's gesture, however still the rest is.
LEAST_BITS_PER_PIXEL = 0.004


class Sizes:
    def __init__(self, pixels: int) -> None:
        self._least = LEAST_BITS_PER_PIXEL * pixels / 8
        self._keyframe = 0
        self._recent: dict[bool, deque[int]] = {
            anchor: deque([0], REMEMBERED) for anchor in (True, False)
        }

    def is_large(self, size: int, anchor: bool, keyframe: bool) -> bool:
        if keyframe:
            self._keyframe = size
            return True
        recent = self._recent[anchor]
        usual = sorted(recent)[len(recent) * 4 // 5]
        recent.append(size)
        times = ANCHOR_STANDS_OUT if anchor else B_STANDS_OUT
        return size > min(max(times * usual, self._least), OF_A_KEYFRAME * self._keyframe)
