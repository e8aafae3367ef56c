"""Labelled videos from a tenant's decisions."""

import shutil
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reelguard.errors import ConflictError, InvalidError, NotFoundError
from reelguard.installation import Installation
from reelguard.jobs.service import Jobs
from reelguard.models.schemas import SAFE
from reelguard.reviews.examples import REJECTED, TrainingExample, TrainingExamples
from reelguard.storage.uploads import upload_key
from reelguard_worker.reporter import Reporter
from reelguard_worker.training.video_list import Entry

# One decision in this many is not trained on, so that the bundle can be judged by it.
HOLD_OUT_EVERY = 5
# A label with fewer videos joins the other rejections.
MIN_VIDEOS = 5


def fetch_reviewed_videos(
    installation: Installation, examples: TrainingExamples, folder: Path, reporter: Reporter
) -> list[Entry]:
    examples.keep_safe()  # Refuses an unknown tenant.
    chosen = _without_held_out(_merge_rare_labels(examples.all(), reporter))
    counts = Counter(example.label for example in chosen)
    listed = ", ".join(f"{n} {label}" for label, n in counts.items())
    reporter.say(f"Training on: {listed or 'none'}.")
    if counts[SAFE] < 2 or counts.total() - counts[SAFE] < 2:
        raise InvalidError(
            "invalid_data",
            "Training needs approvals and rejections whose uploads are still kept "
            "(REELGUARD_RETENTION_DAYS), and that are not held, reopened or approved for context.",
        )
    entries, jobs = [], Jobs(installation.database, examples.tenant)
    for example in reporter.track(chosen, "Fetching", len(chosen)):
        key, path = upload_key(examples.tenant, example.job_id), folder / example.job_id
        # It may have expired, or been erased or queued again, a moment ago.
        with (
            suppress(FileNotFoundError, NotFoundError, ConflictError),
            installation.store.open(key, lambda: None) as upload,
        ):
            report = jobs.report(example.job_id)
            findings = report.segments + report.cleared if example.decided else ()
            if isinstance(upload.name, str):
                path.symlink_to(Path(upload.name).resolve())
            else:
                with path.open("wb") as copy:
                    shutil.copyfileobj(upload, copy)
            entries.append(Entry(path, example.label, found=frozenset(s.label for s in findings)))
    return entries


def _merge_rare_labels(
    examples: list[TrainingExample], reporter: Reporter
) -> list[TrainingExample]:
    counts = Counter(example.label for example in examples)
    rare = {label for label, count in counts.items() if count < MIN_VIDEOS} - {SAFE, REJECTED}
    if not rare:
        return examples
    common = [label for label, _ in counts.most_common() if label not in {SAFE, *rare}]
    enough = sum(counts[label] for label in {REJECTED, *rare}) >= MIN_VIDEOS
    joined = REJECTED if enough or not common else common[0]
    reporter.say(f"Too few videos are labelled {', '.join(sorted(rare))}: they count as {joined}.")
    return [replace(x, label=joined) if x.label in rare else x for x in examples]


def _without_held_out(examples: list[TrainingExample]) -> list[TrainingExample]:
    """The newest of each class are held out, since the next uploads will be most like them."""
    decided = defaultdict(list)
    for example in (x for x in examples if x.decided):
        decided[example.label].append(example)
    held_out = {x for own in decided.values() for x in own[: len(own) // HOLD_OUT_EVERY]}
    return [example for example in examples if example not in held_out]
