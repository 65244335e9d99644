"""The same promises on SQLite and on Postgres."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from debt_assistant.records import tables
from debt_assistant.records.repository import DebtsAlreadyAgreed
from debt_assistant.records.values import Terms
from debt_assistant.sandbox.samples import TENANT
from tests.debt.conftest import Debtor


@pytest.fixture(scope="module")
def postgres_url():
    pytest.importorskip("psycopg")
    if not shutil.which("pg_ctl"):
        pytest.skip("Postgres is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            command = [Path(shutil.which("pg_ctl")).resolve(), "-s", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        pg_ctl("init", "-o", "-U postgres -A trust -E UTF8 --no-sync")
        pg_ctl("start", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        yield f"postgresql://postgres@/postgres?host={folder}"
        pg_ctl("stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def assistant(request, start):
    url = {"debt_database_url": request.getfixturevalue("postgres_url")} if request.param != "sqlite" else {}
    assistant = start(url)
    assert assistant.records.engine.name == request.param
    yield assistant
    with assistant.records.engine.begin() as db:
        for table in tables.metadata.sorted_tables:
            db.execute(table.delete())


def test_the_revisions_create_the_declared_tables(assistant):
    with assistant.records.engine.connect() as db:
        context = MigrationContext.configure(db, opts={"version_table": "debt_schema_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_a_conversation_leaves_its_records(assistant, use_engine, clock):
    use_engine("graph")
    debtor = Debtor(assistant)
    debtor.say("oi")
    debtor.guess_wrong()
    assert Debtor(assistant).say("oi").context["attempts"] == 1
    for text in (assistant.sender.sent[0].code, "recebo dia 5, em 2x", "recebo dia 20, em 3x", "sim"):
        assert debtor.say(text).engine == "graph"
    assert debtor.ledger.facts("maria") == {"payday": "recebe no dia 20"}
    assert debtor.ledger.agreements("maria") == [Terms(135_000, 3)]
    assert assistant.records.of("oficina-exemplo").account("maria", clock().date()).balance_cents == 32_000


def test_of_racing_agreements_exactly_one_is_recorded(assistant, clock):
    ledger = assistant.records.of(TENANT)

    def agree(number):
        try:
            ledger.add_agreement(f"a{number}", "maria", ["maria-1", "maria-2"], Terms(number), clock())
        except DebtsAlreadyAgreed:
            return None
        return number

    with ThreadPoolExecutor(6) as pool:
        [winner] = filter(None, pool.map(agree, range(1, 7)))
    assert agree(winner) == winner
    assert ledger.agreements("maria") == [Terms(winner)]
