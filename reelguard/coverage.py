"""What the evidence covers of all that a policy checks, and what it lacks."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from reelguard.evidence import (
    PIPELINE_VERSION,
    Evidence,
    Findings,
    Media,
    Model,
    Passage,
    PictureFindings,
    ScanOptions,
    Source,
    TextFindings,
    TextSource,
    is_bundle,
)
from reelguard.policy import Policy
from reelguard.report import ReportCoverage, SourceState
from reelguard.segments import by_track
from reelguard.words.lists import BUILT_IN_LISTS

_IN_FILE: tuple[Source, ...] = ("picture", "speech", "captions", "screen_text")


def used_findings(evidence: Evidence, policy: Policy) -> list[Findings]:
    """Stored evidence may be from detectors that this policy wouldn't have run."""
    labels, sources = set(policy.detected_labels), _needed_sources(evidence, policy)
    return [
        each
        for each in evidence.findings
        if labels & each.labels.keys() or is_bundle(each) or _source_of(each) in sources
    ]


def read_text(findings: Sequence[Findings], title: str = "") -> list[Passage]:
    readers = (each for each in findings if isinstance(each, TextFindings) and each.source)
    own = [Passage(start=0, end=0, text=title, source="title")] if title else []
    return [*(passage for each in readers for passage in each.items), *own]


def report_coverage(evidence: Evidence, policy: Policy, title: str) -> ReportCoverage:
    used = used_findings(evidence, policy)
    # A detector that judges text has seen nothing of the file itself.
    seen = [each for each in used if not (isinstance(each, TextFindings) and each.needs_text)]
    each = [part.coverage for part in seen] or [evidence.coverage]
    unreadable = tuple(dict.fromkeys(x for part in each for x in part.unreadable))
    sources = {source: _state(source, evidence.media, seen) for source in _IN_FILE}
    read = "title" in _needed_sources(evidence, policy)
    sources["title"] = "absent" if not title else "examined" if read else "not_checked"
    return ReportCoverage(
        examined=max(part.examined for part in each),
        longest_gap=min(part.longest_gap for part in each),
        frames_scored=sum(part.frames_scored for part in each),
        unreadable=unreadable,
        extra_looks=max(part.extra_looks for part in each),
        over_budget=tuple(dict.fromkeys(x for part in each for x in part.over_budget)),
        longest_gaps={f.detector: f.coverage.longest_gap for f in seen if f.kind == "pictures"},
        sources=sources,
        languages=_languages(used),
        unsupported_languages=_unsupported_languages(used, policy),
    )


def checked_labels(evidence: Evidence, policy: Policy) -> tuple[str, ...]:
    """Not those that speak for none of the languages that were heard."""
    used = used_findings(evidence, policy)
    known = {label for findings in used for label in findings.labels}
    mute = {
        x for x, each in _unsupported_languages(used, policy).items() if each == _languages(used)
    }
    unchecked = (set(policy.detected_labels) - known) | mute
    return tuple(label for label in policy.labels if label not in unchecked)


def rescan_reason(evidence: Evidence, policy: Policy, models: Collection[Model] = ()) -> str | None:
    """Why this evidence is not enough for this policy, or None if it is."""
    if evidence.pipeline != PIPELINE_VERSION:
        return "the evidence is from another version of the pipeline"
    used, needed = used_findings(evidence, policy), _needed_sources(evidence, policy)
    states = {source: _state(source, evidence.media, used) for source in _IN_FILE}
    if unread := [x for x, state in states.items() if x in needed and state == "not_checked"]:
        return f"no text is stored of its {' or '.join(unread).replace('_', ' ')}"
    if newer := set(models) - {findings.model for findings in evidence.findings}:
        return f"{', '.join(sorted(model.name for model in newer))} has not seen it"
    if unchecked := sorted(set(policy.detected_labels).difference(*(f.labels for f in used))):
        return f"no detector looked for {', '.join(unchecked)}"
    read = {"examined", "unreadable"} & set(states.values())
    if states["picture"] == "absent" and not read and not any(f.kind == "scores" for f in used):
        return "it has no picture, and this policy checks nothing else in it"
    return next(filter(None, (why_insufficient(each, policy) for each in used)), None)


def why_insufficient(findings: Findings, policy: Policy) -> str | None:
    """How the detector would have looked closer under this policy, or None if it wouldn't."""
    had, needed = findings.options, policy.scan_options(findings.labels)
    if findings.labels and needed.floor < had.floor:
        return f"scores under {had.floor} were not recorded"
    # Any other detector is told which labels are checked, and may have left the rest out.
    scores_all = isinstance(findings, PictureFindings) or is_bundle(findings)
    if not scores_all and (unasked := sorted(needed.thresholds.keys() - had.thresholds.keys())):
        return f"no detector looked for {', '.join(unasked)}"
    if isinstance(findings, TextFindings) and findings.needs_text:
        unread = set(needed.sources) - set(had.sources)
        return f"{findings.detector} has not read all of its text" if unread else None
    if not isinstance(findings, PictureFindings) or had == needed:
        return None
    if needed.every_frame and not had.every_frame:
        return "this policy asks for every frame"
    if findings.sampling.rechecks and _lacks_rechecks(findings, had, needed):
        return "this policy asks for rechecks that were not made"
    return None


def _lacks_rechecks(findings: PictureFindings, had: ScanOptions, needed: ScanOptions) -> bool:
    found = (d for seen in findings.items for d in seen.detections if d.first_score is None)
    if any(
        needed.needs_recheck(d.label, d.score) and not had.needs_recheck(d.label, d.score)
        for d in found
    ):
        return True
    dense_enough = had.edge_interval <= needed.edge_interval
    return not had.every_frame and any(
        needed.has_edge(*pair) and not (dense_enough and had.has_edge(*pair))
        for track in by_track(findings.items)
        for pair in pairwise(seen.detections for seen in track if not seen.at_edge)
    )


def _needed_sources(evidence: Evidence, policy: Policy) -> set[TextSource]:
    judges = (f for f in evidence.findings if isinstance(f, TextFindings) and f.needs_text)
    return policy.text_sources(label for findings in judges for label in findings.labels)


def _source_of(findings: Findings) -> Source | None:
    if isinstance(findings, TextFindings):
        return findings.source
    # A model of sound alone has scored no frame, and one that finds copies checks no content.
    scored = findings.kind != "matches" and findings.coverage.frames_scored
    return "picture" if scored or findings.kind == "pictures" else None


def _state(source: Source, media: Media, findings: Sequence[Findings]) -> SourceState:
    has = {"speech": media.has_audio, "captions": media.has_captions is not False}
    # A track of which no frame was decoded has no width.
    present = has.get(source, media.width > 0 or media.video_tracks > 0)
    own = [each.coverage for each in findings if _source_of(each) == source]
    if not own:
        return "not_checked" if present else "absent"
    track = "picture" if source == "screen_text" else source
    parts = (part for coverage in own for part in coverage.unreadable)
    if not present and not any(x.frames_scored for x in own):
        return "absent"
    lost = any(part.source == track or part.reason in ("truncated", "missing") for part in parts)
    return "unreadable" if lost else "examined"


def _languages(findings: Sequence[Findings]) -> tuple[str, ...]:
    return tuple(x for each in findings if isinstance(each, TextFindings) for x in each.languages)


def _unsupported_languages(used: Sequence[Findings], policy: Policy) -> dict[str, tuple[str, ...]]:
    labels = BUILT_IN_LISTS | {name: x for findings in used for name, x in findings.labels.items()}
    heard = (name for rule in policy.rules if "speech" in rule.sources for name in rule.labels)
    limited = {name: labels[name].languages for name in heard if name in labels}
    others = {
        n: tuple(x for x in _languages(used) if x not in own) for n, own in limited.items() if own
    }
    return {name: languages for name, languages in others.items() if languages}
