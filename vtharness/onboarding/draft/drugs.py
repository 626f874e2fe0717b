"""The skill for drugs: which tables name them, and whether those are orders, doses or dispensings."""

from collections import Counter
from dataclasses import dataclass, replace

from vtharness.catalog import privacy
from vtharness.contracts.bindings import Binding, Filter
from vtharness.contracts.rules import Record
from vtharness.knowledge.facts import Policy
from vtharness.knowledge.terminology import has_words
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import DESCRIBE_IT, Chapter, binding_name, rows
from vtharness.onboarding.draft.decisions import LEAVE_OUT, TABLES
from vtharness.onboarding.draft.ingredients import Ingredients
from vtharness.onboarding.draft.products import Products, has_drug_codes
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, among, is_prefixed, literal
from vtharness.onboarding.draft.times import end_of, event_time
from vtharness.onboarding.draft.validity import valid_rows, without_empty_doses
from vtharness.onboarding.draft.views import FEW, View
from vtharness.onboarding.draft.words import name_tags, phrases

_RECORDS: dict[str, tuple[Record, ...]] = {
    "orders": ("ordered",),
    "doses given": ("given",),
    "dispensings": ("dispensed",),
    "orders, which also stand for doses given": ("ordered", "given"),
    "all three, which the site does not tell apart": ("ordered", "given", "dispensed"),
    LEAVE_OUT: (),
}
_BY_SIGN = {"given": "doses given", "ordered": "orders", "dispensed": "dispensings"}
_UNNAMED, _AND = "it is not named for drugs", " + "
_MOSTLY_DRUGS, _SEVERAL, _SHARED_DAYS = 0.3, 3, 0.02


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
    known = site.drugs

    def names_drugs(cell: Cell) -> bool:
        return sum(bool(known.of(one.text)) for one in cell.profile.values) >= 2

    def might_hold(table: Table) -> bool:
        return table.says("drug", "given") or events.has_or_points_to(site, table, names_drugs)

    views = list(events.candidates(site, chapter, might_hold))
    named = {view: found for view in views if (found := _names(view, known) or _names_in_lines(site, view))}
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
    made = {view: one for view in used if (one := _binding(site, chapter, view, named[view], records[view]))}
    for view, drafted in made.items():
        others = [one.binding for other, one in made.items() if other is not view]
        _say(site, chapter, view, drafted, _repeats_doses(site, view, drafted.binding, others))
    bound = list(made)
    for view in (one for one in views if one not in named and any(map(has_drug_codes, one.near))):
        _leave_unnamed(chapter, view)
    if not bound:
        chapter.say("No table of drugs with a time and a patient was found.", DESCRIBE_IT)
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
    _compare_doses_with_orders(site, chapter, list(made.values()))
    return chapter


def _names(view: View, known: Ingredients) -> _Names | None:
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
                generic = sum(one.rows for one in groups if known.generic(one.value))
                share = sum(one.rows for one in groups if known.of(one.value)) / view.table.rows
                is_meant = view.table.says("drug", "given") or cell.has("drug")
                if (len(drugs) >= _SEVERAL and (is_meant or share >= _MOSTLY_DRUGS / 10)) or (drugs and share > 0.5):
                    seen = tuple(one.value for one in groups)
                    found.append(_Names(cell, generic, drugs, seen, _by_prefix(view, cell, known) or _by_type(view)))
        if found:
            found.sort(key=lambda one: (-one.rows, has_drug_codes(one.cell), -len(one.drugs), -one.cell.filled))
            return _widened(view, found[0], [one.cell for one in found[1:] if not has_drug_codes(one.cell)], known)
    return None


def _names_in_lines(site: Site, view: View) -> _Names | None:
    """A dose may point to an order whose drug is in a further table with the same id."""
    orders = [one for one in view.own if one.is_id and one.has("ordered") and view.table.says("given")]
    for cell, link in ((one, each) for one in orders for each in site.links(one)[1:]):
        site.widen(view, list(view.follow(link, cell).values()), 1)
    return _names(view, site.drugs) if orders else None


def _widened(view: View, names: _Names, others: list[Cell], known: Ingredients) -> _Names:
    """With a product's further ingredients, as in drug_name2, and with another name where it has none."""
    cell, stem = names.cell, names.cell.name.rstrip("0123456789_")
    further = [one for one in view.near if one is not cell and one.alias == cell.alias and one.name[-1].isdigit()]
    further = [one for one in further if one.name.rstrip("0123456789_") == stem]
    others = [one for one in others if view.count(f"{cell.text} IS NULL AND {one.text} IS NOT NULL")]
    if further:
        widened = (
            f"NULLIF(CONCAT({', '.join([cell.text, *(f'{literal(_AND)} || {one.text}' for one in further)])}), '')"
        )
    elif others:
        widened = f"COALESCE({cell.text}, {others[0].text})"
    else:
        return names
    seen = tuple(one.value for one in view.groups(widened) if one.value)
    return replace(names, cell=replace(cell, widened=widened), drugs=frozenset().union(*map(known.of, seen)), seen=seen)


def _by_type(view: View) -> tuple[Filter, ...]:
    """In a table of all orders, so that a test for heparin is not taken for it."""
    for cell in (one for one in view.own if one.has("type") and one.has_at_most(FEW) and not view.table.has("drug")):
        found = {one.value: name_tags(one.label) for one in view.meanings(cell) if one.may_quote}
        drugs = [value for value, tags in found.items() if "drug" in tags and "measurement" not in tags]
        if drugs and any("measurement" in tags for tags in found.values()):
            return (Filter(where=among(cell.text, drugs)),)
    return ()


def _by_prefix(view: View, name: Cell, known: Ingredients) -> tuple[Filter, ...]:
    """So that a drug's level in the blood is not taken for the drug."""
    code = next(filter(is_prefixed, view.own), None)
    if not code:
        return ()
    prefix = f"SPLIT_PART({code.text}, ':', 1)"
    lead: Counter[str] = Counter()
    for group in (one for one in view.groups(prefix, name.ref) if all(one.values)):
        lead[group.value] += group.rows * (2 if known.of(group.values[1]) else -1)
    return (Filter(where=among(prefix, +lead)),) if +lead else ()


def _leave_unnamed(chapter: Chapter, view: View) -> None:
    why = "its drugs have only codes that the terminology does not list"
    chapter.leave_out(view.name, f"since {why}")
    meant = set(_RECORDS[_named_record(view) or list(_RECORDS)[4]])
    if beside := [name for name, one in chapter.bindings.items() if meant & set(one.records)]:
        says = f"`{view.name}` is not read, since {why}. Drugs that only it has are missed."
        chapter.caution(f"codes in {view.name}", says, bindings=beside, asks=True)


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
    hints += [("given", cell.name) for cell in view.own if cell.has("given") and cell.is_moment]
    # A dose names its order too, but no order has what was given.
    return [("given", cell.name) for cell in view.own if _tells_of_doses(cell)] + hints


def _tells_of_doses(cell: Cell) -> bool:
    states = {tag for one in cell.profile.values if cell.has("status") for tag in name_tags(one.text)}
    return (cell.has("administered") and not cell.is_id) or "administered" in states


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


@dataclass(frozen=True)
class _Drafted:
    binding: Binding
    products: Products
    said: str


def _binding(site: Site, chapter: Chapter, view: View, names: _Names, records: tuple[Record, ...]) -> _Drafted | None:
    time, others = event_time(site, view, "drug", records[0]) if records else (None, "")
    if not time:
        chapter.leave_out(view.name, "since no row has a time" if records else "as answered")
        return None
    end = end_of(site, view, time)
    valid = valid_rows(site, view, "drug", records[0], has_end=bool(end), order=time.cell.alias)
    if records == ("given",):
        without_empty_doses(site, view, valid)
    products = Products(site, view, names.cell, names.only)
    rxnorm = [one for one in view.near if any(each.system == "RxNorm" for each in one.profile.codes)]
    routes = [one for one in view.own if one.has("route") and not one.has("source") and not one.profile.numbers]
    fields = {
        "time": time.sql,
        "end": end.sql if end else None,
        "encounter": events.admission_of(site, view),
        "name": names.cell.ref,
        "code": products.code or (rxnorm[0].ref if rxnorm else None),
        "route": routes[0].ref if routes and not routes[0].is_id else None,
        "source_row": events.row_id(view),
    }
    systems = ("local",) if products.code else ("RxNorm",) * bool(rxnorm)
    steps = [*valid.steps, *names.only]
    binding = view.binding("drug", fields, steps, clock=time.clock, records=records, systems=systems)
    meant = next(words for words, listed in _RECORDS.items() if listed == records)
    said = (
        f"`{view.name}` has {rows(view.table.rows)} of {meant}. The time is {time}{others}. "
        f"The drug is named by `{names.cell}`, which has {len(names.drugs)} of the terminology's drugs. {valid}"
    )
    return _Drafted(binding, products, said.strip())


def _repeats_doses(site: Site, view: View, binding: Binding, others: list[Binding]) -> bool:
    """A pump has a row for each change of rate, and two tables that cover the same days may both have a dose."""
    if "given" not in binding.records or any(one.has("rate") and not one.is_id for one in view.own):
        return "given" in binding.records

    own, found_in = events.days_of(binding), site.source.probes.found_in
    shares = (found_in(own, events.days_of(one)).share for one in others if "given" in one.records)
    return any(share > _SHARED_DAYS for share in shares)


def _say(site: Site, chapter: Chapter, view: View, drafted: _Drafted, repeats: bool) -> None:
    record, holds = drafted.binding.records[0], drafted.products.holds
    name = binding_name(view.name, {"given": "doses", "ordered": "orders", "dispensed": "dispensings"}[record])
    caveats = ("repeats_doses",) * repeats + site.caveats
    chapter.say(
        drafted.said,
        str(drafted.products),
        events.way_of(view),
        bindings={name: drafted.binding.model_copy(update={"caveats": caveats})},
        holds={name: holds} if holds else None,
    )
    drafted.products.state_the_rest(chapter, name)


def _compare_doses_with_orders(site: Site, chapter: Chapter, tables: list[_Drafted]) -> None:
    """A table of infusions, or of one ward's doses, would pass for all that was given."""
    in_doses, in_orders = (
        sum((one.products.patients for one in tables if record in one.binding.records), Counter[str]())
        for record in ("given", "ordered")
    )
    if in_doses and len(in_doses) < 0.5 * len(in_orders):
        says = (
            f"Doses given name only {len(in_doses)} drugs, and orders {len(in_orders)}. They may be only infusions, or "
            "one unit's, so most patients who got a drug can be missing from them. To read orders, "
            'write "ordered" in the protocol.'
        )
        doses = [name for name, one in chapter.bindings.items() if one.records == ("given",)]
        chapter.caution("doses given", says, bindings=doses, asks=True, default=True)
        rare = {drug for drug, count in in_orders.items() if count >= privacy.SMALL and 4 * in_doses[drug] < count}
        classes = site.namer.terminology.classes
        if rare := rare | {name for name, one in classes.items() if rare.intersection(one.members)}:
            says = 'Most patients with an order for this drug have no dose of it. To read orders, write "ordered".'
            chapter.caution("drugs seldom charted", says, bindings=doses, concepts=sorted(rare), asks=True)
        for role in ("Cohort", "Eligibility", "Endpoint"):
            why = "Where a protocol says neither given nor ordered, orders are the default, since doses are incomplete."
            chapter.choose(role, why, {"record": Policy(default="ordered")})
