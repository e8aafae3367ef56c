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
from reelguard_worker.training.listing import Entry

# One decision in this many is not trained on, so that the bundle can be judged by it.
HELD_OUT = 5
# A label with fewer videos joins the other rejections.
FEWEST = 5


def gather_lessons(
    installation: Installation, lessons: TrainingExamples, folder: Path, reporter: Reporter
) -> list[Entry]:
    lessons.keep_safe()  # Refuses an unknown tenant.
    chosen = _for_training(_with_common_labels(lessons.all(), reporter))
    counts = Counter(lesson.label for lesson in chosen)
    reporter.say(
        f"Training on: {', '.join(f'{n} {label}' for label, n in counts.items()) or 'none'}."
    )
    if counts[SAFE] < 2 or counts.total() - counts[SAFE] < 2:
        raise InvalidError(
            "invalid_data",
            "Training needs approvals and rejections whose uploads are still kept "
            "(REELGUARD_RETENTION_DAYS), and that are not held, reopened or approved for context.",
        )
    entries, jobs = [], Jobs(installation.database, lessons.tenant)
    for lesson in reporter.track(chosen, "Fetching", len(chosen)):
        key, path = upload_key(lessons.tenant, lesson.job_id), folder / lesson.job_id
        # It may have expired, or been erased or queued again, a moment ago.
        with (
            suppress(FileNotFoundError, NotFoundError, ConflictError),
            installation.store.open(key, lambda: None) as upload,
        ):
            report = jobs.report(lesson.job_id)
            findings = report.segments + report.cleared if lesson.decided else ()
            if isinstance(upload.name, str):
                path.symlink_to(Path(upload.name).resolve())
            else:
                with path.open("wb") as copy:
                    shutil.copyfileobj(upload, copy)
            entries.append(Entry(path, lesson.label, found=frozenset(s.label for s in findings)))
    return entries


def _with_common_labels(
    lessons: list[TrainingExample], reporter: Reporter
) -> list[TrainingExample]:
    counts = Counter(lesson.label for lesson in lessons)
    rare = {label for label, count in counts.items() if count < FEWEST} - {SAFE, REJECTED}
    if not rare:
        return lessons
    common = [label for label, _ in counts.most_common() if label not in {SAFE, *rare}]
    enough = sum(counts[label] for label in {REJECTED, *rare}) >= FEWEST
    joined = REJECTED if enough or not common else common[0]
    reporter.say(f"Too few videos are labelled {', '.join(sorted(rare))}: they count as {joined}.")
    return [replace(x, label=joined) if x.label in rare else x for x in lessons]


def _for_training(lessons: list[TrainingExample]) -> list[TrainingExample]:
    """The newest of each class are held out, since the next uploads will be most like them."""
    decided = defaultdict(list)
    for lesson in filter(lambda lesson: lesson.decided, lessons):
        decided[lesson.label].append(lesson)
    held_out = {lesson for own in decided.values() for lesson in own[: len(own) // HELD_OUT]}
    return [lesson for lesson in lessons if lesson not in held_out]
