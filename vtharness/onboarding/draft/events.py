"""What the tables of drugs, diagnoses, procedures and measurements have in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from vtharness.contracts.bindings import Binding, Kind
from vtharness.onboarding.draft.chapter import Chapter, rows
from vtharness.onboarding.draft.decisions import LEAVE_OUT, TABLES
from vtharness.onboarding.draft.joins import is_own_number
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, is_prefixed
from vtharness.onboarding.draft.views import Step, View

USE = "use it"
# Beside the main table of its kind, one this small is more often a register of something else.
_MINOR = 0.02
_MAJOR, _CODED = 1.5, ("diagnosis", "procedure")


def candidates(site: Site, chapter: Chapter, might_hold: Callable[[Table], bool], sign: str = "") -> Iterator[View]:
    """The tables that might hold a kind of record, and lead to a patient. One named with `sign` is never put aside."""
    for table in site.source.tables.values():
        if not might_hold(table):
            continue
        if table.name in site.copies or table.has("copy"):
            chapter.leave_out(table.name, "as copies or summaries of other tables")
        elif _is_aside(table) and not table.has(sign):
            chapter.leave_out(table.name, "as named for another kind of record")
        elif (view := site.view(table)).patient:
            yield view
        elif any(cell.is_moment for cell in table.cells):
            chapter.leave_out(table.name, "since no way to a patient was found")


def _is_aside(table: Table) -> bool:
    return table.has("aside") or (table.says("aside") and not table.tags - {"id", "row", "type", "unit", "other"})


def has_or_points_to(site: Site, table: Table, test: Callable[[Cell], bool]) -> bool:
    """Whether it has such a column or holds all kinds of fact, or points to a table with such a column."""
    if any(test(cell) or is_prefixed(cell) for cell in table.cells):
        return True
    targets = (site.source.tables.get(join.target) for join in table.profile.joins)
    return any(target and any(map(test, target.cells)) for target in targets)


def admitted(
    site: Site, chapter: Chapter, kind: Kind, sizes: Mapping[View, int], doubts: Mapping[View, str]
) -> list[View]:
    """Those that are used. A small table, and one with a doubt, are asked about."""
    if not all(view.table.says("claim") or view in doubts for view in sizes):
        doubts = {
            view: "it is of billing, beside the care record" for view in sizes if view.table.says("claim")
        } | dict(doubts)
    aside = [view for view in sizes if _is_aside(view.table) and not view.table.says("claim")]
    doubts = dict(doubts) | dict.fromkeys(aside, "it is named for another kind of record too")
    sure = [size for view, size in sizes.items() if view not in doubts]
    kept = []
    for view, size in sizes.items():
        is_minor = size < _MINOR * max(sure, default=0)
        doubt = doubts.get(view) or ("it is small beside the main one" if is_minor else "")
        if doubt:
            text = f"`{view.name}` has {rows(size)} that look like {kind} records, but {doubt}."
            options = (LEAVE_OUT, USE) if sure else (USE, LEAVE_OUT)
            default = options[0] if sure or (len(sizes) == 1 and view not in aside) else None
            # Beside a short problem list, the bills may have most of what is known.
            if sure and kind in _CODED and view.table.has(kind) and size > _MAJOR * sum(sure):
                text, default = f"{text} The other tables have {rows(sum(sure))}.", None
            if site.decisions.choose(TABLES, f"{view.name} as {kind}", text, options, default, [kind]) == LEAVE_OUT:
                chapter.leave_out(view.name, f"since {doubt}")
                continue
        kept.append(view)
    return kept


def admission_of(site: Site, view: View) -> str | None:
    """The column that names a row's hospital admission as the stays do, by the same patient and id."""
    identity = site.identity
    if identity.offsets or (view.has_a_stay and identity.person is not identity.key):
        cell = view.root.get((identity.admission or identity.key).name) if view.has_a_stay else None
        return (cell.through if cell.through and cell.name == cell.through.name else cell).ref if cell else None
    stays = [one for one in site.admissions if "encounter" in one.fields]
    if own_id := next((one.fields["encounter"] for one in stays if one.table == view.name), None):
        return own_id
    names = {one.fields["encounter"].rpartition(".")[2].strip('"') for one in stays}
    cells = [one for one in view.own if one.says("encounter") and one.is_id and not is_own_number(one)]
    cells = [*sorted(cells, key=lambda one: one.name not in names), *(one for one in view.joined if one.name in names)]
    named = [
        one.model_copy(update={"fields": {"source_row": one.fields["patient"], "encounter": one.fields["encounter"]}})
        for one in stays
    ]
    shares = {}
    for cell in cells[:5]:
        own = view.rows({"source_row": view.patient, "encounter": cell.ref})
        shares[cell] = round(sum(site.source.probes.found_in(own, one).share for one in named), 2)
        if shares[cell] >= 0.99:
            return cell.ref
    best = max(shares, key=lambda cell: shares[cell], default=None)
    if best and shares[best] > 0.5:
        return best.ref
    # Where most visits are no admission, the column that points to the table of visits is still the one.
    keys = {(one.table, one.fields["encounter"]) for one in stays}
    return next(
        (one.ref for one in shares if (link := site.link(one)) and (link.key.table, link.key.ref) in keys), None
    )


def days_of(binding: Binding) -> Binding:
    """Each row as its patient and day, to measure how far two tables tell of the same."""
    fields = {"encounter": binding.fields["patient"], "name": f"CAST({binding.fields['time']} AS DATE)"}
    return binding.model_copy(update={"fields": fields})


def row_id(view: View) -> str | None:
    ids = [key for key in view.table.keys if key.is_id and not key.says("person", "encounter")]
    return ids[0].ref if ids else None


def way_of(view: View, steps: Sequence[Step] = ()) -> str:
    if not view.way:
        return ""
    lost = view.count(f"{view.patient} IS NULL", steps) if view.patient.count(".") else 0
    return f"A row finds its patient by {view.way}." + f" No patient is found for {rows(lost)}." * bool(lost)
