"""Finds what a study can teach: a person's answers, and the failures that were repaired."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from vtharness.contracts import code_words
from vtharness.contracts.base import Contract
from vtharness.contracts.outline import Entry
from vtharness.contracts.questions import (
    CODES_FOR,
    OR_ITS_HISTORY,
    USE_THE_LIST,
    WITHOUT_HISTORY,
    Answer,
    Question,
    without_history,
)
from vtharness.contracts.study import Revision
from vtharness.knowledge.facts import GroundingFacts, Role
from vtharness.knowledge.lessons import Lesson, Source, binding_topic, mark, part_of
from vtharness.knowledge.lists import Names
from vtharness.knowledge.packs import Library, merged
from vtharness.onboarding.memory.scopes import Reach, reach_of
from vtharness.onboarding.memory.screening import Screen, has_safe_literals, quotes
from vtharness.reasoners.builtin.glossary import mentions
from vtharness.reasoners.builtin.site_names import is_of_the_site, read_site_names
from vtharness.reasoners.builtin.uncoded import codes_given, only_codes, same_for
from vtharness.roles.definitions import Definition, definition_of, definitions_of
from vtharness.roles.follow_up import THROUGHOUT
from vtharness.roles.ground import CLOCK
from vtharness.study import folding
from vtharness.study.recalling import NAME_OF, known_as, shown, would_settle
from vtharness.study.study import Study

_UNSAFE = "it has a name, number or date that could be a patient's"
_LISTS_NAMES = ("suspicious names of ", "brand names of ", "items of ")
_HINTS, _LAST_REPLY = "## The analyst's answers", "## Your last reply"
_ROLES: dict[str, Role] = {"arm": "Cohort", "time_zero": "Cohort"}
_ROLES |= {"inclusion": "Eligibility", "exclusion": "Eligibility"}


@dataclass(frozen=True)
class Finding:
    lesson: Lesson
    may_widen: bool = False
    written: str = ""
    """The passage or the question, for the person who decides. It is not kept."""


class Passed(Contract):
    """An answer or a change that teaches nothing."""

    about: str
    topic: str
    why: str


def gather(study: Study, library: Library) -> list[Finding | Passed]:
    gatherer = _Gatherer(study, library)
    return [*gatherer.answers(), *gatherer.words(), *gatherer.bindings()]


class _Gatherer:
    def __init__(self, study: Study, library: Library) -> None:
        self._study, self._library, self._log = study, library, study.log()
        self._state = state = self._log[-1].state
        self._entries = {one.id: one for one in state.inputs.script.entries}
        self._screen, self._names = Screen(state, library), Names(library)
        self._grounding = so_far.grounding if (so_far := state.contracts or state.plans_so_far) else None
        cautions = merged(library.sections("Grounding"), GroundingFacts).cautions
        # Whether a limit on ages can be borne depends on the criterion.
        self._cautions = {topic for topic, one in cautions.items() if one.ages_from is None}

    def _origins(self, revision: Revision, question: str) -> tuple[Source, ...]:
        name, at = self._study.path.resolve().name, revision.at.replace(microsecond=0)
        return (Source(study=name, revision=revision.number, question=question, by=revision.by, at=at),)

    def _role(self, about: str) -> Role:
        entry = self._entries.get(about)
        return _ROLES.get(entry.part, "Endpoint") if entry else "Cohort"

    # Options

    def answers(self) -> Iterator[Finding | Passed]:
        bindings = self._grounding.bindings.values() if self._grounding else ()
        of_the_site = {CLOCK, *(topic for one in bindings for topic in one.traits), *self._cautions}
        for answer in (one for one in self._state.answered if one.origin != "learned"):
            question, reach = answer.question, reach_of(answer, of_the_site)
            if isinstance(reach, str):
                yield Passed(about=question.about, topic=question.topic, why=reach)
            elif question.lists and answer.text in (USE_THE_LIST, WITHOUT_HISTORY):
                yield from self._lists(answer)
            else:
                yield self._option(answer, reach)

    def _given(self, answer: Answer) -> tuple[Source, ...]:
        def has_it(revision: Revision) -> bool:
            then = revision.state.inputs.answers.get(answer.question.id)
            return bool(then and then.text == answer.text and then.is_a_persons)

        return self._origins(next(filter(has_it, self._log)), answer.question.id)

    def _lists(self, answer: Answer) -> Iterator[Finding]:
        """Whoever has seen a list with history codes has seen the list without them."""
        terms = self._names.terms
        for name, codes in answer.question.lists.items():
            usual = without_history(name)
            yield self._list(answer, name, codes, USE_THE_LIST if name == usual else answer.text)
            if codes == code_words.codes(terms.suggested_codes(name)) and name == f"{usual}{OR_ITS_HISTORY}":
                yield self._list(answer, usual, code_words.codes(terms.suggested_codes(usual)), USE_THE_LIST)

    def _list(self, answer: Answer, name: str, codes: str, taken: str) -> Finding:
        lesson = Lesson(
            form="list",
            scope="concept",
            role="Interpretation",
            topic=f"{CODES_FOR} {name}",
            answer=taken,
            asked=mark(codes),
            quoted="" if self._screen.suspects(codes) else codes,
            origins=self._given(answer),
        )
        return Finding(lesson, may_widen=answer.text == USE_THE_LIST, written=answer.question.words)

    def _option(self, answer: Answer, reach: Reach) -> Finding | Passed:
        question = answer.question
        suspects = self._screen.suspects(question.words, question.about)
        if reach.scope != "site" and quotes((question.topic, *question.options), suspects):
            return Passed(about=question.about, topic=question.topic, why=_UNSAFE)
        narrowed = {
            "site": {"asked": mark(question.text)} if question.topic in self._cautions else {},
            "concept": {"asked": mark(question.text), "quoted": self._common_names(question)},
            "words": self._of_its_words(question) | {"asked": mark(question.text)},
        }[reach.scope]
        lesson = Lesson(
            form="option",
            scope=reach.scope,
            role=self._role(question.about),
            topic=question.topic,
            answer=answer.text,
            among=tuple(sorted(question.options)),
            # That the records last for 90 days does not say that they last for a year.
            within_days=question.followed_days if answer.text == THROUGHOUT else 0,
            origins=self._given(answer),
        )
        return Finding(
            lesson.model_copy(update=narrowed),
            reach.may_widen,
            question.words if reach.scope == "words" else question.text,
        )

    def _of_its_words(self, question: Question) -> dict[str, str]:
        quoted = "" if self._screen.suspects(question.words, question.about) else question.words
        return {"scope": "words", "part": part_of(question.about), "words": mark(question.words), "quoted": quoted}

    def _common_names(self, question: Question) -> str:
        candidates = [each for one in self._grounding.concepts for each in one.candidates] if self._grounding else []
        names = {name for one in candidates for name in (*one.suspect, *(each.label for each in one.brand_only))}
        is_listing = question.topic.startswith(_LISTS_NAMES)
        return "; ".join(
            sorted(one for one in names if is_listing and one in question.text and self._screen.is_common(one))
        )

    # New words

    def words(self) -> Iterator[Finding | Passed]:
        for entry in self._entries.values():
            if entry.reworded and not (entry.removed or entry.lessons) and entry.part != "stray":
                found = self._definition(entry) if entry.part == "definition" else self._rewording(entry)
                yield from [Passed(about=entry.id, topic="new words", why=found)] if isinstance(found, str) else found

    def _changes(self, entry: Entry) -> list[tuple[Revision, Revision]]:
        """Before and after each change of its words, since they last stood as written."""

        def reworded(revision: Revision) -> str | None:
            return next((one.reworded for one in revision.state.inputs.script.entries if one.id == entry.id), None)

        changes: list[tuple[Revision, Revision]] = []
        for before, after in pairwise(self._log):
            if reworded(before) != reworded(after):
                changes = [*changes, (before, after)] if reworded(before) else [(before, after)]
        return changes

    def _rewording(self, entry: Entry) -> list[Finding] | str:
        changes = self._changes(entry)
        asked = [_asked(before, lambda one: one.about == entry.id) for before, _ in changes]
        failures = [one for one in asked[0] if _is_unread(one)] if asked else []
        if not entry.written or not failures or not all(asked):
            return "it changes this protocol, and repairs no passage that was unread"
        if entry.id not in self._state.readings or any(one.about == entry.id for one in shown(self._state)):
            return "it is not read yet"
        question, origins = failures[0], self._origins(changes[-1][1], failures[0].id)
        if question.words == entry.written and (codes := codes_given(question, entry.words)):
            return self._own_codes(question, codes, origins)
        defined = [one for one in definitions_of(self._state.inputs.script) if not is_of_the_site(one.meaning)]
        own = [*(name for one in defined for name in one.names), *(one.name for one in self._state.inputs.codes.lists)]
        if any(mentions(entry.words, name) for name in own) or any(_adds_passages(*one) for one in changes):
            return "its new words need other passages or lists of this study"
        unsafe = self._screen.suspects(entry.written, entry.id)
        if self._screen.suspects(entry.words, entry.id) or quotes([question.topic], unsafe):
            return _UNSAFE
        lesson = Lesson(
            form="rewording",
            scope="words",
            role="Interpretation",
            topic=question.topic,
            answer=entry.words,
            part=part_of(entry.id),
            words=mark(entry.written),
            quoted="" if unsafe else entry.written,
            origins=origins,
        )
        return [Finding(lesson, written=entry.written)]

    def _own_codes(
        self, question: Question, given: Mapping[str, str], origins: tuple[Source, ...]
    ) -> list[Finding] | str:
        """In place of a list that was offered, they are what this protocol means by the name."""
        findings = []
        for name, codes in given.items():
            if self._screen.suspects(f"{without_history(name)} {codes}", question.about):
                return _UNSAFE
            lesson = Lesson(
                form="codes",
                scope="concept",
                role="Interpretation",
                topic=f"{CODES_FOR} {name}",
                answer=code_words.codes(only_codes(codes)),
                origins=origins,
            )
            if question.lists:
                lesson = lesson.model_copy(update=self._of_its_words(question))
            findings.append(Finding(lesson, may_widen=bool(question.lists), written=question.words))
        return findings

    def _definition(self, entry: Entry) -> list[Finding] | str:
        found, changes = definition_of(entry), self._changes(entry)
        if not found or not changes or entry.written:
            return "it changes this protocol, and answers no question"
        name, before, after = found.names[0], changes[0][0], changes[-1][1]
        if is_of_the_site(found.meaning):
            return self._site_name(found, before, after)
        terms, key = self._names.terms, same_for(name, self._names.terms)
        lacking = ((one, each) for one in _asked(before, lambda _: True) for each in one.uncoded)
        asked = [(one, each) for one, each in lacking if same_for(without_history(each), terms) == key]
        if not asked or not only_codes(found.meaning):
            return "it says what this protocol means by a name"
        question, uncoded = asked[0]
        return self._own_codes(question, {uncoded: found.meaning}, self._origins(after, question.id))

    def _site_name(self, found: Definition, before: Revision, after: Revision) -> list[Finding] | str:
        name, names = found.names[0], self._names
        key = known_as(name, names)
        lacking = _asked(before, lambda one: would_settle(name, one, names))
        listing = _asked(
            before,
            lambda one: one.topic.startswith(_LISTS_NAMES) and known_as(one.topic.split(" of ", 1)[1], names) == key,
        )
        if not (asked := lacking or listing) or not (listed := read_site_names(name, found.meaning, "")):
            return "it changes this protocol, and answers no question"
        if not names.fits_unit(listed) or any(one.about == found.id for one in shown(self._state)):
            return "it is not read yet"
        values = [*((one.code, one.system == "local") for one in listed.codes), *((one, False) for one in listed.drugs)]
        if self._screen.suspects(name, asked[0].about) or not all(self._screen.is_common(*one) for one in values):
            return "it has a name or code that few patients have, or none"
        lesson = Lesson(
            form="definition",
            scope="concept",
            role="Grounding",
            topic=f"{NAME_OF}{key}",
            answer=found.meaning.rstrip(" .;"),
            asked="" if lacking else mark(asked[0].text),
            quoted=name,
            origins=self._origins(after, asked[0].id),
        )
        return [Finding(lesson, written=asked[0].words)]

    # A model's bindings

    def bindings(self) -> Iterator[Finding | Passed]:
        if not self._grounding or not self._state.results:
            return
        proposed = {name: self._grounding.bindings[name] for name in self._grounding.proposed}
        requests = [one.request for one in self._study.exchanges() if one.request] if proposed else []
        hints = [one for one in self._state.answered if one.question.takes_note]
        learned = {one.question.topic for one in self._state.answered if one.origin == "learned"}
        skills = {one.name: one.hash for one in self._library.skills}
        for kind in dict.fromkeys(one.kind for one in proposed.values()):
            topic = binding_topic(kind)
            own = [one for one in requests if one.form == "BindingsForm" and f"of the kind `{kind}`" in one.material]
            hinted = [one.question.id for one in hints if one.question.words == topic]
            if topic in learned or not (hinted or any(one.fault for one in own)):
                continue
            bindings = {name: one for name, one in proposed.items() if one.kind == kind}
            lookups = [name for one in bindings.values() if one.lookup for _, name in one.lookup]
            bindings |= {name: one for name, one in proposed.items() if name in lookups}
            # A person's hints and the model's own replies are in the briefs too, and never passed the boundary.
            texts = [one.material.partition(_HINTS)[0] + one.history.partition(_LAST_REPLY)[0] for one in own]
            if skills != self._state.manifest.skills:
                yield Passed(about="source", topic=topic, why="the skills have changed since the model read them")
            elif not all(has_safe_literals(one, texts) for one in bindings.values()):
                yield Passed(about="source", topic=topic, why=_UNSAFE)
            else:
                first = next(one for one in self._log if one.state.results)
                lesson = Lesson(
                    form="bindings",
                    scope="site",
                    role="Grounding",
                    topic=topic,
                    answer=", ".join(bindings),
                    asked=mark(self._library.hash("Grounding")),
                    bindings=bindings,
                    origins=self._origins(first, hinted[0] if hinted else "a failed check"),
                )
                yield Finding(lesson)


def _asked(revision: Revision, test: Callable[[Question], bool]) -> list[Question]:
    """Open then, or settled by a default. A fold's own question is about no passage."""
    defaulted = (one.question for one in revision.state.answered if not one.is_a_persons and one.origin != "learned")
    return [one for one in (*shown(revision.state), *defaulted) if one.topic not in folding.FOLDS and test(one)]


def _is_unread(question: Question) -> bool:
    return question.topic == "wording" or question.topic.startswith(CODES_FOR) or not question.options


def _adds_passages(before: Revision, after: Revision) -> bool:
    earlier = {one.id for one in before.state.inputs.script.entries}
    return any(one.id not in earlier and one.part != "definition" for one in after.state.inputs.script.entries)
