"""Shows, on harmless tasks, that each stream learns what only it can see, and that fusing helps.

Usage: python -m benchmarks.proofs MEDIA WORK [PROOF...]
MEDIA has people/ (any footage) and sounds/CLASS/ (ESC-10). Everything goes through the commands.
"""

import json
import subprocess
import sys
from itertools import count, cycle
from pathlib import Path

from benchmarks.tasks import CODINGS, Clip, write_listing, write_task

REELGUARD = str(Path(sys.executable).with_name("reelguard"))
STREAMS = ("static", "motion", "audio")
SMALL = """
extends = "three-stream"
size = 112
streams.static = { pretrained = false, scratch = { power = 1, epochs = 4 } }
streams.motion = { pretrained = false, scratch = { power = 1, epochs = 6 } }
streams.audio = { pretrained = false, width = 0.25, scratch = { power = 1, epochs = 40 } }
"""
LINEAR = 'head = { kind = "linear-svm", pooling = "mean", drop_streams = 0, splice = 0 }'


class Proofs:
    def __init__(self, media: Path, work: Path) -> None:
        self.media, self.work = media.resolve(), work.resolve()
        work.mkdir(parents=True, exist_ok=True)
        sources = sorted((self.media / "people").iterdir())
        # The backbones learn from half of the footage, which no figure below is measured on.
        self.seen, self.unseen = sources[::2], sources[1::2]

    def run(self, *arguments) -> str:
        command = [REELGUARD, *map(str, arguments)]
        if arguments[0] != "scan":
            command += ["--cache-dir", str(self.work / "cache")]
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if run.returncode > (arguments[0] == "scan"):
            sys.exit(run.returncode)
        return run.stdout

    def recipe(self, name: str, streams=STREAMS, head: str = "") -> Path:
        kept = [line for line in SMALL.splitlines() if not line.startswith("streams.")]
        kept += [line for line in SMALL.splitlines() if line[8:].startswith(tuple(streams))]
        kept += [f"streams.{stream} = false" for stream in STREAMS if stream not in streams]
        (self.work / f"{name}.toml").write_text("\n".join([*kept, head]))
        return self.work / f"{name}.toml"

    def train(self, name: str, data: Path, recipe: Path, *options) -> Path:
        if not (self.work / name).exists():
            self.run("train", data, "--recipe", recipe, "--out", self.work / name, *options)
        return self.work / name

    def evaluate(self, name: str, data: Path, *options) -> dict:
        page = self.work / f"{name}.html"
        figures = json.loads(self.run("evaluate", data, "--json", "--report", page, *options))
        for result in figures["results"]:
            streams = ", ".join(f"{s} {a:.1%}" for s, a in result["stream_accuracy"].items())
            accuracy = f"{result['mean']['accuracy']:.1%} ± {result['deviation']['accuracy']:.1%}"
            videos = sum(figures["videos"].values())
            print(f"{name}, {result['name']}: {accuracy} ({streams}); {videos} videos", flush=True)
        return figures

    def cross_validate(self, name: str, data: Path, *recipes: Path) -> dict:
        options = [word for recipe in recipes for word in ("--recipe", recipe)]
        return self.evaluate(name, data, *options, "--backbones", self.backbones())

    def any_signal(
        self, sources: list[Path], folds: str, first_seed: int, each=(6, 2, 2)
    ) -> list[Clip]:
        """`each` counts a source's safe, marked and shaken clips. No sound is in two groups."""
        files = [f for f in sorted(self.media.glob("sounds/*/*")) if f.name[0] in folds]
        seeds, clips = count(first_seed), []
        for number, source in enumerate(sources):
            crows, others = (
                [f for f in files if (f.parent.name == "rooster") == wanted][number :: len(sources)]
                for wanted in (True, False)
            )
            signals = [None] * each[0] + ["mark"] * each[1] + ["shake"] * each[2]
            signals += ["crow"] * 2 * bool(crows)
            for signal, other in zip(signals, cycle(others)):
                clips.append(
                    Clip(source, next(seeds), signal, crows[0] if signal == "crow" else other)
                )
        return clips

    def one_signal(
        self, sources: list[Path], signal: str, each: int, first_seed: int
    ) -> list[Clip]:
        seeds = count(first_seed)
        return [Clip(s, next(seeds), x) for s in sources for x in (None, signal) * (each // 2)]

    def backbones(self) -> Path:
        data = write_task(
            self.work / "seen", self.any_signal(self.seen, "12", 0, (2, 3, 5)), named=True
        )
        return self.train("backbones", data, self.recipe("three-stream"))

    def motion(self) -> None:
        recipe, halves = self.recipe("picture-and-motion", STREAMS[:2]), []
        for half, sources in enumerate((self.unseen[::2], self.unseen[1::2])):
            halves.append(self.one_signal(sources, "shake", 10, 1000 + 500 * half))
        data = write_task(self.work / "motion", halves[0] + halves[1])
        self.cross_validate("motion", data, recipe)
        data = write_task(self.work / "motion-training", halves[0])
        bundle = self.train("motion-bundle", data, recipe, "--backbones", self.backbones())
        for coding in CODINGS:
            data = write_task(self.work / f"motion-{coding}", halves[1], coding)
            self.evaluate(f"motion in {coding}", data, "--model", bundle)

    def picture(self) -> None:
        data = write_task(self.work / "picture", self.one_signal(self.unseen, "mark", 8, 2000))
        self.cross_validate("picture", data, self.recipe("picture-and-motion", STREAMS[:2]))

    def sound(self) -> None:
        rows = [("path", "label", "group", "fold")]
        for path in sorted(self.media.glob("sounds/*/*")):
            fold, recording, _ = path.name.split("-")
            label = "safe" if path.parent.name == "rain" else path.parent.name
            rows.append((path, label, recording, fold))
        data = write_listing(self.work / "sounds.csv", rows)
        self.evaluate(
            "sound", data, "--recipe", self.recipe("audio", ["audio"]), "--protocol", "given"
        )

    def fusion(self) -> None:
        data = write_task(self.work / "any", self.any_signal(self.unseen, "345", 3000))
        singles = [self.recipe(stream, [stream]) for stream in STREAMS]
        figures = self.cross_validate("any signal", data, self.recipe("three-stream"), *singles)
        for pair in figures["comparisons"]:
            if pair["first"] == "three-stream":
                print(f"  against {pair['second']}, {pair['measure']}: p = {pair['p']:.4f}")

    def one_second(self) -> None:
        seeds, halves = count(4000), []
        for sources in (self.unseen[::2], self.unseen[1::2]):
            pairs = [(s, x, next(seeds)) for s in sources for x in (None, "mark") * 3]
            halves.append([Clip(s, n, x, None, 60, 1 + n * 7 % 58) for s, x, n in pairs])
        training = write_task(self.work / "minute-training", halves[0], rate=5)
        test = write_task(self.work / "minute-test", halves[1], rate=5)
        heads = {
            "top": "",
            "mean-of-scores": 'head.pooling = "mean"',
            "mean-of-embeddings": LINEAR,
        }
        for name, head in heads.items():
            recipe = self.recipe(name, ["static"], head)
            bundle = self.train(f"minute-{name}", training, recipe, "--backbones", self.backbones())
            self.evaluate("one second", test, "--model", bundle)
        marked = [clip for clip in halves[1] if clip.signal]
        paths = [test.with_name(f"{clip.seed}.mp4") for clip in marked]
        lines = self.run(
            "scan", *paths, "--json", "--no-nudity", "--model", self.work / "minute-top"
        )
        peaks = [
            max(json.loads(line)["segments"], key=lambda s: s["score"], default={"peak_at": -9})
            for line in lines.splitlines()
        ]
        placed = sum(
            abs(p["peak_at"] - c.marked_at) <= 1 for p, c in zip(peaks, marked, strict=True)
        )
        print(f"  found and placed within a second: {placed} of {len(marked)}")


if __name__ == "__main__":
    proofs = Proofs(Path(sys.argv[1]), Path(sys.argv[2]))
    for proof in sys.argv[3:] or ("picture", "motion", "sound", "fusion", "one_second"):
        getattr(proofs, proof)()
