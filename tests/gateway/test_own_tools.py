import sys

import pytest
import yaml

from agent_gateway.configuration import load_configuration
from agent_gateway.gateway import Gateway
from agent_gateway.settings import Settings
from agent_gateway.template.specialist import MAYBE_ACTED
from tests.gateway import template_support
from tests.gateway.folders import add_agent, shipped_copy
from tests.gateway.running import in_process
from tests.gateway.template_support import results, say
from tests.test_docs import ROOT, blocks
from turnout import ConfigError, effect
from turnout.testing import ModelError, ToolCall

make = template_support.make
PAGE = ROOT / "docs/examples/gateway/own-tools.md"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Writes `shop_tools.py` and an agent that lists tools, and returns the configuration's path."""
    monkeypatch.setattr("sys.path", list(sys.path))

    def write(source, tools):
        (tmp_path / "shop_tools.py").write_text(source, "utf-8")
        return add_agent(shipped_copy(tmp_path, without=["debt"]), "shop", tools=tools)

    yield write
    sys.modules.pop("shop_tools", None)


def test_the_manuals_recipe_works_and_its_effect_happens_once(shop, tmp_path, capsys):
    config = shop(blocks(PAGE, "python")[0], **yaml.safe_load(blocks(PAGE, "yaml")[0]))
    (config.parent / "agents/shop/guardrails_config.yaml").write_text("output: [{code: REVPREC}]")
    with in_process(tmp_path, {"GATEWAY_CONFIG": str(config)}) as server:
        ours, theirs = (server.say('check_stock {"sku": "CAFE-1"}', "shop", who) for who in ("loja", "tim"))
        for reason in ("caro", "demorou"):
            asked = f'cancel_order {{"order_id": "PED-001", "reason": "{reason}"}}'
            assert server.say(asked, "shop", "loja")["text"].endswith("Pedido PED-001 cancelado.")
    assert ours["text"].endswith("Há 12 unidades de CAFE-1.")
    assert theirs["text"].endswith("Produto CAFE-1 não encontrado.")
    assert capsys.readouterr().out.count("Cancelling PED-001") == 1


@pytest.mark.parametrize(
    ("source", "reference", "said"),
    [
        ("", "shop_tols:stock", 'no module "shop_tols"'),
        ("stock = 1", "shop_tools:stok", 'has no "stok". Did you mean "stock"'),
        ("import no_such_package", "shop_tools:stock", "(?s)failed to load.*no_such_package"),
        ("stock = [1]", "shop_tools:stock", "it gives a int"),
        ("def stock(): ...", "shop_tools:stock", "needs a docstring"),
        ("async def stock(): 'Doc.'", "shop_tools:stock", "is async"),
        ("def calculator(): 'Doc.'", "shop_tools:calculator", "already named"),
        ("def preço(): 'Doc.'", "shop_tools:preço", "ASCII"),
    ],
)
def test_a_wrong_tool_stops_the_start_and_names_its_entry(shop, tmp_path, source, reference, said):
    config = shop(source, [reference])
    with pytest.raises(ConfigError, match=said) as refused:
        Gateway(load_configuration(config), Settings(turnout_store_url=f"sqlite:///{tmp_path}/store.db"))
    assert str(refused.value).startswith(f"{config}:")
    assert f'tools: "{reference}"' in str(refused.value)


@effect
def book_visit(day: str) -> str:
    """Agenda uma visita."""
    raise ConnectionError


def test_a_tool_that_may_have_acted_is_never_reported_as_not_done(make):
    agent = make([ToolCall("book_visit", {"day": "2"}), ModelError(500)], tools=[f"{__name__}:book_visit"])
    outcome = say(agent, "minha entrega")
    assert "incerto" in results(outcome)[0]
    assert outcome.message.startswith(MAYBE_ACTED)
    assert [call.status for call in outcome.effects] == ["in_doubt"]
