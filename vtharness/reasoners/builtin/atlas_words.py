"""ATLAS's print-friendly text, old and new, in the grammar's own words. What does not fit its forms is left alone."""

import re

from vtharness.contracts.regex import Regex

OBSERVED_ONLY = "ATLAS looks only inside the observation period. Here the whole record is read."

_KINDS = {
    "condition occurrence": "diagnosis",
    "drug exposure": "exposure",
    "procedure occurrence": "procedure",
    "procedure": "procedure",
    "device exposure": "record",
    "measurement": "measurement",
    "observation": "record",
    "visit occurrence": "record",
}
_KIND = "|".join(_KINDS)
_INDEX = r"(?:event )?(?:index|cohort entry)(?: start)? date"
_COUNT = Regex(
    r"(?i)^(?P<link>(?:and|or) )?(?:entry events )?(?:having |with )?"
    r"(?:(?P<sign>at least|at most|exactly) (?P<number>\d+)(?: occurrences? of an?)?|no) "
    rf"(?P<kind>{_KIND})s? of (?=.*(?:where event (?:starts|ends)|, (?:starting|ending)) )"
)
_WHEN = Regex(
    r"(?i),? (?:where event (?P<old>starts|ends)|(?P<new>starting|ending)) (?:"
    r"between (?P<first>\d[\d,]*|all) days (?P<from>before|after) and (?P<last>\d[\d,]*|all) days (?P<to>before|after)"
    r"|anytime (?P<open>on or before|prior to)|in the (?P<prior>\d+) days prior to"
    rf"|anytime up to (?P<until>\d+) days (?P<side>before|after)) {_INDEX}"
    r"(?P<anywhere>[;,]? (?:allow events outside(?: of)?(?: the)? observation period))?"
)
_SPANS_THE_DAY = Regex(
    rf"(?i),? (?:where event starts|starting) (?:between all days before and 0 days after|anytime on or before) "
    rf"{_INDEX} and (?:event ends|ending) between 0 days before and all days after {_INDEX}"
)
_OF_THE_EVENT = Regex(r"(?i)^(?:entry events )?with the following event criteria: ")
_OBSERVED = Regex(rf"(?i)^with continuous observation of at least (\d+) days prior and 0 days after {_INDEX}")
_RULE_NAME = Regex(r"(?i)^inclusion (?:criteria|rule) #\d+:")
_ATTRIBUTE = Regex(r"(?i)(?:where event|occurring within|for the first time|with value|starting|ending) ")


def is_attribute(text: str) -> bool:
    """It goes on from the line above it."""
    return bool(_ATTRIBUTE.match(text))


def is_observed_only(text: str) -> bool:
    return any(not found["anywhere"] for found in _WHEN.finditer(" ".join(text.split())))


def as_heading(text: str, whole: str) -> str:
    """A rule's name is never run."""
    is_name = _RULE_NAME.match(text) and "following" not in text and _WHEN.search(whole)
    return "all of the following:" if is_name else text


def in_plain_words(text: str) -> str:
    if not _WHEN.search(text):
        return _OBSERVED.sub(r"at least \1 days of prior observation", _OF_THE_EVENT.sub("", text))
    text = _COUNT.sub(_count, unquoted(text)).replace(" with value as number ", " ")
    return _WHEN.sub(_window, _SPANS_THE_DAY.sub(" overlapping day 0 to 0", text))


def unquoted(text: str) -> str:
    return re.sub(r"(?<=of )['‘]([^'‘’]+)['’]", r"\1", text)


def _count(found: re.Match[str]) -> str:
    sign, number, kind = (found["sign"] or "exactly").lower(), int(found["number"] or 0), _KINDS[found["kind"].lower()]
    if sign != "at least" and not number:
        return f"{found['link'] or ''}no {kind} of "
    return f"{found['link'] or ''}{sign} {number} {kind}{' records' * (kind != 'measurement')} of "


def _day(number: str, side: str) -> str:
    days = int(number.replace(",", ""))
    return f"day {-days if side.lower() == 'before' else days}"


def _window(found: re.Match[str]) -> str:
    opening = " that ended" * (found["old"] or found["new"]).lower().startswith("end")
    if found["open"]:
        return f"{opening} on or before day {0 if found['open'].lower() == 'on or before' else -1}"
    if found["prior"]:
        return f"{opening} from day -{found['prior']} to day -1"
    if found["until"]:
        return f"{opening} on or before {_day(found['until'], found['side'])}"
    first, last = found["first"].lower(), found["last"].lower()
    if "all" not in (first, last):
        return f"{opening} from {_day(first, found['from'])} to {_day(last, found['to'])}"
    if last != "all" and found["from"].lower() == "before":
        return f"{opening} on or before {_day(last, found['to'])}"
    if first != "all" and found["to"].lower() == "after":
        return f"{opening} on or after {_day(first, found['from'])}"
    return found[0]
