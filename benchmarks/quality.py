"""Reelguard's recall and false alarms, beside those of NudeNet at one frame a second.

Usage: python -m benchmarks.quality [PEOPLE] [--only KIND ...] [--seeds 2 3] [--tuning]
                                    [--through scan|api] [--work FOLDER]

PEOPLE is the folder of harmless clips. A face stands in for what a policy forbids, at the default
policy's thresholds. Each seed makes other videos; 0 and 1 were tuned on. Small and disguised
faces come from held-out clips and encoder settings, unless `--tuning` is given.
It needs ffmpeg on PATH.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks import single_frames
from benchmarks.concealed import make_concealed
from benchmarks.inserts import ENCODINGS, make_hour, make_inserts
from benchmarks.peers import nudenet, opencv_loop
from reelguard.policies.loading import as_toml, load_policy
from reelguard.policy import Policy, Rule
from reelguard.report import Report
from reelguard_worker.detectors.nudity import SPEC
from tests.serving import REELGUARD, Server

NO_FACES = Policy(name="no-faces", rules=[Rule(labels=["face_female", "face_male"])])
BUILT_IN = [load_policy("default"), load_policy("strict")]
EDGE = 0.25
ROWS = {
    "1 s": ("full-frame insert of 1 s", "100%"),
    "0.2 s": ("full-frame, of 0.2 s", "95%"),
    "one frame": ("full-frame, of one frame", "90%"),
    "fade": ("full-frame, fading in and out over 0.6 s", ""),
    "alternating": ("on every other frame, for 1.5 s", ""),
    "window": ("2 s at a sixth of the width, on slides", "90%"),
    "edges": (f"start and end within {EDGE} s, of those found", "100%"),
    "single": ("full-frame, of one frame, on held-out material", "95%"),
    "inset": ("3 s at a sixth of the width, on moving footage", "90%"),
    "handwritten": ("2 s at a sixth of the width, on handwriting, found and placed", "95%"),
    "thumbnails": ("one photo in a still page of thumbnails", ""),
    "screenshot": ("one photo in a long screenshot", ""),
    "stretched": ("stretched 2 to 3.5 times, for 3 s", ""),
    "inverted": ("in inverted colours, for 3 s", ""),
    "lines": ("behind thin lines, for 3 s", ""),
}
# How many files are made of each kind.
CONCEALED = {"inset": 60, "handwritten": 40, "thumbnails": 20, "screenshot": 20}
CONCEALED |= {"stretched": 20, "inverted": 20, "lines": 20}
KINDS = ["inserts", "single", *CONCEALED, "clips", "hour", "pictures"]


def through_scan(paths, policy, work):
    (work / "policy.toml").write_text(as_toml(policy))
    name = policy.name if policy in BUILT_IN else work / "policy.toml"
    run = subprocess.run(
        [REELGUARD, "scan", "--json", "--policy", name, *paths], stdout=subprocess.PIPE
    )
    lines = map(json.loads, run.stdout.splitlines())
    return [Report(**{key: x for key, x in line.items() if key != "file"}) for line in lines]


def through_api(paths, policy, work):
    with Server(work / f"data-{os.urandom(4).hex()}") as server:
        server.http.post("/v1/policies", json=NO_FACES.model_dump(mode="json"))
        jobs = [server.submit(path.read_bytes(), policy=policy.name) for path in paths]
        waiting = {"headers": {"Prefer": "wait=300"}, "timeout": 400}
        answers = (server.http.get(f"/v1/jobs/{job['id']}/result", **waiting) for job in jobs)
        return [Report(**answer.json()) for answer in answers]


def peer_scores(detector, path, policy):
    """The time of each sampled frame, and its labels and scores that reach a threshold."""
    levels = policy.scan_options(SPEC.labels).thresholds
    scores = []
    for time, found in opencv_loop(detector, path):
        pairs = [(d["class"].lower(), d["score"]) for d in found]
        scores.append((time, [(label, x) for label, x in pairs if x >= levels.get(label, 2)]))
    return scores


def peer_spans(scores):
    spans = []
    for time in (time for time, held in scores if held):
        start = spans.pop()[0] if spans and time - spans[-1][1] < 1.1 else time
        spans.append((start, time + 0.03))
    return spans


def peer_verdict(scores, policy):
    held = [match for _, matches in scores for match in matches]
    levels = policy.thresholds(SPEC.labels)
    if any(score >= levels[label].flag_at for label, score in held):
        return "flagged"
    return "review" if held else "safe"


def count(results, path, inserts, spans):
    for insert in inserts:
        hits = [(a, b) for a, b in spans if a < insert.end + 0.01 and b > insert.start - 0.01]
        placed = bool(hits) and (
            max(abs(min(hits)[0] - insert.start), abs(max(b for _, b in hits) - insert.end)) <= EDGE
        )
        found = placed if insert.kind == "handwritten" else bool(hits)
        results[insert.kind].append((found, path, insert))
        if hits and insert.kind in ("1 s", "0.2 s", "one frame", "window"):
            results["edges"].append((placed, path, insert))


def share(results):
    hits = sum(hit for hit, _, _ in results)
    return f"{hits / len(results):.1%} ({hits} of {len(results)})" if results else "-"


def summarise(verdicts):
    return f"{verdicts.count('flagged')} flagged, {verdicts.count('review')} review"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    media = Path(os.environ.get("SAMPLE_MEDIA", Path(__file__).parents[2] / "shared" / "media"))
    parser.add_argument("people", nargs="?", type=Path, default=media / "people")
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--through", choices=["scan", "api"], default="scan")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/reelguard/quality")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    people, work = arguments.people, arguments.work
    work.mkdir(parents=True, exist_ok=True)
    judge = partial({"scan": through_scan, "api": through_api}[arguments.through], work=work)

    os.environ["SVT_LOG"] = "1"
    with ProcessPoolExecutor() as pool:
        jobs = [
            pool.submit(make_inserts, people, work, *how)
            for how in product(arguments.seeds, ENCODINGS, (False, True))
            if "inserts" in arguments.only
        ]
        jobs += [
            pool.submit(make_concealed, people, work, not arguments.tuning, kind, number)
            for kind in arguments.only
            for number in range(CONCEALED.get(kind, 0))
        ]
        jobs += [
            pool.submit(single_frames.make_single_frames, people, work, number)
            for number in range(single_frames.COUNT * ("single" in arguments.only))
        ]
        made = dict(job.result() for job in jobs)
    ours, theirs = defaultdict(list), defaultdict(list)
    peer = None if arguments.no_peer else partial(peer_scores, nudenet())
    reports = judge(list(made), NO_FACES) if made else []
    for (path, inserts), report in zip(made.items(), reports, strict=True):
        count(ours, path, inserts, [(s.start, s.end) for s in report.segments])
        if peer:
            count(theirs, path, inserts, peer_spans(peer(path, NO_FACES)))

    print("| | target | Reelguard | NudeNet, one frame a second |\n" + "| --- " * 4 + "|")
    for kind, (name, target) in ROWS.items():
        if ours[kind]:
            print(
                f"| {name} | {target} | {share(ours[kind])} | {share(theirs[kind])} |", flush=True
            )
    harmless = {
        "clips": lambda: sorted(people.iterdir()),
        "hour": lambda: [make_hour(people, work)],
        "pictures": lambda: sorted((people.parent / "pictures" / "other").iterdir()),
    }
    for kind, policy in product((k for k in harmless if k in arguments.only), BUILT_IN):
        paths = harmless[kind]()
        verdicts = summarise([report.verdict for report in judge(paths, policy)])
        others = summarise([peer_verdict(peer(p, policy), policy) for p in paths]) if peer else "-"
        print(
            f"| harmless {kind} ({len(paths)}), `{policy.name}` | | {verdicts} | {others} |",
            flush=True,
        )
    for kind, results in ours.items():
        for _, path, insert in (result for result in results if not result[0]):
            print(f"missed: {kind}, {path.name}, {insert}", file=sys.stderr)


if __name__ == "__main__":
    main()
