"""How a store is named to an operator."""

import os
import shlex

from turnout._store.store import Store


def address_of(store: Store) -> str:
    """Its URL, with a file's whole path, and with no password and no option that could hold one."""
    url = store.engine.url
    query = {name: value for name, value in url.query.items() if name in ("host", "port", "dbname")}
    return url.set(drivername=url.get_backend_name(), query=query).render_as_string(hide_password=True)


def store_option(store: Store, given: str | None) -> str:
    """What to add to a suggested command, so that it reaches the store that this command was `given`."""
    from_environment = given and given == os.environ.get("TURNOUT_STORE_URL")
    return "" if from_environment else f" --store {shlex.quote(address_of(store))}"
