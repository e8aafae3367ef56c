# ruff: noqa: RUF001
import re
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelguard.words.lists import built_in_list
from reelguard.words.matching import Matcher, check_entry

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
words = st.text("abeiklost", min_size=3, max_size=7).filter(lambda x: not re.search(r"(.)\1\1", x))


def found(entries, text):
    for entry in entries:
        check_entry(entry)
    return [text[start:end] for start, end in Matcher(entries).find(text)]


@pytest.mark.parametrize(
    ("entry", "spellings"),
    [
        ("kill", ["KILL", "kíll", "ki\u0301ll\u0301", "ｋｉｌｌ", "𝐤𝐢𝐥𝐥", "ⓚⓘⓛⓛ", "ᴋɪʟʟ", "kiłł"]),
        ("kill", ["ki\u200bll", "ki\u00adll", "k1ll", "ki11", "k111", "k!ll", "kіll", "ΚILL"]),
        (
            "kill",
            ["k i l l", "k.i.l.l", "K. I. L. L", "k-i-l-l", "k_i_l_l", "k 1 l l", "k  i  l  l"],
        ),
        ("kill", ["kiiiill", "kkkiiillll", "k*ll", "k**l", "k***"]),
        ("ass", ["a$$", "@ss", "@$$", "4ss", "a55", "a s s"]),
        ("kill*", ["kill", "Killers", "k1lling", "k i l l e r", "k***ing", "k*lled"]),
        (
            "kill yourself",
            ["kill\n  yourself", "kill-yourself", "kill, yourself", "kill your self"],
        ),
        ("kill yourself", ["k i l l y o u r s e l f", "k.i.l.l y.o.u.r.s.e.l.f", "k1ll y0urs3lf"]),
        ("go away", ["g o  a w a y", "g o away", "go — away", "go_away"]),
        ("go die*", ["go died", "g o d i e"]),
        ("straße", ["STRASSE", "STRAẞE"]),
        ("ılık", ["ILIK", "İLİK"]),
        ("λόγος", ["ΛΟΓΟΣ"]),
        ("ёлка", ["ЕЛКА", "е л к а"]),
        ("كتب", ["كَتَبَ", "كـتـب"]),
        ("שלום", ["שָׁלוֹם"]),
        ("कम*", ["कमी"]),
        ("바보", [unicodedata.normalize("NFD", "바보")]),
        ("バカ", ["ﾊﾞｶ", "バ\nカ"]),
        ("don't go", ["DON’T GO"]),
        ("c++", ["C++"]),
        ("18+", ["18+", "１８＋"]),
        ("1488", ["1488"]),
        ("example.com", ["Example.com"]),
        ("🔪", ["🔪"]),
        ("❤️", ["❤", "❤️"]),
    ],
)
def test_an_entry_is_found_however_it_is_written(entry, spellings):
    for spelling in spellings:
        assert found([entry], f"Voilà, ﬁrst {spelling} then") == [spelling]


@pytest.mark.parametrize(
    ("entry", "text", "quote"),
    [
        *(("idiot", x, "idiot") for x in ("idiot's", "idiot!", "l’idiot", "**idiot**", "@idiot")),
        *(("idiot", x, "idiot") for x in ("idiot²", "idiot™", "你是idiot吗", "no!idiot")),
        ("kill", "k!ll!!", "k!ll"),
        ("big", "a b i g one", "b i g"),
        ("big", "it's b i g", "b i g"),
        ("big", "a b.i.g one", "b.i.g"),
        ("kill", "I k i l l a fly", "k i l l"),
        ("kill", "w e  k i l l  i t", "k i l l"),
        ("kill yourself", "Go and kill. Yourself. Now", "kill. Yourself"),
        ("笨蛋", "你是笨蛋吗", "笨蛋"),
        ("笨蛋*", "你是笨蛋吗", "笨蛋"),
        ("โง่", "คุณโง่มาก", "โง่"),
    ],
)
def test_a_match_leaves_out_what_is_around_it(entry, text, quote):
    assert found([entry], text) == [quote]


@pytest.mark.parametrize(
    ("entry", "texts"),
    [
        ("ass", ["class", "assess", "cl@ss", "a$$ign", "c l a s s", "a s s e t", "as s", "as"]),
        ("ass", ["455", "4 5 5", "$455", "45s", "A 5 5", "a + s + s", "a*s*s", "a | s | s"]),
        ("ass", ["a\ns\ns", "a\ts\ts", "a, s, s"]),
        ("tits", ["7175", "7.1.7.5", "717s"]),
        ("lilt", ["1117"]),
        ("ill", ["111", "1 1 1"]),
        ("kill*", ["skill", "sk1lls", "s k i l l", "kil", "k*lt", "ki*"]),
        ("penis", ["the pen is", "**pen**", "pen**"]),
        ("the rapist", ["therapist"]),
        ("god", ["good"]),
        ("won", ["won't"]),
        ("pm", ["p.m."]),
        ("xy", ["x + y", "x y"]),
        ("cop", ["сор"]),
        (
            "kill yourself",
            ["to kill. Yourself, you could", "kill your self-doubt", "kill a yourself"],
        ),
        ("कम", ["काम", "कमी", "कमल"]),
        ("ハカ", ["バカ", "ハガ"]),
        ("ปา", ["ป่า"]),
        ("去死", ["过去，死亡", "过去。死亡"]),
        ("c++", ["c", "c+", "c + +", "abc++"]),
        ("18+", ["18", "18 + 3", "18+3", "118+"]),
        ("1️⃣", ["1"]),
        ("🇺🇸", ["🇦🇺🇸🇪"]),
    ],
)
def test_an_entry_is_not_found_in_other_words_numbers_or_formulas(entry, texts):
    assert [text for text in texts if found([entry], text)] == []


def test_the_longest_match_wins():
    entries = ["go", "go far away", "far", "away now", "now"]
    assert found(entries, "go far away now, go far") == ["go far away", "now", "go", "far"]


@pytest.mark.parametrize(
    "entry",
    [
        *("", " ", "\u200b", "?!", "...", "*", "*kill", "k*ll", "kill* you", "kill *", "kill**"),
        *("kill.*", r"\bkill", "k[i1]ll", "a|b", "colou?r", "ki+ll", "^kill", "kill$", "/kill/"),
        *("-ing", "kill,", '"kill"', "🔪*"),
    ],
)
def test_an_entry_that_cannot_work_is_refused_by_name(entry):
    with pytest.raises(ValueError, match=re.escape(repr(entry))):
        check_entry(entry)


@seeded
@given(st.lists(words, max_size=8), st.lists(words, max_size=8), st.data())
def test_plain_text_matches_just_its_listed_words(entries, others, data):
    said = data.draw(st.permutations(entries + others))
    assert found(entries, " ".join(said)) == [word for word in said if word in entries]


@seeded
@given(words, st.data())
def test_any_mix_of_disguised_letters_is_found(word, data):
    forms = {"a": "a4@áа", "e": "e3Éｅ", "i": "i1İ", "l": "lŁ", "o": "o0ο", "s": "s5$", "t": "t7"}
    letters = [data.draw(st.sampled_from(forms.get(x, x))) for x in word[1:]]
    written = data.draw(st.sampled_from(["", "\u200d"])).join([word[0], *letters])
    if written.count("1") <= 4:
        assert found([word], f"ß {written}.") == [written]


@seeded
@given(st.text(min_size=1, max_size=8) | st.text("ak1 .'*$!+-ßが去ि½", min_size=1, max_size=6))
def test_an_entry_is_refused_or_finds_itself(entry):
    try:
        check_entry(entry)
    except ValueError:
        return
    assert found([entry], entry.removesuffix("*"))


@seeded
@given(st.text("akil1 .\n*$!ß½ﬃ㍿去\u0301\u200b", max_size=40))
def test_spans_are_in_order_and_never_overlap(text):
    spans = list(Matcher(["a", "ki*", "a kil", "ss", "1", "2", "株", "式", "去"]).find(text))
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(before[1] <= after[0] for before, after in pairwise(spans))


@pytest.mark.parametrize("unit", ["k ", "k.", "1", "1 ", "k", "k1", "k!", "!", "$", "k*", " ", "."])
def test_hostile_text_hides_no_match_after_it(unit):
    # Anything that took quadratic time would not finish.
    assert found(["kill", "go away"], f"go {unit * 100_000}\nkill") == ["kill"]


def test_the_profanity_list_finds_swearing_and_no_ordinary_word():
    entries = built_in_list("profanity")
    ordinary = "Shiitake, shittah, Fuckel, Wankel, ass, cock, bitch, bastard, damn, hell"
    assert found(entries, ordinary) == []
    assert found(entries, "Sh!t, this f***ing bullshit") == ["Sh!t", "f***ing", "bullshit"]
