"""The skill for drugs: which tables name them, and whether those are orders, doses or dispensings."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

from vtharness.contracts.bindings import Caveat, Filter
from vtharness.contracts.rules import Record
from vtharness.knowledge.facts import Holding, Policy
from vtharness.knowledge.terminology import Terminology, has_words, words_of
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import Chapter, binding_name, rows, some
from vtharness.onboarding.draft.decisions import LABELS, LEAVE_OUT, TABLES
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, among, is_prefixed
from vtharness.onboarding.draft.times import end_of, event_time
from vtharness.onboarding.draft.validity import valid_rows, without_empty_doses
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.words import phrases

_RECORDS: dict[str, tuple[Record, ...]] = {
    "orders": ("ordered",),
    "doses given": ("given",),
    "dispensings": ("dispensed",),
    "orders, which also stand for doses given": ("ordered", "given"),
    "all three, which the site does not tell apart": ("ordered", "given", "dispensed"),
    LEAVE_OUT: (),
}
_BY_SIGN = {"given": "doses given", "ordered": "orders", "dispensed": "dispensings"}
_BY_CODE, _NOT_FOUND = "name them as other rows with the code are named", "leave them out"
_COUNT, _UNNAMED = "count them", "it is not named for drugs"
_MOSTLY_DRUGS, _SEVERAL, _LONGEST_NAME = 0.3, 3, 80


class _Ingredients:
    """The terminology's drugs in a name, by whole words, as a study finds them."""

    def __init__(self, terms: Terminology) -> None:
        self._starts: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        for key, drug in terms.drugs.items():
            for name in (key, *drug.names, *drug.brands) * (not drug.fluid and not drug.carrier):
                self._starts[words_of(name)[0]].append((name, key, name in drug.brands))
        self.run_together = {
            "".join(words_of(name)): key for listed in self._starts.values() for name, key, _ in listed
        }
        self.of = cache(self._of)

    def _of(self, name: str, brands: bool = True) -> frozenset[str]:
        listed = (one for word in words_of(name) for one in self._starts.get(word, ()))
        return frozenset(key for each, key, is_brand in listed if has_words(name, each) and (brands or not is_brand))


@dataclass(frozen=True)
class _Names:
    cell: Cell
    rows: int
    """Those with a generic name."""
    drugs: frozenset[str]
    seen: tuple[str, ...]
    only: tuple[Filter, ...] = ()
    """In a table of all facts, the rows that are drugs."""


def draft_drugs(site: Site) -> Chapter:
    chapter = Chapter("site-medications", "Orders, doses given and dispensings of drugs at this site.")
    known = _Ingredients(site.namer.terminology)

    def names_drugs(cell: Cell) -> bool:
        return sum(bool(known.of(one.text)) for one in cell.profile.values) >= 2

    def might_hold(table: Table) -> bool:
        return table.says("drug", "given") or events.has_or_points_to(site, table, names_drugs)

    named = {view: found for view in events.candidates(site, chapter, might_hold) if (found := _names(view, known))}
    named = {
        view: found
        for view, found in named.items()
        if not view.table.has("measurement") or view.table.has("drug") or found.only
    }
    doubts = {view: doubt for view in named if (doubt := _doubt(view, named[view]))}
    # Where nothing is known of any table, the question of what each holds asks whether to use it too.
    is_unknown = all(doubts.get(view) == _UNNAMED and not _hints(view) and not _named_record(view) for view in named)
    sizes = {view: view.table.rows for view in named}
    used = list(named) if is_unknown and len(named) > 1 else events.admitted(site, chapter, "drug", sizes, doubts)
    records = {view: _records(site, view, used) for view in used}
    repeats = sum("given" in one for one in records.values()) > 1
    bound = [view for view in used if _bind(site, chapter, view, named[view], records[view], repeats, known)]
    if not bound:
        chapter.say("No table of drugs with a time and a patient was found.")
    seen = [name for view in bound for name in named[view].seen]
    barred, doubted = (
        [word for word in phrases(tag) if any(has_words(name, word) for name in seen)]
        for tag in ("no treatment", "local form")
    )
    if barred or doubted:
        chapter.say(
            f"A name with the word {' or '.join(barred)} is care of a line, and no treatment." * bool(barred),
            f"One with {' or '.join(doubted)} may be no systemic drug, so a study asks about it." * bool(doubted),
            not_drug_words=barred,
            suspect_drug_words=doubted,
        )
    _compare_doses_with_orders(chapter, {view: (records[view], named[view]) for view in bound})
    return chapter


def _names(view: View, known: _Ingredients) -> _Names | None:
    """The column that most often has a drug's generic name. A dose may have it only in its order."""
    of_orders = [one for one in view.joined if one not in view.near and one.says("drug", "name")]
    for cells in (view.near, of_orders * view.table.says("given")):
        found = []
        for cell in cells:
            is_text = cell.profile.kind in ("category", "text", "code") and not cell.says("reason", "staff")
            is_text &= not (cell.through and cell.through.has("type", "status", "route", "unit"))
            if is_text and (cell.says("drug", "name") or any(known.of(one.text) for one in cell.profile.values)):
                groups = [one for one in view.groups(cell.ref) if one.value]
                drugs = frozenset(drug for one in groups for drug in known.of(one.value))
                generic = sum(one.rows for one in groups if known.of(one.value, False))
                share = sum(one.rows for one in groups if known.of(one.value)) / view.table.rows
                is_meant = view.table.says("drug", "given") or cell.has("drug")
                if (len(drugs) >= _SEVERAL and (is_meant or share >= _MOSTLY_DRUGS / 10)) or (drugs and share > 0.5):
                    seen = tuple(one.value for one in groups)
                    found.append(_Names(cell, generic, drugs, seen, _by_prefix(view, cell, known)))
        if found:
            return max(found, key=lambda one: (one.rows, one.cell.filled))
    return None


def _by_prefix(view: View, name: Cell, known: _Ingredients) -> tuple[Filter, ...]:
    """So that a drug's level in the blood is not taken for the drug."""
    code = next(filter(is_prefixed, view.own), None)
    if not code:
        return ()
    prefix = f"SPLIT_PART({code.text}, ':', 1)"
    lead: Counter[str] = Counter()
    for group in (one for one in view.groups(prefix, name.ref) if all(one.values)):
        lead[group.value] += group.rows * (2 if known.of(group.values[1]) else -1)
    return (Filter(where=among(prefix, +lead)),) if +lead else ()


def _respelled(site: Site, view: View, names: _Names, known: _Ingredients) -> dict[str, list[str]]:
    """By drug, the site's spellings that a study's search by whole words would miss."""
    found = defaultdict(set)
    for name in (one for one in names.seen if not known.of(one) and len(one) <= _LONGEST_NAME):
        # Only the word is kept, since the rest of a cell may be free text.
        for word in (one for one in words_of(name) if len(one) > 4 and one.isalpha()):
            # Another brand may be of eye drops, so only the spelling of a listed name may differ.
            drug = known.run_together.get(word) or site.namer.drug(word).target
            near = get_close_matches(word, known.run_together, 1, 0.8) if drug else []
            if drug and near and known.run_together[near[0]] == drug:
                found[drug].add(word)
    if not found:
        return {}
    listing = some([f"{word} ({drug})" for drug in sorted(found) for word in sorted(found[drug])], 200)
    text = f"`{view.name}` spells some drugs in its own way: {listing}."
    answer = site.decisions.choose(LABELS, f"spellings in {view.name}", text, (_COUNT, _NOT_FOUND), _COUNT, ["drug"])
    return {drug: sorted(words) for drug, words in found.items()} if answer == _COUNT else {}


def _doubt(view: View, names: _Names) -> str | None:
    if view.table.has("home") or (view.table.has("admit", "discharge") and not view.table.has("given")):
        return "by its name it lists what was taken outside hospital"
    is_meant = view.table.has("drug", "given", "ordered", "dispensed") or names.only
    is_said = view.table.says("drug") and names.rows >= _MOSTLY_DRUGS * view.table.rows
    return None if is_meant or is_said else _UNNAMED


def _named_record(view: View) -> str | None:
    # A pharmacy bills what it hands out, whatever "rx" suggests.
    is_filled = "rx" in view.name and any(cell.is_moment and cell.has("dispensed") for cell in view.own)
    if (view.table.has("claim") or is_filled) and view.table.has("drug") and not view.table.has("given"):
        return _BY_SIGN["dispensed"]
    for tags in (view.table.tags, view.table.said):
        signs = [sign for sign in ("given", "dispensed", "ordered") if sign in tags]
        # "rx" begins the name of many a table of doses too.
        if len(signs) == 1 or (signs == ["given", "ordered"] and "rx" in view.name):
            return _BY_SIGN[signs[0]]
    return None


def _hints(view: View) -> list[tuple[str, str]]:
    hints = [(sign, cell.name) for sign in ("ordered", "dispensed") for cell in view.own if cell.has(sign)]
    return hints + [("given", cell.name) for cell in view.own if cell.has("given") and cell.is_moment]


def _records(site: Site, view: View, used: list[View]) -> tuple[Record, ...]:
    if named := _named_record(view):
        return _RECORDS[named]
    hints = _hints(view)
    text = f"`{view.name}` names drugs, and its name does not say whether they were ordered, given or dispensed."
    text += f" It has the column `{hints[0][1]}`." if hints else ""
    default = list(_RECORDS)[4] if len(used) == 1 and view.table.has("exposure") else None
    default = default or (("orders" if hints[0][0] != "given" else "doses given") if hints else None)
    if twin := next((one for one in used if default and _named_record(one) == default), None):
        text += f" `{twin.name}` is named for {default}, and may hold the same."
        default = LEAVE_OUT if twin.table.rows > view.table.rows / 2 else default
    options = [*([default] if default else []), *_RECORDS]
    return _RECORDS[site.decisions.choose(TABLES, view.name, text, options, default, ["drug"])]


def _bind(
    site: Site,
    chapter: Chapter,
    view: View,
    names: _Names,
    records: tuple[Record, ...],
    repeats: bool,
    known: _Ingredients,
) -> bool:
    time, others = event_time(site, view, "drug", records[0]) if records else (None, "")
    if not time:
        chapter.leave_out(view.name, "since no row has a time" if records else "as answered")
        return False
    end = end_of(site, view, time)
    valid = valid_rows(site, view, "drug", records[0], has_end=bool(end))
    if records == ("given",):
        without_empty_doses(site, view, valid)
    name = binding_name(view.name, {"given": "doses", "ordered": "orders", "dispensed": "dispensings"}[records[0]])
    code, holds, of_nameless = _nameless(site, chapter, view, names.cell, name, known)
    valid.steps += names.only
    spellings = _respelled(site, view, names, known)
    for drug, words in spellings.items():
        holds[drug] = holds.get(drug, Holding()).model_copy(update={"names": tuple(words)})
    rxnorm = [one for one in view.near if any(each.system == "RxNorm" for each in one.profile.codes)]
    routes = [one for one in view.own if one.has("route") and not one.has("source") and not one.profile.numbers]
    fields = {
        "time": time.sql,
        "end": end.sql if end else None,
        "encounter": events.admission_of(site, view),
        "name": names.cell.ref,
        "code": code or (rxnorm[0].ref if rxnorm else None),
        "route": routes[0].ref if routes and not routes[0].is_id else None,
        "source_row": events.row_id(view),
    }
    caveats: tuple[Caveat, ...] = ("repeats_doses",) if repeats and "given" in records else ()
    systems = ("local",) if code else ("RxNorm",) * bool(rxnorm)
    meant = next(words for words, listed in _RECORDS.items() if listed == records)
    chapter.say(
        f"`{view.name}` has {rows(view.table.rows)} of {meant}. The time is {time}{others}.",
        f"The drug is named by `{names.cell}`, which has {len(names.drugs)} of the terminology's drugs.",
        str(valid),
        of_nameless,
        "The names under `holds` are the site's own spellings." * bool(spellings),
        events.way_of(view),
        bindings={
            name: view.binding(
                "drug",
                fields,
                valid.steps,
                clock=time.clock,
                records=records,
                systems=systems,
                caveats=caveats + site.caveats,
            )
        },
        holds={name: holds} if holds else None,
    )
    return True


def _nameless(
    site: Site, chapter: Chapter, view: View, cell: Cell, binding: str, known: _Ingredients
) -> tuple[str | None, dict[str, Holding], str]:
    """Rows with only a code are the drug that the named rows with that code agree on."""
    nameless = view.count(f"{cell.text} IS NULL")
    if nameless < 0.01 * view.table.rows:
        return None, {}, ""
    codes = [one for one in view.own if one.says("code", "drug") and one is not cell and one is not cell.through]
    codes = [one for one in codes if (one.is_id or one.has("code")) and one not in view.table.keys]
    # An order's number belongs to one patient, and must not stand in a skill.
    shared = (view.rows({"patient": view.patient, "code": one.ref}) for one in codes)
    codes = [one for one, each in zip(codes, shared, strict=True) if site.source.probes.shared_keys(each) > 0.3]
    ways = [(one, *_by_code(view, one, cell, known)) for one in codes if not one.has("person", "encounter", "ordered")]
    code, drugs, found = max(ways, key=lambda way: way[2], default=(None, {}, 0))
    text = f"`{cell}` is empty in {rows(nameless)}."
    if code and found:
        text += f" For {rows(found)} of those, other rows with the same `{code.name}` agree on a drug."
        options = (_BY_CODE, _NOT_FOUND)
        found *= (
            site.decisions.choose(LABELS, f"{view.name} without a name", text, options, _BY_CODE, ["drug"]) == _BY_CODE
        )
    if found < nameless:
        says = f"In `{view.name}`, {rows(nameless - found)} have no name that could be found, and count for no drug."
        chapter.caution(f"nameless rows of {view.name}", says, bindings=[binding])
    if not code or not found:
        return None, {}, ""
    holds = {drug: Holding(codes=tuple(sorted(drugs[drug]))) for drug in sorted(drugs)}
    return f"CASE WHEN {cell.text} IS NULL THEN {code.text} END", holds, f"{text} They count for that drug."


def _by_code(view: View, code: Cell, name: Cell, known: _Ingredients) -> tuple[dict[str, list[str]], int]:
    votes: dict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    nameless: Counter[str] = Counter()
    for group in view.groups(code.ref, name.ref):
        value, text = group.values
        if value and not text:
            nameless[value] += group.rows
        elif value and (drugs := known.of(text)):
            is_barred = any(has_words(text, word) for word in phrases("no treatment"))
            votes[value][frozenset() if is_barred else drugs] += group.rows
    found, count = defaultdict(list), 0
    for value in nameless.keys() & votes.keys():
        total = votes[value].total()
        listed = {drug for drugs in votes[value] for drug in drugs}
        agreed = [
            drug for drug in listed if sum(n for drugs, n in votes[value].items() if drug in drugs) >= 0.9 * total
        ]
        for drug in agreed:
            found[drug].append(value)
        count += nameless[value] * bool(agreed)
    return found, count


def _compare_doses_with_orders(chapter: Chapter, tables: dict[View, tuple[tuple[Record, ...], _Names]]) -> None:
    """A table of infusions, or of one ward's doses, would pass for all that was given."""
    given, ordered = ([one for kinds, one in tables.values() if kind in kinds] for kind in ("given", "ordered"))
    in_doses, in_orders = ({drug for names in side for drug in names.drugs} for side in (given, ordered))
    if in_doses and len(in_doses) < 0.5 * len(in_orders):
        says = (
            f"Doses given name only {len(in_doses)} drugs, and orders {len(in_orders)}. They may be only infusions, or "
            "one unit's, so most patients who got a drug can be missing from them. To read orders, "
            'write "ordered" in the protocol.'
        )
        doses = [name for name, one in chapter.bindings.items() if one.records == ("given",)]
        chapter.caution("doses given", says, bindings=doses, asks=True, default=True)
        for role in ("Cohort", "Eligibility", "Endpoint"):
            why = "Where a protocol says neither given nor ordered, orders are the default, since doses are incomplete."
            chapter.choose(role, why, {"record": Policy(default="ordered")})
