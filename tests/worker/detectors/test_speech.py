import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from reelguard.chunks import Sound
from reelguard.plugins import SAMPLE_RATE, ScanOptions, Settings, SoundChunk
from reelguard_worker.detectors.speech import SPEC
from tests.speaking import read_sound, say, sound_file, timeline

pytestmark = pytest.mark.slow

LESSON = "Good morning, everyone. Today we will talk about the yellow banana."
RIVER = "The elephant walked across the river."
GERMAN = "Guten Morgen, heute sprechen wir über die Geschichte unserer Stadt."


@pytest.fixture(scope="module")
def folder(added_models):
    return added_models["cache_dir"] / "models" / "speech"


@pytest.fixture(scope="module")
def detector(folder):
    return SPEC.build(Settings(threads=2), folder)


@pytest.fixture
def hear(detector):
    """The passages and the languages. Silent seconds are left out, as in a track with holes."""

    def hear(*tracks):
        chunks = (
            SoundChunk([Sound(second, samples)], track, main=track == 0)
            for second, together in enumerate(
                zip(*(x.reshape(-1, SAMPLE_RATE) for x in tracks), strict=True)
            )
            for track, samples in reversed([*enumerate(together)])
            if samples.any()
        )
        *passages, summary = detector.examine(chunks, ScanOptions(thresholds={}))
        return passages, summary.details["languages"]

    return hear


def starts(passages, word):
    return [
        start
        for passage in passages
        for offset, start, _ in passage.words
        if passage.text[offset:].lower().startswith(word)
    ]


def music(seconds):
    """Plucked chords, two a second."""
    times = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE
    root = np.array([0, 5, 7, 3])[(2 * times).astype(int) % 4]
    notes = sum(
        np.sin(2 * np.pi * 220 * 2 ** ((root + note) / 12) * harmonic * times) / harmonic
        for note in (0, 4, 7)
        for harmonic in (1, 2, 3)
    )
    return (0.04 * notes * np.exp(-3 * (times % 0.5))).astype(np.float32)


def test_words_are_heard_and_placed_across_long_silences(hear):
    at = (2, 55.5, 200)
    passages, languages = hear(
        timeline(204, *zip(at, map(say, (LESSON, RIVER, RIVER)), strict=True))
    )
    assert starts(passages, "good") == pytest.approx([2], abs=0.3)
    assert starts(passages, "elephant") == pytest.approx([55.7, 200.2], abs=0.3)
    assert starts(passages, "river") == pytest.approx([57.3, 201.8], abs=0.3)
    assert [x.text for x in passages[-2:]] == [RIVER, RIVER]
    assert languages == ("en",)


def test_no_word_is_lost_or_doubled_in_more_speech_than_one_clip_holds(hear):
    things = "garden", "kitchen", "mountain", "window", "library", "hospital", "morning", "village"
    text = " ".join(f"They talked for a very long time about the {x}." for x in things[:4])
    text += " We saw the library when we came home. My sister works in a hospital near the sea."
    text += " It was a cold morning, and nobody had a coat. At last the train stopped at a village."
    passages, _ = hear(timeline(90, (35, say(text)), (65, say(LESSON)), (72, say(RIVER))))
    counts = {x: len(starts(passages, x)) for x in (*things, "banana", "river")}
    assert counts == dict.fromkeys(counts, 1) | {"morning": 2}


def test_another_language_is_named_and_not_translated(hear):
    passages, languages = hear(timeline(6, (1, say(GERMAN, "de"))))
    assert starts(passages, "geschichte")
    assert languages == ("de",)


def test_a_change_of_language_is_followed(hear):
    parts = (0, say(LESSON)), (6, say(GERMAN, "de")), (11, say(RIVER))
    passages, languages = hear(timeline(15, *parts))
    assert all(starts(passages, word) for word in ("banana", "geschichte", "elephant"))
    assert languages == ("en", "de")


def test_silence_music_and_noise_give_no_words(hear):
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * SAMPLE_RATE)
    assert hear(timeline(40, (0, music(15)), (15, noise), (25, noise * 1e-4))) == ([], ())


def test_sneezes_and_barks_give_no_words(hear, sample_media):
    names = "sneeze/2-128631-A.ogg", "sneeze/1-81883-A.ogg", "dog_bark/1-59513-A.ogg"
    sounds = [read_sound(str(sample_media / "sounds" / name)) for name in names]
    assert hear(timeline(20, *zip((0, 6, 12), sounds, strict=True))) == ([], ())


def test_quiet_speech_and_speech_over_music_are_heard(hear):
    quiet, _ = hear(timeline(4, (1, say(RIVER) * 0.003)))
    accompanied, _ = hear(timeline(8, (0, music(8)), (3, say(RIVER))))
    assert starts(quiet, "elephant") == pytest.approx([1.2], abs=0.5)
    assert starts(accompanied, "elephant") == pytest.approx([3.2], abs=0.5)


def test_swearing_is_written_out(hear):
    passages, _ = hear(timeline(5, (0, say("Damn it, this homework is bullshit."))))
    assert starts(passages, "bullshit")
    assert starts(passages, "damn")


def test_a_second_track_is_heard_only_where_it_differs(hear, tmp_path):
    first = timeline(100, (1, say(LESSON)), (92, say(LESSON)))
    # The same sound, but quieter, later, and through a lossy codec.
    copy = read_sound(str(sound_file(tmp_path / "copy.mp3", first)))[: len(first) - 400]
    passages, _ = hear(first, timeline(100, (0.025, copy / 2), (12, say(RIVER))))
    assert len(starts([x for x in passages if x.track == 0], "banana")) == 2
    assert [x.text for x in passages if x.track == 1] == [RIVER]


@pytest.mark.parametrize("fault", ["stops early", "loops", "is cut off"])
def test_speech_is_heard_again_when_decoding_fails(hear, detector, monkeypatch, fault):
    real = detector._whisper.transcribe

    def fail_once(clips, expected, careful):
        monkeypatch.undo()
        [whole] = real(clips, expected, careful)
        first = whole.words[:3]
        words = [*first, *[replace(first[-1], end=len(whole.clip))] * 60 * (fault == "loops")]
        return [replace(whole, words=words, cut_off=fault == "is cut off")]

    monkeypatch.setattr(detector._whisper, "transcribe", fail_once)
    passages, _ = hear(timeline(10, (0, say(LESSON)), (6, say(RIVER))))
    assert [len(starts(passages, x)) for x in ("morning", "banana", "elephant")] == [1, 1, 1]


def test_serving_imports_no_torch_and_makes_no_connection(folder, tmp_path):
    np.save(tmp_path / "speech.npy", timeline(3, (0, say(RIVER))).reshape(-1, SAMPLE_RATE))
    script = """
import json, pathlib, sys, numpy, psutil
events = []
sys.addaudithook(lambda event, _: events.append(event))
from reelguard.chunks import Sound
from reelguard.plugins import Settings, SoundChunk
from reelguard_worker.detectors.speech import SPEC
detector = SPEC.build(Settings(threads=1), pathlib.Path(sys.argv[1]))
chunk = SoundChunk([Sound(*x) for x in enumerate(numpy.load(sys.argv[2]))])
passage, _ = detector.examine(iter([chunk]), None)
print(json.dumps({
    "text": passage.text,
    "imported": sorted({"torch", "transformers"} & sys.modules.keys()),
    "network": [x for x in events if x in ("socket.connect", "socket.getaddrinfo")],
    "sockets": psutil.Process().net_connections(),
}))
"""
    env = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and k != "CI"}
    command = [sys.executable, "-c", script, folder, tmp_path / "speech.npy"]
    run = subprocess.run(command, env=env, capture_output=True, text=True)
    assert run.stderr == ""
    assert json.loads(run.stdout) == {"text": RIVER, "imported": [], "network": [], "sockets": []}
