"""In a folder, `scan` checks caption files if the policy can, and otherwise skips them."""

from tests.serving import reelguard

CUE = "1\n00:00:01,000 --> 00:00:02,000\nUn café, a pl<i>um</i>\n"


def test_caption_files_are_checked_or_skipped_as_the_policy_allows(tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "good.srt").write_text(CUE, "utf-8")
    (folder / "old.srt").write_text(CUE, "cp1252")
    (folder / "broken.vtt").write_text("Dear all,")
    (folder / "notes.txt").write_text("Dear all,")

    def scan(source):
        rule = f'[[rules]]\nlabel = "fruit"\nwords = ["plum"]\nsources = ["{source}"]\n'
        (tmp_path / "policy.toml").write_text(f'name = "fruit"\n{rule}')
        return reelguard("scan", folder, "--policy", tmp_path / "policy.toml")

    assert "1 flagged, 2 unreadable, 1 skipped" in scan("captions").stdout
    assert scan("title").stderr.count("skipped") == 4
