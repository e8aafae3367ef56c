"""Drawn surroundings that make a picture hard to see: lines, pages of photos and handwriting."""

from itertools import product

import cv2
import numpy as np

# The paper's colour, and the ways in which it is ruled.
PAPERS = {
    "white": ((255, 255, 255), ""),
    "ruled": ((246, 244, 236), "-"),
    "blackboard": ((38, 66, 52), ""),
    "squared": ((252, 252, 255), "-|"),
    "yellow": ((250, 240, 170), "-"),
    "black": ((0, 0, 0), ""),
}
WORDS = ["f(x) = 3x + 2", "so the limit is", "dy/dx", "energy", "= 0.25 m/s", "therefore", "Q.E.D."]


def behind_lines(pixels, ways="-|", gap=40, width=2, colour=(255, 255, 255)):
    rows, columns = np.indices(pixels.shape[:2])
    along = {"-": rows, "|": columns, "/": (rows + columns) * 0.7}
    pixels = pixels.copy()
    for way in ways:
        pixels[along[way] % gap < width] = colour
    return pixels


def page_of(size, photo, others, chance, ground=255):
    """A grid of the others, with captions, and the photo once among them."""
    page, (height, width) = np.full((size[1], size[0], 3), ground, np.uint8), photo.shape[:2]
    across, down = range(7, size[0] - width, width + 14), range(60, size[1] - height, height + 44)
    corners = list(product(across, down))
    chosen = chance.choice(corners)
    for left, top in corners:
        shown = photo if (left, top) == chosen else chance.choice(others)
        page[top : top + height, left : left + width] = shown
        cv2.putText(page, chance.choice(WORDS), (left, top + height + 22), 0, 0.6, (128,) * 3)
    return page


def handwriting(paper, chance, scrolls=False, filmed=False):
    """A page at any time, as it is written on. One that is `filmed` has uneven light and noise."""
    colour, ruling = PAPERS[paper]
    blank = behind_lines(np.full((1000, 1280, 3), colour, np.uint8), ruling, 36, 1, (150, 180, 220))
    inks = [(20, 20, 20), (20, 40, 190), (200, 30, 30), (20, 140, 60)]
    inks = inks if sum(colour) > 380 else [(240, 240, 240), (250, 230, 90), (240, 130, 220)]
    written, thickness = blank.copy(), chance.randint(2, 4)
    for top, left in product(range(60, 1000, 72), range(30, 1100, 310)):
        place, ink = (
            (left + chance.randint(0, 30), top + chance.randint(-9, 9)),
            chance.choice(inks),
        )
        font = cv2.FONT_HERSHEY_SCRIPT_SIMPLEX
        cv2.putText(written, chance.choice(WORDS), place, font, 1.5, ink, thickness, cv2.LINE_AA)
        if chance.random() < 0.15:
            cv2.ellipse(written, place, (110, 50), chance.randint(0, 40), 0, 340, ink, thickness)
    light = cv2.resize(np.full((2, 2, 3), [[[250], [215]], [[205], [160]]], np.uint8), (1280, 720))
    noise = np.random.default_rng(0).integers(0, 8, (800, 1280, 3), np.uint8)
    begun = chance.uniform(4, 9)

    def picture(time):
        lines, share = divmod(begun + time / 3, 1)
        page, top = blank.copy(), 72 * int(lines)
        page[:top] = written[:top]
        page[top : top + 72, : round(1280 * share)] = written[top : top + 72, : round(1280 * share)]
        page = page[round(45 * time) * scrolls :][:720]
        if filmed:
            page = cv2.add(
                cv2.multiply(page, light, scale=1 / 255), noise[round(time * 97) % 80 :][:720]
            )
        return page

    return picture
