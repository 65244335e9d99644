"""The business tables as they are now. `revisions/` creates them; every key starts with the tenant."""

import sqlalchemy as sa

metadata = sa.MetaData()


def _table(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(f"debt_{name}", metadata, sa.Column("tenant_id", sa.Text, primary_key=True), *columns)


def _id() -> sa.Column[str]:
    return sa.Column("id", sa.Text, primary_key=True)


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, nullable=False)


def _moment(name: str) -> sa.schema.SchemaItem:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False)


# Only the name is known of a contractor that did not sign up in a conversation.
contractors = _table(
    "contractors",
    _text("name"),
    *(
        sa.Column(name, sa.Text)
        for name in ("document", "phone", "email", "plan", "conversation", "accepted_by", "terms_version")
    ),
    sa.Column("plan_cents", sa.BigInteger),
    sa.Column("accepted_at", sa.DateTime(timezone=True)),
    sa.Column("approval", sa.Text),  # empty if Asaas was never asked
    sa.Index("debt_contractors_document", "document", unique=True),
    sa.Index("debt_contractors_conversation", "conversation", unique=True),
)
policies = _table("policies", sa.Column("max_discount", sa.Integer, nullable=False))
debtors = _table(
    "debtors",
    _id(),
    _text("name"),
    _text("document"),
    sa.Column("phone", sa.Text),
    sa.Index("debt_debtors_document", "tenant_id", "document", unique=True),
    sa.Index("debt_debtors_phone", "tenant_id", "phone"),
)
debts = _table(
    "debts",
    _id(),
    _text("debtor_id"),
    sa.Column("cents", sa.BigInteger, nullable=False),
    sa.Column("due", sa.Date, nullable=False),
    sa.Column("agreement_id", sa.Text),
    sa.Column("source", sa.Text),
    sa.Column("reference", sa.Text),
    # What its source last said of it under an agreement, so that news can be told: "closed", "paused", or
    # "lowered: N" if the agreement then asks for N cents more than is owed.
    sa.Column("reported", sa.Text),
    sa.Index("debt_debts_debtor", "tenant_id", "debtor_id"),
)
# An import moves a paid debt here, out of reach of whatever collects `debts`.
settled_debts = _table(
    "settled_debts",
    *(
        sa.Column(column.name, column.type, primary_key=column.primary_key, nullable=column.nullable)
        for column in debts.c
        if column.name not in ("tenant_id", "agreement_id", "reported")
    ),
    # Its status was not known, so a later file may show it as open again.
    sa.Column("paused", sa.Boolean, nullable=False, server_default=sa.false()),
)
code_events = _table(
    "code_events",
    _id(),
    _text("debtor_id"),
    _text("kind"),
    _moment("at"),
    sa.Index("debt_code_events_debtor", "tenant_id", "debtor_id"),
)
facts = _table(
    "facts",
    sa.Column("debtor_id", sa.Text, primary_key=True),
    sa.Column("topic", sa.Text, primary_key=True),
    _text("fact"),
)
agreements = _table(
    "agreements",
    _id(),
    _text("debtor_id"),
    sa.Column("total_cents", sa.BigInteger, nullable=False),
    sa.Column("instalments", sa.Integer, nullable=False),
    _moment("at"),
    sa.Column("undone_at", sa.DateTime(timezone=True)),
    sa.Index("debt_agreements_debtor", "tenant_id", "debtor_id"),
)
tickets = _table(
    "tickets",
    _id(),
    sa.Column("debtor_id", sa.Text),
    _text("conversation"),
    _text("reason"),
    _moment("at"),
    sa.Column("status", sa.Text, nullable=False, server_default="open"),
    # When the webhook is next to be told of it. Empty once it has been.
    sa.Column("announce_at", sa.DateTime(timezone=True)),
    sa.Column("answered_at", sa.DateTime(timezone=True)),
    sa.Column("closed_at", sa.DateTime(timezone=True)),
    sa.Index("debt_tickets_conversation", "tenant_id", "conversation"),
    sa.Index("debt_tickets_announce", "announce_at"),
)
# What a person wrote to a conversation, until a host has taken it to deliver.
answers = _table("answers", _id(), _text("conversation"), _text("text"), _moment("at"))
credentials = _table("credentials", sa.Column("name", sa.Text, primary_key=True), _text("sealed"))
charges = _table(
    "charges",
    sa.Column("reference", sa.Text, primary_key=True),
    _text("bill_id"),
    _text("payer_id"),
    _text("status"),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("issue", sa.Integer, nullable=False),
    sa.Column("cents", sa.BigInteger, nullable=False),
    sa.Column("conversation", sa.JSON, nullable=False),
    sa.Column("asaas_id", sa.Text),
    sa.Column("code_expires", sa.Date),
    sa.Column("held_until", sa.BigInteger, nullable=False),
    sa.Index("debt_charges_bill", "tenant_id", "bill_id"),
)
asaas_events = _table(
    "asaas_events",
    _id(),
    *map(_text, ("name", "payment_id", "reference")),
    sa.Column("attempts", sa.Integer, nullable=False),
    _moment("due_at"),
)
erp_leases = _table(
    "erp_leases",
    sa.Column("name", sa.Text, primary_key=True),
    _text("holder"),
    sa.Column("until", sa.BigInteger, nullable=False),
)
staged_imports = _table(
    "staged_imports",
    _id(),
    _text("source"),
    sa.Column("rows", sa.LargeBinary, nullable=False),
    sa.Column("report", sa.LargeBinary),
    _moment("at"),
)
