"""Reads one criterion, with its sub-items and its missing-value policy."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from typing import cast

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Side
from vtharness.contracts.rules import AllOf, Truth, Unrecordable
from vtharness.contracts.words import rule as in_words
from vtharness.documents.blocks import Text, read_item, sentences
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.briefs import CODES_FOR, NO_CODES, CriterionReading, Doubt
from vtharness.reasoners.builtin import atlas_words, frames, history, idioms
from vtharness.reasoners.builtin.asides import without_asides
from vtharness.reasoners.builtin.context import Context, StandIns, Undecided
from vtharness.reasoners.builtin.drafts import ALL, Clause, Draft, Misfit, clauses, each_clause
from vtharness.reasoners.builtin.groups import filled
from vtharness.reasoners.builtin.language import Ambiguous, Language, Meanings, Unread
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.logic import Statement
from vtharness.reasoners.builtin.names import GRADES, key_of, names_of
from vtharness.reasoners.builtin.naming import DEFINED, LISTED
from vtharness.reasoners.builtin.phrasing import phrased, with_least_counts
from vtharness.reasoners.builtin.rules import rule_of
from vtharness.reasoners.builtin.shorthand import with_own_event, with_shorthand
from vtharness.reasoners.builtin.tidying import tidied, with_pressures
from vtharness.reasoners.builtin.unrecordable import is_unrecordable

_MOST_READINGS, _MOST_SHOWN = 64, 4
_COLON = Word("COLON", None, ":", 0, 0)
_JOINERS = {"OR": 1, "AND": ALL}


@dataclass(frozen=True)
class Understood:
    """A criterion's reading, and what it took for granted."""

    reading: CriterionReading
    words: tuple[Word, ...] = ()
    listed: tuple[Concept, ...] = ()
    """The concepts that have the terminology's codes, not the protocol's."""
    undirected: Doubt | None = None
    """Set if a window was read as before time zero, though it names no direction."""

    @property
    def uncoded(self) -> list[str]:
        return [one.name for one in find(self.reading, Concept) if NO_CODES in one.codes]


def read_criterion(text: str, side: Side, language: Language, context: Context) -> CriterionReading:
    """Raises `Undecided` unless the words, with the answers so far, leave nothing open."""
    found = understood(text, side, language, context, placeholders=False)
    rule, offer = history.completed(found.reading.rule, found.listed, context)
    if doubt := offer or found.undirected:
        raise Undecided(doubt)
    return found.reading.model_copy(update={"rule": rule})


def understood(text: str, side: Side, language: Language, context: Context, placeholders: bool) -> Understood:
    item = _plainer(tidied_item(text, language), context)
    if is_unrecordable(item.whole()):
        return Understood(CriterionReading(rule=Unrecordable()))
    try:
        return _read(item, _Reading(side, language, context, language.criterion_words, not item.children), placeholders)
    except Unread:
        # A name beside codes may hold any word, also one that trials use otherwise: "direct current cardioversion".
        plain = language.words(item.whole())
        if any(word.type == "CODES" for word in plain) and plain != language.criterion_words(item.whole()):
            with suppress(Unread):
                return _read(item, _Reading(side, language, context, language.words, not item.children), False)
        raise


def _read(item: Text, reading: "_Reading", placeholders: bool) -> Understood:
    meanings, context = reading.item(item, is_root=True), reading.context
    if len(reading.verdicts) > 1:
        raise Unread("It says two things about patients with no value. Keep one.")
    words = tuple(reading.words(item.whole()))
    try:
        found = _finished(meanings, words, context, StandIns())
    except Unread as unread:
        if not placeholders or _has_more_than_names(words):
            raise
        try:
            found = _finished(meanings, words, context, StandIns(placeholders=True))
        except Unread:
            raise unread from None
    if reading.side == "exclusion" and _joins_names_by_and(found):
        raise Unread('Among exclusions, "A and B" often means either. Write "A or B", or "both A and B".')
    verdict = min(reading.verdicts, default=None)
    return replace(found, reading=found.reading.model_copy(update={"if_unknown": verdict}))


def tidied_item(text: str, language: Language) -> Text:
    def tidy(item: Text) -> Text:
        spellings = names_of(language.terminology).spellings
        # A pressure is high when either number is. "Below 140/90" may mean both, and "below 90/60" either.
        text = with_pressures(tidied(item.text, spellings), "or", ">=?|≥|above|over|(?:greater|higher) than|at least")
        return replace(item, text=text, children=list(map(tidy, item.children)))

    return tidy(read_item(text))


def _plainer(item: Text, context: Context) -> Text:
    text, children = item.text, item.children
    while children and atlas_words.is_attribute(children[0].text) and not children[0].children and text[-1:] != ":":
        text, children = f"{text} {children[0].text}", children[1:]
    text = atlas_words.as_heading(text, item.whole()) if children else atlas_words.in_plain_words(text)
    text = without_asides(text, context.setting.time_zero, bool(children))
    text = text if children else idioms.spelled_out(text, context)
    return replace(item, text=text, children=[_plainer(child, context) for child in children])


def _finished(meanings: Meanings, words: tuple[Word, ...], context: Context, stand_ins: StandIns) -> Understood:
    """Where the protocol gives codes, a reading that needs no others comes first."""
    undirected = None
    context = replace(context, stand_ins=None if any(word.type == "CODES" for word in words) else stand_ins)
    while True:
        try:
            rule = _the_one(meanings, context)
        except Undecided as undecided:
            if undecided.doubt.topic == "direction" and not undirected:
                undirected, context = (
                    undecided.doubt,
                    replace(context, answers={**context.answers, "direction": "before"}),
                )
            elif undecided.doubt.topic.startswith(CODES_FOR) and not context.stand_ins:
                context = replace(context, stand_ins=stand_ins)
            else:
                raise
        else:
            listed = tuple(one for one in find(rule, Concept) if one in stand_ins.listed)
            return Understood(CriterionReading(rule=rule), words, listed, undirected)


def _the_one(meanings: Meanings, context: Context) -> Truth:
    """Of a few readings, an answer may choose one."""
    try:
        return meanings.the_one(partial(_rule, context))
    except Ambiguous as several:
        options = {in_words(one): one for one in several.meanings}
        topic = f'the reading of "{" ".join(word.text for word in meanings.words)}"'
        if context.answers.get(topic) in options:
            return cast(Truth, options[context.answers[topic]])
        if len(options) <= _MOST_SHOWN and not any(NO_CODES in one.codes for one in find(several.meanings, Concept)):
            text = f"It can be read in {len(options)} ways. Choose one, or add brackets."
            several.doubt = Doubt(topic=topic, text=text, options=tuple(sorted(options)))
        raise


def _rule(context: Context, statement: Statement) -> Truth:
    return rule_of(context, statement.draft)


def _has_more_than_names(words: Sequence[Word]) -> bool:
    """Then its unknown words are no mere names that lack codes, as in "the injury is a fracture"."""
    kinds = " ".join("IS" if word.value == "plain" else word.type for word in words)
    # In "severe asthma or COPD", the grade may be that of both.
    names = [word for word in words if word.type == "WORD"]
    is_graded = any(GRADES & set(words_of(word.text)) for word in names[:-1])
    return is_graded or bool(re.search(r"\b(?:CODES|STOP|WORD (?:IS )+WORD)\b", kinds))


def _joins_names_by_and(found: Understood) -> bool:
    def kind(word: Word) -> str:
        is_test = any(one.domain == "measurement" for one in find(word.value, Concept))
        return "TEST" if is_test else "BOTH" if word.value == "all" else word.type

    # "Use of A and use of oral B" joins two names as "A and B" does.
    said = [word for word in found.words if word.type not in ("MARK", "OF", "HISTORY", "PRIOR") or word.value == "all"]
    kinds, name = " ".join(map(kind, said)), "(?:TERM|WORD)" if found.listed or found.uncoded else "TERM"
    is_joined = re.search(rf"\b(?:{name} (?:COMMA )?AND {name}|TEST AND TEST)\b", kinds)
    return bool(is_joined and find(found.reading, AllOf)) and "BOTH" not in kinds


@dataclass
class _Reading:
    side: Side
    language: Language
    context: Context
    lexed: Callable[[str], list[Word]]
    is_flat: bool
    verdicts: set[frames.Verdict] = field(default_factory=set)

    def words(self, text: str) -> list[Word]:
        defined = {key_of(one.name) for one in self.context.setting.definitions}
        words = with_shorthand(self.lexed(text), self.context)
        # A sub-item may take its window from the line above it.
        words = with_own_event(words, self.context) if self.context.side == "inclusion" and self.is_flat else words
        words = with_least_counts(words, self.context.is_outcome)
        return phrased(words, self.side, self.language.terminology, defined)

    def item(self, item: Text, is_root: bool = False) -> Meanings:
        whole = self.words(item.whole())
        first, *others = [self.words(sentence) for sentence in sentences(item.text)] or [[]]
        if others and _is_label(first, others[0]) and not frames.missing_policy(others[0], whole):
            label, (first, *others) = first, others
            first = [*label, _COLON, *first] if _names_a_condition(label, first) else first
        members = []
        for child in item.children:
            words = self.words(child.text)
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
        if not members and _asks_all_of_one_list(words):
            raise Unread("Any one code of a list satisfies it. To ask for several, make each a sub-item.")
        return self._header(words, members) if members else self._sentence(words)

    def _sentence(self, words: Sequence[Word]) -> Meanings:
        meanings = self.language.meanings(words, "statement")
        colon = next((place for place, word in enumerate(words) if word.type in ("COLON", "DEFINED")), 0)
        label, rest = words[:colon], words[colon + 1 :]
        if _is_label(label, rest) and not (words[colon].type == "COLON" and _names_a_condition(label, rest)):
            if not self._makes_sense(meanings):
                return self._sentence(rest)
        plainer = frames.without_idle_words(words)
        return self._sentence(plainer) if len(plainer) < len(words) and not meanings.drafts else meanings

    def _makes_sense(self, meanings: Meanings) -> bool:
        try:
            _finished(meanings, tuple(meanings.words), self.context, StandIns())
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
        return Meanings(words, drafts, objections)

    def _announcing(self, words: list[Word]) -> Meanings:
        """The header, with "the following" supplied where it is only implied."""
        if any(word.type == "FOLLOWING" for word in words):
            return self._sentence(words)
        while words and words[-1].type == "COLON":
            words = words[:-1]
        following = Word("FOLLOWING", None, ":", 0, 0)
        meanings = self._sentence([*words, following])
        return meanings if meanings.drafts else self._sentence([*words, _COLON, following])


def _asks_all_of_one_list(words: Sequence[Word]) -> bool:
    """Codes that stand side by side are one list, whatever parts them: "all of: ICD-10 A41; ICD-10 N17"."""
    kinds = " ".join("BOTH" if word.value == "all" else word.type for word in words)
    return bool(re.search(r"\bBOTH (?:OF )?(?:(?:FOLLOWING [^:]*)?COLON )?CODES$", kinds)) and kinds.count("CODES") == 1


def _is_label(label: Sequence[Word], rest: Sequence[Word]) -> bool:
    """Before a condition that has no codes, the words may narrow it or be about somebody else."""
    is_exact = any(word.type == "CODES" for word in rest) or all(w.type != "WORD" or w.value == DEFINED for w in rest)
    return is_exact and frames.is_label(label, rest)


def _names_a_condition(label: Sequence[Word], rest: Sequence[Word]) -> bool:
    """Then the label is dropped only for what defines it."""
    return any(word.value == LISTED for word in label) and all(word.type != "CODES" for word in rest)


def _fill(header: Draft, members: Sequence[Draft], joined_by: int | None) -> Draft:
    if sum(clause.subjects.family == "following" for clause in clauses(header)) != 1:
        raise Misfit

    def fill(clause: Clause) -> Draft:
        return filled(clause, members, joined_by) if clause.subjects.family == "following" else clause

    return each_clause(header, fill)
