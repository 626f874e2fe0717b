"""Reads one criterion, with its sub-items and its missing-value policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from vtharness.contracts.protocol import Side
from vtharness.contracts.rules import Unrecordable
from vtharness.documents.blocks import Text, read_item, sentences
from vtharness.reasoners.briefs import CriterionReading
from vtharness.reasoners.builtin import frames
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import ALL, Clause, Draft, Misfit, clauses, each_clause
from vtharness.reasoners.builtin.language import Language, Meanings, Unread
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.logic import Statement, filled
from vtharness.reasoners.builtin.rules import rule_of

_MOST_READINGS = 64
_JOINERS = {"OR": 1, "AND": ALL}


def read_criterion(text: str, side: Side, language: Language, context: Context) -> CriterionReading:
    if frames.is_unrecordable(text):
        return CriterionReading(rule=Unrecordable())
    reading = _Reading(side, language, context)
    rule = reading.item(read_item(text), is_root=True).the_one(lambda statement: rule_of(context, statement.draft))
    if len(reading.verdicts) > 1:
        raise Unread("It says two things about patients with no value. Keep one.")
    return CriterionReading(rule=rule, if_unknown=min(reading.verdicts, default=None))


@dataclass
class _Reading:
    side: Side
    language: Language
    context: Context
    verdicts: set[frames.Verdict] = field(default_factory=set)

    def item(self, item: Text, is_root: bool = False) -> Meanings:
        whole = self.language.words(item.whole())
        first, *others = [self.language.words(sentence) for sentence in sentences(item.text)] or [[]]
        if others and frames.is_label(first, others[0]) and not frames.missing_policy(others[0], whole):
            first, *others = others
        members = []
        for child in item.children:
            words = self.language.words(child.text)
            if not child.children and is_root and frames.missing_policy(words, whole):
                others.append(words)
            else:
                members.append(child)
        first, verdict = frames.split_policy(first)
        for verdict_or_none in [
            *([verdict] if verdict else []),
            *(frames.missing_policy(words, whole) for words in others),
        ]:
            if not verdict_or_none:
                raise Unread("It has a second sentence that is not about missing values. Make it one sentence.")
            if not is_root:
                raise Unread("A sub-item has its own rule for missing values. State one for the whole criterion.")
            self.verdicts.add(verdict_or_none)
        if frames.sides(first) - {self.side}:
            raise Unread(
                f"It stands among the {self.side} criteria, but its words say the opposite. Reword or move it."
            )
        words = frames.unframed(first)
        return self._header(words, members) if members else self._sentence(words)

    def _sentence(self, words: Sequence[Word]) -> Meanings:
        meanings = self.language.meanings(words, "statement")
        colon = next((place for place, word in enumerate(words) if word.type in ("COLON", "DEFINED")), 0)
        if frames.is_label(words[:colon], words[colon + 1 :]) and not self._makes_sense(meanings):
            return self._sentence(words[colon + 1 :])
        plainer = frames.without_idle_words(words)
        return self._sentence(plainer) if len(plainer) < len(words) and not meanings.drafts else meanings

    def _makes_sense(self, meanings: Meanings) -> bool:
        try:
            meanings.the_one(lambda statement: rule_of(self.context, statement.draft))
        except Unread:
            return any(
                clause.subjects.family == "following" for one in meanings.drafts for clause in clauses(one.draft)
            )
        return True

    def _header(self, words: list[Word], members: list[Text]) -> Meanings:
        joiners: set[int | None] = set()
        options: list[list[Draft]] = []
        for member in members:
            opening, _, rest = member.text.partition(" ")
            if opening.upper() in _JOINERS:
                joiners.add(_JOINERS[opening.upper()])
                if not rest:
                    continue
                member = Text(rest, children=member.children)
            meanings = self.item(member)
            if not meanings.drafts:
                raise meanings.failure()
            joiners |= {statement.loose_end for statement in meanings.drafts}
            options.append([statement.draft for statement in meanings.drafts])
        joiners -= {None}
        if len(joiners) > 1:
            raise Unread('Its sub-items mix "and" with "or". Nest them to show how they group.')
        combinations = list(islice(product(*options), _MOST_READINGS + 1))
        if len(combinations) > _MOST_READINGS:
            raise Unread("Its sub-items can be read in too many ways. Word them more plainly.")
        header = self._announcing(words)
        drafts: list[Statement] = []
        objections: list[str] = []
        for statement, combination in product(header.drafts, combinations):
            try:
                drafts.append(Statement(_fill(statement.draft, combination, next(iter(joiners), None)), None))
            except Misfit as misfit:
                objections += misfit.args
        if not drafts:
            raise header.failure(objections)
        return Meanings(words, drafts, objections, "statement")

    def _announcing(self, words: list[Word]) -> Meanings:
        """The header, with "the following" supplied where it is only implied."""
        if any(word.type == "FOLLOWING" for word in words):
            return self._sentence(words)
        while words and words[-1].type == "COLON":
            words = words[:-1]
        following, colon = Word("FOLLOWING", None, ":", 0, 0), Word("COLON", None, ":", 0, 0)
        meanings = self._sentence([*words, following])
        return meanings if meanings.drafts else self._sentence([*words, colon, following])


def _fill(header: Draft, members: Sequence[Draft], joined_by: int | None) -> Draft:
    if sum(clause.subjects.family == "following" for clause in clauses(header)) != 1:
        raise Misfit

    def fill(clause: Clause) -> Draft:
        return filled(clause, members, joined_by) if clause.subjects.family == "following" else clause

    return each_clause(header, fill)
