"""Reads one clause of a request. Each phrase that is understood is struck out, and no word may be left."""

import re
from collections import defaultdict

from vtharness.contracts.preparing import Unclear, Unread
from vtharness.knowledge.naming import Namer
from vtharness.preparation import vocabulary
from vtharness.preparation.clause import Clause, Said
from vtharness.preparation.layout import Layout, perhaps
from vtharness.preparation.vocabulary import NUMBER, OBJECTS, PART_WORDS, QUOTED, RULES, VERB, VERBS, any_of

_BY = r"by|on|using|based on|keyed (?:by|on)|alike in|matching on|(?:that )?match on"
_PER = r"per|for each|(?:with |having |for |(?:that |which )?(?:have|share) |sharing )?(?:the )?same"
_KEPT = (
    r"(?:by )?(?:(?:keep|retain|pick|prefer|preferr)(?:ing)?|(?:tak|us|choos)(?:e|ing)|go with|by) (?:only |just )?"
    r"(?:the )?(?:(?:one|row|record) with the |whichever has the )?"
)
# Beside the second, the first is no thing or verb of its own: "same-day duplicates", "clean it by dropping".
_SAID_OF = (
    *(("impossible", "sentinels"), ("impossible", "backwards"), ("duplicates", "same day")),
    *(("names", "class"), ("names", "units")),
)
_SERVES = (
    ("ready", VERBS.keys() - {"ready"}),
    *((one, {"blank"}) for one in ("set", "map", "convert")),
    *(("convert", {"map"}), ("drop", {"dedupe"})),
)
_TO_NOTHING = (
    r"(?:to|as|into|with) (?:an? )?(?:real |proper |true |actual )?(?:missing|nulls?|blanks?|empty|nan?s?|n/a)"
    r"(?: values?| data)?"
)
_INTO_ONE = r"(?:down )?(?:in)?to (?:one|a single)(?! span| unit| name| set)(?: encounter| visit| row| record| stay)?"
_OF_A_PATIENT = r"(?:(?:for|of|per|by|within) )?(?:each |the same |same[- ]|a )?(?:patient(?:'s)?|someone)"
# As in "the 12 impossible values". A run of nines is a sentinel.
_A_COUNT = r"(?<![\w.-])(?!9{3,} |0 )\d+ (?!(?:in|to|into|with|as|and|or|from|is|are|for)\b)[a-z]|\bbetween -?\d"
# "From 2019" and "2 to 8" list no values. "1,500" is not 1 and 500, and 8 is not above 8.
_NO_PLAIN_NUMBERS = re.compile(r"\b(?:from|in|on|during) -?\d|\d to -?\d|\d[, ]\d|\bat or\b")
_ABOVE, _BELOW = (
    r"above|over|(?:greater|more|higher) than|exceed(?:s|ing)?|>",
    r"below|under|(?:less|lower|smaller) than|<",
)
# As in "it must be under 8" and "cut it down to values under 8", where the limit is on what stays.
_IS_TO_STAY = re.compile(
    rf"\b(?:be|to|(?:down to|so|get(?! rid| out)|(?:en)?sure(?=.* (?:is|are) (?:{_ABOVE}|{_BELOW})))\b.*)"
    rf" (?:{_ABOVE}|{_BELOW}) ?-?\d"
)
_HOW_TO_LIMIT = 'Say which go, as in "drop glucose above 1500" or "drop potassium outside 1.5 to 9".'
_A_UNIT = r"[^\s|,()]+/[^\s|,()]+"
_IS_SO = re.compile(
    r"\b(?:is|are|was|were|has|have|had|got|contains?|uses?|seems?|looks?|comes?|came|vary|differ|some|mix|showing)\b"
)
_IS_WANTED = re.compile(r"\b(?:need|want|should|must)|sure ")
_IS_DONE = re.compile(rf"\b(?:is|are)(?: all| now)? (?!blank|null)(?:{VERB}|{vocabulary.READY})\b")
_ONLY_TO_INFER = re.compile(r"\b(?:missing|empty|absent)\b")


class Reader:
    def __init__(self, layout: Layout, namer: Namer, said: Said, is_advice: bool, is_lenient: bool) -> None:
        """`is_lenient`: what is not understood goes to `unread`, and is no reason to refuse."""
        self._layout, self._namer, self._quoted, self._is_lenient = layout, namer, said.quoted, is_lenient
        # Beside "drop", "the first" may be the one that goes.
        self._needs_keep = is_advice or bool(re.search(rf"\b(?:{VERBS['drop']})\b", said.text))
        self._fillers = vocabulary.FILLERS | vocabulary.OF_ADVICE if is_advice else vocabulary.FILLERS
        self.unread: list[str] = []
        self._columns = {name for names in layout.columns.values() for name in names}
        self._spoken = _as_spoken(self._columns)
        self._column = any_of([*self._columns, *PART_WORDS, *self._spoken])
        self._text, self._found = "", Clause()

    def read(self, text: str) -> Clause:
        self._text, self._found = text, Clause()
        place = f"(?:{'|'.join((any_of(self._layout.columns), *vocabulary.SUBJECTS.values()))})"
        listed = rf"\b{place}(?: tables?)?(?:,| and|, and| \+) (?:in |from )?(?:the )?{place}\b"
        self._found.is_list = bool(re.search(listed, text))
        self._read_places()
        self._read_settings()
        self._read_rule()
        self._read_key()
        has_old_unit = self._read_unit()
        self._read_tests()
        self._read_action()
        self._read_rest()
        self._check_condition(text)
        if has_old_unit and not self._found.of:
            self._refuse('A conversion goes by the test. Name it, as in "convert glucose to mg/dL".', "")
        return self._found

    def _refuse(self, why: str, words: str) -> None:
        if not self._is_lenient:
            raise Unread(why)
        self.unread.append(words)

    def _take(self, pattern: str) -> list[re.Match[str]]:
        whole = re.compile(rf"(?<![\w.-])(?:{pattern})(?![\w-]|\.\w)")
        found, self._text = list(whole.finditer(self._text)), whole.sub(" | ", self._text)
        return found

    def _give(self, key: str, value: object) -> None:
        if self._found.given.setdefault(key, value) != value:
            raise Unclear(f"The request says both {self._found.given[key]} and {value}. Which is meant?")

    def _said(self, word: str) -> str:
        return self._quoted[int(word[1:-1])] if re.fullmatch(QUOTED, word) else word

    def _meant(self, word: str) -> str:
        return self._spoken.get(word, word)

    def _read_places(self) -> None:
        table, found = any_of(self._layout.columns), self._found
        part = rf"({'|'.join(PART_WORDS)})(?: (?:column|id|time))?"
        for one in self._take(rf"(?:using |use |with )?({self._column}) (?:as|is) the {part}"):
            found.parts[PART_WORDS[one[2]]] = self._meant(one[1])
        for one in self._take(rf"({table})\.(\w+)"):
            found.tables.append(one[1])
            self._give("column", one[2])
        everything = r"everything|all (?:of )?(?:the|our|my) data|the dataset"
        is_all = re.search(rf"(?:get|make|{VERBS['ready']}) (?:{everything})", self._text)
        found.is_of_all = bool(self._take(vocabulary.OF_ALL) or is_all)
        found.tables += [one[1] for one in self._take(rf"(?:in|from|of|table) (?:the )?(?:table )?({table})")]

    def _read_settings(self) -> None:
        if self._take(_TO_NOTHING):
            self._found.verb = "blank"
        if self._take("end-before-start"):
            self._found.thing = "backwards"
        self._take(vocabulary.PURPOSE)
        self._take(
            r"(?:from|using|based on) the (?:other (?:columns|fields)|rest of the (?:row|data))"
            r"|abstain(?:ing)? (?:when|if) unsure|(?:mark|flag)(?:ed|ing)? (?:them )?as inferred"
        )
        if re.search(VERBS["infer"], self._text):
            for one in self._take(rf"(?:from|using|based on) (?:the )?({self._list_of_columns})"):
                self._give("columns", self._columns_in(one[1]))
        pairs = self._take(rf"((?:{QUOTED}(?:,? and |, )?)+) (?:to|as|into) ({QUOTED})")
        said = [(self._said(local), self._said(one[2])) for one in pairs for local in re.findall(QUOTED, one[1])]
        if names := dict(said):
            if twice := [local for local, term in said if names[local] != term]:
                raise Unclear(f'The request gives "{twice[0]}" two names. Which is meant?')
            self._give("names", names)
            self._found.thing = "names"

    @property
    def _list_of_columns(self) -> str:
        column = f"(?:{self._column})"
        return rf"{column}(?:(?: ?, (?:and )?| and | at | has | ?[+/] ?)(?:the )?(?:same )?{column})*"

    def _columns_in(self, listed: str) -> list[str]:
        return [self._meant(one) for one in re.findall(rf"(?<!\w)(?:{self._column})(?!\w)", listed)]

    def _read_rule(self) -> None:
        has_ranks = rf"{RULES['highest class']}|{OBJECTS['same day']}|^prefer|^\w+ (?:>|over) [a-z]+ (?:>|over)"
        if re.search(has_ranks, self._text):
            ranks = rf"(?:{QUOTED}|[a-z]\w*)(?: (?:>|over) (?:{QUOTED}|[a-z]\w*))+"
            for one in self._take(rf"(?:(?:in the order|ranked|ranking|priority|prefer(?:ring)?|with|by) )?({ranks})"):
                self._give("rule", "highest class")
                self._give("classes", [self._said(name) for name in re.split(r" > | over ", one[1])])
        if self._take(vocabulary.SPAN):
            self._give("rule", "span")
        times = any_of(one for one in (*self._columns, *self._spoken) if one not in self._fillers)
        which = (
            r"(?: (?:one|row|record|copy|entry|version|occurrence|result|value|encounter|visit|stay))?"
            rf"(?: of (?:each|the) day)?(?: (?:by|based on|according to) ({self._column})| ({times}))?"
        )
        # As in "the first is wrong".
        needs_keep = self._needs_keep or bool(re.search(rf"\b(?:{vocabulary.RULE})\b.*{_IS_SO.pattern}", self._text))
        for rule, words in RULES.items():
            # A bare "first" may say when the step is done.
            bare = "" if needs_keep else f"|the (?:{words})|(?:{words}) (?:one|only)"
            for one in self._take(f"(?:{_KEPT}(?:{words}){bare}){which}(?: (?:should |must )?survives?)?"):
                self._give("rule", rule)
                self._found.given |= {"time": self._meant(one[1] or one[2])} if one[1] or one[2] else {}
        if re.search(OBJECTS["same day"], self._text):
            self._take(f"=|{_OF_A_PATIENT}(?! class| type)")
        self._take(_INTO_ONE)
        self._found.keeps_one = bool(self._take(r"keep(?:ing)? (?:only |just )?(?:one|a single)(?: copy)?"))

    def _read_key(self) -> None:
        found = self._found
        # "For each patient and test, keep the last" has no word for duplicates.
        is_named = re.search(rf"{OBJECTS['duplicates']}|{VERBS['dedupe']}", self._text)
        if not (is_named or "rule" in found.given or found.keeps_one):
            return
        alike = f"({_BY})|{_PER}" if is_named else f"()(?:{_PER})"
        for one in self._take(
            rf"(?:{alike}) (?:the )?(?:columns? )?\(?({self._list_of_columns})(?: as (?:the )?key)?(?! tables?| names)"
        ):
            if len(key := self._columns_in(one[2])) == 1 and not one[1]:
                raise Unclear(f'Is only one row to stay for each {key[0]}? If so, say "dedupe by {key[0]}".')
            self._give("key", key)
            found.thing = "duplicates"

    def _read_unit(self) -> bool:
        """Whether it also names the unit to convert from."""
        olds = re.findall(rf"({_A_UNIT})(?=.* (?:in)?to {_A_UNIT})|(?<=from )({_A_UNIT})", self._text)
        for word in re.findall(rf"(?:{NUMBER}|\b(?:to|into)) (?=([^\s|,()]+))", self._text):
            is_plain = word in self._fillers or word in ("or", "to") or re.fullmatch(NUMBER, word)
            if not is_plain and (unit := self._namer.unit(self._said(word)).target):
                if self._found.to not in (None, unit):
                    raise Unclear(f"One part of the request has both {self._found.to} and {unit}. Which is meant?")
                self._found.to = unit
                self._text = re.sub(rf"(?:(?<=\d)|\b(?:to|into)) {re.escape(word)}(?!\w)", "", self._text)
        units = [word for word in map("".join, olds) if self._found.to and self._namer.unit(word).target]
        return bool(self._take(any_of(units)))

    def _read_tests(self) -> None:
        span = rf"({NUMBER}) ?(?:to|-|and|\.\.) ?({NUMBER})"
        ranges = self._take(rf"outside(?: of)?(?: the)?(?: range)?(?: of)? {span}(?: range)?")
        if found := _NO_PLAIN_NUMBERS.search(self._text):
            self._refuse(f"The numbers are not understood. {_HOW_TO_LIMIT}", found[0])
            return
        if _IS_TO_STAY.search(self._text):
            raise Unclear(f"Do the values that are named go or stay? {_HOW_TO_LIMIT}")
        above, below = (self._take(rf"(?:or )?(?:{side}) ?({NUMBER})") for side in (_ABOVE, _BELOW))
        lows = [float(one[1]) for one in (*ranges, *below)] + [0.0] * bool(self._take("(?:or )?negative"))
        highs = [float(one[2]) for one in ranges] + [float(one[1]) for one in above]
        if len(lows) > 1 or len(highs) > 1 or (lows and highs and lows > highs):
            raise Unclear('Which values are impossible? Say what they lie outside, as in "outside 0 to 300".')
        if lows or highs:
            self._give("limits", [{side: ends[0] for side, ends in (("low", lows), ("high", highs)) if ends}])
        if re.search(rf"(?:{OBJECTS['impossible']}).* (?:such as|like) ", self._text):
            raise Unclear("Is it only the values that are named, or all that are impossible? Say one or the other.")
        if re.search(_A_COUNT, self._text):
            return
        listed = self._take(rf"(?:(?:equal to|equals?|such as|like|or|=) )?(\d{{4}}-\d\d-\d\d|{NUMBER}|{QUOTED})")
        if listed and (lows or highs):
            self._refuse("One part of the request has both a limit and a value. Give each its own sentence.", "")
        elif listed:
            self._give("sentinels", [self._said(one[1]) for one in listed])

    def _read_action(self) -> None:
        found, text = self._found, self._text
        if re.search(rf"(?:{OBJECTS['duplicates']}) tables?\b", text):
            raise Unread("A step is on the rows of a table.")
        if _IS_DONE.search(text) and not _IS_WANTED.search(text):
            self._refuse("The request says how things are, and not what is to be done.", "")
        found.is_exact = bool(re.search(r"\b(?:exact|identical|(?:full|complete)(?:l?y)? dup)", text))
        found.is_of_tests = bool(re.search(rf"\b(?:{vocabulary.OF_TESTS})\b", text))
        found.is_to_terms = bool(re.search(r"\b(?:terminology|vocab(?:ulary)?|terms|concepts)\b", text))
        if is_to_standard := self._take(vocabulary.TO_STANDARD):
            self._take(r"(?:per|for each) (?:lab )?(?:test|analyte)")
        things, verbs = self._things(), self._verbs()
        if len(things) > 1 or len(verbs) > 1:
            self._refuse("One part of the request asks for several things at once. Give each its own sentence.", "")
            things, verbs = things * (len(things) == 1), set()
        if word := _ONLY_TO_INFER.search(self._text):
            found.is_of_missing = verbs <= {"infer", "ready"}
            if not found.is_of_missing:
                self._refuse(f'"{word[0]}" is understood only of what is to be inferred.', word[0])
        found.thing, found.verb = next(iter(things), found.thing), next(iter(verbs), None)
        found.is_statement = not found.verb and bool(_IS_SO.search(text)) and not _IS_WANTED.search(text)
        has_target = is_to_standard or (found.to and "limits" not in found.given)
        if found.verb == "set" and found.thing == "same day":
            found.verb = "merge"
        elif found.verb == "set" and (has_target or found.thing == "names"):
            # To set the unit to mg/dL may be to correct it, and leave the numbers.
            found.verb = "set" if found.to and found.thing == "units" else "map"
        elif has_target and not (found.verb or found.is_statement):
            found.verb = "map"
        if re.search(r"\bby \w+ing\b", text):
            self._take("by")

    def _things(self) -> list[str]:
        if "overlapping" in self._text:
            self._give("touching", True)
            self._take(r"(?:or|and)(?= overlapping)|overlapping (?:or|and)(?= same)")
        is_of_ends = re.search(rf"{OBJECTS['sentinels']}|(?:{VERBS['blank']}) the (?:discharge|end)", self._text)
        if (is_of_ends or self._found.thing == "backwards") and self._take(r"(?:discharge|end)(?: (?:time|date))?s?"):
            self._give("column", "end")
        things = [thing for thing, words in OBJECTS.items() if self._take(words)]
        for lesser, greater in _SAID_OF:
            things = [one for one in things if one != lesser or greater not in (*things, self._found.thing)]
        return things

    def _verbs(self) -> set[str]:
        verbs = {"ready"} if self._take(vocabulary.READY) else set()
        verbs |= {verb for verb, words in VERBS.items() if self._take(words)} | {*filter(None, [self._found.verb])}
        for lesser, greater in _SERVES:
            verbs -= {lesser} if verbs & greater else set()
        return verbs

    def _read_rest(self) -> None:
        found = self._found
        is_described = not found.verb and not vocabulary.OF_STATEMENTS.isdisjoint(self._text.split())
        found.is_statement = found.is_statement or is_described
        fillers = self._fillers | vocabulary.OF_STATEMENTS if found.is_statement else self._fillers
        found.tables += [one[0] for one in self._take(any_of(self._layout.columns))]
        found.subjects += [subject for subject, words in vocabulary.SUBJECTS.items() if self._take(words)]
        own = {name for table in found.tables for name in self._layout.columns[table]} or self._columns
        named = rf"(?:column|field) ({any_of(own)})|({any_of(own)}) (?:column|field)|({any_of(own - fillers)})"
        for one in self._take(named):
            self._give("column", one[1] or one[2] or one[3])
        if "column" in found.given and not found.thing and found.verb in ("map", "ready"):
            found.thing = self._held_in(found.given["column"])
        # These say nothing, unless they may be one more column of a list, or how duplicates may differ.
        if "key" in found.given or ("column" in found.given and re.search(r"and (?:the )?value|value and", self._text)):
            fillers -= {*PART_WORDS, "same"}
        if found.thing in ("duplicates", "same day"):
            fillers -= {"different", "inconsistent", "mixed"}
        runs = [
            " ".join(kept)
            for run in re.split(r"[|,:()]| and ", self._text)
            if (kept := [word for word in run.split() if word not in fillers])
        ]
        tests = [self._as_a_test(run) for run in runs]
        if all(tests) and (len(runs) < 2 or (found.to and "limits" not in found.given)):
            found.of = list(filter(None, tests))
        else:
            hint = perhaps(runs[0], [*self._layout.columns, *sorted(own)]) if len(runs) == 1 else ""
            words = ", ".join(f"{run!r}" for run in runs)
            self._refuse(f"These words are not understood: {words}.{hint}", words)

    def _held_in(self, column: str) -> str | None:
        layout, things = self._layout, {"label": "names", "unit": "units", "class": "class"}
        tables = [table for table in self._found.tables or layout.columns if column in layout.columns[table]]
        return next((things[part] for table in tables for part in things if layout.part(table, part) == column), None)

    def _as_a_test(self, words: str) -> str | None:
        forms = () if re.search("[<>=≤≥/]", words) else (words, re.sub(" levels?$|s$", "", words))
        return next((one for one in forms if self._namer.measurement(one).basis == "curated"), None)

    def _check_condition(self, text: str) -> None:
        """In "blank the value where flag is 1", the column that is tested is not the one that is to change."""
        found = self._found
        if not found.given.keys() & {"sentinels", "limits"}:
            return
        opening = r"\b(?:for|where|wherever|when|whenever|if|with|whose|of|have) (?:the |an? )?"
        for tested in re.findall(rf"{opening}({self._column})\b", text):
            is_of_rows = (found.verb, found.thing) == ("drop", None) and "column" in found.given
            meant = self._meant(tested)
            if not (is_of_rows or PART_WORDS.get(tested) == "value") or found.given.get("column", meant) != meant:
                raise Unread("A step cannot be limited to some rows in words. Give it with --step, and its `when`.")


def _as_spoken(columns: set[str]) -> dict[str, str]:
    """Such as "entered at" and "entered" for entered_at, where only one column can be meant."""
    found = defaultdict(set)
    for name in columns:
        for said in (name, re.sub(r"_(?:at|on|time|date|dttm|dt|ts)$", "", name) if re.search("ed_", name) else name):
            found[said.replace("_", " ")].add(name)
    known = columns | PART_WORDS.keys()
    return {said: name for said, (name, *others) in found.items() if not others and said not in known}
