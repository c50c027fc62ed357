"""Spans and moments as people type them."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from .errors import InputError

When = timedelta | datetime
"""A span from now, or a moment."""

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_UNIT = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_PART = rf"([0-9]{{1,9}}(?:\.[0-9]+)?)\s*({_UNIT})(?![a-z])\s*"
_LONGEST = timedelta(days=36_500)
# A later moment overflows in some time zones.
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)


def parse_span(text: str) -> timedelta:
    """Such as 90s, 8h, 1h30m or 2 weeks."""
    text = text.strip().lower()
    if text == "0":
        return timedelta()
    if not re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        raise InputError(f"'{text}' is not a span of time. Write one like 30m, 8h or 7d.")
    parts = re.findall(_PART, text)
    seconds = sum(float(n) * timedelta(**{_UNITS[unit[0]]: 1}).total_seconds() for n, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise InputError(f"'{text}' is more than a hundred years. Write a shorter span.")
    return timedelta(seconds=seconds)


def parse_when(text: str, end_of_day: bool = True) -> When:
    """A span, or a date with or without a time. Without a zone, it is this device's."""
    text = text.strip()
    if re.fullmatch(f"(?:{_PART}){{1,5}}", text.lower()):
        return parse_span(text)
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            text = f"{date.fromisoformat(text) + timedelta(days=end_of_day)}T00:00"
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"'{text}' is not a time. Write a span like 8h or 7d, or a date with the year "
            "first, like 2030-12-31 or '2030-12-31 17:00'."
        ) from None


def timestamp(when: When) -> float:
    if isinstance(when, timedelta):
        return min(time.time() + when.total_seconds(), _LATEST.timestamp())
    return (when if when.year < _LATEST.year else _LATEST).timestamp()


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(min(seconds, _LATEST.timestamp()), UTC)


def check_future(when: When | None) -> None:
    if when is not None and timestamp(when) <= time.time():
        given = f"{when:%Y-%m-%d %H:%M}" if isinstance(when, datetime) else "That time"
        raise InputError(f"{given} has passed. Give a later time, or a span like 8h.")


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
