"""A simulated analyst, who knows a hospital as its shipped pack describes it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from vtharness.contracts.concepts import Code
from vtharness.contracts.questions import CODES_FOR, USE_THE_LIST, Question, without_history
from vtharness.knowledge.facts import ChoiceFacts, GroundingFacts
from vtharness.knowledge.lessons import mark
from vtharness.knowledge.lists import Names
from vtharness.knowledge.packs import load_library, merged
from vtharness.knowledge.terminology import has_words
from vtharness.onboarding.draft.decisions import LEAVE_OUT, ROWS, TABLES, TIMES, Decision
from vtharness.onboarding.draft.pack import DraftedPack
from vtharness.onboarding.draft.validity import EVERY_ROW
from vtharness.onboarding.memory.learning import Proposal
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.builtin.uncoded import with_answered_codes
from vtharness.roles.cautions import GO_ON
from vtharness.study.recalling import would_settle


class Analyst:
    def __init__(self, pack: str) -> None:
        truth = load_library([pack])
        self._names, self._site = Names(truth), merged(truth.sections("Grounding"), GroundingFacts)
        self._choices = merged([one for skill in truth.skills for one in skill.sections], ChoiceFacts).choices

    def settle(self, pack: DraftedPack, is_thorough: bool) -> int:
        """Corrects the draft's wrong guesses, and if thorough confirms the others. Returns how many it answered."""
        answered: set[str] = set()
        while given := {
            one.question.id: text
            for one in pack.record.decisions
            if one.question.id not in answered and ((text := self._of_the_draft(one)) != one.taken or is_thorough)
        }:
            pack.answer(given)
            answered |= given.keys()
        return len(answered)

    def _of_the_draft(self, decision: Decision) -> str:
        """Where the true pack does not decide between the options, the draft's guess stands."""
        question, bindings = decision.question, self._site.bindings.values()
        options = question.options
        if question.topic == TIMES:
            times = {one.fields.get("time", "") for one in bindings if one.table.casefold() == question.about}
            true = [one for one in options if any(has_words(time, one) for time in times)]
            return true[0] if len(true) == 1 else decision.taken
        if question.topic == TABLES and LEAVE_OUT in options:
            table = question.about.partition(" as ")[0]
            is_read = any(one.table.casefold() == table and one.kind in decision.kinds for one in bindings)
            others = [one for one in (decision.taken, *options) if one != LEAVE_OUT]
            return others[0] if is_read else LEAVE_OUT
        if question.topic == ROWS and EVERY_ROW in options:
            table, _, column = question.about.rpartition(".")
            steps = [str(one.steps) for one in bindings if table in map(str.casefold, one.tables)]
            if steps:
                return options[0] if any(has_words(one, column) for one in steps) else EVERY_ROW
        return decision.taken

    def answers(self, asked: Sequence[Question], lists: Mapping[str, str]) -> dict[str, str]:
        """To those that it can answer. `lists` are the codes that the protocol means, by the word that they follow."""
        given: dict[str, str] = {}
        for question in asked:
            own = {one.id: self._answer(one, lists) for one in question.covers}
            own = own if question.about == question.topic else {question.id: self._answer(question, lists)}
            for identity, text in own.items():
                if text and not (text.startswith("definition:") and text in given.values()):
                    given[identity] = text
        return given

    def _answer(self, question: Question, lists: Mapping[str, str]) -> str | None:
        is_uncoded = question.topic == "wording" or question.topic.startswith(CODES_FOR)
        if is_uncoded and (codes := _true_codes(question, lists)):
            return codes
        if question.options == (GO_ON,):
            return GO_ON
        policy = self._choices.get(question.topic)
        if policy and policy.use in question.options:
            return policy.use
        # The protocols' references follow the defaults wherever the words leave a choice.
        return self._site_name(question) or question.default

    def things_in(self, question: Question) -> tuple[str, ...]:
        """What it asks about, the same under any wording: conditions by their usual names, unread words, or topics."""
        things: list[str] = []
        for one in question.covers or (question,):
            names = [without_history(name).casefold() for name in one.uncoded]
            things += names or [mark(one.words) if one.topic == "wording" else one.topic]
        return tuple(dict.fromkeys(things))

    def _site_name(self, question: Question) -> str | None:
        for binding, held in self._site.holds.items():
            kind = {"measurement": "tests", "drug": "drugs"}.get(self._site.bindings[binding].kind)
            for name, one in held.items():
                if kind and (one.codes or one.names) and would_settle(name, question, self._names):
                    listed = " or ".join(f'"{value}"' for value in one.codes or one.names)
                    return f"definition: {name}: {kind} {'with item codes' if one.codes else 'named'} {listed}"
        return None


def site_rules(studies: Sequence[Sequence[Proposal]]) -> set[str]:
    """The proposals to widen: two or more of these studies gave that answer, and none gave another.

    It judges each offered list, so it never makes them all the site's.
    """
    given = [{(one.lesson.role, one.lesson.topic.casefold(), one.lesson.answer) for one in own} for own in studies]
    times = Counter(one for own in given for one in own)
    answers = Counter((role, topic) for role, topic, _ in times)
    rules = {(role, topic) for (role, topic, _), count in times.items() if count > 1 and answers[role, topic] == 1}
    proposals = (one for own in studies for one in own if one.may_widen and not one.trusts_all_lists)
    return {one.id for one in proposals if (one.lesson.role, one.lesson.topic.casefold()) in rules}


def _true_codes(question: Question, lists: Mapping[str, str]) -> str | None:
    """An offered list is taken only if it is the protocol's own."""
    meant = {word: codes for word, codes in lists.items() if re.search(rf"\b{word}\b(?! \(ICD)", question.words)}
    if not meant:
        return None
    if set(map(_codes, question.lists.values())) == set(map(_codes, meant.values())):
        return USE_THE_LIST
    first, *others = meant.values()
    if not others and question.topic != "wording" and with_answered_codes(question, first):
        return first
    return re.sub(rf"\b({'|'.join(meant)})\b", lambda word: f"{word[0]} ({meant[word[0]]})", question.words)


def _codes(text: str) -> frozenset[Code]:
    found = read_codes(normalised(text), 0)
    return frozenset(found[0] if found else ())
