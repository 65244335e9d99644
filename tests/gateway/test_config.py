import codecs
import sys
from dataclasses import replace

import pytest

from agent_gateway import configuration
from agent_gateway.configuration import load_configuration
from agent_gateway.gateway import Gateway
from agent_gateway.judges import Judge
from agent_gateway.settings import Settings
from tests.gateway.folders import add_agent, shipped_copy
from turnout import ConfigError

RAILS, JUDGES, PROMPT = (
    f"agents/retail_orders/{name}.yaml" for name in ("guardrails", "judges", "prompt_policy")
)


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("agents.yaml", "agents:", "agents: [", r"agents.yaml:\d+: expected"),
        (
            "agents.yaml",
            "    name: P",
            "    nome: P",
            r'yaml:11: agents\[2\].nome is not a known key.*"name"',
        ),
        ("agents.yaml", "agents:", "agents: []\nagents:", 'the key "agents" appears twice'),
        ("agents.yaml", "id: retail_orders", "id: debt", 'agents has the agent_id "debt" twice'),
        ("agents.yaml", "id: retail_orders", "id: a:b", r"agents\[2\].agent_id must be"),
        ("agents.yaml", "default_agent_id: telecom_contas", "default_agent_id: x", 'default_agent_id "x"'),
        ("agents.yaml", "name: Pedidos da loja", "tools: [calculadora]", r'tools\[1\] "calculadora"'),
        ("agents.yaml", "debt/judges", "debt/juizes", "judges_config_path: there is no file .*juizes"),
        (RAILS, "VLOOP", "VLOP", r'guardrails.yaml:4: input\[3\].code "VLOP".*"VLOOP"'),
        (RAILS, "REVPREC", "VLOOP", r'guardrails.yaml:6: output\[1\].code "VLOOP"'),
        (RAILS, "enabled: true", "enabled: talvez", r"input\[1\].enabled must"),
        (JUDGES, "groundedness", "tom", r'judges.yaml:3: judges\[2\].name "tom"'),
        (JUDGES, "judges:", "fail_close: true\njudges:", 'judges.yaml:1: fail_close is not.*"fail_closed"'),
        (
            "agents.yaml",
            "name: Pedidos da loja",
            "metadata: {system_prefix: [a]}",
            "system_prefix that is not",
        ),
        (JUDGES, "0.7", "70", r"judges\[2\].threshold must"),
        (PROMPT, "system_prefix", "prefix", "prompt_policy.yaml:4: prefix is not a known key"),
    ],
)
def test_a_mistake_names_its_file_and_key(tmp_path, file, old, new, said):
    config = shipped_copy(tmp_path)
    path = config.parent / file
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(ConfigError, match=said):
        load_configuration(config)


def test_a_bom_and_crlf_change_nothing(tmp_path):
    config = shipped_copy(tmp_path)
    clean = load_configuration(config)
    for path in tmp_path.rglob("*.yaml"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_configuration(config) == clean


def test_what_is_disabled_does_not_run(tmp_path):
    config = shipped_copy(tmp_path)
    (config.parent / RAILS).write_text("input:\n- {code: MSK, enabled: false}\n- code: VLOOP\noutput:\n")
    (config.parent / JUDGES).write_text("judges:\n- {name: groundedness, enabled: no}\n")
    retail = load_configuration(config).agents[1]
    assert (retail.input_codes, retail.output_codes, retail.judges) == (["VLOOP"], [], [])


def test_the_judges_file_sets_defaults_that_each_judge_may_override(tmp_path):
    config = shipped_copy(tmp_path)
    panel = """
fail_closed: true
max_context_chars: 900
judges:
- {name: groundedness, type: deterministic, fail_closed: false}
- {name: tone, max_context_chars: 10}
- {name: sentiment, fail_on_negative: %s}
"""
    for strict, threshold in (("true", 0.5), ("false", 0)):
        (config.parent / JUDGES).write_text(panel % strict)
        found = load_configuration(config)
        assert found.notes == []
        assert found.agents[1].judges == [
            Judge("groundedness", 0.7, fail_closed=False, max_context_chars=900, by_rule=True),
            Judge("tone", 0.7, fail_closed=True, max_context_chars=10),
            Judge("sentiment", threshold, fail_closed=True, max_context_chars=900),
        ]
    (config.parent / JUDGES).write_text("enabled: false" + panel % "true")
    assert load_configuration(config).agents[1].judges == []


def test_each_key_with_no_effect_is_said_once_and_the_entrys_prefix_leads(tmp_path):
    config = shipped_copy(tmp_path)
    paths = dict.fromkeys(["routing_config_path", "tools_config_path", "mcp_servers_config_path"], "a.yaml")
    for name in ("one", "two"):
        add_agent(config, name, "Seja breve.", metadata={"system_prefix": "Você é a Lia."}, **paths)
    (config.parent / JUDGES).write_text(
        "profile: strict\nfallback_on_block: true\njudges:\n"
        "- {name: tone, type: deterministic, fail_on_negative: true, profile: mild}\n"
        "- {name: sentiment, threshold: 0.2}\n"
    )
    found = load_configuration(config)
    of_judges = ["profile", "fallback_on_block", "type", "fail_on_negative", "threshold"]
    assert [note.partition(":")[0] for note in found.notes] == [
        *(f"{key} is not used (one, two)" for key in paths),
        *(f"{key} is not used (retail_orders)" for key in of_judges),
    ]
    assert found.agents[-1].system_prefix == "Você é a Lia.\nSeja breve."


def test_every_shipped_agent_masks():
    agents = load_configuration(None).agents
    assert ["MSK" in agent.input_codes for agent in agents] == [True] * 3


def test_without_crewai_the_template_agents_are_left(monkeypatch):
    monkeypatch.setattr(configuration, "find_spec", lambda name: None)
    found = load_configuration(None)
    assert [agent.entry.agent_id for agent in found.agents] == ["telecom_contas", "retail_orders"]
    assert "debt is left out" in found.notes[0]


@pytest.mark.parametrize(
    ("source", "entry", "said"),
    [
        ("import no_such_package", {}, "(?s)failed to start.*no_such_package"),
        ("app = 3", {}, "it gives a int"),
        ("app = Dispatcher(str, store=URL)", {}, "metadata.initial_state is required"),
        (
            "app = Dispatcher(str, store=URL, name='gateway:x')",
            {"metadata": {"initial_state": "A"}},
            "of its own",
        ),
    ],
)
def test_an_app_that_cannot_be_hosted_names_its_entry(tmp_path, monkeypatch, source, entry, said):
    url, module = f"sqlite:///{tmp_path}/store.db", f"app_{tmp_path.name}"
    (tmp_path / f"{module}.py").write_text(f"from turnout import Dispatcher\nURL = {url!r}\n{source}\n")
    monkeypatch.setattr("sys.path", list(sys.path))
    config = shipped_copy(tmp_path)
    for agent_id in ("one", "two"):
        add_agent(config, agent_id, app=f"{module}:app", **entry)
    found = load_configuration(config)
    with pytest.raises(ConfigError, match=said) as refused:
        Gateway(replace(found, agents=found.agents[3:]), Settings(turnout_store_url=url))
    assert f"{config}:" in str(refused.value)
