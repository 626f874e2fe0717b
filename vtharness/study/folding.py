"""Puts questions that one answer can settle as one, and holds back those that an earlier answer may remove."""

from collections.abc import Callable, Sequence
from textwrap import shorten
from typing import get_args

from vtharness.contracts.base import digest
from vtharness.contracts.outline import AMONG_CRITERIA, DEFINED_TWICE, Entry, Script
from vtharness.contracts.questions import LEAVE_OUT, NO_ESTIMATE, SET_ASIDE, Answer, Bearing, Question, question_id
from vtharness.contracts.study import Inputs, State
from vtharness.reasoners.briefs import USE_THE_LIST
from vtharness.roles.giving_up import giving_up
from vtharness.roles.loop import KEEP, NO_MATCH, RECORD
from vtharness.study.carrying import is_of_its_rows

SECONDARY, CONTROLS, METHOD, UNPLACED, DATA, CODES, RECORDS, ABSENT = FOLDS = (
    "secondary",
    "controls",
    "method",
    "passages",
    "data",
    "codes",
    "records",
    "absent",
)
ALL_ASIDE, DEFAULTS, ASK_EACH = "set them aside", "take each default", "ask about each"
ALL_LISTS = "use those lists"

_BY_ID = 'To treat one otherwise, answer with a line for it, "{id}: ...", and end with an option for the rest.'
_TEXTS = {
    SECONDARY: (
        "These cannot be run as they stand, and neither the cohort nor the primary estimate rests on them. Setting "
        "them aside also settles what else comes up: a variant is given up, and a secondary outcome or a subgroup "
        "takes its default if it has one. The read-back lists them, and `revise` or `answer` brings one back."
    ),
    CONTROLS: "These negative controls cannot be run as they stand. A calibrated estimate rests on those that remain.",
    METHOD: "These are not understood, and the primary estimate may rest on them. Set aside, they have no effect.",
    UNPLACED: (
        "These may bear on the study, and stand where they are not read. Set aside, they have no effect. A line such "
        'as "exclusion: new words" adds a part.'
    ),
    DATA: "The data leave these open about the covariates.",
    CODES: "These name conditions without codes, and a list is offered for each.",
    RECORDS: "These do not say whether a drug must have been given or only ordered, and this site records both.",
    ABSENT: "These name what no row of the source matches. Kept, it counts for nobody.",
}
_GIVEN_OR_ORDERED = ("given", "ordered")
_WAYS_OUT = (SET_ASIDE, LEAVE_OUT)
_NEED_NO_DESIGN = ("arm", "time_zero", "definition", "stray")


def folded(inputs: Inputs, derive: Callable[[Inputs], State]) -> State:
    """Derives again while an answer about all the secondary parts settles more of their questions."""
    while True:
        state = derive(inputs)
        script = state.inputs.script
        side = _of_secondary_parts(state.questions, script) if _has_design(state) else []
        standing = state.inputs.answers.get(_identity(SECONDARY, script))
        is_settled = standing.text == ALL_ASIDE if standing else inputs.accept_defaults and len(side) > 1
        given = [settling(one, script, by_default=not standing) for one in side if is_settled]
        new = {one.question.id: one for one in given if state.inputs.answers.get(one.question.id) != one}
        if not new:
            return state.model_copy(update={"questions": tuple(_shown(state))})
        inputs = state.inputs.model_copy(update={"answers": state.inputs.answers | new})


def settling(question: Question, script: Script, by_default: bool = False) -> Answer:
    """The answer that lets the study go on without a secondary part, or with it if there is a default.

    A variant takes no default unseen, since it would be published under its name whatever it had become.
    """
    entry = next(one for one in script.entries if one.id == question.about)
    usual = [question.default] * (question.default != NO_ESTIMATE)
    # A subgroup's passage may say more, so only the subgroup goes.
    options = [SET_ASIDE] if entry.part == "variant" else [*usual, LEAVE_OUT, SET_ASIDE]
    option = next((one for one in options if one in question.options), None)
    if option and not by_default:
        return Answer(question=question, text=option, is_unseen=True)
    answer = giving_up(entry)
    return answer.model_copy(update={"origin": "default" if by_default else "answer"})


def _shown(state: State) -> list[Question]:
    script, uncoded = state.inputs.script, [one for one in state.questions if one.uncoded]
    # An offered list only stands in, and other codes would find other rows.
    asked = [one for one in state.questions if not any(is_of_its_rows(one, other) for other in uncoded)]
    entries = {one.id: one for one in script.entries}
    side = _of_secondary_parts(asked, script)
    if not _has_design(state):
        # Any words may speak of the arms or of time zero, and be understood once those are.
        waiting = {one.id for one in script.entries if _is_as_written(one) and one.part not in _NEED_NO_DESIGN}
        asked = [one for one in asked if one not in side and not (one.topic == "wording" and one.about in waiting)]
        side = []
    groups: dict[str, list[Question]] = {name: [] for name in FOLDS} | {SECONDARY: side}
    for one in asked:
        if one not in side and (entry := entries.get(one.about)) and (name := _fold_of(one, entry)):
            groups[name].append(one)
    for name, group in groups.items():
        earlier = state.inputs.answers.get(_identity(name, script))
        # Two criteria are better asked apart, each with its own counts.
        if len(group) > 1 + (name in (CODES, RECORDS)) and not (earlier and earlier.text == ASK_EACH):
            asked = [*(one for one in asked if one not in group), _fold(name, group, script)]
    return _by_cause(asked, {one.id for one in entries.values() if one.part == "arm"})


def _has_design(state: State) -> bool:
    is_asked = any(one.about.startswith(("arm", "time_zero")) for one in state.questions)
    return not is_asked or "plan of the cohort" in state.graph


def _is_as_written(entry: Entry) -> bool:
    """Words that were typed as an answer, or handed in as a contract, are never set aside along with others."""
    return entry.reworded is None and not entry.given


def _of_secondary_parts(asked: Sequence[Question], script: Script) -> list[Question]:
    names = {one.id for one in script.entries if _is_as_written(one)}
    return [one for one in asked if one.bears_on == "secondary" and one.about in names]


def _fold_of(question: Question, entry: Entry) -> str | None:
    if entry.part in ("arm", "time_zero"):
        return None
    has_a_default = question.default not in (None, NO_ESTIMATE, SET_ASIDE)
    if entry.part == "analysis" and has_a_default and not entry.given and USE_THE_LIST not in question.options:
        return DATA
    if question.topic.startswith(NO_MATCH) and question.options == (KEEP,):
        return ABSENT
    if not _is_as_written(entry):
        return None
    if entry.part == "stray":
        return None if entry.doubt.startswith((AMONG_CRITERIA, DEFINED_TWICE)) else UNPLACED
    if question.topic == "wording" and set(question.options) == {NO_ESTIMATE, SET_ASIDE}:
        return METHOD
    if USE_THE_LIST in question.options:
        return CODES
    if question.bears_on == "calibration" and question.default == SET_ASIDE:
        return CONTROLS
    is_of_records = question.topic == RECORD and question.options == _GIVEN_OR_ORDERED
    return RECORDS if is_of_records and entry.part != "analysis" else None


def _identity(name: str, script: Script) -> str:
    """It holds while the document does, so a question that is answered in part keeps its id."""
    return question_id(name, name, digest(sorted(one.written for one in script.entries if one.written)))


def _fold(name: str, group: Sequence[Question], script: Script) -> Question:
    options, default = {
        SECONDARY: ((ALL_ASIDE, ASK_EACH), ALL_ASIDE),
        CONTROLS: ((ALL_ASIDE, ASK_EACH), ALL_ASIDE),
        ABSENT: ((KEEP, ASK_EACH), KEEP if all(one.default for one in group) else None),
        METHOD: ((NO_ESTIMATE, ALL_ASIDE, ASK_EACH), NO_ESTIMATE),
        UNPLACED: ((ALL_ASIDE, ASK_EACH), None),
        DATA: ((DEFAULTS, ASK_EACH), DEFAULTS),
        CODES: ((ALL_LISTS, ASK_EACH), None),
        RECORDS: ((*_GIVEN_OR_ORDERED, ASK_EACH), "given" if all(one.default == "given" for one in group) else None),
    }[name]
    reasons: dict[str, list[str]] = {}
    for one in group:
        reasons.setdefault(_reason(name, one, script), []).append(one.id if name == DATA else one.about)
    words = {one.about: shorten(one.words, 80) if name in (SECONDARY, CONTROLS, DATA) else one.words for one in group}
    lines = [f"{', '.join(dict.fromkeys(names))}: {reason}" for reason, names in reasons.items() if reason]
    return Question(
        id=_identity(name, script),
        about=name,
        topic=name,
        words="\n".join(f"{about}: {text}" for about, text in words.items()),
        text="\n".join([f"{_TEXTS[name]} {_BY_ID.format(id=next(iter(reasons.values()))[0])}", *lines]),
        options=options,
        default=default,
        bears_on=min((one.bears_on for one in group), key=get_args(Bearing).index),
        covers=tuple(group),
    )


def _reason(name: str, question: Question, script: Script) -> str:
    """What a fold says of one of its questions."""
    if name == DATA:
        return f"{question.text} Options: {'; '.join(question.options)}. Default: {question.default}."
    if name == SECONDARY and (taken := settling(question, script).text) not in _WAYS_OUT:
        return f'{question.topic}: "{taken}"'
    return "" if name == RECORDS else shorten(question.text, 140) if name in (SECONDARY, CONTROLS) else question.text


def _by_cause(asked: Sequence[Question], arms: set[str]) -> list[Question]:
    """The first of the questions with one cause stands for the others."""
    groups: dict[object, list[Question]] = {}
    for one in asked:
        # Each arm is offered its own words, without those that are not understood.
        offered = len(one.options) if one.about in arms and one.topic == "wording" else one.options
        groups.setdefault((one.cause or one.id, offered, one.default, one.bears_on), []).append(one)
    shown = []
    for first, *others in groups.values():
        names = ", ".join(one.about for one in others)
        also = f" The same is asked of {names}, where an option, codes or a definition given here hold too."
        shown.append(first.model_copy(update={"text": first.text + also, "covers": tuple(others)}) if others else first)
    return shown
