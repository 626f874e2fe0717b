"""Reads covariates that are given by domain and window, and what is left out of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import FROM_DAY_0, AnalysisReading
from vtharness.contracts.generated import Family, Generated, OfThePerson, OfTheRecord
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Bound, Window
from vtharness.documents.blocks import Text
from vtharness.reasoners.builtin.endpoints.phrases import UNIT, Phrase, Phrases, duration, folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, trimmed
from vtharness.reasoners.builtin.language import Unread

_PHRASES = Phrases("generated.txt")
_WINDOWS = ("through_zero", "before_zero", "terse", "running", "on_the_day")
_RECORDS, _PERSON = (*get_args(OfTheRecord), "primary"), get_args(OfThePerson)
_WITH_THE_DAY = "A window of the generated covariates that names no end includes the day of time zero, as OHDSI's do."
_MODEL = r"(?:the )?(?:(?:propensity(?: score)?|PS) (?:model|covariates)|(?:set of |generated )?covariates)"
_LEFT_OUT = r"(?:excluded|left out|removed|omitted)"
_EXCLUSIONS = tuple(
    Regex(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:the |specific )*(?:covariates|concepts) (?:to be |that are )?(?:{_LEFT_OUT}|to exclude)"
        rf"(?: from {_MODEL})?"
        r"(?: (?:are|is) (?:labell?ed|called) concepts to exclude, (?:which|and)(?: are| is)?)?"
        r"(?::| are| is| will be| composed of| consists? of| comprises?) (?P<names>.+)",
        rf"(?P<names>.+?) (?:are|is|were|will be) {_LEFT_OUT} from {_MODEL}",
        rf"(?:we (?:will )?)?(?:excluded?|remove|leave out) (?P<names>.+) from {_MODEL}",
    )
)
_EXCLUDING = Regex(r"(?i),? \(?(?:excluding|except(?: for)?|other than|but not) (?P<names>.+)")
_STUDY_DRUGS = Regex(
    r"(?:2 )?(?:(?:study|index|exposure|target and comparator) (?:drug|treatment|exposure|medication)s?"
    r"|(?:treatments|exposures|drugs)(?: of interest| under study| being compared)|exposures|arms)(?: themselves)?"
)


@dataclass
class _Line:
    """Domains that share their windows."""

    domains: list[Any] = field(default_factory=list)
    windows: list[Phrase] = field(default_factory=list)
    grouped: bool = False

    def families(self) -> Iterator[Family]:
        windows = [one for phrase in self.windows for one in _windows(phrase)]
        for domain in self.domains:
            of = "diagnosis" if domain == "primary" else domain
            grouped = self.grouped and domain in _RECORDS
            for window in windows if windows and domain in _RECORDS else [None]:
                yield Family(of=of, window=window, grouped=grouped, primary=domain == "primary")


def apart(item: Text, is_announced: bool) -> tuple[AnalysisReading, Text]:
    """What a list says by domain, and the list of its other members. `is_announced` after "large-scale"."""
    members = item.children or _before_all(item)
    read = [_lines(one) for one in members]
    is_by_domain = any(
        set(line.domains) & set(_RECORDS) and (is_announced or _is_wholesale(one, line))
        for one, lines in zip(members, read, strict=True)
        for line in lines
    )
    # One row such as "Drugs in the year before" may point to a list elsewhere. Several are a table of domains.
    is_by_domain = is_by_domain or sum(any(line.windows for line in lines) for lines in read) > 1
    if not is_by_domain or (item.children and trimmed(item.text)):
        return AnalysisReading(), item
    found: list[_Line] = []
    others: list[Text] = []
    for member, lines in zip(members, read, strict=True):
        found += lines
        if not lines and (facts := _facts_of(member)):
            found += [line for fact in facts for line in _lines(fact)]
            others += [fact for fact in facts if not _lines(fact)]
        elif not lines:
            others.append(member)
    families = tuple(dict.fromkeys(one for line in found for one in line.families()))
    is_terse = any(one.kind == "terse" for line in found for one in line.windows)
    reading = AnalysisReading(generated=Generated(families=families), notes=(_WITH_THE_DAY,) * is_terse)
    return reading, Text("", children=others)


def _before_all(item: Text) -> list[Text]:
    """Of "age, Charlson score and all drugs in the year before", the named members and the rest."""
    found = re.search(r"(?i)(?:[,;]|,? and) (?=all |every )", item.text)
    return [item] if _lines(item) or not found else [Text(item.text[: found.start()]), Text(item.text[found.end() :])]


def _is_wholesale(item: Text, line: _Line) -> bool:
    """ "Medications in the year before" may mean a list that is given elsewhere, and "all medications" cannot."""
    said = _phrases(item.text)
    is_of_records = any(re.search("occurrence|exposure|era|record", one.text) for one in said if one.kind in _RECORDS)
    return any(one.kind == "all" for one in said) or bool(line.windows and (item.children or is_of_records))


def _facts_of(item: Text) -> list[Text]:
    """The members under the heading "Demographics"."""
    found = re.fullmatch(r"(?i)demographics?(?::? ?|: (.+)| \((.+)\))", trimmed(item.text))
    listed = re.split(r",? and |, (?![^()]*\))", found[1] or found[2] or "") if found else []
    return [*map(Text, filter(None, listed)), *item.children] if found else []


def _phrases(text: str) -> list[Phrase]:
    return [one for one in _PHRASES.cover(folded(text)) if one.kind != "idle"]


def _lines(item: Text) -> list[_Line]:
    """Empty unless every word is known. Its sub-items can only be windows."""
    phrases = _phrases(item.text)
    below = [one for child in item.children for one in _phrases(child.whole())]
    if any(one.kind == "unknown" for one in phrases) or any(one.kind not in _WINDOWS for one in below):
        return []
    lines, kinds = [_Line()], {one.kind for one in phrases}
    for phrase in (*phrases, *below):
        if phrase.kind in _WINDOWS:
            lines[-1].windows.append(phrase)
        elif phrase.kind == "grouped":
            lines[-1].grouped = True
        elif phrase.kind != "all":
            lines += [_Line()] * bool(lines[-1].windows)
            is_a_heading = phrase.kind == "demographics" and kinds & set(_PERSON)
            lines[-1].domains += [] if is_a_heading else _PERSON if phrase.kind == "demographics" else [phrase.kind]
    dated = {bool(line.windows) for line in lines if set(line.domains) & set(_RECORDS)}
    # It is unclear which domains a window, or a grouping, then belongs to.
    is_unclear = len(dated) > 1 or any(
        line.grouped and not {*line.domains} <= {"diagnosis", "drug", *_PERSON} for line in lines
    )
    return lines if all(line.domains for line in lines) and not is_unclear else []


def _windows(phrase: Phrase) -> list[Window]:
    end = Bound(inclusive=phrase.kind != "before_zero")
    if phrase.kind == "running":
        return [Window(start=end, end=end, holds="any_part")]
    if phrase.kind == "on_the_day":
        return [Window(start=FROM_DAY_0, end=end)]
    lengths = re.findall(rf"(\d+)(?: (?:calendar |consecutive )?({UNIT})\b)?", phrase.text)
    starts = [Bound(offset=-duration(amount, unit or lengths[-1][1]), inclusive=True) for amount, unit in lengths]
    return [Window(start=one, end=end) for one in starts] or [Window(end=end)]


def left_out(reader: Reader, text: str) -> AnalysisReading | None:
    """Of a sentence that only says what no covariate is made from."""
    found = next(filter(None, (one.fullmatch(text) for one in _EXCLUSIONS)), None)
    is_of_others = found and re.search(r"(?i)\d ?%|\b(?:patients|missing|covariates|variables)\b", found["names"])
    return _without(reader, found["names"]) if found and not is_of_others else None


def before_excluding(reader: Reader, item: Text) -> tuple[Text, AnalysisReading]:
    """As in "all drugs, excluding the study drugs"."""
    found = _EXCLUDING.search(item.text)
    is_wholesale = found and re.search(r"(?i)large[- ]scale|\b(?:all|every)\b", item.text[: found.start()])
    if not found or not is_wholesale or re.search(r"(?i)\d ?%|\b(?:patients|those|people)\b", found["names"]):
        return item, AnalysisReading()
    names = found["names"].removesuffix(")") if "(" in found[0][:3] else found["names"]
    return replace(item, text=item.text[: found.start()]), _without(reader, names)


def _without(reader: Reader, names: str) -> AnalysisReading:
    names = re.sub(
        r"(?i)^(?:drug )?(?:use of|exposure to) |,? (?:and|with) (?:all )?(?:their|its) descendants", "", names
    )
    listed = [] if _STUDY_DRUGS.fullmatch(folded(names)) else reader.listed(trimmed(names))
    concepts = _concepts(reader, [one for one in listed if not _STUDY_DRUGS.fullmatch(folded(one))])
    own = {one.name.casefold() for one in find(reader.context.setting.arms, Concept)}
    others = tuple(one for one in concepts if one.name.casefold() not in own)
    return AnalysisReading(generated=Generated(without=others), implied=("generated",))


def _concepts(reader: Reader, names: Sequence[str]) -> Iterator[Concept]:
    for name in names:
        rule = reader.rule(name, "before")
        if not isinstance(rule, rules.Exists) or rule.events != rules.Events(concepts=rule.events.concepts):
            raise Unread(f'Only a drug, a diagnosis or a procedure can be left out of the covariates, not "{name}".')
        yield from rule.events.concepts
