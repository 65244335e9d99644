import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from debt_assistant.sandbox import samples
from tests.gateway.folders import ECHO, FINDS_TESTS, add_agent, shipped_copy
from tests.gateway.running import COMMAND, CROWD, in_process
from tests.waiting import eventually
from turnout.testing import ScriptedModel


def refusal(folder, *options):
    done = subprocess.run(
        [*COMMAND, *map(str, options)],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


def test_with_no_arguments_it_says_what_it_is_and_survives_a_restart(serve):
    talks = {("telecom_contas", "tim"): "Quero a minha fatura", ("retail_orders", "loja"): "Cadê meu pedido?"}
    first = serve()
    for words in ("telecom_contas, retail_orders, debt", "SQLite", "scripted", "sandbox", "127.0.0.1"):
        assert words in first.output
    replies = {pair: first.say(text, *pair)["text"] for pair, text in talks.items()}
    assert first.stop() == 0
    second = serve()
    for pair, text in talks.items():
        history = second.conversation(*pair).json()["history"]
        assert [entry["content"] for entry in history] == [text, replies[pair]]
    assert second.conversation("retail_orders", "tim").status_code == 404


def test_two_hundred_turns_run_at_once(shared):
    with ThreadPoolExecutor(CROWD) as callers:
        replies = callers.map(lambda number: shared.say("todos", "echo", session=f"c{number}"), range(CROWD))
        assert [reply["metadata"]["failed"] for reply in replies] == [False] * CROWD


def assert_sigterm_finishes_the_turns_of(server, workers):
    """Hold a turn in every worker, and let them go only once the port is closed."""

    def marks(word):
        return {path.name.removeprefix(word) for path in server.folder.glob(f"{word}-*")}

    def every_worker_is_busy():
        if len(marks("began")) < workers:
            replies.append(callers.submit(server.say, "espere", "echo", session=f"w{len(replies)}"))
            return False
        return True

    def refuses():
        try:
            socket.create_connection(("127.0.0.1", server.client.base_url.port), 5).close()
        except ConnectionError:
            return True
        return False

    with ThreadPoolExecutor(CROWD) as callers:
        replies = [callers.submit(server.say, "espere", "echo")]
        try:
            eventually(lambda: marks("began"))
            eventually(every_worker_is_busy)
            eventually(lambda: len(list(server.folder.glob("turn-*"))) == len(replies))
            assert server.client.get("/health").status_code == 200
            server.process.send_signal(signal.SIGTERM)
            eventually(refuses, 20)
        finally:
            (server.folder / "go").touch()
        assert ["espere" in reply.result(60)["text"] for reply in replies] == [True] * len(replies)
    assert server.process.wait(60) == 0
    assert marks("ended") == marks("began")
    assert "Traceback" not in server.output


def test_a_slow_turn_stalls_no_health_check_and_outlives_sigterm(serve, tmp_path):
    config = add_agent(shipped_copy(tmp_path, without=["debt", "retail_orders"]), "echo", **ECHO)
    assert_sigterm_finishes_the_turns_of(serve(FINDS_TESTS | {"GATEWAY_THREADS": "1"}, config), 1)


def test_workers_share_conversations_and_metrics_and_all_drain(serve, store_url, tmp_path):
    config = add_agent(shipped_copy(tmp_path, without=["debt", "retail_orders"]), "echo", **ECHO)
    server = serve(FINDS_TESTS | {"TURNOUT_STORE_URL": store_url}, config, workers=2)
    server.client.headers["Connection"] = "close"
    with ThreadPoolExecutor(8) as callers:
        list(callers.map(lambda n: server.say(f"oi {n % 12}", message_id=str(n % 12)), range(24)))
    assert len(server.conversation("telecom_contas").json()["history"]) == 24
    for _ in range(6):
        assert re.findall(r"turnout_turns_total\{.*\} (\S+)", server.client.get("/metrics").text) == ["12.0"]
    assert_sigterm_finishes_the_turns_of(server, 2)


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two Linux cores"
)
@pytest.mark.parametrize("pins", [True, False])
def test_with_one_worker_for_each_core_each_keeps_to_its_own_only_if_asked(serve, tmp_path, pins):
    config, allowed = shipped_copy(tmp_path, without=["debt", "retail_orders"]), os.sched_getaffinity(0)
    first, second = sorted(allowed)[:2]
    os.sched_setaffinity(0, {first, second})
    try:
        server = serve({"GATEWAY_PIN_WORKERS": "true"} if pins else {}, config, workers=2)
    finally:
        os.sched_setaffinity(0, allowed)
    workers = [each for each in psutil.Process(server.process.pid).children() if each.num_threads() > 1]
    expected = [[first], [second]] if pins else [[first, second]] * 2
    eventually(lambda: sorted(worker.cpu_affinity() for worker in workers) == expected)


def test_a_store_that_is_down_is_a_503_until_it_is_back(tmp_path, postgres):
    with in_process(tmp_path, {"TURNOUT_STORE_URL": postgres.new_database()}) as server:
        server.say("oi")
        postgres.stop()
        try:
            refused = [server.client.get("/health"), server.post("oi"), server.post("oi", "debt")]
        finally:
            postgres.start()
        assert [(it.status_code, "down" in it.text) for it in refused] == [(503, True)] * 3
        eventually(lambda: server.client.get("/health").is_success)
        assert not server.say("voltei")["metadata"]["failed"]


def test_with_live_credentials_there_is_no_sample_debtor_and_no_printed_code(tmp_path, capsys):
    with ScriptedModel([]) as asaas:  # any server of our own: nothing should call it
        live = {"ASAAS_API_KEY": "a-key", "ASAAS_URL": asaas.url, "DEBT_SECRET_KEY": "k" * 32}
        with in_process(tmp_path, live) as server:
            server.say(f"meu cpf é {samples.DOCUMENT}", "debt", samples.TENANT)
    assert re.findall("Agents:|Sample debtors|Verification code", capsys.readouterr().out) == ["Agents:"]


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 cannot be used" in refusal(tmp_path, "--port", port)


@pytest.mark.parametrize(
    ("entry", "said"), [({"tools": ["x"]}, "tools[1]"), ({"app": "turnout:__all__"}, "gives a list")]
)
def test_a_bad_entry_stops_every_worker(tmp_path, entry, said):
    config = add_agent(shipped_copy(tmp_path, without=["debt"]), "bad", **entry)
    error = refusal(tmp_path, "--config", config, "--port", 0, "--workers", 2)
    assert (f"{config}:" in error, said in error) == (True, True)
