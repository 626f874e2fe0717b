"""Reads one clause of a request. Each phrase that is understood is struck out, and no word may be left."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts.preparing import GOAL, Unclear, Unread
from vtharness.knowledge.naming import Namer
from vtharness.preparation.layout import Layout, perhaps

# Quoted text stands in a clause as its number between these marks.
QUOTED = r"«\d+»"
VERBS = {
    "drop": r"drop(?:ping|ped)?|remov(?:e|ed|ing)|delet(?:e|ed|ing)|discard(?:ing)?|eliminat(?:e|ing)|exclud(?:e|ing)"
    r"|get(?:ting)? rid of|filter(?:ing)? out|(?:throw|take|strip|weed) (?:out|away)|purge",
    "blank": r"blank(?:ing|ed)?(?: out)?|null(?:ify| out)?(?= )|clear(?:ing)?(?: out)?|mask(?:ing)?",
    "set": r"set(?:ting)?|treat(?:ing)?|mark(?:ing)?|turn(?:ing)?|replac(?:e|ing)",
    "dedupe": r"de-?dup(?:e|ing|licat(?:e|ing|ion))?",
    "map": r"map(?:ping|ped)?|(?:standardi|normali|harmoni)[sz](?:e|ed|ing)|unify(?:ing)?|renam(?:e|ing)"
    r"|recod(?:e|ing)|align(?:ing)?|translat(?:e|ing)",
    "convert": r"convert(?:ing|ed)?",
    "infer": r"infer(?:ring)?|imput(?:e|ing)|fill(?:ing)?(?: in)?|predict(?:ing)?|recover(?:ing)?|work out",
    "merge": r"merg(?:e|ed|ing)|consolidat(?:e|ed|ing)|combin(?:e|ing)|collaps(?:e|ing)|roll up",
    "ready": r"clean(?:ing)?(?: up)?|tidy(?:ing)?(?: up)?|prepar(?:e|ing)|prep|get|make|fix(?:ing)?(?: up)?",
}
_IMPOSSIBLE = r"(?:(?:physiologically|biologically|clinically) )?(?:impossible|implausible|invalid)"
OBJECTS = {
    "duplicates": r"(?:(?:exact|identical|full|complete)(?:ly)? )?(?:duplicated?s?|dupe?s|repeated)|identical",
    "sentinels": r"sentinels?|placeholders?",
    "impossible": _IMPOSSIBLE,
    "same day": r"same[- ]day|overlapping"
    r"|(?:that )?(?:start(?:ing)? |begin(?:ning)? |occur(?:ring)? )?on the same (?:calendar )?day",
    "units": r"units?(?: of measure(?:ment)?)?",
    "class": r"(?:(?:patient|encounter|visit) )?class(?:es)?|(?:admission|encounter|visit) types?",
    "names": r"names?|labels?",
}
_SUBJECTS = {
    "labs": r"lab(?:oratory|s)?(?: (?:tests?|results?))?",
    "vitals": r"vitals?(?: signs?)?",
    "measurements": r"measurements?|observations?",
    "encounters": r"encounters?|(?:hospital )?(?:visits?|admissions?|stays?)",
    "drugs": r"drugs?|medications?|meds",
    "diagnoses": r"diagnos[ie]s",
    "procedures": r"procedures?",
}
_PART_WORDS = {
    **dict.fromkeys(("patient", "person"), "patient"),
    **dict.fromkeys(("test", "label", "name", "drug"), "label"),
    **dict.fromkeys(("time", "timestamp", "start"), "time"),
    **dict.fromkeys(("value", "result"), "value"),
    **{one: one for one in ("unit", "class", "end", "encounter", "id")},
}
_RULES = {
    "first": r"first|earliest|oldest",
    "last": r"last|latest|newest|most recent",
    "longest": r"longest",
    "highest class": r"(?:highest|most acute|most intensive)"
    r"(?:[- ](?:patient )?(?:class|acuity|level of care|priority))?",
}
_NUMBER = r"-?\d+(?:\.\d+)?"
_PURPOSE = (
    r"ready|fit|suitable|usable|in shape|analysis-ready|cleaned up|(?:for|to (?:compute|calculate|measure|estimate))"
    r" (?:an? |the |our |my )?(?:\d+[- ]day )?(?:analysis|analyses|study|research|modell?ing|use"
    r"|(?:revisit|re-?admission)s?(?: (?:rates?|analysis|study|outcome))?)"
)
_FILLERS = frozenset(
    """a all also an and any are as be data dataset each entries every for from have in into is it its just kindly local
    me my now of on one ones our out please raw readings record records result results row rows site's so table tables
    test tests that the their them there these they this those to up us value values we where which whose with missing
    empty absent""".split()
)
_ONLY_TO_INFER = re.compile(r"\b(?:missing|empty|absent)\b")


@dataclass
class Clause:
    verb: str | None = None
    thing: str | None = None
    tables: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    given: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    """The columns that the request says play a part."""
    of: str | None = None
    to: str | None = None
    is_exact: bool = False
    is_of_missing: bool = False
    is_list: bool = False
    """Its tables are named side by side, as in "labs and vitals"."""


class Reader:
    def __init__(self, layout: Layout, namer: Namer, quoted: list[str], extra: frozenset[str]) -> None:
        """`extra` are more words that say nothing."""
        self._layout, self._namer, self._quoted, self._fillers = layout, namer, quoted, _FILLERS | extra
        self._columns = {name for names in layout.columns.values() for name in names}
        self._column = _any_of([*self._columns, *_PART_WORDS])
        self._text, self._found = "", Clause()

    def read(self, text: str) -> Clause:
        self._text, self._found = text, Clause()
        place = f"(?:{'|'.join((_any_of(self._layout.columns), *_SUBJECTS.values()))})"
        self._found.is_list = bool(re.search(rf"\b{place}(?:,| and|, and) (?:in |from )?(?:the )?{place}\b", text))
        self._read_places()
        self._read_settings()
        self._read_tests()
        self._read_action()
        self._read_rest()
        return self._found

    def _take(self, pattern: str, then: Callable[[re.Match[str]], object] = bool) -> bool:
        def struck(found: re.Match[str]) -> str:
            then(found)
            return " | "

        self._text, count = re.subn(rf"(?<![\w.-])(?:{pattern})(?![\w-]|\.\w)", struck, self._text)
        return bool(count)

    def _give(self, key: str, value: object) -> None:
        if self._found.given.setdefault(key, value) != value:
            raise Unclear(f"The request says both {self._found.given[key]} and {value}. Which is meant?")

    def _said(self, word: str) -> str:
        return self._quoted[int(word[1:-1])] if re.fullmatch(QUOTED, word) else word

    def _read_places(self) -> None:
        table, found = _any_of(self._layout.columns), self._found
        roles = rf"(?:using |with )?({self._column}) (?:as|is) the ({'|'.join(_PART_WORDS)})(?: (?:column|id|time))?"
        self._take(roles, lambda m: found.parts.update({_PART_WORDS[m[2]]: m[1]}))
        self._take(rf"({table})\.(\w+)", lambda m: (found.tables.append(m[1]), self._give("column", m[2])))
        self._take(rf"(?:in|from|of|table) (?:the )?(?:table )?({table})", lambda m: found.tables.append(m[1]))

    def _read_settings(self) -> None:
        column, found = self._column, self._found
        listed = rf"(?:{column})(?:(?: ?, (?:and )?| and | ?\+ ?)(?:the )?(?:{column}))*"
        if self._take(r"(?:to|as|into|with) (?:an? )?(?:missing|null|blank|empty|nan?)(?: values?| cells?)?"):
            found.verb = "blank"
        self._take(_PURPOSE, lambda _: setattr(found, "thing", GOAL))
        self._take(r"(?:on)?to (?:the |their |our )?(?:standard |canonical |common )?(?:terminology|vocabulary|terms)")
        self._take(r"from the other columns|abstain(?:ing)? when unsure|mark(?:ed|ing)? (?:them )?as inferred")
        ranks = rf"(?:{QUOTED}|[a-z]\w*)(?: (?:>|over) (?:{QUOTED}|[a-z]\w*))+"
        if re.search(_RULES["highest class"], self._text):
            self._take(
                rf"(?:(?:in the order|ranked|ranking|with|by) )?({ranks})",
                lambda m: self._give("classes", [self._said(one) for one in re.split(r" > | over ", m[1])]),
            )
        for rule, words in _RULES.items():
            kept = r"(?:by )?(?:keep(?:ing)?|retain(?:ing)?|taking|by|using) (?:only )?(?:the )?(?:one with the )?"
            self._take(
                rf"{kept}(?:{words})(?: (?:one|row|record|copy|entry|encounter|visit))?(?: of (?:each|the) day)?"
                rf"(?: by ({column}))?",
                lambda m, rule=rule: (self._give("rule", rule), m[1] and self._give("time", m[1])),  # type: ignore[misc]
            )
        span = (
            r"(?:into|as) (?:one|a single) span|(?:by )?(?:merging|joining) (?:their |the )?spans"
            r"|(?:spanning |from )(?:the )?(?:earliest|first) start to (?:the )?(?:latest|last) end"
        )
        self._take(span, lambda _: self._give("rule", "span"))
        self._take(r"(?:and )?keep(?:ing)? (?:only |just )?one(?: of each| copy| row)?")
        alike = (
            r"by|on|per|using|based on|keyed (?:by|on)|alike in|matching on"
            r"|(?:with |having |that (?:have|share) |sharing )?(?:the )?same"
        )
        if re.search(rf"{OBJECTS['duplicates']}|{VERBS['dedupe']}", self._text):
            self._take(
                rf"(?:{alike}) (?:the )?(?:columns? )?({listed})",
                lambda m: self._give("key", re.findall(rf"(?<!\w)(?:{column})(?!\w)", m[1])),
            )
        names: dict[str, str] = {}
        self._take(
            rf"((?:{QUOTED}(?:,? and |, )?)+) (?:to|as|into) ({QUOTED})",
            lambda m: names.update({self._said(one): self._said(m[2]) for one in re.findall(QUOTED, m[1])}),
        )
        if names:
            self._give("names", names)
            found.thing = "names"

    def _read_tests(self) -> None:
        limits: dict[str, float] = {}
        unit = r"(?: ([^\s|,]+))?"

        def limit(side: str, number: str) -> None:
            if limits.setdefault(side, float(number)) != float(number):
                raise Unclear("The request has two limits on one side. Give each its own sentence.")

        def with_unit(word: str | None) -> None:
            if word and word not in self._fillers and word not in ("or", "to") and self._namer.unit(word).target:
                self._found.to = self._namer.unit(word).target
                units.append(word)

        units: list[str] = []
        for found in re.finditer(rf"(?:{_NUMBER}|\b(?:to|into)){unit}", self._text):
            with_unit(found[1])
        for word in units:
            self._text = re.sub(
                rf"(?<=\d) {re.escape(word)}(?!\w)|\b(?:to|into) {re.escape(word)}(?!\w)", " ", self._text
            )
        self._take(
            rf"outside(?: of)?(?: the range)?(?: of)? ({_NUMBER}) ?(?:to|-|and|\.\.) ?({_NUMBER})",
            lambda m: (limit("low", m[1]), limit("high", m[2])),
        )
        self._take(
            rf"(?:or )?(?:above|over|(?:greater|more|higher) than|exceeding|>) ?({_NUMBER})",
            lambda m: limit("high", m[1]),
        )
        self._take(rf"(?:or )?(?:below|under|(?:less|lower) than|<) ?({_NUMBER})", lambda m: limit("low", m[1]))
        self._take(r"(?:or )?negative", lambda _: limit("low", "0"))
        if limits.get("low", float("-inf")) > limits.get("high", float("inf")):
            raise Unclear('Those limits leave no value possible. Say what lies outside, as in "outside 0 to 300".')
        if limits:
            self._give("limits", [limits])
        sentinels: list[str] = []
        self._take(
            rf"(?:(?:equal to|equals|such as|like|or|=) )?(\d{{4}}-\d\d-\d\d|{_NUMBER}|{QUOTED})",
            lambda m: sentinels.append(self._said(m[1])),
        )
        if sentinels:
            self._give("sentinels", sentinels)

    def _read_action(self) -> None:
        found, text = self._found, self._text
        if re.search(rf"(?:{OBJECTS['duplicates']}) tables?\b|\bfor (?:the )?(?:{self._column}) \|", text):
            raise Unread("A step is on the rows of a table, and for all of its patients.")
        found.is_exact = bool(re.search(r"\b(?:exact|identical|full|complete)", text))
        if "overlapping" in text:
            self._give("touching", True)
            self._take(r"(?:or|and)(?= overlapping)|overlapping (?:or|and)(?= same)")
        self._take(r"(?:to|into) (?:the |their )?(?:standard|canonical|common|conventional)")
        things = [thing for thing, words in OBJECTS.items() if self._take(words)]
        things = [one for one in things if one != "impossible" or "sentinels" not in things]
        things = [one for one in things if one != "names" or not {"class", "units"} & set(things)]
        verbs = [verb for verb, words in VERBS.items() if self._take(words)]
        verbs = [verb for verb in verbs if verb != "set" or not found.verb]
        if len(things) > 1 or len({*verbs, *filter(None, [found.verb])}) > 1:
            raise Unread("One part of the request asks for several things at once. Give each its own sentence.")
        if word := _ONLY_TO_INFER.search(self._text):
            if verbs not in ([], ["infer"]):
                raise Unread(f'"{word[0]}" is understood only of what is to be inferred.')
            found.is_of_missing = True
        found.thing, found.verb = next(iter(things), found.thing), next(iter(verbs), found.verb)

    def _read_rest(self) -> None:
        found = self._found
        self._take(_any_of(self._layout.columns), lambda m: found.tables.append(m[0]))
        for subject, words in _SUBJECTS.items():
            self._take(words, lambda _, subject=subject: found.subjects.append(subject))  # type: ignore[misc]
        own = {name for table in found.tables for name in self._layout.columns[table]} or self._columns
        self._take(
            rf"(?:column|field) ({_any_of(own)})|({_any_of(own)}) (?:column|field)",
            lambda m: self._give("column", m[1] or m[2]),
        )
        self._take(_any_of(own - self._fillers), lambda m: self._give("column", m[0]))
        runs = [
            " ".join(kept)
            for run in re.split(r"[|,:()]", self._text)
            if (kept := [word for word in run.split() if word not in self._fillers])
        ]
        if len(runs) == 1 and self._namer.measurement(runs[0]).basis == "curated":
            found.of = runs[0]
        elif runs:
            known = [*self._layout.columns, *sorted(own)]
            hint = perhaps(runs[0], known) if len(runs) == 1 else ""
            raise Unread(f"These words are not understood: {', '.join(f'{run!r}' for run in runs)}.{hint}")


def part_of(word: str) -> str | None:
    return _PART_WORDS.get(word)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(re.escape(name) for name in sorted(names, key=lambda name: (-len(name), name))) or "(?!)"
