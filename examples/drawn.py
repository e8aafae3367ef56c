"""A small harmless data set: drawn scenes, where `alarm` means a red sign, swaying or a siren."""

from pathlib import Path

import cv2
import numpy as np

from examples.filming import encode

WIDTH, HEIGHT = 192, 128
SIGNALS = ("sign", "swaying", "siren")


def draw_video(path: Path, seed: int, signal: str | None, seconds=3, during=None, **how) -> Path:
    """The signal lasts throughout, or `during` a start and an end."""
    rng = np.random.default_rng(seed)
    blots = rng.integers(40, 200, (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    scenery = cv2.resize(blots, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    drift, pitch = rng.choice([-15, 15]), rng.uniform(150, 400)
    centre = rng.integers((30, 30), (WIDTH - 30, HEIGHT - 30)).tolist()
    start, end = during or (0, seconds)

    def on(name, time):
        return (signal == name) & (start <= time) & (time < end)

    def picture(time):
        sway = 90 * abs(time % 2.6 - 1.3) if on("swaying", time) else 0
        pixels = np.roll(scenery, (round(sway), round(drift * time)), (0, 1))
        return cv2.circle(
            pixels, centre, 28, (230, 20, 20) if on("sign", time) else (20, 90, 220), -1
        )

    def sound(times):
        hum = 0.1 * np.sin(2 * np.pi * pitch * times) + rng.normal(0, 0.02, len(times))
        wail = np.sin(2 * np.pi * (5 * pitch + 500) * times + 80 * np.sin(2 * np.pi * 3 * times))
        return hum + 0.3 * wail * on("siren", times)

    # With its macroblock tree on AVX-512, x264 gives other bytes from run to run.
    usual = {"rate": 15, "sound": sound, "options": {"x264-params": "scenecut=0:mbtree=0"}}
    return encode(path, picture, seconds, **(usual | how))


def draw_data_set(folder: Path, each: int) -> Path:
    for label in ("safe", "alarm"):
        (folder / label).mkdir(parents=True)
    for number in range(each):
        draw_video(folder / "safe" / f"{number}.mp4", 2 * number, None)
        draw_video(folder / "alarm" / f"{number}.mp4", 2 * number + 1, SIGNALS[number % 3])
    return folder
