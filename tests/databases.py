"""Real databases for tests: a SQLite file, and a Postgres server of their own on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest

USER = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root


def program(name):
    """A server program. CI must have it; elsewhere its tests are skipped, and say why."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or (debian and debian[-1])
    if not found:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{name} is not installed, so this test did not run on it.")
    return Path(found).resolve()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, folder, options):
        self.folder, self.port, self._options = folder, free_port(), options
        self._pg_ctl = program("pg_ctl")
        self._run("init", "-o", "-U postgres -A trust -E UTF8 --no-sync")

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._run(
            "start", "-l", f"{self.folder}/log", "-o", f"{options} -c max_connections=300 {self._options}"
        )

    def stop(self):
        self._run("stop", "-m", "fast")

    def pause(self):
        """Freeze this server's processes. Its sockets stay open, and nothing answers on them."""
        self._each_process(psutil.Process.suspend)

    def resume(self):
        self._each_process(psutil.Process.resume)

    def _each_process(self, act):
        main = psutil.Process(int(Path(self.folder, "data/postmaster.pid").read_text().split()[0]))
        act(main)  # first, so that it starts no more
        for child in main.children():
            with suppress(psutil.NoSuchProcess):
                act(child)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        server = f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(server, autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, *arguments):
        command = [self._pg_ctl, "-s", "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=USER, cwd=self.folder, check=True)


@contextmanager
def running_postgres(options=""):
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(folder, options)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    """A test that stops it must start it again."""
    # Autovacuum would visit each finished test's database once a minute.
    with running_postgres("-c autovacuum=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").new_database()
