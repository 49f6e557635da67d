"""Reads dates as people write them. dateutil is not used, because it invents missing parts."""

import datetime
import re
from collections.abc import Sequence

from kon.adr.vocabulary import fold

_MONTH_NAMES = (
    "january jan januar janvier janv enero ene janeiro gennaio januari января январь stycznia",
    "february feb februar février févr febrero fevereiro fev febbraio februari февраля lutego",
    "march mar märz mrz mars marzo março maart marts марта март marca",
    "april apr avril avr abril abr aprile апреля апрель kwietnia",
    "may mai mayo maio maggio mei maj мая май maja",
    "june jun juni juin junio junho giugno июня июнь czerwca",
    "july jul juli juillet juil julio julho luglio июля июль lipca",
    "august aug août agosto ago augustus augusti августа август sierpnia",
    "september sep sept septembre septiembre setembro settembre сентября сентябрь września",
    "october oct oktober okt octobre octubre outubro ottobre октября октябрь października",
    "november nov novembre noviembre novembro ноября ноябрь listopada",
    "december dec dezember dez décembre diciembre dic dezembro dicembre desember декабря grudnia",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in fold(names).split()}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|o)?"
_IN_DIGITS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR} ?[-‐‑–/._年년] ?(?P<month>\d\d?) ?[-‐‑–/._月월] ?(?P<day>\d\d?)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)[-/.] ?{_YEAR}",
        # Only at the start, since `10.04.22` further on is as likely to be a version.
        r"^\W{0,3}(?P<day>\d\d)(?P<mark>\.)(?P<month>\d\d)\.(?P<year>\d\d)(?!\.\d)",
        # With slashes and a short year, only a day in the middle shows the order: `7/24/21`.
        r"^\W{0,3}(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/(?P<year>\d\d)(?!/)",
        rf"{_YEAR} ?[-/_年년] ?(?P<month>\d\d|\d(?=[月월]))(?![-/]\d)",
        rf"(?<![-/.])(?P<month>\d\d?)/{_YEAR}",
    )
]
_IN_WORDS = [
    re.compile(rf"\b{form}\b")
    for form in (
        rf"{_DAY} ?(?:of |de )?{_MONTH} ?(?:del? )?{_YEAR}",
        rf"{_MONTH} {_DAY} {_YEAR}",
        rf"{_YEAR} {_MONTH} {_DAY}",
        rf"{_MONTH} (?:del? )?{_YEAR}",
        rf"{_YEAR} {_MONTH}",
    )
]


_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[-/] ?(\d\d?)[-/] ?(\d{4}|\d\d)(?!\d)")


def is_day_first(texts: Sequence[str]) -> bool | None:
    """Tell from a date like 22-01-2021 in which order an author writes. None if none shows it."""
    orders = set()
    for text in texts:
        for first, second, year in _DAY_AND_MONTH.findall(text[:200]):
            if len(year) == 4 and max(int(first), int(second)) > 12:
                orders.add(int(first) > 12)
    return orders.pop() if len(orders) == 1 else None


def earliest_date(texts: Sequence[str], day_first: bool | None) -> str | None:
    """Return the earliest of the texts' dates. None if one that cannot be read may be earlier."""
    dates = [read_date(text, day_first) for text in texts]
    earliest = min((date for date in dates if date), default=None)
    for text, date in zip(texts, dates, strict=True):
        unread = None if date else _DAY_AND_MONTH.search(text[:200])
        if earliest and unread and _full_year(unread[3]) <= int(earliest[:4]):
            return None
    return earliest


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 2000 + int(digits)


def read_date(text: str, day_first: bool | None = None) -> str | None:
    """Return the text's first date as YYYY-MM-DD or YYYY-MM. None if it is ambiguous or unreal.

    `day_first` says how to read 03/04, if that is known.
    """
    text = text[:200]
    words = fold(text)
    found = [match for form in _IN_DIGITS if (match := form.search(text))]
    found += [match for form in _IN_WORDS if (match := form.search(words))]
    if not found:
        return None
    parts = min(found, key=lambda match: match.start()).groupdict()
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    day = int(parts.get("day", 1))
    if "mark" in parts:
        if month > 12:
            month, day = day, month
        elif day <= 12 and day != month and parts["mark"] != ".":
            if day_first is None:
                return None  # 03/04 is March or April; only the dotted form is day-first everywhere
            if not day_first:
                month, day = day, month
    try:
        date = datetime.date(_full_year(parts["year"]), month, day).isoformat()
    except ValueError:
        return None
    if "day" not in parts:
        return date[:7]
    return date
