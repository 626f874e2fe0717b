"""Puts questions that one answer can settle as one, and holds back those that an earlier answer may remove."""

import re
from collections.abc import Callable, Sequence
from textwrap import shorten

from vtharness.contracts.base import digest
from vtharness.contracts.endpoints import Outcome
from vtharness.contracts.outline import AMONG_CRITERIA, DEFINED_TWICE, Entry, Script
from vtharness.contracts.questions import Answer, Question, question_id
from vtharness.contracts.study import Inputs, State
from vtharness.reasoners.briefs import CODES_FOR, USE_THE_LIST
from vtharness.reasoners.builtin.endpoints.outcomes import is_about_follow_up, role_named_in
from vtharness.reasoners.builtin.routing import is_of_subgroups
from vtharness.roles.endpoints import NO_ESTIMATE, SET_ASIDE
from vtharness.roles.giving_up import giving_up

SECONDARY, METHOD, UNPLACED, DATA, CODES, RECORDS = FOLDS = (
    "secondary",
    "method",
    "passages",
    "data",
    "codes",
    "records",
)
ALL_ASIDE, DEFAULTS, ASK_EACH = "set them aside", "take each default", "ask about each"
ALL_LISTS = "use those lists"

_BY_ID = 'To treat one otherwise, answer with a line for it, "{id}: ...", and end with an option for the rest.'
_TEXTS = {
    SECONDARY: (
        "These cannot be run as they stand, and neither the cohort nor the primary estimate rests on them. Setting "
        "them aside also settles what else comes up about secondary outcomes, subgroups and variants: by its default "
        "if it has one. The read-back lists them, and `revise` or `answer` brings one back."
    ),
    METHOD: "These are not understood, and the primary estimate may rest on them. Set aside, they have no effect.",
    UNPLACED: (
        "These may bear on the study, and stand where they are not read. Set aside, they have no effect. A line such "
        'as "exclusion: new words" adds a part.'
    ),
    DATA: "The data leave these open about the covariates.",
    CODES: "These name conditions without codes, and a list is offered for each.",
    RECORDS: "These do not say whether a drug must have been given or only ordered, and this site records both.",
}
_GIVEN_OR_ORDERED = ("given", "ordered")
_WAYS_OUT = (SET_ASIDE, "leave it out")
# These are asked under the first outcome, for all of them.
_SHARED = ("grace", "observation of")
_OF_THE_DESIGN = re.compile(
    r"(?i)landmark|admission|index (?:event|stay|proc)|\b(?:study|other|opposing|opposite|either) (?:\w+ )?"
    r"(?:drug|treat)|\b(?:both|neither|arms?|comparator)\b|\bfirst \d+ ?h|\b0 ?[-–] ?\d+ ?h"
)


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
    """The answer that lets the study go on without a secondary part, or with it if there is a default."""
    options = [question.default] * (question.default != NO_ESTIMATE) + [*_WAYS_OUT]
    option = next((one for one in options if one in question.options), None)
    if option and not by_default:
        return Answer(question=question, text=option)
    answer = giving_up(next(one for one in script.entries if one.id == question.about))
    return answer.model_copy(update={"origin": "default" if by_default else "answer"})


def _shown(state: State) -> list[Question]:
    script, asked = state.inputs.script, list(state.questions)
    entries = {one.id: one for one in script.entries if one.reworded is None and not one.given}
    side = _of_secondary_parts(asked, script)
    if not _has_design(state):
        waiting = [
            one
            for one in asked
            if one.about in entries and entries[one.about].part not in ("arm", "time_zero", "stray")
            if one.topic == "wording" and _OF_THE_DESIGN.search(one.words)
        ]
        asked, side = [one for one in asked if one not in waiting and one not in side], []
    groups: dict[str, list[Question]] = {name: [] for name in FOLDS} | {SECONDARY: side}
    for one in asked:
        if one not in side and (entry := entries.get(one.about)) and (name := _fold_of(one, entry)):
            groups[name].append(one)
    for name, group in groups.items():
        earlier = state.inputs.answers.get(_identity(name, script))
        # Two criteria are better asked apart, each with its own counts.
        if len(group) > 1 + (name in (CODES, RECORDS)) and not (earlier and earlier.text == ASK_EACH):
            asked = [*(one for one in asked if one not in group), _fold(name, group, script)]
    return _by_cause(asked)


def _has_design(state: State) -> bool:
    is_asked = any(one.about.startswith(("arm", "time_zero")) for one in state.questions)
    return not is_asked or "plan of the cohort" in state.graph


def _secondary_parts(script: Script) -> list[Entry]:
    entries = [one for one in script.entries if not one.removed]
    roles = {
        one.id: one.given.role if isinstance(one.given, Outcome) else role_named_in(one.words)
        for one in entries
        if one.part == "outcome" and not is_about_follow_up(one.words)
    }
    primary = [name for name, role in roles.items() if role == "primary"]
    primary = primary or [name for name, role in roles.items() if not role][:1] or list(roles)[:1]
    return [
        one
        for one in entries
        if one.part == "variant"
        or (one.id in roles and one.id not in primary)
        or (one.part == "analysis" and one.words.lower().startswith("subgroup") and is_of_subgroups(one.words[:12]))
    ]


def _of_secondary_parts(asked: Sequence[Question], script: Script) -> list[Question]:
    """Words that were typed as an answer, or handed in as a contract, are always asked about by themselves."""
    names = {one.id for one in _secondary_parts(script) if one.reworded is None and not one.given}
    return [one for one in asked if one.about in names and not one.topic.startswith(_SHARED)]


def _fold_of(question: Question, entry: Entry) -> str | None:
    if entry.part == "stray":
        return None if entry.doubt.startswith((AMONG_CRITERIA, DEFINED_TWICE)) else UNPLACED
    if question.topic == "wording" and set(question.options) == {NO_ESTIMATE, SET_ASIDE}:
        return METHOD
    if USE_THE_LIST in question.options:
        return CODES
    if entry.part == "analysis":
        return DATA if question.default not in (None, NO_ESTIMATE, SET_ASIDE) else None
    return RECORDS if question.topic == "record" and question.options == _GIVEN_OR_ORDERED else None


def _identity(name: str, script: Script) -> str:
    """It holds while the document does, so a question that is answered in part keeps its id."""
    return question_id(name, name, digest(sorted(one.written for one in script.entries if one.written)))


def _fold(name: str, group: Sequence[Question], script: Script) -> Question:
    options, default = {
        SECONDARY: ((ALL_ASIDE, ASK_EACH), ALL_ASIDE),
        METHOD: ((NO_ESTIMATE, ALL_ASIDE, ASK_EACH), NO_ESTIMATE),
        UNPLACED: ((ALL_ASIDE, ASK_EACH), None),
        DATA: ((DEFAULTS, ASK_EACH), DEFAULTS),
        CODES: ((ALL_LISTS, ASK_EACH), None),
        RECORDS: ((*_GIVEN_OR_ORDERED, ASK_EACH), "given" if all(one.default == "given" for one in group) else None),
    }[name]
    reasons: dict[str, list[str]] = {}
    for one in group:
        reason = one.text.partition(", and this site")[0] if name == RECORDS else one.text
        reason += f" Options: {'; '.join(one.options)}. Default: {one.default}." * (name == DATA)
        if name == SECONDARY:
            taken = settling(one, script).text
            reason = (
                one.text.partition(". ")[0] if taken in _WAYS_OUT else f'{one.topic.partition(" of ")[0]}: "{taken}"'
            )
        reasons.setdefault(reason, []).append(one.id if name == DATA else one.about)
    words = {one.about: shorten(one.words, 80) if name in (SECONDARY, DATA) else one.words for one in group}
    lines = [f"{', '.join(dict.fromkeys(names))}: {reason}" for reason, names in reasons.items()]
    return Question(
        id=_identity(name, script),
        about=name,
        topic=name,
        words="\n".join(f"{about}: {text}" for about, text in words.items()),
        text="\n".join([f"{_TEXTS[name]} {_BY_ID.format(id=next(iter(reasons.values()))[0])}", *lines]),
        options=options,
        default=default,
        covers=tuple(group),
    )


def _by_cause(asked: Sequence[Question]) -> list[Question]:
    """The first of the questions with one cause stands for the others."""
    groups: dict[object, list[Question]] = {}
    for one in asked:
        # Each may offer its own words without those that are not understood.
        is_offered_alike = one.topic == "wording" and len(one.options) == 1 and one.text.startswith('"')
        cause = one.text if is_offered_alike else (_cause(one), one.options, one.default)
        groups.setdefault(cause, []).append(one)
    shown = []
    for first, *others in groups.values():
        names = ", ".join(one.about for one in others)
        also = f" The same is asked of {names}, where an option, codes or a definition given here hold too."
        shown.append(first.model_copy(update={"text": first.text + also, "covers": tuple(others)}) if others else first)
    return shown


def _cause(question: Question) -> str:
    if question.topic.startswith(CODES_FOR) or " of " in question.topic:
        return question.topic.casefold()
    if question.topic == "wording" and (unknown := re.match(r'Not understood: "[^.]*"\.', question.text)):
        return unknown[0].casefold()
    return question.text if question.topic == "record" else question.id
