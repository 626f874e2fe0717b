"""Which of a long table's items are which of the terminology's tests."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from vtharness.knowledge.naming import Match, Namer
from vtharness.knowledge.terminology import has_words, is_same_name
from vtharness.onboarding.draft.chapter import rows, some
from vtharness.onboarding.draft.decisions import LABELS, listed
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell
from vtharness.onboarding.draft.views import FEW, View, may_quote
from vtharness.onboarding.draft.words import in_english, value_tags


@dataclass
class Item:
    """One test, as the site codes it."""

    code: str
    label: str
    specimen: str | None
    loinc: str | None
    units: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    is_quotable: bool = False

    @property
    def unit(self) -> str | None:
        return self.units.most_common(1)[0][0] if self.units else None

    @property
    def bare_label(self) -> str:
        """Without a multiple such as "x 1000", which its unit states too."""
        return re.sub(r"(?i)\s+[x*×]\s*(?:1,?000|10[\^*e]\d+)$", "", self.label) if self.units else self.label

    @property
    def is_bedside(self) -> bool:
        return "bedside" in value_tags(in_english(f"{self.label} {self.specimen}"))

    def match(self, namer: Namer) -> Match:
        # As a specimen, blood from a vein is what any laboratory gets.
        specimen = re.sub(r"(?i)^venous blood$", "blood", in_english(self.specimen or ""))
        return namer.measurement(in_english(self.bare_label), self.unit, specimen, self.loinc)


@dataclass
class Tests:
    code: Cell
    label: Cell | None
    held: dict[str, list[Item]]
    doubtful: dict[str, list[Item]]
    """By a measurement that each might be."""
    others: int
    stood_in: set[str] = field(default_factory=set)
    """Those that the site has only as tests of whole blood."""

    @property
    def rows(self) -> int:
        return sum(item.rows for items in self.held.values() for item in items)

    def is_mostly_in_doubt(self, test: str) -> bool:
        """Items that could not be matched, and are no bedside tests, have more rows than those that were."""
        matched = [one for items in self.held.values() for one in items]
        unsure = (one for one in self.doubtful.get(test, ()) if not one.is_bedside and one not in matched)
        return sum(one.rows for one in unsure) > sum(one.rows for one in self.held[test])


def unit_cells(site: Site, view: View) -> list[Cell]:
    """The one whose values are most often known units comes first."""
    cells = [
        one
        for one in view.near
        if (one.profile.kind in ("category", "text", "code") and not one.has("value")) or one.profile.is_unit
    ]

    def known(cell: Cell) -> float:
        filled = sum(one.rows for one in cell.profile.values)
        listed = sum(
            one.rows for one in cell.profile.values if len(one.text) > 1 and site.namer.terminology.unit(one.text)
        )
        return cell.filled * listed / filled if 4 * listed > filled else 0

    found = sorted(filter(known, cells), key=lambda one: (bool(one.alias), one.has("source"), -known(one)))
    # In a dictionary of all codes, few entries are units.
    coded = (label for one in view.own if one.has("unit") and one.has("value") for label in view.labels(one)[:1])
    return list(coded)[:1] or found


def tests_of(site: Site, view: View) -> Tests | None:
    loincs = [one for one in view.near if any(each.system == "LOINC" for each in one.profile.codes)]
    labels = [one for one in view.near if one.profile.kind in ("category", "text", "code") and not one.profile.is_unit]
    labels = [
        one for one in labels if one.says("name", "measurement", "code", "value") and not one.has("status", "reason")
    ]
    labels = [one for one in labels if one.is_looked_up or not one.has("value")]
    units = unit_cells(site, view)[:1]
    labels = [one for one in labels if one not in loincs and one not in units and not one.profile.numbers]
    labels = [one for one in labels if one.profile.kind != "code"] or labels
    found = [_read(site, view, label, loincs, units) for label in [*labels[:5], *[None] * bool(loincs and not labels)]]
    best = max(found, key=lambda one: (len(one.held), one.rows), default=None)
    return best if best and best.held else None


def _read(
    site: Site, view: View, label: Cell | None, loincs: list[Cell], units: list[Cell], is_split: bool = False
) -> Tests:
    """`is_split` reads the specimen and the LOINC code as part of the test's code."""
    own_loinc = next((one for one in loincs if not one.alias and one.filled > 0.99), None)
    code = (label.through or own_loinc or _code_beside(view, label) or label) if label else loincs[0]
    kinds = [one for one in view.near if one.says("specimen") or (one.alias and one.has("type"))]
    kinds = [one for one in kinds if one is not label and _may_name_specimens(one)][:2]
    parts = [label, loincs[0] if loincs else None, *kinds]
    if is_split:
        further = (f"' ' || {one.text}" for one in parts[1:] if one)
        code = replace(code, widened=f"CONCAT({code.text}, {', '.join(further)})")
    described = " || '\t' || ".join(f"COALESCE({one.text}, '')" if one else "''" for one in parts)
    items: dict[tuple[str, str], Item] = {}
    for group in view.groups(code.ref, described, *(one.ref for one in units)):
        if group.value:
            text, loinc, *specimen = group.values[1].split("\t")
            fresh = Item(group.value, text, ", ".join(filter(None, specimen)) or None, loinc or _loinc_in(group.value))
            item = items.setdefault(group.values[:2], fresh)
            item.rows += group.rows
            for unit in filter(None, group.values[2:]):
                item.units[unit if site.namer.terminology.unit(unit) else site.namer.unit(unit).target or unit] += (
                    group.rows
                )
            item.is_quotable |= may_quote(text, group.patients, bool(label and label.is_looked_up))
    for item in (one for one in items.values() if not one.units):
        stated = re.search(r"\(([^()]+)\)$", item.label)
        if stated and site.namer.terminology.unit(stated[1]):
            item.units[stated[1]] = item.rows
    if len(kinds) == 1:
        _name_blood(site, view, kinds[0], list(items.values()))
    matches = [(item, item.match(site.namer)) for item in items.values()]
    meant: dict[str, set[str | None]] = defaultdict(set)
    terms = site.namer.terminology
    for item, match in matches:
        meant[item.code] |= {match.target} if match.target or item.specimen or item.loinc else set()
    # One code for blood and urine alike cannot stand for either.
    if not is_split and any(parts[1:]) and any(len(targets) > 1 for targets in meant.values()):
        return _read(site, view, label, loincs, units, is_split=True)
    tests = Tests(code, label, defaultdict(list), defaultdict(list), 0)
    for item, match in sorted(matches, key=lambda pair: pair[0].code):
        if match.target and len(meant[item.code]) == 1 and not terms.measurements[match.target].formula:
            tests.held[match.target].append(item)
        else:
            tests.others += 1
            for candidate in (*match.targets, *match.candidates) * item.is_quotable:
                is_alike = has_words(in_english(item.label), candidate.split()[-1])
                if is_alike and candidate in terms.measurements and item.unit and terms.factor(candidate, item.unit):
                    tests.doubtful[candidate].append(item)
    for test, held in tests.held.items():
        # A plain name means the central laboratory's number, wherever there is one.
        central = [one for one in held if not one.is_bedside] or held
        tests.held[test] = [one for one in central if one.units] or central
        tests.doubtful[test] += [one for one in held if one not in central]
    return tests


def part_sorts(site: Site, view: View, tests: Tests) -> None:
    """Two names of one test that the site files under different types may be the laboratory's and a blood gas's."""
    sorts = [one for one in view.own if one.has("type") and one.has_at_most(12) and one is not tests.label]
    several = {test: items for test, items in tests.held.items() if len({one.code for one in items}) > 1}
    if not sorts or not several:
        return
    sort_of = {one.value: one.values[1] for one in reversed(view.groups(tests.code.ref, sorts[0].ref))}
    for test, items in several.items():
        main = max(items, key=lambda one: (is_same_name(one.label, test), one.rows))
        if others := [one for one in items if sort_of.get(one.code) != sort_of.get(main.code) and not one.loinc]:
            text = (
                f"{some(list(map(shown, others)))} may be {test} too, of another `{sorts[0].name}` than {shown(main)}."
            )
            about, options = f"{test} in {view.name}", ("leave them out", "count them")
            if site.decisions.choose(LABELS, about, text, options, options[0], ["measurement"]) == options[0]:
                tests.held[test] = [one for one in items if one not in others]
                tests.doubtful[test] += others


def _may_name_specimens(cell: Cell) -> bool:
    is_coded = cell.profile.kind == "code" and cell.is_looked_up and cell.has("specimen") and cell.has_at_most(FEW)
    return is_coded or cell.profile.kind in ("category", "text")


def _name_blood(site: Site, view: View, cell: Cell, items: list[Item]) -> None:
    """Where specimens have the site's own names, no test can be told from its namesake in urine until one says."""
    known = [one for one in items if one.specimen and replace(one, specimen=None).match(site.namer).target]
    if not known or not cell.has_at_most(FEW) or any(one.match(site.namer).target for one in known):
        return
    found = sorted((one for one in view.meanings(cell) if one.may_quote), key=lambda one: -one.rows)
    values = [one.value for one in found]
    text = f"`{cell}` has {some([f'{one} in {rows(one.rows)}' for one in found], FEW)}. "
    text += "Which are blood, serum or plasma? An answer may list them, with commas between."
    options = [*(f"only {value}" for value in values), "none"]
    blood = listed(site.decisions.choose("specimens", str(cell), text, options, None, ["measurement"], values), values)
    for item in (one for one in items if one.specimen in blood):
        item.specimen = "Blood"


def _loinc_in(code: str) -> str | None:
    return code.partition(":")[2] if code.upper().startswith("LOINC:") else None


def _code_beside(view: View, label: Cell) -> Cell | None:
    """The site's own code of the test, which may tell apart two that share a name."""
    codes = [one for one in view.own if one.has("code") and one is not label and one.filled >= label.filled]
    codes = [one for one in codes if not one.has("status", "unit", "flag") and not one.profile.is_unit]
    named = label.profile.distinct or 0
    return next((one for one in codes if named <= (one.profile.distinct or 0) <= 2 * named), None)


def shown(item: Item) -> str:
    return item.code if item.label in ("", item.code) or not item.is_quotable else f"{item.code} ({item.label})"
