import re

import pytest
from pydantic import ValidationError

from reelguard.policy import Rule
from reelguard.words.lists import entries_in


def test_comments_are_left_out_and_hashtags_are_not():
    text = "# Ice\n#\n##\n#by the staff\nglacier # mild\n\n #icetok \nc#\nteam #1\n"
    assert entries_in(text) == ["glacier", "#icetok", "c#", "team #1"]


@pytest.mark.parametrize(
    "entry", ["ice, snow", "ice,2", "ice\t2", "ice;", "ice.", "1. ice", "ice # mild", "i\0c\0e\0"]
)
def test_a_line_that_would_miss_its_word_is_refused_by_name(entry):
    with pytest.raises(ValidationError, match=re.escape(repr(entry))):
        Rule(label="ice", words=[entry])


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        *(("i.c.e.", "an i.c.e. age"), ("#icetok", "join #icetok"), ("ice", "i/c/e")),
        *(("ice age", "ice *age*"), ("ice age", "ice 🧊 age"), ("ice age", "ice\u3164age")),
    ],
)
def test_punctuation_does_not_hide_an_entry(entry, text):
    assert len([*Rule(label="ice", words=[entry]).words.find(text, Rule(labels=["x"]).words)]) == 1
