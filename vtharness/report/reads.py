"""When a study's results were read from a server, in words. Of files there is nothing to say."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from vtharness.contracts.study import Read
from vtharness.report.text import counted, wrapped

REFRESH = "`vtharness run --refresh` reads everything again."
RISK = "That matters only if its data changed in between."
_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC"


def span(length: timedelta) -> str:
    return next((counted(length // one, name) for name, one in _UNITS.items() if length >= one), "less than a minute")


def summary(reads: Sequence[Read]) -> str:
    first, last = reads[0].at, reads[-1].at
    if len(reads) == 1:
        return f"Read from a server at {moment(first)}. Its data may have changed since."
    return f"Read from a server at {len(reads)} different times, over {span(last - first)}."


def block(reads: Sequence[Read]) -> str:
    """The same whenever it is written."""
    if len(reads) < 2:
        return wrapped(summary(reads)) if reads else ""
    return wrapped(f"{summary(reads)} {RISK} {REFRESH}")


def unchecked(reads: Sequence[Read], now: datetime) -> str:
    when = f" at {moment(reads[0].at)}, {span(now - reads[0].at)} ago" if reads else ""
    return f"The server was not asked. Its data may have changed since it was read{when}. {REFRESH}"


def reused(reads: Sequence[Read], began: datetime) -> str:
    """What a change that began then took from earlier ones."""
    earlier = [one for one in reads if one.at < began]
    ages = (f"{', '.join(one.parts)} (read {span(began - one.at)} before)" for one in earlier)
    return f"Reused, and not read from the server again: {'; '.join(ages)}." if earlier else ""
