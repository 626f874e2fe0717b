"""The rules of the privacy boundary. `boundary` applies them to everything that a model is told of a source."""

import re
from dataclasses import replace

from vtharness.catalog.tallies import Tally
from vtharness.contracts.regex import Regex
from vtharness.sources.engine import Column, Table

SMALL = 11

_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?\b|\b\d\d?:\d\d\b"
    r"|\d\d?[ -]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ,-]*\d\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? (?:\d\d?,? )?\d{4}"
)
_IDENTIFYING = Regex(rf"{_DATE}|\S+@\S+|\d{{3}}[- ]\d{{2,3}}[- ]\d{{4}}|\w*\d{{6}}\w*", re.IGNORECASE)
_ODD_NAME = Regex(rf"{_DATE}|@|\d{{7}}|^[\W\d]{{5,}}$", re.IGNORECASE)
_CALENDAR = Regex(rf"{_DATE}|^(?:19|2[01])\d\d(?:[-/]?[01]\d(?:[0-3]\d)?|-?[qw]\d\d?)?$", re.IGNORECASE)
# Names are compared without their separators, since LastName and last_name are both in use.
_PERSONAL_STEMS = Regex(
    r"(?:first|last|given|family|middle|full|maiden|patient|person|kin|contact)s?(?:name|nm)|nameofthe(?:patient|person)"
    r"|(?:entered|signed|ordered|given|verified|created|updated|reviewed|recorded)by|surname|forename|address|street"
    r"|zipcode|postal|postcode|phone|email|medicalrecordnumber|comment|narrative|remark|freetext|birth|provider"
    r"|physician|doctor|surgeon|attending|consultant|nurse|clinician|prescriber|pharmacist|caregiver|employer"
)
_PERSONAL_WORDS = Regex(r"\b(?:(?:pat|pt) ?(?:name|nm)|city|town|zip|ssn|mrn|notes?|born|dob|dod|author|user|staff)\b")
_TEMPORAL = Regex(r"(?:date|time|dttm|_dt|_ts|_at|_on|_by|day|week|month|quarter|year)$")
_HEADER_WORDS = Regex(
    r"id$|date|time|code|name|type|value|patient|person|status|desc|key|num|unit|label|start|sex|gender|dose|drug"
    r"|_(?:cd|dt|ts|no|nm|sk)$"
)
_LONGEST_VALUE, _LONGEST_TEXT, _WORDY = 80, 200, 7
_FEW_VALUES = 12


def count(exact: int) -> str:
    """Rounded, so that a small count cannot be had as the difference of two large ones."""
    if exact < SMALL:
        return f"under {SMALL}"
    return f"{SMALL} to 20" if exact <= 20 else f"about {round(exact, min(-1, 2 - len(str(exact)))):,}"


def rounded(exact: int) -> int:
    """As `count`, for where a number is needed: 5 stands for 1 to 10, and 15 for 11 to 20."""
    if exact <= 20:
        return 15 if exact >= SMALL else 5 * bool(exact)
    return round(exact, min(-1, 2 - len(str(exact))))


def share(part: int, whole: int) -> str:
    if part < SMALL:
        return f"under {SMALL}"
    return (
        "all or nearly all" if whole - part < max(SMALL, whole / 20) else f"about {round(100 * part / whole, -1):.0f}%"
    )


def as_shown(table: Table, withheld: frozenset[str], with_comments: bool) -> Table | None:
    """None for a table that is withheld, or that may be one patient's or have a patient's row as its header."""
    names = [one.name for one in table.columns]
    odd = {name for name in names if _ODD_NAME.search(name)}
    is_untyped = not any(one.type for one in table.columns)
    if table.name in withheld or (is_untyped and (odd or not any(map(_HEADER_WORDS.search, names)))):
        return None
    if re.search(r"\d{7}", table.name) and not re.search(r"(?<!\d)(?:19|20)\d\d[01]\d[0-3]\d(?!\d)", table.name):
        return None

    def comment(text: str) -> str:
        return _IDENTIFYING.sub("[withheld]", " ".join(text.split()))[:300] * with_comments

    columns = (replace(one, comment=comment(one.comment)) for one in table.columns)
    kept = tuple(one for one in columns if f"{table.name}.{one.name}" not in withheld and one.name not in odd)
    return replace(table, comment=comment(table.comment), columns=kept)


def is_personal(column: Column) -> bool:
    """By its name, type or comment, it holds dates, people or free text."""
    described = re.sub(r"[\W_]+", " ", f"{column.name} {column.comment}".casefold())
    is_temporal = bool(_TEMPORAL.search(column.name) or re.search("DATE|TIME", column.type))
    return is_temporal or bool(_PERSONAL_WORDS.search(described) or _PERSONAL_STEMS.search(described.replace(" ", "")))


def looks_personal(tally: Tally, patients: int) -> bool:
    """By its cells: free text, or many values of which a patient has one, as with surnames and birthplaces."""
    is_trait = tally.distinct > _FEW_VALUES and tally.pairs < 1.1 * patients
    return is_trait or tally.longest > _LONGEST_TEXT or tally.mean_words > _WORDY


def may_show(value: str, is_code: bool) -> bool:
    """A long number passes only as the code of a dictionary."""
    return len(value) <= _LONGEST_VALUE and not (
        _CALENDAR.search(value) or (_IDENTIFYING.search(value) and not is_code)
    )
