"""The rows of drugs that a study would not find by a generic name: brands, local spellings and bare codes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from vtharness.knowledge.facts import Holding
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.onboarding.draft.chapter import Chapter, rows, some
from vtharness.onboarding.draft.decisions import LABELS
from vtharness.onboarding.draft.ingredients import Drugs
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Group, literal
from vtharness.onboarding.draft.views import Step, View, may_quote
from vtharness.onboarding.draft.words import phrases

_BY_CODE, _COUNT, _NOT_FOUND = "name them by their code", "count them", "leave them out"
_AGREED, _MOST_ALIASES = 0.9, 5
_MANY, _FOREIGN = 0.2, 0.15


@dataclass
class _Coded:
    """What one column of codes says of the rows that no name identifies."""

    cell: Cell
    drugs: dict[str, Drugs] = field(default_factory=dict)
    rows: Counter[str | None] = field(default_factory=Counter)
    """By their name."""
    against: set[str] = field(default_factory=set)
    """Words of the few rows under those codes that name something else."""


class Products:
    def __init__(self, site: Site, view: View, cell: Cell, only: Sequence[Step]) -> None:
        self._site, self._view, self._cell, self._known = site, view, cell, site.drugs
        self._only, self._seen = only, view.groups(cell.ref, steps=only)
        self._named = {one.value: self._known.other_names(one.value) for one in self._seen if one.value}
        self._words = self._confirmed_words()
        self._coded = self._confirmed_codes()

    @property
    def code(self) -> str | None:
        """Empty in a row whose name speaks against its code, as that of a flush does."""
        if not self._coded:
            return None
        name, is_open = self._cell.text, f"{self._cell.text} IS NULL"
        if any(self._coded.rows):
            words = "|".join(sorted(self._coded.against))
            pattern = literal(f"(^|[^a-z])({words})([^a-z]|$)")
            is_open = f"{is_open} OR NOT REGEXP_MATCHES(LOWER({name}), {pattern})" if words else ""
        return f"CASE WHEN {is_open} THEN {self._coded.cell.text} END" if is_open else self._coded.cell.ref

    @property
    def holds(self) -> dict[str, Holding]:
        codes = defaultdict(list)
        for code, drugs in sorted(self._coded.drugs.items()) if self._coded else ():
            for drug in drugs:
                codes[drug].append(code)
        return {
            drug: Holding(codes=tuple(codes[drug]), names=tuple(self._words.get(drug, ())))
            for drug in sorted({*codes, *self._words})
        }

    @property
    def patients(self) -> Counter[str]:
        """By drug. One who has it under two names counts twice."""
        found = Counter[str]()
        for one in (one for one in self._seen if one.value):
            found.update(dict.fromkeys(self._drugs(one.value), one.patients))
        return found

    def __str__(self) -> str:
        said = ["The names under `holds` are brands and the site's own spellings."] * bool(self._words)
        if self._coded:
            said.append(f"{self._of_codes(self._coded)} They count for that drug.")
        return " ".join(said)

    def state_the_rest(self, chapter: Chapter, binding: str) -> None:
        """Where they are many, or the names are foreign, any drug may be among them, so a study asks."""
        found = self._coded.rows if self._coded else Counter()
        left = [(one, one.rows - found[one.value]) for one in self._seen if self._is_unknown(one.value)]
        total, nameless = sum(count for _, count in left), sum(count for one, count in left if not one.value)
        known = [name for name in self._named if self._known.of(name)]
        is_foreign = sum(map(self._known.is_respelled, known)) > _FOREIGN * len(known)
        asks = total > _MANY * sum(one.rows for one in self._seen) or (is_foreign and total > nameless)
        if not (asks or nameless):
            return
        says = f"In `{self._view.name}`, {rows(total)} name no drug that is known here, and count for none."
        says += f" Of those, {rows(nameless)} have no name." * bool(nameless)
        if shown := _quotable(one for one, count in left if count):
            says += f" The commonest names are {'; '.join(shown[:10])}."
        says += " If some are a drug of the study, add their names or codes to the skill's `holds`."
        topic = f"unknown drugs in {self._view.name}"
        chapter.caution(topic, says, bindings=[binding], asks=asks, default=asks and not is_foreign)

    def _drugs(self, name: str) -> Drugs:
        return self._known.of(name) | {drug for drug, _ in self._named.get(name, ())}

    def _is_unknown(self, name: str | None) -> bool:
        return not name or not (self._drugs(name) or self._known.is_fluid(name))

    def _confirmed_words(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for drug, words in sorted(set().union(*self._named.values())):
            found[drug].append(words)
        listing = some([f"{word} ({drug})" for drug in found for word in found[drug]] or [""], 200)
        text = f"`{self._view.name}` names some drugs by a brand or in its own way: {listing}."
        return dict(found) if found and self._agrees(f"spellings in {self._view.name}", text, _COUNT) else {}

    def _confirmed_codes(self) -> _Coded | None:
        if not any(self._is_unknown(one.value) for one in self._seen):
            return None
        best = max(map(self._by_code, self._code_cells()), key=lambda one: one.rows.total(), default=None)
        about = f"{self._view.name} without a name"
        return best if best and best.drugs and self._agrees(about, self._of_codes(best), _BY_CODE) else None

    def _agrees(self, about: str, text: str, option: str) -> bool:
        return self._site.decisions.choose(LABELS, about, text, (option, _NOT_FOUND), option, ["drug"]) == option

    def _of_codes(self, coded: _Coded) -> str:
        shown = _quotable(one for one in self._seen if one.value in coded.rows)
        return (
            f"In {rows(coded.rows.total())}, `{self._cell}` is empty or unknown"
            + (f" ({some(shown, 8)})" if shown else "")
            + f", and `{coded.cell.name}` is the code of a known drug, or other rows with it agree on one."
        )

    def _code_cells(self) -> list[Cell]:
        view, name = self._view, self._cell
        standard = [one for one in view.near if has_drug_codes(one) and one.name != name.name]
        own = [one for one in view.own if one.says("code", "drug") and (one.is_id or one.has("code"))]
        own = [one for one in own if one not in (name.through, *standard, *view.table.keys) and one.name != name.name]
        own = [one for one in own if not one.has("person", "encounter", "ordered", "type", "route", "status", "unit")]
        # An order's number belongs to one patient, and must not stand in a skill.
        shared = self._site.source.probes.shared_keys
        return standard + [one for one in own if shared(view.rows({"patient": view.patient, "code": one.ref})) > 0.3]

    def _by_code(self, cell: Cell) -> _Coded:
        votes: dict[str, Counter[Drugs]] = defaultdict(Counter)
        unknown: dict[str, Counter[str | None]] = defaultdict(Counter)
        names: dict[str, list[str]] = defaultdict(list)
        for group in (one for one in self._view.groups(cell.ref, self._cell.ref, steps=self._only) if one.value):
            code, name = group.values
            names[code] += [name] * bool(name)
            if name and any(has_words(name, word) for word in phrases("no treatment")):
                votes[code][frozenset()] += group.rows
            elif self._is_unknown(name):
                unknown[code][name] += group.rows
            else:
                votes[code][self._drugs(name)] += group.rows
        agreed = {code: _agreed(one) for code, one in votes.items() if one}
        # A code of a class has rows of several drugs, so it says nothing of a name that is not known.
        is_of_products = sum(map(bool, agreed.values())) >= 0.8 * sum(any(one) for one in votes.values())
        found = _Coded(cell)
        for code, listed in unknown.items():
            drugs = self._known.of(code) if has_drug_codes(cell) else frozenset()
            if not drugs and (set(listed) == {None} or (is_of_products and len(listed) <= _MOST_ALIASES)):
                drugs = agreed.get(code, drugs)
            if drugs:
                found.drugs[code] = drugs
                found.rows += listed
                found.against |= {word for name in names[code] for word in self._against(name, drugs)}
        return found

    def _against(self, name: str, drugs: Drugs) -> set[str]:
        doubts = {word for word in self._known.doubts if has_words(name, word)}
        others = {word for word in words_of(name) if self._known.of(word)} if not drugs <= self._drugs(name) else set()
        return doubts | others


def has_drug_codes(cell: Cell) -> bool:
    return any(one.system in ("ATC", "NDC", "RxNorm") for one in cell.profile.codes)


def _quotable(names: Iterable[Group]) -> list[str]:
    return [one.value for one in names if one.value and may_quote(one.value, one.patients)]


def _agreed(votes: Counter[Drugs]) -> Drugs:
    shares = Counter[str]()
    for drugs, count in votes.items():
        shares.update(dict.fromkeys(drugs, count))
    return frozenset(drug for drug, count in shares.items() if count >= _AGREED * votes.total())
