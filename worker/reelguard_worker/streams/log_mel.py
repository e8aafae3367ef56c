"""VGGish's front end: 0.96 s of sound at 16 kHz as 96 frames of 64 mel bands."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from reelguard.chunks import SAMPLE_RATE

FRAMES, BANDS = 96, 64
WINDOW, HOP, FFT = 400, 160, 512
LOWEST, HIGHEST = 125, 7500


def log_mel(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    frames = sliding_window_view(samples, WINDOW)[::HOP][:FRAMES]
    periodic_hann = np.hanning(WINDOW + 1)[:-1]
    magnitude = np.abs(np.fft.rfft(frames * periodic_hann, FFT))
    # Not a matrix product, which would wake BLAS's threads to spin beside the decoders.
    return np.asarray(np.log(np.einsum("tf,bf->tb", magnitude, _filters()) + 0.01), np.float32)


@cache
def _filters() -> NDArray[np.float64]:
    """Triangles on the HTK mel scale."""
    bins, limits = (
        1127 * np.log1p(np.asarray(hertz) / 700)
        for hertz in (np.fft.rfftfreq(FFT, 1 / SAMPLE_RATE), [LOWEST, HIGHEST])
    )
    edges = np.linspace(limits[0], limits[1], BANDS + 2)
    return np.array([np.interp(bins, edges[n : n + 3], [0, 1, 0]) for n in range(BANDS)])
