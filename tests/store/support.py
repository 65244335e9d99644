import sqlalchemy as sa

from turnout.database import open_database


def dump(url, *tables):
    """Everything in these tables, or in all, as text."""
    engine = open_database(url)
    with engine.connect() as db:
        names = tables or sa.inspect(db).get_table_names()
        rows = [tuple(row) for name in names for row in db.exec_driver_sql(f"SELECT * FROM {name}")]
    engine.dispose()
    return str(rows)
