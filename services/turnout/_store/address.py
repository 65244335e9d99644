"""How a store is named to an operator."""

from turnout._store.store import Store


def address_of(store: Store) -> str:
    """Its URL, with a file's whole path, and with no password and no option that could hold one."""
    url = store.engine.url
    query = {name: value for name, value in url.query.items() if name in ("host", "port", "dbname")}
    return url.set(drivername=url.get_backend_name(), query=query).render_as_string(hide_password=True)
