"""Holds a model's claims against a passage: each must be found in the words, and each telling word in a claim.

What the words contradict is a `Fault`. What they neither show nor contradict is `unverified`, for a person to confirm.
"""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any, Literal, get_args

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Code, Concept
from vtharness.contracts.time import Duration, EncounterKind, Window
from vtharness.knowledge.terminology import fold_unit, has_words, words_of
from vtharness.reasoners.briefs import ReadTask
from vtharness.reasoners.builtin import frames
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model import forms, polarity, timing
from vtharness.reasoners.model.amounts import Amounts
from vtharness.reasoners.model.conversation import Fault

_RECORDS = {"given": "given", "received": "given", "ordered": "ordered", "dispensed": "dispensed"}
_STATISTICS = ("most_recent", "lowest", "highest", "mean")
_OF_VALUES = ("any_result", "all_results", "first", *_STATISTICS)


class Evidence:
    def __init__(self, task: ReadTask, form: forms.Reading, language: Language, clarified: str) -> None:
        self.text, self._task, self._language = task.words, task, language
        self._terms = language.terminology
        self.notes: list[str] = []
        self.unverified: list[str] = []
        kept = self.text
        for quote in filter(str.strip, (*form.left_out, getattr(form, "if_unknown_quote", ""))):
            kept = _without(kept, quote)
        for quote in filter(str.strip, form.left_out):
            self.unverified.append(f'it leaves out "{quote}"')
            self.notes.append(f'left out "{quote}"')
        self._words = [word for line in kept.split("\n") for word in self._lexed(line)]
        self._amounts = Amounts(self._words, self._terms, self.unverified, language.words(clarified))
        self._concepts: dict[Concept, list[Word]] = {}
        self._labels: list[Word] = []
        self._kinds: set[str] = set()
        self._records: set[str] = set()
        self._windows: list[Window] = []
        self._is_waived = False

    def _lexed(self, text: str) -> list[Word]:
        return self._language.words(text.strip().removeprefix("- "))

    def _values(self, *types: str) -> list[Any]:
        return [word.value for word in self._words if word.type in types]

    def _has(self, *types: str) -> bool:
        return bool(self._values(*types))

    def _unless(self, is_shown: object, claim: str) -> None:
        self.unverified += [claim] * (not is_shown and claim not in self.unverified)

    def _quoted(self, quote: str) -> list[Word]:
        if not words_of(quote) or not has_words(self.text, quote):
            raise Fault(f'The words "{quote}" are not in the passage.')
        return self._lexed(quote)

    # Claims

    def label(self, name: str) -> None:
        self._labels += self._quoted(name)

    def concept(self, thing: forms.Thing) -> Concept:
        quoted = self._quoted(thing.quote)
        codes = tuple(Code(system=one.system, code=one.code, through=one.through or None) for one in thing.codes)
        if thing.domain == "death":
            concept = DEATH
            self._unless(self._has("DEATH", "ALIVE"), f'it reads "{thing.quote}" as death')
        elif thing.domain == "encounter":
            if thing.name not in get_args(EncounterKind) or codes:
                raise Fault(f"An encounter has no codes, and is named one of: {', '.join(get_args(EncounterKind))}.")
            concept = Concept(domain="encounter", name=thing.name)
            self._unless(
                thing.name in self._values("PLACE", "ENCOUNTER", "STAY"), f'it reads "{thing.quote}" as {thing.name}'
            )
        elif thing.domain in ("drug", "measurement"):
            concept = self._term(thing, quoted).model_copy(update={"codes": codes})
        else:
            concept = Concept(domain=thing.domain, name=" ".join(thing.name.split()), codes=codes)
        self._codes(concept, thing.quote)
        self._concepts.setdefault(concept, []).extend(quoted)
        return concept

    def _term(self, thing: forms.Thing, quoted: list[Word]) -> Concept:
        named = _terms(self._lexed(thing.name))
        is_one = len(self._lexed(thing.name)) == 1
        known = [one for one in named if one.domain == thing.domain] * is_one
        exact = [one for one in known if one.name.casefold() == thing.name.casefold()]
        concept = (exact or known or [Concept(domain=thing.domain, name=" ".join(thing.name.split()))])[0]
        meant = [one for one in _terms(quoted) if one.domain == thing.domain]
        if concept in meant or (not meant and concept in find(self._task.setting, Concept)):
            return concept
        if meant and not (words_of(thing.quote) == words_of(thing.name) or _is_kind_of(concept, meant)):
            raise Fault(f'"{thing.quote}" names {meant[0].name}, not {concept.name}.')
        if words_of(thing.quote) != words_of(concept.name):
            self.notes.append(f'read "{thing.quote}" as {concept.name}')
        return concept

    def _codes(self, concept: Concept, quote: str) -> None:
        written = [code for codes in self._values("CODES") for code in codes]
        defined = [code for one in find(self._task.setting, Concept) for code in one.codes]
        for code in concept.codes:
            if other := next((one for one in written if one.code == code.code and not one.is_same(code)), None):
                if not any(one.is_same(code) for one in written):
                    raise Fault(f"The passage has {other.system} {other.written}, not {code.system} {code.written}.")
        own = [
            code
            for code in concept.codes
            if not any(code.is_same(one) for one in (*written, *defined)) and not has_words(self.text, code.written)
        ]
        self._amounts.allow(code.code for code in concept.codes)
        if own and len(own) < len(concept.codes):
            raise Fault(f"{own[0].written} is not in the passage. Where the protocol gives codes, use only those.")
        if own:
            suggested = self._terms.suggested_codes(concept.name)
            is_listed = all(any(code.is_same(one) for one in suggested) for code in own)
            source = "the terminology's model-labelled list" if is_listed else "its own knowledge"
            listed = ", ".join(f"{code.system} {code.written}" for code in own)
            self.notes.append(f'took the codes for "{quote}" from {source}: {listed}')

    def records(self, record: forms.Stated) -> tuple[rules.Record, ...]:
        if record == "not stated":
            return ()
        said = {_RECORDS[mark] for mark in self._values("MARK") if mark in _RECORDS}
        if said and record not in said:
            raise Fault(f"The passage speaks of drugs {min(said)}, not {record}.")
        self._unless(said, f"it counts drugs {record}")
        self._records.add(record)
        return (record,)

    def duration(self, length: Duration, op: str) -> None:
        """`op` is the comparison that it stands for: a window is at most so long, and a washout at least."""
        self._amounts.duration(length, op)

    def limit(self, limit: forms.Limit, subject: Concept | None = None, is_count: bool = False) -> str | None:
        """Returns its unit, as the terminology spells it."""
        self._amounts.limit(limit, subject, is_count)
        is_age = not subject and limit.unit.casefold() in ("years", "year")
        unit = self._terms.unit_spellings.get(fold_unit(limit.unit), limit.unit)
        return None if is_age else unit or None

    def period(self, first: date | None, last: date | None) -> None:
        self._amounts.period(first, last)

    def tie(self, tie: str) -> None:
        self._unless(
            tie == "moment" or self._has("SAME_DAY") or "day" in words_of(self.text), "it treats one day as a tie"
        )

    def is_comparator(self, claimed: bool) -> bool:
        return claimed and bool({"comparator", "comparison", "control", "reference"} & set(words_of(self.text)))

    def other_drugs(self) -> tuple[Concept, ...]:
        """Those that time zero's words name. The arms must have them."""
        drugs = [one for one in _terms(self._words) if one.domain == "drug" and one not in self._concepts]
        self._concepts |= {drug: [] for drug in drugs}
        return tuple(dict.fromkeys(drugs))

    def window(self, window: Window) -> None:
        self._windows.append(window)
        self.unverified += timing.doubts(window, self._words)

    def kind(self, test: forms.Test) -> None:
        self._kinds |= {test.kind, f"count of {test.count_of}"}
        marks = self._values("MARK")
        is_shown = {
            **{kind: kind in marks for kind in _STATISTICS},
            **{sex: sex in self._values("SEX") for sex in ("female", "male")},
            **{way: way in self._values("CHANGE") for way in ("rise", "fall")},
            "most_recent": "most_recent" in marks or self._has("LAST"),
            "first": self._has("FIRST"),
            "all_results": "all" in marks,
            "observed_before": self._has("OBSERVATION"),
            "observed_after": self._has("OBSERVATION", "FOLLOW_UP"),
        }
        if test.things and test.kind in _OF_VALUES:
            self._statistic(test)
        self._unless(is_shown.get(test.kind, True), f'it tests "{test.kind.replace("_", " ")}"')
        if test.count_of != "not stated":
            self._unless(self._has(f"DISTINCT_{test.count_of.upper()}", "OCCASIONS"), f"it counts {test.count_of}")

    def _statistic(self, test: forms.Test) -> None:
        """What stands just before a measurement's name says which of its results count."""
        quoted, said = _terms(self._lexed(test.things[0].quote)), set()
        for place, word in enumerate(self._words):
            if set(_terms([word])) & set(quoted):
                near = [one for one in self._words[max(place - 3, 0) : place] if one.value not in ("result", "plain")]
                last = next((one for one in near[::-1] if one.type != "OF"), word)
                said.add(
                    {"FIRST": "first", "LAST": "most_recent"}.get(last.type)
                    or str(last.value).replace("all", "all_results")
                )
        if said and said <= {*_OF_VALUES} and test.kind not in said:
            raise Fault(f"For {test.things[0].name} the passage says {min(said)}, not {test.kind}.")

    def missing_policy(self, verdict: str, quote: str) -> Literal["pass", "fail"] | None:
        if verdict == "not stated":
            if quote.strip():
                raise Fault("if_unknown_quote goes with an if_unknown.")
            return None
        words = self._quoted(quote)
        found = frames.missing_policy(words, self._lexed(self.text)) or frames.split_policy(words)[1]
        if found and found != verdict:
            raise Fault(f'"{quote}" means {found}, not {verdict}.')
        self._unless(found, f'it reads "{quote}" as: patients with no value {verdict}')
        return "pass" if verdict == "pass" else "fail"

    def unrecordable(self) -> None:
        self._is_waived = True
        self._unless(frames.is_unrecordable(self.text), "it holds that no record can show this")

    def logic(self, rule: rules.Truth) -> None:
        # As "without" is in "diabetes without complications".
        coded = (quoted for concept, quoted in self._concepts.items() if concept.codes and quoted[0].type == "WORD")
        in_names = {word.text for quoted in coded for word in quoted[1:] if word.type in polarity.NEGATIONS}
        words = [word for word in self._words if word.text not in in_names]
        self.unverified += polarity.doubts(rule, words, self._amounts.has_zero)

    # What no claim accounts for

    def close(self) -> None:
        if self._is_waived:
            return
        part = self._task.part
        is_criterion = part in ("inclusion", "exclusion")
        named = {one.name for one in self._concepts}
        members = {member for name in named for member in self._terms.ingredients(name)}
        in_names = [word.text for concept, quoted in self._concepts.items() if concept.codes for word in quoted]
        in_names += [
            w.text for concept, quoted in self._concepts.items() if concept not in _terms(quoted) for w in quoted
        ]
        in_names += [word.text for word in self._labels]
        claimed = [code for concept in self._concepts for code in concept.codes]
        of_values = bool(self._kinds & {*_OF_VALUES})

        is_of_a_stay = any(one.stay or {end.anchor for end in one.bounds} - {"time_zero"} for one in self._windows)

        def is_of_drugs(mark: str) -> bool:
            """Time zero often speaks of patients "given both", and the arms say what counts."""
            return (
                _RECORDS[mark] != "given" if part == "time_zero" else "drug" in {one.domain for one in self._concepts}
            )

        is_lost: dict[str, Callable[[Any], object]] = {
            "TERM": lambda terms: not {one.name for one in terms} & (named | members),
            "CODES": lambda codes: not all(any(code.is_same(one) for one in claimed) for code in codes),
            "SEX": lambda sex: sex != "any" and sex not in self._kinds and len(set(self._values("SEX"))) == 1,
            "CHANGE": lambda way: is_criterion and way not in self._kinds and not self._has("CMP"),
            "MISSING": lambda _: is_criterion and not self._has(*polarity.NEGATIONS),
            "DISTINCT_DAYS": lambda _: "count of days" not in self._kinds,
            "STAY": lambda _: is_criterion and "in_encounter" not in self._kinds and not is_of_a_stay,
            "MARK": lambda mark: (
                (mark in _RECORDS and is_of_drugs(mark) and not self._records)
                or (of_values and mark in _STATISTICS and mark not in self._kinds)
                or (of_values and mark == "all" and "all_results" not in self._kinds and not self._has("FOLLOWING"))
            ),
            **dict.fromkeys(polarity.NEGATIONS, lambda _: part == "arm"),
            "PLACEBO": lambda _: True,
        }
        for word in self._words:
            is_named = word.text in in_names and word.type != "CODES"
            if not is_named and word.type in is_lost and is_lost[word.type](word.value):
                raise Fault(f'The passage says "{word.text}", which the reply neither uses nor lists in left_out.')
        self._amounts.close(in_names)
        self.unverified += timing.doubts_of_all(self._windows, self._words)


def _without(text: str, quote: str) -> str:
    place = text.casefold().find(quote.strip().casefold())
    if place < 0:
        raise Fault(f'The words "{quote}" are not in the passage.')
    return f"{text[:place]} {text[place + len(quote.strip()) :]}"


def _terms(words: Iterable[Word]) -> list[Concept]:
    return [one for word in words if word.type == "TERM" for one in find(word.value, Concept)]


def _is_kind_of(concept: Concept, meant: list[Concept]) -> bool:
    """As "blood gas glucose" is, when the passage says "glucose on a blood gas"."""
    return any(has_words(concept.name, one.name) for one in meant)
