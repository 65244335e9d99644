"""The channels' tables, as the last revision leaves them."""

import sqlalchemy as sa

from turnout.database import HostTable

_metadata = sa.MetaData()

mail = sa.Table(
    "gateway_mail",
    _metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("reference", sa.Text),
    sa.Column("box", sa.Text),
    sa.Column("status", sa.Text),
    sa.Column("conversation", sa.Text),
    sa.Column("body", sa.Text),
    sa.Column("attempts", sa.Integer),
    sa.Column("holder", sa.Text),
    sa.Column("due_at", sa.Double),
    sa.Column("created_at", sa.Double),
)

addresses = sa.Table(
    "gateway_addresses",
    _metadata,
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("address", sa.Text),
    sa.Column("alias", sa.Text),
    sa.Column("written_at", sa.Double),
)

# A row of mail stays, emptied, so that a redelivery is still known for a duplicate.
PERSONAL = (
    HostTable(
        mail.name, overwrite={"status": "erased", "body": None, "holder": None}, pending={"status": "open"}
    ),
    HostTable(addresses.name, written_at="written_at"),
)
