import pytest
from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider

from tests.library.support import FLAG, KEY, dispatcher, turn
from tests.waiting import eventually
from turnout import ConfigError
from turnout.openfeature import OpenFeatureFlags


def flag(value=None, evaluator=None):
    return InMemoryFlag("it", {"it": value}, context_evaluator=evaluator)


class Provider(InMemoryProvider):
    """Its flags can change, which the SDK's own allows only from 0.11."""

    def __init__(self, flags):
        super().__init__({})
        self.flags = flags

    def update_flag(self, key, flag):
        self.flags[key] = flag

    def resolve_string_details(self, *arguments, **options):
        return InMemoryProvider(self.flags).resolve_string_details(*arguments, **options)

    def resolve_boolean_details(self, *arguments, **options):
        return InMemoryProvider(self.flags).resolve_boolean_details(*arguments, **options)


def provide(flags):
    provider = Provider(flags)
    api.set_provider(provider)
    eventually(lambda: api.get_client().get_provider_status().value == "READY")
    return provider


def explode(*_):
    raise OSError("down")


@pytest.fixture
def start():
    started = []

    def start(**options):
        started.append(
            dispatcher(flag_sources=[OpenFeatureFlags(api.get_client(), poll_seconds=0.01, **options)])
        )
        return started[-1]

    yield start
    for app in started:
        app.close()
    api.clear_providers()


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (True, "flag_on"),
        (False, "flag_off"),
        ("shadow", "shadow"),
        ("acme=on", "flag_on"),
        (25, "invalid_flag"),
    ],
)
def test_string_and_boolean_flags_route(start, value, reason):
    provide({FLAG: flag(value)})
    decision = start().explain(KEY, "AUTH")
    assert (decision.reason, decision.source) == (reason, "openfeature")


@pytest.mark.usefixtures("flag_on")
def test_an_unknown_flag_is_no_opinion_and_a_disabled_one_rolls_back(start):
    provider = provide({})
    app = start()
    assert app.dispatch(turn()).engine == "graph"
    provider.update_flag(FLAG, flag(evaluator=lambda *_: FlagResolutionDetails("", reason=Reason.DISABLED)))
    eventually(lambda: app.dispatch(turn()).engine == "legacy")


@pytest.mark.parametrize("keys", [{FLAG: FLAG.lower()}, str.lower])
def test_the_context_and_the_mapped_key_reach_the_provider(start, keys):
    by_region = lambda _, context: FlagResolutionDetails(context.attributes["region"] == "br")  # noqa: E731
    provide({FLAG.lower(): flag(evaluator=by_region)})
    apps = [start(keys=keys, context=EvaluationContext("debt", {"region": it})) for it in ("br", "pt")]
    assert [app.dispatch(turn()).engine for app in apps] == ["graph", "legacy"]


@pytest.mark.usefixtures("flag_on")
def test_a_provider_that_is_not_set_yet_counts_as_false(start):
    app = start()
    assert app.dispatch(turn()).engine == "legacy"
    provide({})
    eventually(lambda: app.dispatch(turn()).engine == "graph")


@pytest.mark.usefixtures("flag_on")
@pytest.mark.parametrize("value", [True, False])
@pytest.mark.parametrize(
    "fail",
    [
        lambda provider: api.clear_providers(),
        lambda provider: api.shutdown(),
        lambda provider: provider.emit_provider_error(ProviderEventDetails()),
        lambda provider: provider.update_flag(FLAG, flag(evaluator=explode)),
    ],
    ids=["unset", "shut down", "error", "raises"],
)
def test_a_failing_provider_keeps_its_last_values(start, mocker, fail, value):
    provider = provide({FLAG: flag(value)})
    app = start()
    fail(provider)
    reads = mocker.spy(OpenFeatureFlags, "read")
    eventually(lambda: reads.call_count > 2 and reads.spy_exception)
    assert app.dispatch(turn()).engine == ("graph" if value else "legacy")


def test_a_provider_in_place_of_a_client_is_refused():
    with pytest.raises(ConfigError, match="get_client"):
        OpenFeatureFlags(InMemoryProvider({}))
