"""`make demo`: draws a data set, trains three-stream on it, serves it and uploads new videos."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from examples.drawn import SIGNALS, draw_data_set, draw_video

REELGUARD = str(Path(sys.executable).with_name("reelguard"))


def upload(client: httpx.Client, video: Path) -> dict:
    job = client.post("/v1/jobs", content=video.read_bytes(), headers={"Prefer": "wait=120"})
    location = job.raise_for_status().headers["Location"]
    return client.get(f"{location}/result").raise_for_status().json()


def show(client: httpx.Client, work: Path) -> None:
    lines = [f"\n{'new video':<12}{'verdict':<10}static  motion  audio   fused   where"]
    for number, signal in enumerate((None, *SIGNALS)):
        report = upload(client, draw_video(work / "new.mp4", 1000 + number, signal, 8, (3, 6)))
        scores = "".join(
            f"{report['scores'][s]:<8.2f}" for s in ("static", "motion", "audio", "fused")
        )
        where = "; ".join(reason["message"] for reason in report["reasons"])
        lines.append(f"{signal or 'nothing':<12}{report['verdict']:<10}{scores}{where}")
    print(*lines, "The signal in each lasts from 0:03 to 0:06.", sep="\n")


def main(work: Path) -> None:
    print("Drawing 180 videos. Half have a red sign, swaying or a siren.", flush=True)
    data, bundle = draw_data_set(work / "videos", 90), work / "bundle"
    options = ["--recipe", Path(__file__).with_name("demo.toml"), "--cache-dir", work / "cache"]
    subprocess.run([REELGUARD, "train", data, "--out", bundle, *options], check=True)

    command = [REELGUARD, "serve", "--port", "0", "--data-dir", work / "data", "--model", bundle]
    with subprocess.Popen([*command, "--no-nudity"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://[\d.:]+\d", server.stdout.readline())[0]
            key = (work / "data" / "admin.key").read_text().strip()
            headers = {"Authorization": f"Bearer {key}"}
            with httpx.Client(
                base_url=url, headers=headers, timeout=150, trust_env=False
            ) as client:
                show(client, work)
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory(prefix="reelguard-demo-") as folder:
        main(Path(folder))
