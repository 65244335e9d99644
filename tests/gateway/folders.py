"""Configuration folders, as an operator would write them."""

import os
import shutil
from pathlib import Path

import yaml

from agent_gateway.configuration import SHIPPED

ECHO = {"app": "tests.gateway.hosted_apps:echo", "metadata": {"initial_state": "START"}}
FINDS_TESTS = {
    "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", ".")])
}


def shipped_copy(folder, without=()):
    config = shutil.copytree(SHIPPED.parent, folder / "config") / "agents.yaml"
    if without:
        listing = yaml.safe_load(config.read_text())
        listing["agents"] = [agent for agent in listing["agents"] if agent["agent_id"] not in without]
        config.write_text(yaml.safe_dump(listing))
    return config


def add_agent(config, agent_id, prefix="Seja breve.", codes=("MSK",), judges=(), **entry):
    own = config.parent / "agents" / agent_id
    own.mkdir()
    files = {
        "prompt_policy": {"id": f"{agent_id}_prompt", "version": 2, "system_prefix": prefix},
        "guardrails_config": {"input": [{"code": code, "enabled": True} for code in codes]},
        "judges_config": {"judges": [{"name": name, "threshold": limit} for name, limit in judges]},
    }
    for name, content in files.items():
        (own / f"{name}.yaml").write_text(yaml.safe_dump(content))
        entry[f"{name}_path"] = f"./config/agents/{agent_id}/{name}.yaml"
    listing = yaml.safe_load(config.read_text())
    listing["agents"].append({"agent_id": agent_id, **entry})
    config.write_text(yaml.safe_dump(listing))
    return config
