"""Decodes labelled videos, once each, into the inputs that some recipes need."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from reelguard.chunks import VideoChunk
from reelguard.errors import ReelguardError, UnreadableError
from reelguard.files.folders import writing
from reelguard.models.recipe import Geometry, Input, Recipe
from reelguard.models.schemas import digest_of
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.video import open_video
from reelguard_worker.streams.inputs import Preparer, blank_input
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.duplicates import Fingerprint, Fingerprinter, duplicate_pairs
from reelguard_worker.training.inputs import InputFile, InputWriter
from reelguard_worker.training.video_list import Entry

InputKinds = set[tuple[Geometry, Input]]


@dataclass(frozen=True)
class Example:
    path: Path
    label: str
    digest: str
    seconds: int
    group: int
    """Shared by the videos that must stay on one side of a split."""
    fold: str = ""
    found: frozenset[str] = frozenset()

    def inputs(self, ctx: TrainingContext, geometry: Geometry, kind: Input) -> InputFile:
        path = _inputs_path(ctx, self.digest, geometry, kind)
        return InputFile(path, blank_input(kind, geometry))


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    unreadable: dict[Path, str]


def decode_all(
    entries: Sequence[Entry], recipes: Iterable[Recipe], ctx: TrainingContext
) -> Dataset:
    wanted = {(r.geometry, k) for r in recipes for s in r.streams.values() for k in s.inputs}
    read, unreadable = [], {}
    for entry in ctx.reporter.track(entries, "Decoding", len(entries)):
        try:
            digest = _digest(entry.path, ctx)
            read.append((entry, digest, _decode(entry.path, digest, wanted, ctx)))
        except ReelguardError as error:
            unreadable[entry.path] = error.message
            ctx.reporter.say(f"Left out {entry.path}: {error.message}")

    groups, firsts = DisjointSet(range(len(read))), dict[str, int]()
    for first, second in duplicate_pairs([fingerprint for _, _, fingerprint in read]):
        groups.merge(first, second)
    for index, (entry, _, _) in enumerate(read):
        if entry.group:
            groups.merge(index, firsts.setdefault(entry.group, index))
    examples = [
        Example(e.path, e.label, digest, fingerprint.seconds, groups[index], e.fold, e.found)
        for index, (e, digest, fingerprint) in enumerate(read)
    ]
    _warn_of_contradictions(examples, ctx)
    return Dataset(examples, unreadable)


def _inputs_path(ctx: TrainingContext, digest: str, geometry: Geometry, kind: Input) -> Path:
    return ctx.cache_path("samples", digest, kind, None if kind == "sound" else geometry)


def _digest(path: Path, ctx: TrainingContext) -> str:
    """Hashing a large collection takes minutes, so it is remembered while the file is untouched."""
    try:
        if path.exists() and not path.is_file():
            raise UnreadableError("not_a_video", "It is not a file.")
        stat = path.stat()
        cached = ctx.cache_path("digests", str(path.resolve()), stat.st_size, stat.st_ctime_ns)
        digest = cached.read_text() if cached.exists() else digest_of(path)
    except OSError as error:
        raise UnreadableError("cannot_open", f"The file can't be read: {error.strerror}.") from None
    if not cached.exists():
        with writing(cached) as unfinished:
            unfinished.write_text(digest)
    return digest


def _decode(path: Path, digest: str, wanted: InputKinds, ctx: TrainingContext) -> Fingerprint:
    cached = ctx.cache_path("fingerprints", digest)
    targets = {_inputs_path(ctx, digest, *key): key for key in wanted}
    missing = {key: target for target, key in targets.items() if not target.exists()}
    if cached.exists() and not missing:
        return Fingerprint.model_validate_json(cached.read_bytes())

    preparers = {
        geometry: Preparer(geometry, [kind for other, kind in missing if other == geometry])
        for geometry, _ in missing
    }
    fingerprinter = Fingerprinter()
    needs = Needs.of_all([fingerprinter.needs, *(p.needs for p in preparers.values())])
    with ExitStack() as stack:
        video = stack.enter_context(open_video(stack.enter_context(path.open("rb")), ctx.settings))
        writers = {
            key: InputWriter(stack.enter_context(stack.enter_context(writing(target)).open("wb")))
            for key, target in missing.items()
        }
        for chunk in video.chunks(needs):
            fingerprinter.watch(chunk)
            is_main = not isinstance(chunk, VideoChunk) or chunk.main
            for geometry, preparer in preparers.items() if is_main else ():
                for item in preparer.prepare(chunk):
                    writers[geometry, item.kind].add(item)
        for writer in writers.values():
            writer.finish()
        fingerprint = fingerprinter.finish()
        stack.enter_context(writing(cached)).write_text(fingerprint.model_dump_json())
    return fingerprint


def _warn_of_contradictions(examples: Sequence[Example], ctx: TrainingContext) -> None:
    copies = defaultdict(list)
    for example in examples:
        copies[example.digest].append(example)
    for same in copies.values():
        if len({example.label for example in same}) > 1:
            named = ", ".join(f"{example.path} ({example.label})" for example in same)
            ctx.reporter.say(f"The same video has different labels: {named}")
