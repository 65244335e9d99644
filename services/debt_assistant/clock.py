"""The time, and the day that it is for Asaas, the ERPs and the customers."""

from datetime import UTC, date, datetime, timedelta, timezone

_BRASILIA = timezone(timedelta(hours=-3))


def system_clock() -> datetime:
    return datetime.now(UTC)


def day_of(moment: datetime) -> date:
    """The date in Brasília."""
    return moment.astimezone(_BRASILIA).date()
