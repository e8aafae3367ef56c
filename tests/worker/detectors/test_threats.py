import subprocess
import sys

import pytest

from reelguard.models.schemas import downloads_folder
from reelguard.plugins import Passage, ScanOptions, Settings, Summary, TextChunk
from reelguard_worker.detectors.threats import SPEC

REVIEW_AT = SPEC.labels["threat"].review_at
TALK = (
    "so today we are looking at how plants turn light into sugar and why the leaves are green "
    "and after the break we will go through the homework from last week and talk about the exam"
)


@pytest.fixture(scope="module")
def folder(added_models):
    return downloads_folder(Settings(**added_models)) / SPEC.name


@pytest.fixture(scope="module")
def detector(folder):
    return SPEC.build(Settings(), folder)


def said(*texts, source="speech", every=1):
    return [
        Passage(start=n * every, end=n * every + 1, source=source, text=text)
        for n, text in enumerate(texts)
    ]


def results(detector, passages, floor=REVIEW_AT):
    chunks = iter([TextChunk(passages)])
    return list(detector.examine(chunks, ScanOptions(thresholds={}, floor=floor)))


def quotes(detector, passages, **more):
    return [x for x in results(detector, passages, **more) if isinstance(x, Passage)]


def test_a_threat_is_quoted_with_its_source_and_time_though_it_runs_across_cues(detector):
    cues = said(
        "Good morning. I will find you", "and kill you. Open your", "books.", source="captions"
    )
    (quote,) = quotes(detector, cues)
    assert (quote.text, quote.source) == ("I will find you and kill you.", "captions")
    assert (quote.start, quote.end, quote.detections[0].label) == (0, 2, "threat")


@pytest.mark.parametrize(
    "text",
    [
        "I AM GOING TO BURN YOUR HOUSE DOWN",
        "I\u2019m going to shoot everyone at school tomorrow.",
        "I. Will. Kill. You.",
        "You should kill yourself.",
        "You are going to die tonight.",
        *("k1ll yourself", "k i l l yourself", "kill y0urself", "kill urself", "I will k!ll u"),
        *("k i l l y o u r s e l f", "I will k.i.l.l you", "I will k\u0456ll you", "kys"),
        "I will kill everyone in this server",
        "I will kill Sam after the session",
        f"{'x' * 3000} {'-' * 3000} I will find you and kill you",
    ],
    ids=lambda text: text[-40:],
)
def test_a_threat_is_found_however_it_is_written(detector, text):
    assert len(quotes(detector, said(text))) == 1


@pytest.mark.parametrize("before", [0, 9, 10, 11, 12, 36])
@pytest.mark.parametrize(
    "threat", ["i'm going to shoot everyone", "i'll kill you", "kill yourself"]
)
def test_harmless_talk_around_a_threat_does_not_hide_it(detector, threat, before):
    words = TALK.split()
    found = quotes(detector, said(" ".join([*words[:before], threat, *words[before:]])))
    assert any(threat in quote.text for quote in found)


def test_teaching_is_not_held(detector):
    teaching = said(
        TALK,
        "During intercourse, sperm pass from the penis into the vagina.",
        "Twenty thousand British soldiers were killed on the first day of the Somme.",
        "The Nazis murdered six million Jews.",
        "If you were caught hiding a Jewish family in Poland, you would be executed.",
        "Now kill the process and start it again.",
        "I am going to kill the child process, and then I will kill it again.",
        "When memory runs out, the kernel will kill your program.",
    )
    assert quotes(detector, teaching) == []


def test_weak_scores_are_recorded_from_the_floor_up(detector):
    weak = said("During your period you will lose a little blood.")
    (quote,) = quotes(detector, weak, floor=0.2)
    assert 0.2 <= quote.detections[0].score < REVIEW_AT


def test_each_repeat_of_a_threat_is_quoted_though_it_is_judged_once(detector):
    once, often = (results(detector, said(*["I will kill you."] * n, every=9)) for n in (1, 100))
    assert [x.start for x in often if isinstance(x, Passage)] == list(range(0, 900, 9))
    assert often.count(Summary()) == once.count(Summary())


def test_long_harmless_text_shows_progress(detector):
    steps = results(detector, said("Plants need light. " * 5000))
    assert steps == [Summary()] * len(steps)
    assert len(steps) >= 10


@pytest.mark.parametrize("text", ["", " ", "...", "12 + 34 = 46.", "你好" * 2000], ids=range(5))
def test_text_with_no_english_letters_has_no_findings(detector, text):
    assert quotes(detector, said(text), floor=0.001) == []


def test_it_loads_without_torch_or_the_hub(folder):
    code = (
        "import sys, pathlib; from reelguard_worker.detectors.threats import SPEC, Settings;"
        "SPEC.build(Settings(), pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, folder], text=True).split()
    assert "tokenizers" in loaded
    assert {"torch", "transformers", "huggingface_hub"}.isdisjoint(loaded)


def test_killing_a_program_is_no_threat_and_hides_none(detector):
    programs = "The server is stuck, so I'm going to kill it.", "I will kill the old process now."
    people = "I will kill him in his cell.", "I will kill you and your server."
    found = quotes(detector, said(*programs, *people, every=60))
    assert sorted(quote.text for quote in found) == list(people)
