import pytest

from reelguard.errors import InvalidError
from reelguard.evidence import Label
from reelguard.policies.loading import load_policy, parse_policy

PLAIN = 'name = "no-faces"\n\n[[rules]]\nlabels = ["face_female", "face_male"]\n'


def thresholds(policy, label):
    return policy.thresholds({label: Label()})[label]


def action_of(policy, label, score):
    return "flag" if score >= thresholds(policy, label).flag_at else "review"


def rule(extra):
    return parse_policy((PLAIN + extra).encode())


@pytest.mark.parametrize(
    ("extra", "lowest", "score", "action"),
    [
        ("", 0.4, 0.69, "review"),
        ("", 0.4, 0.7, "flag"),
        ("review_at = 0.2", 0.2, 0.69, "review"),
        ("flag_at = 0.3", 0.3, 0.3, "flag"),
        ("flag_at = 1", 0.4, 0.99, "review"),
        ("review_at = 0.8", 0.8, 0.8, "flag"),
        ('action = "review"', 0.4, 1.0, "review"),
    ],
)
def test_thresholds_left_out_are_the_default_policys(extra, lowest, score, action):
    assert thresholds(rule(extra), "face_male").review_at == lowest
    assert action_of(rule(extra), "face_male", score) == action


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        (PLAIN.replace("face_male", "faces"), "'faces'"),
        (PLAIN.replace("face_male", "FACE_MALE"), "Did you mean 'face_male'"),
        (PLAIN + "flag_as = 0.5", "rules.0.flag_as: unknown key"),
        ("colour = 1\n" + PLAIN, "colour: unknown key"),
        (PLAIN + "flag_at = 70", "flag_at"),
        (PLAIN + "flag_at = nan", "flag_at"),
        (PLAIN + "flag_at = true", "flag_at"),
        (PLAIN + "flag_at = 0,7", "line 5"),
        (PLAIN + "review_at = 0.8\nflag_at = 0.5", "above flag_at"),
        (PLAIN + 'action = "review"\nflag_at = 0.5', "never flags"),
        ('name = "empty"\nrules = []', "rules"),
        ("x = " + "[" * 5000, "TOML"),
    ],
    ids=lambda value: value[-20:],
)
def test_mistake_in_a_policy_is_named(tmp_path, toml, named):
    (tmp_path / "policy.toml").write_text(toml)
    with pytest.raises(InvalidError) as caught:
        load_policy(str(tmp_path / "policy.toml"))
    assert named in caught.value.message


def test_policy_saved_on_windows_is_the_same_policy():
    assert parse_policy(PLAIN.replace("\n", "\r\n").encode("utf-8-sig")) == rule("")
    with pytest.raises(InvalidError, match="UTF-8"):
        parse_policy(PLAIN.encode("utf-16"))


def test_version_follows_the_rules():
    assert rule("").version == rule("# a comment").version != rule("flag_at = 0.9").version


def test_built_in_policies_differ_as_described():
    default, strict, anatomy = map(load_policy, ("default", "strict", "anatomy"))
    assert set(default.labels) == set(anatomy.labels) < set(strict.labels)
    for label in default.labels:
        assert thresholds(strict, label).review_at < thresholds(default, label).review_at
        assert (action_of(default, label, 1), action_of(anatomy, label, 1)) == ("flag", "review")


def test_unknown_policy_lists_the_built_in_ones():
    with pytest.raises(InvalidError, match="default, strict, anatomy"):
        load_policy("strickt")
