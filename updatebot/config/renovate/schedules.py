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
    hours = {word: int(hour) % 12 + 12 * (half == "pm") for word, hour, half in bounds}
    is_monthly = _FIRST_OF_THE_MONTH in words
    if _KNOWN.sub("", words) or len(bounds) > len(hours) or (is_monthly and days):  # Cron would take either day.
        return None
    first, last = hours.get("after", 0), (hours.get("before") or 24) - 1
    span = "*" if not hours else f"{first}-{last}" if first <= last else f"{first}-23,0-{last}"
    return f"* {span} {'1' if is_monthly else '*'} * {','.join(days) or '*'}"
