import os
import re
from pathlib import Path
from unittest.mock import patch

from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.debt.hosting import DebtSettings

ROOT = Path(__file__).parents[2]


def warnings(caplog, names):
    with patch.dict(os.environ, dict.fromkeys(names, "hunter2"), clear=True):
        for settings in (DebtSettings, WhatsAppSettings, DebtSettings):
            settings.from_environment()
    assert "hunter2" not in caplog.text
    return sorted(re.findall(r"(\w+) is not a setting.*Did you mean (\w+)", caplog.text))


def test_a_misspelt_setting_of_any_prefix_is_told_once_with_the_likely_one(caplog):
    meant = {
        "ASAAS_APIKEY": "ASAAS_API_KEY",
        "ASISTANT_MODEL": "ASSISTANT_MODEL",
        "DEBT_DATABSE_URL": "DEBT_DATABASE_URL",
        "ERP_URL": "ERP_BASE_URL",
        "GATEWAY_API_KEY": "GATEWAY_API_KEYS",
        "TURNOUT_FLAG_FILE": "TURNOUT_FLAGS_FILE",
        "WHATSAPP_NUMBER": "WHATSAPP_NUMBERS",
        "debt_db_url": "DEBT_DATABASE_URL",
    }
    assert warnings(caplog, meant) == sorted(meant.items())


def test_the_librarys_variables_and_other_programs_get_no_warning(caplog):
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("services/turnout/**/*.py"))
    of_the_library = set(re.findall(r'"(TURNOUT_[A-Z_]+)"', sources))
    others = [
        "DATABASE_URL",
        "GATEWAY_PORT",
        "GATEWAY_SERVICE_HOST",
        "OPENAI_API_KEY",
        "_GATEWAY_ON_LOOPBACK",
    ]
    assert warnings(caplog, [*of_the_library, *others]) == []
