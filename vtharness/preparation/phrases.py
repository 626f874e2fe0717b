"""Reads one clause of a request. Each phrase that is understood is struck out, and no word may be left."""

import re
from collections.abc import Iterable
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
    "convert": r"convert(?:ing|ed)?|put(?:ting)?|express(?:ing)?",
    "infer": r"infer(?:ring)?|imput(?:e|ing)|fill(?:ing)?(?: in)?|predict(?:ing)?|recover(?:ing)?|work out",
    "merge": r"merg(?:e|ed|ing)|consolidat(?:e|ed|ing)|combin(?:e|ing)|collaps(?:e|ing)|roll up",
    "ready": r"clean(?:ing)?(?: up)?|tidy(?:ing)?(?: up)?|prepar(?:e|ing)|prep|get|make|fix(?:ing)?(?: up)?",
}
_IMPOSSIBLE = r"(?:(?:physiologically|biologically|clinically) )?(?:impossible|implausible|invalid)"
OBJECTS = {
    "duplicates": r"(?:(?:exact|identical|full|complete)(?:l?y)? )?(?:duplicated?s?|dupe?s|repeated)|identical",
    "sentinels": r"(?:sentinel|placeholder)(?:s| dates?| times?| codes?)?",
    "impossible": _IMPOSSIBLE,
    "same day": r"same[- ]day|overlapping"
    r"|(?:that )?(?:(?:start|begin|occur|happen|fall)\w* )?on the same (?:calendar )?(?:day|date)",
    "units": r"units?(?: of measure(?:ment)?)?(?: column)?",
    "class": r"(?:(?:patient|encounter|visit) )?class(?:es)?|(?:admission|encounter|visit) types?",
    "names": r"names?|labels?",
}
_SUBJECTS = {
    "labs": r"lab(?:oratory|s)?(?: (?:tests?|results?|events?))?",
    "vitals": r"vitals?(?: signs?)?",
    "measurements": r"measurements?|observations?",
    "encounters": r"(?:hospital )?(?:encounters?|visits?|admissions?|stays?)",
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
RULES = {
    "first": r"first|earliest|oldest",
    "last": r"last|latest|newest|most recent",
    "longest": r"longest",
    "highest class": r"(?:highest|most acute|most intensive)"
    r"(?:[- ](?:patient )?(?:class|acuity|level of care|priority))?",
}
_SPAN = (
    r"(?:into|as) (?:one|a single) span"
    r"|(?:spanning |from )(?:the )?(?:earliest|first) start to (?:the )?(?:latest|last) end"
)
_ALIKE = (
    r"by|on|per|using|based on|keyed (?:by|on)|alike in|matching on"
    r"|(?:with |having |that (?:have|share) |sharing )?(?:the )?same"
)
_NUMBER = r"-?\d+(?:\.\d+)?"
_PURPOSE = (
    r"ready|fit|suitable|usable|in shape|analysis-ready|cleaned up"
    r"|(?:for(?: counting)?|to (?:compute|calculate|count|measure|estimate))"
    r" (?:an? |the |our |my )?(?:\d+[- ]day )?(?:analysis|analyses|study|research|modell?ing|use"
    r"|(?:revisit|re-?admission)s?(?: (?:rates?|analysis|study|outcome))?)"
)
_FILLERS = frozenset(
    """a all also an and any are as be data dataset each entries every for from have in into is it its just kindly local
    me mixed my now of on one ones only our out please raw readings record records result results row rows sheet site's
    so table tables test tests that the their them there these they this those to up us value values we where which
    whose with missing empty absent""".split()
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
    is_of_all: bool = False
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
        self._read_rule()
        self._read_key()
        self._read_unit()
        self._read_tests()
        self._read_action()
        self._read_rest()
        return self._found

    def _take(self, pattern: str) -> list[re.Match[str]]:
        whole = re.compile(rf"(?<![\w.-])(?:{pattern})(?![\w-]|\.\w)")
        found, self._text = list(whole.finditer(self._text)), whole.sub(" | ", self._text)
        return found

    def _give(self, key: str, value: object) -> None:
        if self._found.given.setdefault(key, value) != value:
            raise Unclear(f"The request says both {self._found.given[key]} and {value}. Which is meant?")

    def _said(self, word: str) -> str:
        return self._quoted[int(word[1:-1])] if re.fullmatch(QUOTED, word) else word

    def _read_places(self) -> None:
        table, found = _any_of(self._layout.columns), self._found
        part = rf"({'|'.join(_PART_WORDS)})(?: (?:column|id|time))?"
        for one in self._take(rf"(?:using |with )?({self._column}) (?:as|is) the {part}"):
            found.parts[_PART_WORDS[one[2]]] = one[1]
        for one in self._take(rf"({table})\.(\w+)"):
            found.tables.append(one[1])
            self._give("column", one[2])
        found.is_of_all = bool(self._take(r"(?:this|whole|entire) (?:dataset|database)|(?:all(?: the)?|every) tables?"))
        found.tables += [one[1] for one in self._take(rf"(?:in|from|of|table) (?:the )?(?:table )?({table})")]

    def _read_settings(self) -> None:
        if self._take(r"(?:to|as|into|with) (?:an? )?(?:missing|null|blank|empty|nan?)(?: values?| cells?)?"):
            self._found.verb = "blank"
        if self._take(
            r"(?:that|which) end before they (?:start|begin)|(?:with an? )?ends? before (?:the |their )?starts?"
        ):
            self._found.thing = "backwards"
        if self._take(_PURPOSE):
            self._found.thing = GOAL
        self._take(r"(?:on)?to (?:the |their |our )?(?:standard |canonical |common )?(?:terminology|vocabulary|terms)")
        self._take(r"from the other columns|abstain(?:ing)? when unsure|mark(?:ed|ing)? (?:them )?as inferred")
        pairs = self._take(rf"((?:{QUOTED}(?:,? and |, )?)+) (?:to|as|into) ({QUOTED})")
        if names := {self._said(local): self._said(one[2]) for one in pairs for local in re.findall(QUOTED, one[1])}:
            self._give("names", names)
            self._found.thing = "names"

    def _read_rule(self) -> None:
        if re.search(f"{RULES['highest class']}|{OBJECTS['same day']}", self._text):
            ranks = rf"(?:{QUOTED}|[a-z]\w*)(?: (?:>|over) (?:{QUOTED}|[a-z]\w*))+"
            for one in self._take(rf"(?:(?:in the order|ranked|ranking|prefer(?:ring)?|with|by) )?({ranks})"):
                self._give("rule", "highest class")
                self._give("classes", [self._said(name) for name in re.split(r" > | over ", one[1])])
        kept = r"(?:by )?(?:keep(?:ing)?|retain(?:ing)?|taking|by|using) (?:only )?(?:the )?(?:one with the )?"
        which = (
            rf"(?: (?:one|row|record|copy|entry|encounter|visit))?(?: of (?:each|the) day)?(?: by ({self._column}))?"
        )
        for rule, words in RULES.items():
            for one in self._take(f"{kept}(?:{words}){which}"):
                self._give("rule", rule)
                self._found.given |= {"time": one[1]} if one[1] else {}
        if re.search(OBJECTS["same day"], self._text):
            self._take(
                r"(?:for|of|per) (?:each |the same |a )?patient|into (?:one|a single)(?! span)(?: encounter| visit)?"
            )
        if self._take(_SPAN):
            self._give("rule", "span")
        self._take(r"keep(?:ing)? (?:only |just )?one(?: of each| copy| row)?")

    def _read_key(self) -> None:
        column = f"(?:{self._column})"
        if re.search(rf"{OBJECTS['duplicates']}|{VERBS['dedupe']}", self._text):
            listed = rf"{column}(?:(?: ?, (?:and )?| and | ?\+ ?)(?:the )?{column})*"
            for one in self._take(rf"(?:{_ALIKE}) (?:the )?(?:columns? )?({listed})"):
                self._give("key", re.findall(rf"(?<!\w){column}(?!\w)", one[1]))

    def _read_unit(self) -> None:
        for word in re.findall(rf"(?:{_NUMBER}|\b(?:to|into)) (?=([^\s|,]+))", self._text):
            is_plain = word in self._fillers or word in ("or", "to") or re.fullmatch(_NUMBER, word)
            if not is_plain and (unit := self._namer.unit(self._said(word)).target):
                if self._found.to not in (None, unit):
                    raise Unclear(f"One part of the request has both {self._found.to} and {unit}. Which is meant?")
                self._found.to = unit
                self._text = re.sub(rf"(?:(?<=\d)|\b(?:to|into)) {re.escape(word)}(?!\w)", "", self._text)

    def _read_tests(self) -> None:
        ranges = self._take(rf"outside(?: of)?(?: the range)?(?: of)? ({_NUMBER}) ?(?:to|-|and|\.\.) ?({_NUMBER})")
        above = self._take(rf"(?:or )?(?:above|over|(?:greater|more|higher) than|exceeding|>) ?({_NUMBER})")
        below = self._take(rf"(?:or )?(?:below|under|(?:less|lower) than|<) ?({_NUMBER})")
        lows = [float(one[1]) for one in (*ranges, *below)] + [0.0] * bool(self._take("(?:or )?negative"))
        highs = [float(one[2]) for one in ranges] + [float(one[1]) for one in above]
        if len(lows) > 1 or len(highs) > 1 or (lows and highs and lows > highs):
            raise Unclear('Which values are impossible? Say what they lie outside, as in "outside 0 to 300".')
        if lows or highs:
            self._give("limits", [{side: ends[0] for side, ends in (("low", lows), ("high", highs)) if ends}])
        listed = self._take(rf"(?:(?:equal to|equals|such as|like|or|=) )?(\d{{4}}-\d\d-\d\d|{_NUMBER}|{QUOTED})")
        if listed:
            self._give("sentinels", [self._said(one[1]) for one in listed])

    def _read_action(self) -> None:
        found, text = self._found, self._text
        if re.search(rf"(?:{OBJECTS['duplicates']}) tables?\b", text):
            raise Unread("A step is on the rows of a table.")
        found.is_exact = bool(re.search(r"\b(?:exact|identical|full|complete)", text))
        if "overlapping" in text:
            self._give("touching", True)
            self._take(r"(?:or|and)(?= overlapping)|overlapping (?:or|and)(?= same)")
        self._take(r"(?:to|into) (?:the |their )?(?:standard|canonical|common|conventional)")
        things = [thing for thing, words in OBJECTS.items() if self._take(words)]
        things = [one for one in things if one != "impossible" or "sentinels" not in things]
        things = [one for one in things if one != "names" or not {"class", "units"} & set(things)]
        verbs = [verb for verb, words in VERBS.items() if self._take(words)]
        verbs = [verb for verb in verbs if verb not in ("set", "map") or not found.verb]
        if len(things) > 1 or len({*verbs, *filter(None, [found.verb])}) > 1:
            raise Unread("One part of the request asks for several things at once. Give each its own sentence.")
        if word := _ONLY_TO_INFER.search(self._text):
            if verbs not in ([], ["infer"]):
                raise Unread(f'"{word[0]}" is understood only of what is to be inferred.')
            found.is_of_missing = True
        found.thing, found.verb = next(iter(things), found.thing), next(iter(verbs), found.verb)
        # In "blank the value where flag is 1", the column that is tested is not the one that is to change.
        is_conditional = re.search(rf"\b(?:for|where|with|whose|of|have) (?:the |an? )?(?:{self._column})\b", text)
        if (
            is_conditional
            and found.given.keys() & {"sentinels", "limits"}
            and (found.verb, found.thing) != ("drop", None)
        ):
            raise Unread("A step cannot be limited to some rows in words. Give it with --step, and its `when`.")

    def _read_rest(self) -> None:
        found = self._found
        found.tables += [one[0] for one in self._take(_any_of(self._layout.columns))]
        found.subjects += [subject for subject, words in _SUBJECTS.items() if self._take(words)]
        own = {name for table in found.tables for name in self._layout.columns[table]} or self._columns
        named = rf"(?:column|field) ({_any_of(own)})|({_any_of(own)}) (?:column|field)|({_any_of(own - self._fillers)})"
        for one in self._take(named):
            self._give("column", one[1] or one[2] or one[3])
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
