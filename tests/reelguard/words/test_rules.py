"""Word rules read timed text, whatever its source. These tests write the evidence themselves."""

import av
import pytest

from reelguard.catalogue import Catalogue
from reelguard.errors import InvalidError
from reelguard.evidence import Detection, Evidence, Label, Model, Passage, Sampling, TextFindings
from reelguard.judging import judge
from reelguard.policies.loading import load_policy, parse_policy
from reelguard.policy import Policy, Rule
from reelguard.timeline import build_timeline
from reelguard.transcript import as_webvtt, context_of
from tests.reelguard.test_judging import codes, evidence

SOURCES = ("speech", "captions", "screen_text")
THREAT = {"threat": Label(flag_at=None, languages=("en",))}


def listing(*words, **more):
    return Policy(name="x", rules=[Rule(label="listed", words=words, **more)])


def part(seen, name, items, policy=None, labels=None, **fields):
    return TextFindings(
        detector=name,
        model=Model(name=name, version="1"),
        labels=labels or {},
        sampling=Sampling(),
        options=(policy or listing("x")).scan_options(labels or {}),
        coverage=seen.coverage,
        items=items,
        **fields,
    )


def read(*passages, sources=SOURCES, languages=()):
    """A video with sound and captions, in which these were read."""
    seen = evidence([0] * 20)
    media = seen.media.model_copy(update={"has_audio": True, "has_captions": True})
    heard = {"speech": languages}
    parts = [
        part(seen, x, [p for p in passages if p.source == x], source=x, languages=heard.get(x, ()))
        for x in sources
    ]
    changed = seen.model_copy(update={"media": media, "findings": (*seen.findings, *parts)})
    return Evidence.unpack(changed.pack())


def cue(text, start=3, end=5, source="captions", **more):
    return Passage(start=start, end=end, text=text, source=source, **more)


@pytest.mark.parametrize("source", SOURCES)
def test_finding_has_its_quote_source_and_time(source):
    report = judge(read(cue("Look: a GLACIER!", source=source)), listing("glacier"))
    (found,) = report.segments
    assert (found.text, found.source, found.start, found.end) == ("GLACIER", source, 3, 5)
    assert (report.verdict, report.checked, report.scores) == ("flagged", ("listed",), {"words": 1})
    assert "GLACIER" not in report.reasons[0].message


def test_spoken_words_are_placed_by_their_own_times():
    words = (0, 1, 1.4), (4, 6, 6.5), (9, 6.5, 7.2), (17, 9, 9.5)
    said = cue("The blue glacier melts", 1, 10, "speech", words=words)
    (found,) = judge(read(said), listing("blue glacier")).segments
    assert (found.start, found.end) == (6, 7.2)


def test_phrase_runs_across_cues_but_not_across_a_long_pause_or_two_tracks():
    def found(**second):
        seen = read(cue("a blue", 1, 2), cue("glacier", **{"start": 2.5, "end": 30} | second))
        return [(x.text, x.start) for x in judge(seen, listing("blue glacier")).segments]

    assert (found(), found(start=9), found(track=1)) == ([("blue glacier", 1)], [], [])


def test_phrase_runs_down_a_column_of_a_slide_and_gets_the_box_of_its_lines():
    def line(text, left, top):
        return cue(text, source="screen_text", box=(left, top, 0.3, 0.05))

    seen = read(line("a blue", 0.1, 0.2), line("sky", 0.6, 0.2), line("glacier", 0.1, 0.26))
    (found,) = judge(seen, listing("blue glacier", "blue sky")).segments
    assert (found.text, found.box) == ("blue glacier", (0.1, 0.2, 0.3, 0.11))


def test_exception_spares_only_the_words_within_it():
    policy = listing("kill*", exceptions=["killer whale*", "kill the process"])
    seen = read(cue("Killer whales kill. Kill the process, or killing it"))
    assert [found.text for found in judge(seen, policy).segments] == ["kill", "killing"]


def test_rule_reads_only_its_own_sources_and_the_report_says_which_were_read():
    seen, policy = read(cue("glacier", source="speech")), listing("glacier", sources=["captions"])
    report = judge(seen, policy, title="A glacier")
    assert report.verdict == "safe"
    assert report.coverage.sources == dict.fromkeys(
        ("picture", "speech", "screen_text", "title"), "not_checked"
    ) | {"captions": "examined"}
    assert judge(seen, load_policy("default")).coverage.sources["picture"] == "examined"
    (found,) = judge(seen, listing("glacier", sources=["title"]), title="A glacier").segments
    assert found.source == "title"


def test_source_that_was_not_read_is_never_safe_unless_the_file_lacks_it():
    assert codes(judge(read(sources=("captions", "screen_text")), listing("x"))) == ["needs_rescan"]
    silent = read(sources=("captions", "screen_text"))
    silent = silent.model_copy(
        update={"media": silent.media.model_copy(update={"has_audio": False})}
    )
    report = judge(silent, listing("x"))
    assert (report.verdict, report.coverage.sources["speech"]) == ("safe", "absent")


@pytest.mark.parametrize(
    ("languages", "checked", "unsupported"),
    [(("en",), True, ()), (("en", "de"), True, ("de",)), (("de",), False, ("de",))],
)
def test_report_says_where_a_label_cannot_speak_for_the_language(languages, checked, unsupported):
    policy = Policy(name="x", rules=[Rule(labels=["threat", "profanity"])])
    seen = read(languages=languages)
    judged = part(seen, "threats", [], policy, THREAT, needs_text=True)
    report = judge(seen.model_copy(update={"findings": (*seen.findings, judged)}), policy)
    assert (report.verdict, report.checked) == ("safe", ("profanity", "threat") * checked)
    expected = dict.fromkeys(("threat", "profanity") if unsupported else (), unsupported)
    assert report.coverage.unsupported_languages == expected


def test_threat_goes_only_to_review_and_only_from_the_rules_sources():
    def verdict(examined_for, **rule):
        policy, seen = Policy(name="x", rules=[Rule(labels=["threat"], **rule)]), read()
        quote = cue("words", detections=[Detection(label="threat", score=0.99)])
        earlier = Policy(name="x", rules=[Rule(labels=["threat"], sources=examined_for)])
        judged = part(seen, "threats", [quote], earlier, THREAT, needs_text=True)
        report = judge(seen.model_copy(update={"findings": (*seen.findings, judged)}), policy)
        return report.verdict, codes(report)

    assert verdict(SOURCES, sources=SOURCES) == ("review", ["rule_matched"])
    assert verdict(SOURCES, sources=["speech"]) == ("safe", [])
    assert verdict(SOURCES) == ("review", ["rule_matched", "needs_rescan"])


def test_policy_runs_only_the_readers_that_its_rules_need():
    def names(policy):
        return {spec.name for spec in Catalogue.of().for_policy(policy)}

    assert names(load_policy("strict")) == {"nudity"}
    assert names(listing("x", sources=["title"])) == set()
    assert names(listing("x")) == set(SOURCES)
    threat = Rule(labels=["threat"], sources=["captions"])
    assert names(Policy(name="x", rules=[threat])) == {"captions", "threats"}


def test_policy_whose_model_is_missing_names_the_command_that_installs_it():
    with pytest.raises(InvalidError, match=r"reelguard models add speech threats$"):
        load_policy("school")


def test_list_in_a_text_file_is_the_same_as_one_in_the_policy(tmp_path):
    (tmp_path / "list.txt").write_bytes("\ufeff# Ours\r\nglacier \r\n\r\nblue  sky".encode())
    rule = 'name = "x"\n[[rules]]\nlabel = "listed"\n'
    (tmp_path / "p.toml").write_text(rule + 'words_file = "list.txt"\nsources = ["title"]')
    assert load_policy(str(tmp_path / "p.toml")) == listing(
        "glacier", "blue sky", sources=["title"]
    )


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ('words = ["a"]', "needs a label"),
        ('label = "a"', "either labels or words"),
        ('label = "a"\nwords = ["a"]\nlabels = ["threat"]', "not both"),
        ('labels = ["threat"]\nexceptions = ["a"]', "takes exceptions"),
        ('label = "a"\nwords = ["*"]', r"\*"),
        ('label = "a"\nwords = ["a"]\nsources = ["audio"]', "'speech', 'captions'"),
        ('label = "a"\nwords_file = "nowhere.txt"', "nowhere.txt can't be read"),
    ],
)
def test_mistaken_rule_is_refused_with_the_cause(rule, said):
    with pytest.raises(InvalidError, match=said):
        parse_policy(f'name = "x"\n[[rules]]\n{rule}'.encode())


def test_text_stays_text_in_webvtt(tmp_path):
    text = "<b>a --> b</b> & c\n\n00:09.000 --> 00:10.000\nmore"
    (tmp_path / "t.vtt").write_text(as_webvtt([cue(text, 3661.5, 3661.5), cue("first")]))
    with av.open(tmp_path / "t.vtt") as container:
        cues = [(x.pts, bytes(x).decode()) for x in container.demux() if x.size]
    escaped = "&lt;b&gt;a --&gt; b&lt;/b&gt; &amp; c 00:09.000 --&gt; 00:10.000 more"
    assert cues == [(3000, "<v captions>first"), (3_661_500, f"<v captions>{escaped}")]


def test_each_quote_is_shown_among_its_own_words():
    cues = cue("One glacier is here.", 1, 3), cue("Another\nglacier too.", 3, 5), cue("Far", 50, 51)
    first, second = judge(read(*cues), listing("glacier")).segments
    assert context_of(first, cues) == ("One ", " is here. Another glacier too.")
    assert context_of(second, cues) == ("One glacier is here. Another ", " too.")
    assert context_of(first, []) == ("", "")


def test_timeline_marks_each_second_of_quotes_that_overlap():
    spans = [(2, 8), (3, 4), (6, 10), (14, 15)]
    seen = read(*(Passage(start=a, end=b, source="captions", text="ice") for a, b in spans))
    series = build_timeline(seen, judge(seen, listing("ice"))).series
    (scores,) = (each.scores for each in series if each.label == "listed")
    assert [second for second, score in enumerate(scores) if score] == [*range(2, 10), 14]
