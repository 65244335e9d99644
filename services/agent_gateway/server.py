"""One worker's web application, from the environment."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

import sqlalchemy as sa
from fastapi import FastAPI

from agent_gateway.access import Access
from agent_gateway.channels.mailbox import Mailbox
from agent_gateway.channels.settings import WhatsAppSettings
from agent_gateway.configuration import load_configuration
from agent_gateway.debt.hosting import DebtSettings, open_channels
from agent_gateway.debt.relay import relaying
from agent_gateway.debt.webhooks import asaas_routes
from agent_gateway.front_door import DATABASE_DOWN, FrontDoor
from agent_gateway.gateway import Gateway
from agent_gateway.models import model_label
from agent_gateway.routes import Routes
from agent_gateway.sandboxes import is_exposed
from turnout import ConfigError
from turnout.tracing import start_tracing


def create_app() -> FastAPI:
    """Build the agents and channels, and print what is real and what is not. Mistakes are `ConfigError`s."""
    settings, tracing = DebtSettings.from_environment(), start_tracing()
    access, configuration = Access(settings), load_configuration(settings.gateway_config)
    whatsapp = WhatsAppSettings.from_environment()
    # These close in reverse: whatever starts turns ends before the agents do.
    with ExitStack() as agents, ExitStack() as callers:
        try:
            channels = open_channels(settings, whatsapp, Mailbox(settings.store_url), exposed=is_exposed())
            callers.callback(channels.close)
            gateway = Gateway(configuration, settings, channels.send_code)
        except DATABASE_DOWN as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise ConfigError(f"The store cannot be opened: {cause}. Check TURNOUT_STORE_URL.") from None
        agents.callback(gateway.close)
        turns = callers.enter_context(ThreadPoolExecutor(settings.gateway_threads, "turn"))
        channels.start(gateway)
        callers.enter_context(relaying(gateway, channels.courier))
        agents.push(callers.pop_all())
        opened = agents.pop_all()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(opened.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.add_middleware(FrontDoor, access=access)
    app.include_router(Routes(gateway, access, turns).router)
    app.include_router(channels.router)
    app.include_router(asaas_routes(gateway, exposed=is_exposed()))
    lines = [
        *_describe(gateway),
        *configuration.notes,
        *channels.describe(),
        f"Access: {'API keys' if access.has_keys else 'no API keys, so loopback only'}",
        f"Tracing: {'LangSmith' if tracing else 'off'}",
    ]
    print("\n".join(lines), flush=True)
    return app


def _describe(gateway: Gateway) -> list[str]:
    store = sa.make_url(gateway.store_url.strip())
    sqlite = store.get_backend_name() == "sqlite"
    lines = [
        f"Agents: {', '.join(gateway.agents)} (default: {gateway.default_agent_id})",
        f"Store: {'SQLite' if sqlite else 'Postgres'}, {store.database}",
        f"Model: {model_label(gateway.settings)}",
        f"Orders: {'ERP_BASE_URL' if gateway.settings.erp_base_url else 'a sandbox with sample orders'}",
    ]
    for agent_id, hosted in gateway.agents.items():
        if hasattr(hosted.agent, "describe"):
            lines += [f"[{agent_id}] {line}" for line in hosted.agent.describe()]
    return lines
