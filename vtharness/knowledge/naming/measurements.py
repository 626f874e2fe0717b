"""A test's local name as a measurement. Every word must be accounted for, and specimen, unit and code must agree."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from vtharness.contracts.base import Contract
from vtharness.knowledge.naming.lexicon import read_lexicon
from vtharness.knowledge.naming.match import Match, left
from vtharness.knowledge.naming.units import UnitNames
from vtharness.knowledge.naming.words import Phrases, Speller, Words, folded, split
from vtharness.knowledge.terminology import Terminology, has_words

Bag = frozenset[str]

_LOINC = re.compile(r"\d{1,6}-\d")
_TRAILER = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]|(?:,\s*|\s)(\S*/\S+)\s*$")
_LOINC_PROPERTY = re.compile(r"\[(?:mass|moles|#|units|enzymatic activity|entitic|volume|partial|ratio)[^\]]*\]")
_CENTRAL = frozenset(("serum", "plasma", "blood"))
_BEDSIDE = frozenset(("gas", "whole", "arterial", "venous", "poc", "capillary"))
_BLOOD = _CENTRAL | _BEDSIDE


class _Lexicon(Contract):
    names: dict[str, tuple[str, ...]]
    loinc: dict[str, tuple[str, ...]]
    words: dict[str, tuple[str, ...]]
    filler: tuple[str, ...]
    methods: dict[str, tuple[str, ...]]
    specimens: tuple[str, ...]
    departments: tuple[str, ...]
    twins: dict[str, str]
    arterial: dict[str, str]
    any_blood: tuple[str, ...]
    whole_blood: tuple[str, ...]
    need_unit: tuple[str, ...]
    need_specimen: tuple[str, ...]
    need_either: tuple[str, ...]
    no_unit: tuple[str, ...]
    pure_numbers: tuple[str, ...]
    odd_units: dict[str, tuple[str, ...]]
    other_tests: tuple[str, ...]
    other_words: tuple[str, ...]


class MeasurementNames:
    def __init__(self, terminology: Terminology, units: UnitNames) -> None:
        self._terminology, self._units = terminology, units
        self._lexicon = lexicon = read_lexicon("measurements/local-names.yaml", _Lexicon)
        standard = {split(one): split(word) for word, others in lexicon.words.items() for one in (word, *others)}
        self._standard = Phrases({split(one): () for one in lexicon.filler} | standard)
        self._listed: dict[Words, str] = {}
        self._by_bag: dict[Bag, set[str]] = defaultdict(set)
        self._by_code = {code: key for key, codes in lexicon.loinc.items() for code in codes}
        for key, entry in terminology.measurements.items():
            self._by_code |= dict.fromkeys(entry.loinc, key)
            for name in (key, *entry.names, *lexicon.names.get(key, ())):
                self._listed[split(name)] = key
                self._by_bag[self._bag(split(name))].add(key)
        self._methods: dict[str, Bag] = defaultdict(frozenset)
        for method, keys in lexicon.methods.items():
            for key in keys:
                self._methods[key] |= self._bag(split(method))
        self._centrals = {twin: key for key, twin in lexicon.twins.items()}
        self._method_words = frozenset().union(*self._methods.values())
        self._departments = self._bag(word for one in lexicon.departments for word in split(one))
        self._needs = {
            need: {self._bag(split(name)) for name in names}
            for need, names in (
                ("unit", lexicon.need_unit),
                ("specimen", lexicon.need_specimen),
                ("unit or specimen", lexicon.need_either),
            )
        }
        spelt = {word for words in (*self._listed, *standard) for word in words}
        others = (*lexicon.other_words, *lexicon.specimens, *lexicon.filler, *self._method_words)
        self._speller = Speller(spelt - set(lexicon.other_words), others)

    def match(self, name: str, unit: str, specimen: str, loinc: str) -> Match:
        name, written_unit = self._without_unit(name)
        units = [one for one in (unit, written_unit) if one and folded(one) not in self._lexicon.no_unit]
        context = self._bag(split(specimen)) - self._departments
        if _LOINC_PROPERTY.search(folded(name)):
            # In LOINC's own names, "blood" is whole blood.
            name = _LOINC_PROPERTY.sub(" ", folded(name))
            context |= {"whole"} if has_words(name, "in blood") else set()
        by_name = self._by_name(split(name), context, bool(units), is_coded=loinc in self._by_code)
        if by_name.target and self._is_a_ratio(name, by_name.target):
            return left("It names two tests, and may be their ratio.", by_name.targets)
        found = (
            self._with_code(by_name, loinc, self._bag(split(name)) | context) if _LOINC.fullmatch(loinc) else by_name
        )
        if found.target and (other := self._other_test(f"{name} {specimen}")):
            return left(f'"{other}" is another test than "{found.target}".')
        is_of_blood = loinc in self._by_code or (self._bag(split(name)) | context) & _BLOOD
        odd = () if is_of_blood else self._lexicon.odd_units.get(found.target or "", ())
        for one in units if found.target else ():
            if not self._fits(found.targets[0], one):
                return left(f'"{found.target}" is not measured in "{one}", as far as is known.', found.targets)
            if self._units.match(one).target in odd:
                return left(f'In "{one}", it is more often another test or of another specimen.', found.targets)
        return found

    def _other_test(self, text: str) -> str | None:
        return next((one for one in self._lexicon.other_tests if has_words(text, one)), None)

    def _bag(self, words: Iterable[str]) -> Bag:
        parts = self._standard.scan(tuple(words))
        return frozenset(word for part, standard in parts for word in (part if standard is None else standard))

    def _without_unit(self, name: str) -> tuple[str, str]:
        for found in _TRAILER.finditer(name):
            text = (found[1] or found[2] or found[3] or "").strip()
            # "(S)" is serum sooner than seconds.
            if (text[1:] or text == "%") and self._units.match(text).target:
                return f"{name[: found.start()]} {name[found.end() :]}", text
        return name, ""

    def _is_a_ratio(self, name: str, key: str) -> bool:
        """The words of "Cholesterol/HDL" are those of HDL cholesterol."""
        sides = [self._keys(self._bag(split(side)) - _BLOOD) for side in re.split("[/:]", name)]
        return {key} in sides and any(side - {key} for side in sides)

    def _by_name(self, words: Words, context: Bag, has_unit: bool, is_coded: bool) -> Match:
        spelt = tuple(self._speller.correct(word, place == len(words) - 1) for place, word in enumerate(words))
        own = self._bag(spelt)
        found = self._by_words(own, context)
        central = self._centrals.get(found.target or "")
        if central and central in self._lexicon.whole_blood and not (own | context) & {"gas", "arterial"}:
            # A blood count is of whole blood too.
            if "whole" in own and not is_coded:
                return left("It may be of the blood count or of a blood gas.", [central, *found.targets])
            found = self._in_blood(central, own & _BLOOD)
        if not found.target:
            return found
        has_specimen = bool((own | context) & _BLOOD)
        known = {"unit": has_unit, "specimen": has_specimen, "unit or specimen": has_unit or has_specimen}
        for need, bags in self._needs.items():
            if own - _BLOOD - self._method_words in bags and not known[need] and not is_coded:
                return left(
                    f"Other tests have this name too, and there is no {need} to tell them apart.", found.targets
                )
        if self._listed.get(words) == found.target:
            return Match(found.targets, "curated", "It is a listed name.")
        if changed := [f'"{old}" as "{new}"' for old, new in zip(words, spelt, strict=True) if old != new]:
            return replace(found, reason=f"It reads {' and '.join(changed)}.")
        return found

    def _by_words(self, own: Bag, context: Bag) -> Match:
        words = own | context
        blood = words & _BLOOD
        if keys := self._keys(words):
            blood = frozenset()
        elif not words & set(self._lexicon.specimens):
            keys = self._keys(words - _BLOOD)
        if len(keys) > 1:
            return left("It fits several measurements.", sorted(keys))
        if not keys:
            return self._unknown(words)
        return self._in_blood(next(iter(keys)), blood)

    def _keys(self, words: Bag) -> set[str]:
        """Of a name with these words, or of two names of one test, as in "Alanine aminotransferase (ALT)"."""
        if words in self._by_bag:
            return self._by_bag[words]
        covered: dict[str, Bag] = defaultdict(frozenset)
        for bag, keys in self._by_bag.items():
            for key in keys if bag <= words else ():
                covered[key] |= bag | self._methods[key]
        return {key for key, bag in covered.items() if words <= bag}

    def _in_blood(self, key: str, blood: Bag) -> Match:
        lexicon, bedside = self._lexicon, blood & _BEDSIDE
        central = self._centrals.get(key, key)
        if {"arterial", "venous"} <= blood or (key in lexicon.arterial.values() and blood & {"venous", "capillary"}):
            return left("It is not clearly of arterial blood.", [key])
        if "arterial" in blood and key in lexicon.arterial:
            key = lexicon.arterial[key]
        elif key in lexicon.any_blood or (key in lexicon.whole_blood and bedside <= {"whole", "venous"}):
            pass
        elif central in lexicon.twins and bedside & {"gas", "whole", "arterial"} and not blood & {"serum", "plasma"}:
            key = lexicon.twins[central]
        elif bedside:
            reason = "It may be a bedside or blood-gas test, which is kept apart from the central laboratory's."
            return left(reason, [central, lexicon.twins.get(central, key)])
        return Match((key,), "suggested", f'Its words are those of "{key}".')

    def _unknown(self, words: Bag) -> Match:
        inside = sorted((bag for bag in self._by_bag if bag and bag <= words), key=lambda bag: (-len(bag), sorted(bag)))
        if specimens := sorted(words & set(self._lexicon.specimens)):
            return left(f'The terminology has no such test of "{specimens[0]}".')
        if inside and (rest := sorted(words - inside[0] - _BLOOD)):
            keys = [key for bag in inside for key in sorted(self._by_bag[bag])]
            return left(f'The word "{rest[0]}" may make it another test than "{keys[0]}".', keys)
        alike = [self._bag([one]) for word in sorted(words) for one in self._speller.like(word)]
        keys = [key for bag in alike for key in sorted(self._by_bag.get(bag, ()))]
        return left("It is no measurement of the terminology.", keys)

    def _with_code(self, by_name: Match, loinc: str, words: Bag) -> Match:
        """A code settles what the name leaves open, but sites do miscode, so it never overrules the name."""
        coded = self._by_code.get(loinc)
        named = by_name.targets or by_name.candidates
        if not coded:
            reason = f"Its LOINC code {loinc} is not among those of the measurement that it seems to be."
            return left(reason, by_name.targets) if by_name.targets else by_name
        its_own = frozenset().union(*(bag for bag, keys in self._by_bag.items() if coded in keys))
        related = {self._lexicon.twins.get(one) for one in named} | {self._lexicon.arterial.get(one) for one in named}
        is_other_specimen = bool(words & set(self._lexicon.specimens) - its_own)
        if is_other_specimen or (by_name.targets and coded not in {*named, *related}):
            return left(f'Its LOINC code {loinc} is of "{coded}", but its name or specimen is not.', [coded, *named])
        if not by_name.targets:
            return Match((coded,), "suggested", f"Its LOINC code is {loinc}, but its name does not confirm that.")
        return Match((coded,), "curated", f"Its LOINC code is {loinc}.")

    def _fits(self, key: str, spelling: str) -> bool:
        unit = self._units.match(spelling)
        if not self._terminology.measurements[key].unit:
            return folded(spelling).strip("{}[]") in (key.casefold(), *self._lexicon.pure_numbers)
        return any(self._terminology.factor(key, one) for one in unit.targets or unit.candidates)
