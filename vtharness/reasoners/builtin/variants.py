"""Reads a sensitivity analysis: its name, and each thing in which it differs from the study."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from vtharness.contracts import words
from vtharness.contracts.base import first_problem
from vtharness.contracts.endpoints import Analysis, AnalysisReading, OutcomeReading, RiskWindow
from vtharness.contracts.joining import Contradiction, joined
from vtharness.contracts.protocol import Criterion, Period, Side, Variant
from vtharness.contracts.questions import LEAVE_OUT, SET_ASIDE
from vtharness.contracts.regex import Regex
from vtharness.contracts.rules import Record, Unrecordable
from vtharness.contracts.time import Duration
from vtharness.documents.blocks import read_item, sentences
from vtharness.reasoners.briefs import CriterionReading, Doubt, VariantsReading
from vtharness.reasoners.builtin.asking import WAIVE, answered
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.dates import read_date
from vtharness.reasoners.builtin.endpoints import read_analysis, read_outcome
from vtharness.reasoners.builtin.endpoints.covariates import LEAVE_THESE_OUT
from vtharness.reasoners.builtin.endpoints.phrases import UNIT, duration, folded
from vtharness.reasoners.builtin.endpoints.pieces import tidy
from vtharness.reasoners.builtin.language import Language

Changes = dict[str, Any]

_HOW = (
    'Give a variant its name and what differs, as in "Short landmark: the landmark is at 6 hours", '
    '"Five years: follow-up ends at 5 years", "Orders: arms by orders" or "No bleeds: exclude patients with ...".'
)
_NAME_WORDS, _NAME_LETTERS = 10, 60
_UNNAMED = Regex(r"(?i)(?:(?:a|the|pre-?specified) )*(?:(?:sensitivity|secondary) analys[ie]s|variants?)")
_PEOPLE = Regex(r"(?i)(?:(?:wo)?men|(?:fe)?males?|adults|children|elderly|older|younger|patients|aged?)\b")
_RESTRICTING = Regex(rf"{_PEOPLE.pattern}|(?:in|among|for|exclud\w+|restrict\w*|limit\w*) |.*\b(?:only|excluded)\b")
_CONTRAST = Regex(r"(?i)per[- ]protocol|as[- ]treated|intent(?:ion)?[- ]to[- ]treat|\bITT\b")
_ADDING = Regex(r"(?i)\b(?:also|additional(?:ly)?|in addition|further|as well)\b")
_JOIN, _REPLACE = "add them to the study's", "use these alone"
_ANALYSIS = r"(?:the )?(?:(?:primary|main|same) )?(?:analys[ie]s|study)"
_OPENING = Regex(
    r"(?i)(?:(?:(?:in|as) )?(?:an? )?(?:additional )?(?:sensitivity|secondary) analys[ie]s,? (?:will )?"
    r"|to (?:avoid|assess|test|address|check|reduce) [^,]*, |we (?:will |shall )?|also |additionally,? "
    rf"|(?:repeat|re-?run)s?(?: {_ANALYSIS})?,? (?:with |using |after )?"
    rf"|{_ANALYSIS} (?:is|are|was|were|will be) (?:repeated|re-?run),? (?:with |using |after )?"
    rf"|(?:the same )?as (?:in )?{_ANALYSIS},? (?:but|except that) (?:with )?)*"
)
_IDLE = (
    r"(?:with )?(?:the )?same (?:inclusion|eligibility)(?: logic| criteria)?"
    r"|(?:if|where) (?:both exist|available|feasible)"
    r"|(?:all else|everything else|otherwise) (?:is )?(?:unchanged|the same)"
)
_CLOSING = Regex(rf"(?i)(?:,? \(?(?:{_IDLE})\)?)+$")
_LENGTHS = rf"(?P<lengths>(?:\d+ (?:{UNIT} )?(?:, |, and |and |or )+)*\d+ {UNIT})"
_LANDMARK = [
    Regex(rf"(?:use |move |set )?{form}(?: (?:instead of|rather than) \d+(?: {UNIT})?)?")
    for form in (
        rf"landmarks?(?: times?)?(?: is| are| set| moved)*(?: at| of| to)? {_LENGTHS}",
        rf"{_LENGTHS} landmarks?",
    )
]
_RECORDS: dict[Record, str] = {
    "given": r"administrations?|doses given|doses administered",
    "ordered": r"(?:prescriptions?|orders?)(?: (?:/|or) (?:prescriptions?|orders?))?",
    "dispensed": r"dispensings?|dispensations?|pharmacy fills",
}
_RECORD = rf"(?:medication |drug )?(?:{'|'.join(_RECORDS.values())})(?: records)?"
_BY_RECORD = Regex(
    r"(?:use |(?:define |assign )?(?:arms|exposure|treatment)(?: is| are| defined| assigned| taken)* (?:by|from) )?"
    rf"(?P<one>{_RECORD})(?: (?P<how>instead of|rather than|vs|versus) (?P<other>{_RECORD}))?"
)
_PERIOD = Regex(
    r"(?i)(?:(?:restrict|limit)(?:ed|ing)? )?(?:the )?(?:enroll?ment(?: period)?|study period|index dates?|time zero)"
    r"(?: (?:is|runs|falls|must fall|restricted|limited|to))* (?:from|between) (?P<first>.+) (?:to|and) (?P<last>.+)"
)
_DROPS = Regex(r"(?:without|drop(?:ping)?|omit(?:ting)?)(?: criteri(?:on|a))? ((?:[ie]\d+(?: , | , and | and |$))+)")
_WHO = r"(?:(?:all |the )?(?:patients|stays|admissions|people|persons|subjects|those|anyone) )"
_ADDS: dict[Side, Regex] = {
    "exclusion": Regex(rf"(?i)exclud(?:e|es|ing) (?:{_WHO}(?:with )?)?(.+)"),
    "inclusion": Regex(
        rf"(?i)(?:(?:restrict|limit)(?:s|ed|ing)?(?: the (?:cohort|analysis))? to|(?:include )?only|in|among) "
        rf"(?:{_WHO}(?:with )?)?(.+)"
    ),
}
_TO_ITS_END = Regex(r"(?i)\b(?:ends?|until)\b")
_BESIDE = Regex(r",? and |, with |, ")


def read_variants(text: str, language: Language, context: Context) -> VariantsReading:
    item = tidy(read_item(text))
    label, body = _labelled(item.text)
    parts = [one for said in (body, *(child.whole() for child in item.children)) for one in _clauses(said)]
    reader = _Reader(language, context)
    try:
        parts = [*parts, *_CONTRAST.findall(label)] or [label]
        changes = reader.of_all(parts)
        # A label that says more than its words do is no mere name.
        if reader.of_design(label).keys() - changes.keys() or (_RESTRICTING.match(label) and not changes.get("adds")):
            changes = reader.of_all([f"only {label}" if _PEOPLE.match(label) else label, *parts])
        stated = changes["analysis"]
        if stated and (stated.covariates or stated.generated) and not _ADDING.search(text):
            changes["own_covariates"] = _replaces(context)
        landmarks = changes.pop("landmarks", [None])
        names = [_name(label, body, one, len(landmarks) > 1) for one in landmarks]
        variants = (
            Variant(name=name, text=text, landmark=one, **changes) for name, one in zip(names, landmarks, strict=True)
        )
        return VariantsReading(variants=tuple(variants))
    except Undecided as undecided:
        doubt = undecided.doubt
    except Contradiction:
        doubt = Doubt(text="It says two things that cannot both hold.")
    except ValidationError as error:
        doubt = Doubt(text=f"It was not read: {first_problem(error)}.")
    options = [one for one in doubt.options if one not in (WAIVE, SET_ASIDE, LEAVE_OUT, LEAVE_THESE_OUT)]
    default = doubt.default if doubt.default in options else SET_ASIDE
    text = doubt.text if options else f"{doubt.text.partition('. ')[0].rstrip('.')}. {_HOW}"
    raise Undecided(Doubt(text=text, topic=doubt.topic, options=(*options, SET_ASIDE), default=default))


def _replaces(context: Context) -> bool:
    if "covariates" not in context.answers:
        why = "It names covariates, and does not say whether they join the study's or replace them."
        raise Undecided(Doubt(text=why, topic="covariates", options=(_JOIN, _REPLACE)))
    return context.answers["covariates"] == _REPLACE


def _labelled(text: str) -> tuple[str, str]:
    if numbered := re.match(r"([A-Z]{1,2}\d+)[.)] (.+)", text, re.DOTALL):
        label, body = _labelled(numbered[2])
        return label or numbered[1], body
    label, colon, body = text.partition(":")
    if not colon or len(label.split()) > _NAME_WORDS:
        return "", text
    return _labelled(body.strip()) if _UNNAMED.fullmatch(label.strip()) else (label.strip(), body.strip())


def _name(label: str, body: str, landmark: Duration | None, is_one_of_several: bool) -> str:
    if landmark and (is_one_of_several or not label):
        return f"{label or 'Landmark'} ({words.duration(landmark)})"
    said = label or next(_clauses(body), body)
    return said if len(said) <= _NAME_LETTERS else said[:_NAME_LETTERS].rpartition(" ")[0] + " ..."


def _clauses(text: str) -> Iterator[str]:
    for sentence in sentences(text):
        for clause in re.split(r";(?![^()]*\))", sentence):
            opened = _OPENING.sub("", clause.strip(" .,"), count=1)
            if said := _CLOSING.sub("", f" {opened}").strip():
                yield said


class _Reader:
    def __init__(self, language: Language, context: Context) -> None:
        self._language, self._context = language, context

    def of_all(self, clauses: list[str]) -> Changes:
        changes: Changes = {}
        analysis = AnalysisReading()
        for found in (one for clause in clauses for one in self._of_parts(clause)):
            analysis = joined(analysis, found.pop("analysis", AnalysisReading()))
            for name, cell in found.items():
                if name in changes and name not in ("adds", "drops", "open_ended"):
                    raise Contradiction(name, name)
                changes[name] = changes[name] + cell if name in ("adds", "drops") and name in changes else cell
        if analysis.set_aside or analysis.not_followed or analysis.subgroups or analysis.look_back:
            raise Undecided(Doubt(text="A variant cannot do all that it says."))
        stated = Analysis(**{name: getattr(analysis, name) for name in Analysis.model_fields if name != "text"})
        return changes | {"follow_up": analysis.follow_up, "analysis": None if stated == Analysis() else stated}

    def _of_parts(self, clause: str) -> list[Changes]:
        """A clause may hold a change of the design and then another change."""
        for cut in _BESIDE.finditer(clause):
            if not self.of_design(clause) and (first := self.of_design(clause[: cut.start()])):
                return [first, *self._of_parts(clause[cut.end() :])]
        return [self.of_design(clause) or self._criterion(clause) or self._method(clause)]

    def of_design(self, clause: str) -> Changes:
        plain = folded(clause)
        if found := next(filter(None, (form.fullmatch(plain) for form in _LANDMARK)), None):
            lengths = re.findall(rf"(\d+)(?: ({UNIT})\b)?", found["lengths"])
            return {"landmarks": [duration(amount, unit or lengths[-1][1]) for amount, unit in lengths]}
        if found := _DROPS.fullmatch(plain):
            return {"drops": tuple(re.findall(r"[IE]\d+", found[1].upper()))}
        if (found := _BY_RECORD.fullmatch(plain)) and (record := self._other_record(found)):
            return {"records": (record,)}
        if found := _PERIOD.fullmatch(clause):
            first, last = (read_date(found[end], 0) for end in ("first", "last"))
            if (
                first
                and last
                and first[0]
                and last[0]
                and (first[1], last[1]) == (len(found["first"]), len(found["last"]))
            ):
                return {"period": Period(first=first[0][0], last=last[0][1])}
        return {}

    def _other_record(self, found: re.Match[str]) -> Record | None:
        """Of "A versus B", the one that the arms do not use."""
        sides = ["one", "other"] if found["how"] in ("vs", "versus") else ["one"]
        named = [record for side in sides for record, form in _RECORDS.items() if re.search(form, found[side])]
        used = {record for arm in self._context.setting.arms for record in arm.events.records}
        others = [record for record in named if len(named) == 1 or record not in used]
        return others[0] if len(others) == 1 else None

    def _criterion(self, clause: str) -> Changes:
        for side, form in _ADDS.items():
            if found := form.fullmatch(clause):
                reading = answered(found[1], side, self._language, self._context).proposal
                assert isinstance(reading, CriterionReading)
                if isinstance(reading.rule, Unrecordable):
                    raise Undecided(Doubt(text="No record can show what it adds."))
                added = Criterion(id=f"{side[0].upper()}1", text=found[1], **dict(reading))
                return {"adds": (added,)}
        return {}

    def _method(self, clause: str) -> Changes:
        with suppress(Undecided):
            found = read_outcome(clause, "follow_up", self._language, self._context)
            if isinstance(found, OutcomeReading) and not (found.rule or found.role or found.prior or found.ends_at):
                window = RiskWindow(**{name: getattr(found, name) for name in RiskWindow.model_fields})
                stated = AnalysisReading(follow_up=None if window == RiskWindow() else window)
                ends_otherwise = window.censoring and not window.horizon and _TO_ITS_END.search(clause)
                is_open = {"open_ended": True} if found.is_open_ended or ends_otherwise else {}
                return {"analysis": joined(stated, found.analysis or AnalysisReading())} | is_open
        return {"analysis": read_analysis(clause, self._language, self._context)}
