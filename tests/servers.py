"""Real PostgreSQL, Redis and S3 servers on loopback, which a test may stop and start again."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import obstore
import psycopg
import pytest
import redis
import trustme
from obstore.store import S3Store

from tests.quick import refuse_if_quick
from tests.serving import eventually


def program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return found
    # .ci/run has installed them all, so there a missing one is a fault.
    (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(f"{name} is not installed")
    return None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Daemon:
    user, stop_signal = None, signal.SIGKILL

    def __enter__(self):
        refuse_if_quick(type(self).__name__)
        self.port, self.numbers = free_port(), count()
        with tempfile.TemporaryDirectory() as name:
            self.folder = Path(name)
        self.command = self.prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = list(map(str, self.command))
        self.process = subprocess.Popen(command, user=self.user, cwd=self.folder, **quiet)
        eventually(self.answers)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def answers(self):
        assert self.process.poll() is None, f"{self.command[0]} exited"
        with suppress(Exception):
            self.ping()
            return True
        return False


class Postgres(Daemon):
    # It refuses to run as root. SIGQUIT is its crash stop, after which it must recover.
    user, stop_signal = "nobody" if os.geteuid() == 0 else None, signal.SIGQUIT

    def prepare(self):
        binaries = (
            Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
        )
        initdb = [
            binaries / "initdb",
            "-D",
            self.folder,
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(initdb, user=self.user, cwd="/", check=True, capture_output=True)
        self.url = f"postgresql://test@127.0.0.1:{self.port}"
        return [
            binaries / "postgres",
            "-D",
            self.folder,
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            "",
        ]

    def ping(self):
        psycopg.connect(f"{self.url}/postgres").close()

    def new_database(self):
        name = f"test{next(self.numbers)}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


class PgBouncer(Daemon):
    """In transaction mode, with one server connection that all its clients take turns on."""

    user = Postgres.user

    def __init__(self, postgres):
        self.postgres = postgres

    def prepare(self):
        pgbouncer = program("pgbouncer", "/usr/sbin")
        self.folder.mkdir()
        (self.folder / "pgbouncer.ini").write_text(f"""
[databases]
* = host=127.0.0.1 port={self.postgres.port} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {self.port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
""")
        self.url = f"postgresql://test@127.0.0.1:{self.port}"
        return [pgbouncer, "pgbouncer.ini"]

    def ping(self):
        psycopg.connect(f"{self.url}/postgres").close()

    def new_database(self):
        return self.postgres.new_database().replace(self.postgres.url, self.url)


class Redis(Daemon):
    def prepare(self):
        command = [
            program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            self.port,
            "--save",
            "",
        ]
        self.folder.mkdir()
        return command

    def ping(self):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def flush(self):
        with redis.Redis("127.0.0.1", self.port) as client:
            client.flushall()

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self.numbers)}"


class TlsRedis(Redis):
    """Its certificate is for localhost, from the authority in `ca.pem`."""

    def prepare(self):
        command, authority = super().prepare(), trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        certificate = authority.issue_cert("localhost").private_key_and_cert_chain_pem
        certificate.write_to_path(self.folder / "redis.pem")
        files = ["--tls-cert-file", "redis.pem", "--tls-key-file", "redis.pem"]
        return [*command, "--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no", *files]


class S3(Daemon):
    def prepare(self):
        weed, self.secret = program("weed"), secrets.token_hex(16)
        self.folder.mkdir()
        keys = [{"accessKey": "test", "secretKey": self.secret}]
        identity = {
            "name": "test",
            "credentials": keys,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        # An admin's first write makes a bucket, which on most stores it doesn't.
        user = {
            "name": "user",
            "credentials": [{"accessKey": "user", "secretKey": self.secret}],
            "actions": ["Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity, user]}))
        parts = ("master", "volume", "filer")
        ports = [f"-{part}.port{kind}={free_port()}" for part in parts for kind in ("", ".grpc")]
        self.filer = f"http://127.0.0.1:{ports[4].split('=')[1]}"
        ports += [f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]
        sizes = ["-volume.max=100", "-master.volumeSizeLimitMB=512", "-volume.minFreeSpace=0"]
        local = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        # A master that is told that it has no peers holds no election.
        local += ["-master.peers=none"]
        return [weed, "server", "-s3", "-s3.config=s3.json", "-dir=.", *local, *ports, *sizes]

    def new_place(self):
        return {
            "storage_url": f"s3://reelguard/{next(self.numbers)}",
            "AWS_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ALLOW_HTTP": "true",
        }

    def unfinished_uploads(self):
        url, json_only = f"{self.filer}/buckets/reelguard/.uploads/", {"Accept": "application/json"}
        answer = httpx.get(url, headers=json_only, trust_env=False)
        entries = answer.json()["Entries"] if answer.is_success else None
        return {entry["FullPath"] for entry in entries or ()}

    def bucket(self):
        return S3Store(
            "reelguard",
            endpoint=f"http://127.0.0.1:{self.port}",
            access_key_id="test",
            secret_access_key=self.secret,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def ping(self):
        # The first write makes the bucket. The next ones wait until it has elected its leader.
        for _ in range(3):
            obstore.put(self.bucket(), "ready", bytes(2**16))
