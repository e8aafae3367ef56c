"""The deployment files: checked by their own tools, and their commands run as plain processes."""

import json
import os
import re
import subprocess
from pathlib import Path

import httpx
import kubernetes_validate
import psutil
import pytest
import yaml

from examples.drawn import draw_video
from tests.servers import S3, free_port, program
from tests.serving import REELGUARD, WAIT, eventually, variables

ROOT = Path(__file__).parents[2]


def compose(*options):
    command = [program("docker-compose"), "-f", ROOT / "docker-compose.yml", *options]
    command += ["--profile", "*", "config", "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    passwords = tmp_path_factory.mktemp("compose") / ".env"
    passwords.write_bytes(subprocess.check_output([ROOT / "deploy" / "write-env"]))
    return json.loads(compose("--env-file", passwords).stdout)["services"]


@pytest.fixture(scope="module")
def manifests():
    built = subprocess.check_output([program("kustomize"), "build", ROOT / "deploy" / "kubernetes"])
    return {
        item["metadata"]["name"] + " " + item["kind"]: item for item in yaml.safe_load_all(built)
    }


def test_compose_has_no_default_password():
    run = compose("--env-file", os.devnull)
    assert (run.returncode, "write-env" in run.stderr) == (1, True)


def test_each_image_of_ours_is_built_by_one_service_and_never_pulled(services):
    ours = [service for service in services.values() if service["image"].startswith("reelguard:")]
    built = [service["image"] for service in ours if "build" in service]
    assert sorted(built) == sorted({service["image"] for service in ours})
    assert {service.get("pull_policy") for service in ours} == {"never"}


def test_seaweedfs_offers_only_s3_and_that_asks_for_a_password(services, monkeypatch):
    class Composed(S3):
        def prepare(self):
            ports = [word for word in super().prepare() if re.search(r"\.port(\.grpc)?=", word)]
            words = [word.replace("/data", str(self.folder)) for word in services["s3"]["command"]]
            return [program("weed"), *words, "-dir=.", *ports]

        def ping(self):
            httpx.get(f"http://127.0.0.1:{self.port}/healthz", trust_env=False).raise_for_status()

    for name, value in services["s3"]["environment"].items():
        monkeypatch.setenv(name, value)
    assert services["s3"]["network_mode"] == "none"
    with Composed() as server:
        sockets = psutil.Process(server.process.pid).net_connections("tcp")
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
        target = services["s3-proxy"]["command"][1].replace("UNIX-CONNECT:/data/", "")
        eventually((server.folder / target).exists)
        with httpx.Client(transport=httpx.HTTPTransport(uds=str(server.folder / target))) as client:
            assert client.put("http://s3-proxy:8333/reelguard/x").status_code == 403


def test_manifests_match_the_kubernetes_schemas(manifests):
    assert len(manifests) == 6
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, "1.34", strict=True)


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy" / "reelguard@.service").read_text()
    (tmp_path / "reelguard@.service").write_text(
        unit.replace("/opt/reelguard/bin/reelguard", REELGUARD)
    )
    command = [program("systemd-analyze"), "verify", tmp_path / "reelguard@serve.service"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "reelguard" in run.stdout + run.stderr) == (0, False), run.stderr


def test_every_image_target_drops_root():
    stages = re.split(r"(?m)^FROM ", (ROOT / "Dockerfile").read_text())[2:]
    assert [re.findall(r"(?m)^USER (.*)", stage) for stage in stages] == [["10001"]] * 2


@pytest.mark.parametrize("kind", ["compose", "kubernetes"])
def test_commands_serve_a_bundles_scores(kind, services, manifests, cluster, bundle, tmp_path):
    if kind == "compose":
        migrate, api, worker = (services[name]["command"] for name in ("migrate", "api", "worker"))
    else:
        migrate, api, worker = (
            manifests[f"reelguard-{name}"]["spec"]["template"]["spec"]["containers"][0]["args"]
            for name in ("migrate Job", "api Deployment", "worker Deployment")
        )
    register = [word.replace("/bundle", str(bundle)) for word in services["register"]["command"]]
    # Compose's own variables, with only the servers' addresses and passwords replaced.
    given, here = services["api"]["environment"], variables(cluster())
    environment = {name: here.get(name, value) for name, value in given.items()}
    environment |= {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "REELGUARD_PORT": str(port := free_port()),
    }
    options = {"env": environment, "cwd": tmp_path}

    for command in (migrate, register):
        subprocess.run([REELGUARD, *command], check=True, **options)
    processes = [subprocess.Popen([REELGUARD, *command], **options) for command in (api, worker)]
    headers = WAIT | {"Authorization": f"Bearer {environment['REELGUARD_ADMIN_KEY']}"}
    transport = httpx.HTTPTransport(retries=7)
    try:
        with httpx.Client(
            transport=transport, headers=headers, timeout=90, trust_env=False
        ) as client:
            video = draw_video(tmp_path / "v.mp4", 601, "siren").read_bytes()
            job = client.post(f"http://127.0.0.1:{port}/v1/jobs", content=video).json()
        assert job["scores"]["fused"] > 0.4
    finally:
        for process in processes:
            process.terminate()
        assert [process.wait(60) for process in processes] == [0, 0]
