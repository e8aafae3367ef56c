"""`reelguard submit`."""

import csv
import signal
import subprocess
from threading import Event

import pytest

from reelguard.errors import InvalidError
from reelguard_app.cli.back_catalogue import list_items
from tests.serving import REELGUARD, eventually, reelguard, unique


def environment_for(tenant):
    return tenant.environment | {"REELGUARD_SERVER": tenant.url, "REELGUARD_KEY": tenant.key}


def outcomes(folder):
    with (folder / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["external_id"]: row for row in csv.DictReader(file)}


def jobs(tenant):
    return tenant.http.get("/v1/jobs").json()["items"]


def test_folder_is_sent_once_and_a_second_run_brings_decisions_in(
    college, tmp_path, faceless, with_face
):
    (folder := tmp_path / "videos/term 1").mkdir(parents=True)
    files = {
        "a.mp4": unique(faceless),
        "=b.ts": unique(with_face),
        "c.mp4": b"junk",
        "empty.mp4": b"",
        "a.srt": b"1",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)

    def submit():
        run = reelguard(
            "submit", folder, "--policy", "ask", cwd=tmp_path, env=environment_for(college)
        )
        return run.returncode, {
            name: (x["outcome"], x["status"]) for name, x in outcomes(tmp_path).items()
        }

    expected = {
        "a.mp4": ("publish", "done"),
        "'=b.ts": ("hold", "done"),
        "c.mp4": ("hold", "failed"),
    }
    expected |= {"empty.mp4": ("hold", "refused"), "a.srt": ("hold", "skipped")}
    assert submit() == (3, expected)
    college.act(
        {"id": outcomes(tmp_path)["'=b.ts"]["job_id"]}, "review", json={"decision": "reject"}
    )
    assert submit() == (3, expected | {"'=b.ts": ("block", "done")})
    college.act(
        {"id": outcomes(tmp_path)["a.mp4"]["job_id"]}, "review", json={"decision": "reject"}
    )
    assert submit()[1]["a.mp4"] == ("block", "done")
    assert [job["priority"] for job in jobs(college)] == ["low"] * 3


def test_killed_run_resumes_with_few_in_flight_and_new_links(college, tmp_path, site, faceless):
    opened = Event()

    def serve(call):
        if call.path.startswith("/2"):
            opened.wait(60)
        expired = call.path == "/0.mp4?signature=old"
        return (403, {}, b"") if expired else (200, {}, faceless.read_bytes())

    site.routes = {f"/{n}.mp4": serve for n in range(6)}

    def start(signature):
        command = [REELGUARD, "submit", "-", "--in-flight", "1"]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, cwd=tmp_path, env=environment_for(college)
        )
        with process.stdin as pipe:
            pipe.writelines(
                f"{site.url}/{n}.mp4?signature={signature},v{n}\n".encode() for n in range(6)
            )
        return process

    first = start("old")
    eventually(
        lambda: (
            site.to("/2.mp4")
            and (tmp_path / "outcomes.csv.journal").read_text().count('"key"') == 5
        )
    )
    first.send_signal(signal.SIGKILL)
    first.wait()
    assert len(jobs(college)) == 3
    opened.set()
    assert start("new").wait(60) == 0
    assert sorted(job["external_id"] for job in jobs(college)) == list(outcomes(tmp_path))
    assert "signature" not in "".join(path.read_text() for path in tmp_path.glob("outcomes*"))


def test_wrong_key_or_a_strangers_file_stops_it_before_anything_is_sent(
    college, tmp_path, faceless
):
    (tmp_path / "list.csv").write_text(str(faceless))
    environment = environment_for(college)
    run = reelguard("submit", "list.csv", cwd=tmp_path, env=environment | {"REELGUARD_KEY": "x"})
    assert (run.returncode, "unknown or revoked" in run.stderr) == (2, True)
    (tmp_path / "outcomes.csv").write_text("mine")
    assert reelguard("submit", "list.csv", cwd=tmp_path, env=environment).returncode == 2
    assert ((tmp_path / "outcomes.csv").read_text(), jobs(college)) == ("mine", [])


@pytest.mark.parametrize(
    "text",
    [
        "url,external_id,policy\nhttp://v.example/a?t=1,Ærø,\nhttp://v.example/a?t=2,Ærø,strict\n",
        "\ufeffPolicy; Video URL ;External ID;Title\r\n;http://v.example/a?t=1;Ærø;x\r\n\r\nstrict;http://v.example/a?t=2;Ærø;y",
        "#,kind,id,link,external_id,moderation_policy\n#1,File,7,http://v.example/a?t=1,Ærø,\n#2,link,8,http://v.example/a?t=2,Ærø,strict\n",
        *(
            f"Videos\n{name},externalId,policyName\nhttp://v/a?t=1,Ærø\nhttp://v/a?t=2,Ærø,strict"
            for name in ("videoUrl", "video", "filename", "File Name", "VIDEOURL")
        ),
        "# term 1\nhttp://v.example/a?t=1\tÆrø\nhttp://v.example/a?t=2\tÆrø\tstrict\nhttp://v.example/a?t=1\tÆrø\n",
    ],
)
def test_list_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    items = list_items(tmp_path / "list.csv", "default", None, tmp_path / "out.csv", print)
    assert [(x.source[-3:], x.external_id, x.policy) for x in items] == [
        ("t=1", "Ærø", "default"),
        ("t=2", "Ærø", "strict"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("url\nhttp://v.example/a\nv.example/b\n", "line 3: 'v.example/b' is not a URL"),
        ("http://v.example/w_300,h_200/a.mp4\n", "line 1: its cells are unclear"),
        (
            "id,thumbnail_url,video_url\n1,http://v/a.jpg,http://v/a.mp4\n",
            "line 1: .*'thumbnail_url' or 'video_url'.*--video-column",
        ),
        ("url,recording\nhttp://v/page,\nhttp://v/page,http://v/a.mp4\n", "'url' or 'recording'"),
        ("url,recording\nhttp://v/page,list.csv\n", "'url' or 'recording'"),
        ("id,posterUrl\n1,http://v/a.jpg\n", "'posterUrl' doesn't seem to hold the videos"),
        ("url,id,ID\nhttp://v/a.mp4,1,2\n", "line 1: the external_id could be in 'id' or 'ID'"),
        ("id,recording\n1,http://v/a.mp4\n", "line 1: .*--video-column"),
        ("http://v/a.jpg,1,default,http://v/a.mp4\n", "line 1: its cells are unclear"),
        ('http://v.example/a,"Intro\nhttp://v.example/b,Outro\n', "never closed"),
    ],
)
def test_list_that_could_be_misread_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InvalidError, match=cause):
        list_items(tmp_path / "list.csv", "default", None, tmp_path / "out.csv", print)


def test_links_under_a_lone_header_are_taken_whole(tmp_path):
    links = ["http://v.example/w_300,h_200/a.mp4", "http://v.example/b.mp4;session=1"]
    (tmp_path / "list.csv").write_text("\n".join(["url", *links]))
    items = list_items(tmp_path / "list.csv", "default", None, tmp_path / "out.csv", print)
    assert [item.source for item in items] == links


def test_named_column_is_sent_and_policies_are_checked_first(
    college, tmp_path, faceless, with_face
):
    def submit(policy):
        rows = [f"1,{faceless},{faceless},Strict", f"2,{faceless},{with_face},{policy}"]
        (tmp_path / "list.csv").write_text("\n".join(["id,thumbnail_url,video_url,policy", *rows]))
        options = {"cwd": tmp_path, "env": environment_for(college)}
        return reelguard("submit", "list.csv", "--video-column", "video_url", **options)

    run = submit("asc")
    assert (run.returncode, jobs(college)) == (2, [])
    assert "list.csv, line 3: there is no policy named 'asc'" in run.stderr
    assert submit("ASK").returncode == 1
    assert [(x["policy"], x["outcome"]) for x in outcomes(tmp_path).values()] == [
        ("strict", "publish"),
        ("ask", "hold"),
    ]
