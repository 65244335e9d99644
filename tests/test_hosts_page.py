"""The manual's `thread_context` functions close what Django and SQLAlchemy open on our threads."""

import subprocess
import sys

from tests.test_docs import ROOT, blocks

PROGRAM = """
import asyncio, gc, os, sys
import django.conf, psycopg
from tests.library.support import FLAG, dispatcher, does, says, turn
from tests.waiting import eventually

gc.disable()  # or a collection would close some, at a time of its choosing
os.environ[FLAG], url = "true", sys.argv[1]
address = psycopg.conninfo.conninfo_to_dict(url)
django.conf.settings.configure(DATABASES={"default": {
    "ENGINE": "django.db.backends.postgresql", "NAME": address.pop("dbname"), "OPTIONS": address,
}})
watcher = psycopg.connect(url, autocommit=True)
OPEN = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL"

def play(work, context):
    app = dispatcher(does(work), says(), route={"timeout": 60}, thread_context=context)
    for _ in range(20):
        assert app.dispatch(turn()).engine == asyncio.run(app.adispatch(turn())).engine == "graph"

def ask_django():
    connections["default"].cursor().execute("SELECT 1")

play(ask_django, django_connections)
eventually(lambda: watcher.execute(OPEN).fetchone() == (0,))
play(ask_django, None)
print(*watcher.execute(OPEN).fetchone())

sessions = []
play(lambda: sessions.append(Session()) or Session.connection(), sqlalchemy_session)
assert Session.get_bind().pool.checkedout() == 0
"""


def test_forty_turns_leave_no_connection_open_with_them_and_many_without(postgres, tmp_path):
    examples = "\n".join(blocks(ROOT / "docs/start/hosts.md", "python"))
    program = f"import sys; sys.path.append({str(ROOT)!r})\n{examples}{PROGRAM}"
    command = [sys.executable, "-c", program, postgres.new_database()]
    assert int(subprocess.check_output(command, cwd=tmp_path)) == 40
