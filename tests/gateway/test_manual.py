"""The manual's first steps with the gateway work as written."""

import json
import re

from tests.gateway.running import in_process
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/examples/gateway/agents.md"


def test_the_agent_that_the_manual_adds_answers_its_request(tmp_path):
    for block in blocks(PAGE, "yaml"):
        if named := re.match(r"# (config/\S+)", block):
            file = tmp_path / named[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block, "utf-8")
    request = json.loads(re.search(r"-d '(.*)'", blocks(PAGE, "sh")[0])[1])
    with in_process(tmp_path, {"GATEWAY_CONFIG": str(tmp_path / "config/agents.yaml")}) as server:
        reply = server.say(request["payload"]["message"], "escola", request["tenant_id"])
    assert "310" in reply["text"]
    assert [judge["passed"] for judge in reply["metadata"]["judges"]] == [True]
