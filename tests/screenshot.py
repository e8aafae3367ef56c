"""Makes the README's screenshot, from public-domain pictures: python -m tests.screenshot [FOLDER]

With a folder, it saves every page there instead, in light and dark and at a phone's width.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import skimage.data
from playwright.sync_api import sync_playwright

from tests.footage import film, photograph, slide, truncate
from tests.serving import Server

FACES = {
    "name": "no-faces",
    "rules": [{"labels": ["face_female", "face_male"], "action": "review"}],
}
LAUNCH = cv2.resize(skimage.data.rocket(), (1280, 720))


def lecture(time):
    pixels = LAUNCH.copy() if 24 <= time < 36 else slide(int(time // 12))
    if 9 <= time < 15:
        pixels[400:640, 900:1220] = photograph((320, 240))
    if 41 <= time < 41.2:
        pixels = np.pad(photograph((960, 720)), ((0, 0), (160, 160), (0, 0)))
    return pixels


def fill(server, folder):
    server.http.post("/v1/policies", json=FACES)
    video, options = film(folder / "v.mkv", lecture, 62, rate=10), {"collection": "space-science"}
    for week in (1, 2, 4):
        server.moderate(film(folder / "s.mp4", seconds=2), filename=f"week-{week}.mp4", **options)
    server.moderate(b"%PDF-1.7", filename="handout.pdf", **options)
    job = server.moderate(
        truncate(video, 0.97), filename="week-3.mkv", policy="no-faces", **options
    )
    server.exhibits(job)
    return f"/jobs/{job['id']}"


def sign_in(browser, server, width, scheme):
    size = {"width": width, "height": 840}
    page = browser.new_page(base_url=server.url, viewport=size, color_scheme=scheme)
    page.request.post("/sign-in", form={"key": server.key})
    return page


def main():
    with (
        TemporaryDirectory() as folder,
        Server(Path(folder, "data")) as server,
        sync_playwright() as tool,
    ):
        job, browser = (
            fill(server, Path(folder)),
            tool.chromium.launch(executable_path=shutil.which("chromium")),
        )
        if len(sys.argv) == 1:
            page = sign_in(browser, server.as_role("review", "Reviewer"), 1280, "light")
            page.goto(job)
            page.get_by_role("button", name="Unblur face").first.click()
            page.locator("img.sharp").wait_for()
            page.screenshot(path=Path(__file__).parents[1] / "docs" / "review.png", full_page=True)
            return
        pages = ["/", "/jobs", job, "/review?collection=space-science", "/failures", "/policies"]
        for width, scheme in ((1280, "light"), (1280, "dark"), (375, "dark")):
            page = sign_in(browser, server, width, scheme)
            for number, path in enumerate([*pages, "/policies/edit", "/models", "/audit"]):
                page.goto(path)
                page.screenshot(path=f"{sys.argv[1]}/{width}-{scheme}-{number}.png", full_page=True)


if __name__ == "__main__":
    main()
