"""Decisions that were taken before, kept so that a revision asks only about what it changes."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from vtharness.contracts.base import Contract, digest, find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.memo import Memo
from vtharness.contracts.protocol import AtEvent, Design, FirstUse, Landmark
from vtharness.knowledge.facts import InterpretationFacts, Role
from vtharness.knowledge.packs import merged
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners.briefs import (
    CODES_FOR,
    Bindings,
    BindTask,
    Brief,
    Doubt,
    ReadTask,
    Reasoner,
    Searches,
    SearchTask,
    Setting,
    Task,
)

P = TypeVar("P")

_OF_ARMS = re.compile(
    r"(?:study|trial|index|other|either|assigned) (?:drug|treatment|medic|agent|therap)|comparator|\barms?\b",
    re.IGNORECASE,
)
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class Standing(Contract):
    proposal: str | None = None
    doubt: Doubt | None = None
    notes: tuple[str, ...] = ()
    arms: str | None = None
    """The hash of the arms, if it rests on them."""
    round: int = 0
    has_failed: bool = False
    """The model gave nothing that can be used, so the next `run` asks it again."""

    def outcome(self, expected: type[P]) -> P | Doubt | None:
        return _adapter(expected).validate_json(self.proposal) if self.proposal else self.doubt


def narrowed(task: Task) -> Task:
    """Without what a passage cannot refer to, so that a change there does not send it to a model again."""
    if not isinstance(task, ReadTask):
        return task
    setting, design = task.setting, task.setting.time_zero
    said = {word for word in words_of(task.words) if len(word) > 3}
    narrow = Setting(
        arms=tuple(arm.model_copy(update={"text": ""}) for arm in setting.arms if task.part != "arm"),
        time_zero=_bare(design),
        definitions=tuple(
            one for one in setting.definitions if has_words(task.words, one.name) or said >= _telling(one.name) > set()
        ),
    )
    return task.model_copy(update={"setting": narrow})


def _bare(design: Design | None) -> Design | None:
    match design:
        case Landmark():
            return Landmark(anchor=design.anchor, after=design.after)
        case AtEvent():
            return AtEvent(anchor=design.anchor, assigned=design.assigned, same_encounter=design.same_encounter)
    return design and FirstUse()


def _telling(name: str) -> set[str]:
    return {word for word in words_of(name) if len(word) > 3}


def key(generation: int, reasoner: Reasoner, selector: Selector, role: Role, brief: Brief, record: "Record") -> str:
    task, defined = brief.task, []
    if isinstance(task, ReadTask):
        defined = list(map(record.hash_of, task.setting.definitions))
        task = task.model_copy(update={"setting": task.setting.model_copy(update={"definitions": ()})})
    if reasoner.is_model and isinstance(task, ReadTask):
        task = task.model_copy(update={"setting": task.setting.model_copy(update={"arms": ()})})
    library = selector.library
    skills = library.hash(role) if selector.policy == "staged" else [skill.hash for skill in library.skills]
    # What a drug is searched by may come from the study's own list.
    classes = merged(library.overlay, InterpretationFacts).classes if isinstance(task, SearchTask) else {}
    listed: list[object] = [classes[one.name] for one in find(task, Concept) if one.name in classes] if classes else []
    if any(topic.startswith(CODES_FOR) for topic in brief.answers):
        # And the list that an answer took may be the study's own, under another name.
        listed += merged(library.overlay, InterpretationFacts).conditions.items()
    return digest(
        "standing", generation, reasoner.name, selector.policy, role, task, brief.answers, skills, *listed, *defined
    )


class Record:
    def __init__(self, memo: Memo, retries: bool) -> None:
        self._memo, self._retries = memo, retries
        self._seen: set[str] = set()
        self._hashes: dict[int, tuple[Concept, str]] = {}

    def hash_of(self, concept: Concept) -> str:
        """Taken once, since every passage rests on all the long code lists before it."""
        if id(concept) not in self._hashes:
            self._hashes[id(concept)] = concept, digest(concept)
        return self._hashes[id(concept)][1]

    def recall(self, key: str, task: Task) -> Standing:
        known = Standing.model_validate_json(self._memo.recall(key) or "{}")
        if known.has_failed and self._retries and key not in self._seen:
            known = Standing(round=known.round + 1)
            self._memo.remember(key, known.model_dump_json())
        self._seen.add(key)
        has_lapsed = isinstance(task, ReadTask) and known.arms not in (None, digest(task.setting.arms))
        return Standing(round=known.round) if has_lapsed else known

    def remember(self, key: str, task: Task, outcome: Contract, notes: tuple[str, ...], round_: int) -> None:
        doubt = outcome if isinstance(outcome, Doubt) else None
        arms = None
        if isinstance(task, ReadTask):
            shared = set(find(outcome, Concept)) & set(find(task.setting.arms, Concept))
            asks = doubt and doubt.cause == "a model asks"
            arms = digest(task.setting.arms) if shared or asks or _OF_ARMS.search(task.words) else None
        found_nothing = isinstance(task, BindTask) and outcome == Bindings(bindings={}) and task.kind != "person"
        standing = Standing(
            proposal=None if doubt else outcome.model_dump_json(),
            doubt=doubt,
            notes=notes,
            arms=arms,
            round=round_,
            has_failed=doubt.cause == "a model failed" if doubt else found_nothing or outcome == Searches(searches=()),
        )
        self._memo.remember(key, standing.model_dump_json())
