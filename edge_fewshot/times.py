"""Spans and moments as people type them."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from .errors import InputError

When = timedelta | datetime
"""A span from now, or a moment."""

_DAY = 86_400
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "mo": 31 * _DAY, "y": 366 * _DAY}
# Up to this many, a bare "m" may well be meant as months.
_MOST_MONTHS = 24
_UNIT = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|mo|months?|y|years?"
_PART = rf"([0-9]{{1,9}}(?:\.[0-9]+)?)\s*({_UNIT})(?![a-z])\s*"
_SPAN = f"(?:{_PART}){{1,5}}"
_DATE = r"\d{4}-\d\d-\d\d"
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LONGEST = timedelta(days=36_500)
# A later moment overflows in some time zones.
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)


def parse_span(text: str, erasing: bool = True) -> timedelta:
    """Such as 90s, 8h, 1h30m or 2 weeks. A span for `erasing` something must leave no doubt."""
    text = text.strip().lower()
    if text == "0":
        return timedelta()
    if not re.fullmatch(_SPAN, text):
        raise InputError(f"'{text}' is not a span of time. Write one like 30min, 8h or 7d.")
    (count, unit), *more = parts = re.findall(_PART, text)
    if erasing and unit == "m" and not more and float(count) <= _MOST_MONTHS:
        raise InputError(f"'{text}' could be minutes or months. Write {count}min or {count}mo.")
    seconds = sum(float(n) * _SECONDS.get(unit[:2], _SECONDS[unit[0]]) for n, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise InputError(f"'{text}' is more than a hundred years. Write a shorter span.")
    return timedelta(seconds=seconds)


def parse_when(text: str, erasing: bool = True) -> When:
    """A span, or a date with or without a time. Without a zone, it is this device's.

    For `erasing` something, a date lasts to its end.
    """
    text = text.strip()
    if re.fullmatch(_SPAN, text.lower()):
        return parse_span(text, erasing)
    try:
        if re.fullmatch(_DATE, text):
            text = f"{text}T{'23:59:59' if erasing else '00:00'}"
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"'{text}' is not a time. Write a span like 8h or 7d, or a date with the year "
            "first, like 2030-12-31 or '2030-12-31 17:00'."
        ) from None


def parse_bound(text: str, end: bool = False) -> float:
    """The start or `end` of a period in the past. A span counts back from now."""
    word = text.strip().lower()
    if word in _DAYS_AGO:
        word = str(date.today() - timedelta(_DAYS_AGO[word]))
    if re.fullmatch(_DATE, word):
        return timestamp(parse_when(word, erasing=end)) + end
    when = parse_when(text, erasing=False)
    return timestamp(-when if isinstance(when, timedelta) else when)


def parse_seconds(text: str) -> float:
    """Such as 2.5, 250ms, 1m20s, or 1:20 as a player shows it."""
    text = text.strip().lower()
    if clock := re.fullmatch(r"((?:[0-9]{1,6}:){0,2}[0-9]{0,6}\.?[0-9]+) *(ms)?", text):
        parts = enumerate(reversed(clock[1].split(":")))
        seconds: float = sum(float(part) * 60**place for place, part in parts)
        return min(seconds / (1000 if clock[2] else 1), _LONGEST.total_seconds())
    if not re.fullmatch(_SPAN, text):
        raise InputError(f"'{text}' is no length of time. Write one like 2.5, 250ms, 5min or 1:20.")
    return parse_span(text, erasing=False).total_seconds()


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


def local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def expiry_text(label: str, expires: datetime | None) -> str:
    """With the zone, because it may be read on a phone that has another."""
    if not expires:
        return f"'{label}' does not expire."
    return f"'{label}' will be erased at {local(expires)} {expires.astimezone():%Z}."


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
