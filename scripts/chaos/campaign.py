"""Sets the stage, lets the customers in while the faults fall, and gathers what the checker reads."""

import socket
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path
from threading import Lock

import httpx
from sqlalchemy.exc import DBAPIError

from debt_assistant.records.repository import Records
from debt_assistant.sandbox.asaas_keys import WEBHOOK_TOKEN, key_of
from debt_assistant.sandbox.script import scripted_planner
from debt_assistant.services import Services
from debt_assistant.settings import Settings
from scripts.chaos.checker import Evidence
from scripts.chaos.customer import Customer
from scripts.chaos.faults import Schedule
from scripts.chaos.fleet import running_fleet
from scripts.chaos.people import PLATFORM, SHOPPER, TENANTS, Person, cpf
from scripts.chaos.town import Town
from scripts.chaos.weather import Weather
from scripts.chaos.worker import Plan
from scripts.chaos.world import Server, WatchedAsaas, Witness, model_settings
from service_commons.sandbox import SandboxServer
from turnout._store.store import Store

_CUSTOMERS_AT_ONCE = 16


def run_campaign(
    postgres: Server, logs: Path, *, turns: int, seed: int, journal: bool = True, minutes: float = 30
) -> tuple[Evidence, Counter[str]]:
    """The evidence, and how many there were of each fault and of calls to the model."""
    url, witness = postgres.new_database(), Witness()
    asaas, schedule = WatchedAsaas(witness), Schedule(witness, turns, 60 * minutes)
    with ExitStack() as stack:
        sandboxes = stack.enter_context(SandboxServer({"asaas": asaas, "witness": witness}))
        model = stack.enter_context(scripted_planner())
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        ours = {"debt_database_url": url, "debt_sandbox_url": sandboxes.url, **model_settings(model.url)}
        settings = Settings.model_validate({**ours, "asaas_webhook_url": f"{address}/webhook"})
        records = stack.enter_context(closing(Records(url)))
        tokens = _open_accounts(Services(settings, records))
        weather = Weather(seed, schedule, stack.enter_context(closing(Store(url))), postgres, asaas)
        town = Town(address, schedule, records, asaas, weather.set_booking_flag)
        people, door = _people(seed, schedule), Lock()
        documents = {SHOPPER}

        def let_in() -> None:
            while not schedule.over:
                with door:
                    person = next(people)
                documents.add(person.document)
                with suppress(DBAPIError):  # Postgres was down as this one was being put on record
                    Customer(town, person, seed).visit()
                time.sleep(0.05)

        with (
            running_fleet(Plan(settings, logs, journal), listener) as fleet,
            ThreadPoolExecutor(_CUSTOMERS_AT_ONCE) as pool,
        ):
            doors = [pool.submit(let_in) for _ in range(_CUSTOMERS_AT_ONCE)]
            try:
                while wait(doors, 0.2).not_done:
                    weather.pass_over(fleet)
            finally:
                schedule.deadline = 0
            for each in doors:
                each.result()
        at_asaas, seen = (httpx.get(f"{s.url}/_state", trust_env=False).json() for s in (asaas, witness))
        witness.happened["model"] = len(model.requests)
    evidence = Evidence(
        url, at_asaas, seen["codes"], seen["deeds"], town.heard, logs, TENANTS, documents, tokens
    )
    return evidence, witness.happened


def _open_accounts(services: Services) -> set[str]:
    """Give each tenant an account at the sandbox, and return the webhooks' tokens."""
    for tenant in TENANTS:
        services.vault.put(tenant, "asaas", {"api_key": key_of(tenant)})
        services.register_webhook(tenant, "chaos@example.com")
    return {WEBHOOK_TOKEN, *map(services.webhook_token_for, TENANTS)}


def _people(seed: int, schedule: Schedule) -> Iterator[Person]:
    for number in count():
        signs_up = number % 6 == 0 or "kill_after_account" in schedule.missing
        for tenant in (*[PLATFORM] * signs_up, *TENANTS):
            yield Person(tenant, number, cpf(seed, number))
