"""The other ways to choose between an old and a new implementation. None of them uses the network."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import laboratory
from ldclient import Config, Context, LDClient, Result
from ldclient.integrations.test_data import TestData
from ldclient.migrations import MigratorBuilder, Stage
from openfeature import api
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider

Work = Callable[[], object]


@contextmanager
def launchdarkly(old: Work, new: Work, stage: Stage) -> Iterator[Work]:
    data = TestData.data_source()
    data.update(data.flag("move").variations(stage.value).variation_for_all(0))
    config = Config("key", update_processor_class=data, send_events=False, diagnostic_opt_out=True)
    with closing(LDClient(config)) as client:
        both = {"old": lambda _: Result.success(old()), "new": lambda _: Result.success(new())}
        migrator = MigratorBuilder(client).read(**both, comparison=lambda a, b: a == b).write(**both).build()
        assert not isinstance(migrator, str), migrator
        context = Context.create("s-1")
        yield lambda: migrator.read("move", context, Stage.OFF)


def experiment(old: Work, new: Work) -> Work:
    def run() -> object:
        trial = laboratory.Experiment()
        trial.control(old)
        trial.candidate(new)
        return trial.conduct()

    return run


def openfeature(old: Work, new: Work) -> Work:
    api.set_provider(InMemoryProvider({"move": InMemoryFlag("off", {"off": False, "on": True})}))
    client = api.get_client()
    return lambda: new() if client.get_boolean_value("move", False) else old()


def hand_written(old: Work, new: Work) -> Work:
    return lambda: new() if os.getenv("MOVE") == "true" else old()
