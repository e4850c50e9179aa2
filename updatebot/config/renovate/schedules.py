"""Renovate's schedules in words, such as "after 10pm and before 5am every weekday", as cron expressions."""

from __future__ import annotations

import re

_DAYS = {
    "weekend": "6,0",
    "weekday": "1-5",
    "sunday": "0",
    "monday": "1",
    "tuesday": "2",
    "wednesday": "3",
    "thursday": "4",
    "friday": "5",
    "saturday": "6",
}
_HOUR = re.compile(r"(after|before) (\d{1,2})(?::00)? ?(am|pm)")
_FIRST_OF_THE_MONTH = "the first day of the month"
_KNOWN = re.compile(
    rf"{_HOUR.pattern}|{_FIRST_OF_THE_MONTH}|({'|'.join(_DAYS)})s?|at any time|\b(every|on|and|day)\b|[\s,]"
)


def as_cron(text: str) -> str | None:
    """None unless every word is understood."""
    if text.startswith("* "):
        return text
    words = text.lower()
    days = [number for day, number in _DAYS.items() if day in words]
    bounds = _HOUR.findall(words)
    hours = {word: _hour_of_day(int(hour), half) for word, hour, half in bounds}
    has_unknown_words = bool(_KNOWN.sub("", words))
    repeats_a_bound = len(bounds) > len(hours)
    if has_unknown_words or repeats_a_bound:
        return None
    is_monthly = _FIRST_OF_THE_MONTH in words
    if is_monthly and days:
        return None  # Cron would fire on either day, and Renovate needs both.
    day_of_month = "1" if is_monthly else "*"
    weekdays = ",".join(days) or "*"
    return f"* {_hour_field(hours)} {day_of_month} * {weekdays}"


def _hour_of_day(hour: int, half: str) -> int:
    return hour % 12 + 12 if half == "pm" else hour % 12


def _hour_field(hours: dict[str, int]) -> str:
    if not hours:
        return "*"
    first = hours.get("after", 0)
    end = hours.get("before") or 24  # "before 12am" is the end of the day.
    last = end - 1
    return f"{first}-{last}" if first <= last else f"{first}-23,0-{last}"
