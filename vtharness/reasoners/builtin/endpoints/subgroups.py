"""Reads a list of subgroups. A factor, such as sex or diabetes, gives one for each of its levels."""

import re
from functools import partial

from vtharness.contracts import rules
from vtharness.contracts.endpoints import Subgroup
from vtharness.contracts.questions import LEAVE_OUT
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin.endpoints.covariates import alone
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.endpoints.traits import AT_BASELINE, most_recent, truth_of
from vtharness.reasoners.builtin.language import Unread
from vtharness.reasoners.builtin.truths import negation

_PEOPLE = r"(?:patients|participants|people|persons|individuals|those)"
_BOTH_WAYS = Regex(
    rf"(?i)(?:{_PEOPLE} )?(?:with (?:and|or|vs\.?|versus) (?:{_PEOPLE} )?without|(?:the )?presence (?:or absence )?of) "
    r"|,? \((?:yes ?(?:/|or|vs\.?|versus|,) ?no|present ?(?:/|or|vs\.?|versus) ?absent|with (?:and|or|vs\.?"
    r"|versus) without)\)|: yes ?(?:/|or|vs\.?|versus|,) ?no\b| status\b"
)
_SEXES = Regex(r"(?i)(?:sex|gender)(?:(?: \(|: )(?:(?:fe)?males?|(?:wo)?men|\W|and|or|vs|versus)+)?")
_LEVEL = Regex(r"(?i)[<>=\d]|(?:below|under|above|over|at least|at most|less than|more than|older|younger|between)\b")
_FIRST_LEVEL = Regex(
    rf"(?i)(.+?)(?: groups?| categor(?:y|ies))?(?: ?[:(] ?| |(?=[<>]))(?<![-\w])(?={_LEVEL.pattern[4:]})|(.+?)(?=[<>])"
)
_VERSUS = Regex(r"(?i),? (?:vs\.?|versus) ")


def subgroups_of(reader: Reader, item: Text, are_factors: bool) -> list[Subgroup]:
    """`are_factors` after "by"."""
    found: list[Subgroup] = []
    for text in _factors(reader, item):
        levels = partial(_levels, reader, text, are_factors)
        found += alone(reader, "subgroup", text, levels, default=LEAVE_OUT) or ()
    return found


def _factors(reader: Reader, item: Text) -> list[str]:
    text = trimmed(item.text)
    if item.children and text:
        return [f"{text}: {', '.join(trimmed(child.text) for child in item.children)}"]
    if item.children:
        return [one for child in item.children for one in _factors(reader, child)]
    factors: list[str] = []
    for piece in reader.listed(re.sub(rf"(?i)\bwith and (?:{_PEOPLE} )?without\b", "with or without", text)):
        is_level = _LEVEL.match(piece) or (
            re.fullmatch(r"(?i)(?:fe)?males?|(?:wo)?men", piece) and factors[-1:] and ":" in factors[-1]
        )
        factors += [f"{factors.pop()}, {piece}" if factors and is_level else piece]
    return factors


def _levels(reader: Reader, text: str, is_factor: bool) -> list[Subgroup]:
    is_factor = is_factor or text.lower().startswith("by ")
    text = re.sub(r"(?i)^(?:by|in|among) ", "", text)
    if _SEXES.fullmatch(AT_BASELINE.sub("", text)):
        return [Subgroup(name=sex, rule=rules.Sex(sex=sex)) for sex in ("female", "male")]
    if re.fullmatch(r"(?i)age(?: groups?)?", text):
        raise Unread('It needs a cut-off, such as "age below 65 and 65 or older".')
    plain = _BOTH_WAYS.sub("", text)
    # A label only names its levels: "Indication: sepsis vs trauma", "Old age (age >= 65)".
    label, rest = reader.partition(plain, "COLON")
    if _VERSUS.search(rest) and not _LEVEL.match(rest) and not reader.has(label, "TERM", "NOT", "NUMBER", "CODES"):
        plain = text = rest
    plain = re.sub(r"(?i)^(?:old(?:er)?|young(?:er)?|advanced) age \((age .+)\)$", r"\1", plain)
    names = _compared(reader, plain)
    if len(names) > 1:
        return [Subgroup(name=name, rule=_truth(reader, name)) for name in names]
    rule = _truth(reader, plain)
    is_condition = isinstance(rule, rules.Exists) and not re.match(rf"(?i){_PEOPLE}|with\b", plain)
    if not (is_factor or is_condition or plain != text):
        return [Subgroup(name=text, rule=rule)]
    prefixes = ("with ", "without ") if isinstance(rule, rules.Exists) else ("", "not ")
    return [
        Subgroup(name=prefix + plain, rule=one) for prefix, one in zip(prefixes, (rule, negation(rule)), strict=True)
    ]


def _compared(reader: Reader, text: str) -> list[str]:
    """Each level of "age (<65, 65-74 vs >=75 years)" as words of its own."""
    text = re.sub(r"(?<![\d.])(\d+(?:\.\d+)?) ?\+", r">=\1", _VERSUS.sub(", ", text))
    subject, inside = bracketed(text)
    if inside and _LEVEL.match(inside):
        levels, after = reader.listed(re.sub(r" or (?=[<>])", ", ", inside)), ""
    else:
        first, *levels = reader.split(text, "COMMA") or [""]
        found = _FIRST_LEVEL.match(first)
        if not levels or not all(map(_LEVEL.match, levels)) or not found:
            return [first, *levels] if len(levels) == 1 and not reader.has(text, "OR") else [text]
        subject, levels = found[1] or found[2], [first[found.end() :], *levels]
    # The last level's unit and window are those of all.
    last = re.match(
        r"(?i).*?\d(?: (?:or|and) (?:more|older|over|above|higher|less|younger|below))?(?![\d.]|-\d| to \d"
        r"| and \d)(.*)",
        levels[-1],
    )
    after = last[1] if last else ""
    subject = re.sub(r"(?i) (?:groups?|categor(?:y|ies))$", "", subject)
    return [f"{subject} {level}{after if level[-1].isdigit() and level is not levels[-1] else ''}" for level in levels]


def _truth(reader: Reader, text: str) -> rules.Truth:
    """Levels must not overlap, so a threshold is of the most recent result."""
    plain = AT_BASELINE.sub("", text)
    rule = truth_of(reader, plain, is_at_baseline=plain != text)
    if isinstance(rule, rules.Exists) and rule.events.concepts[0].domain == "measurement":
        raise Unread(f'It needs a cut-off, such as "{plain} below 60 and 60 or more".')
    return rule if re.search(r"(?i)\bany\b", text) else most_recent(rule)
