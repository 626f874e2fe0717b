"""Tables with a column for each measurement."""

from functools import lru_cache

from vtharness.contracts.bindings import Filter
from vtharness.knowledge.facts import Holding
from vtharness.knowledge.naming import Namer, plausible
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import Chapter, binding_name
from vtharness.onboarding.draft.offsets import is_offset
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, in_words
from vtharness.onboarding.draft.times import event_time
from vtharness.onboarding.draft.validity import valid_rows
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.words import divided, in_english

_LONGEST_UNIT = 3


def wide_columns(site: Site, table: Table) -> dict[Cell, tuple[str, str | None]]:
    """Each column that is named for a measurement, with that and the unit that its name or comment states."""
    found = {}
    for cell in table.cells:
        if cell.profile.kind == "number" and not cell.is_id and not is_offset(cell) and not cell.has("amount", "age"):
            if named := _named(site.namer, cell.name, cell.comment):
                found[cell] = named
    return found


@lru_cache(maxsize=4096)
def _named(namer: Namer, column: str, comment: str) -> tuple[str, str | None] | None:
    terms, parts = namer.terminology, column.split("_")
    stated = next(
        (
            one
            for one in comment.replace("(", " ").replace(")", " ").split()
            if "/" in one and terms.unit(one.rstrip(".,"))
        ),
        None,
    )
    ways = [("_".join(parts), stated.rstrip(".,") if stated else None)]
    for length in range(1, min(_LONGEST_UNIT, len(parts))):
        if terms.unit(ending := "/".join(parts[-length:])):
            ways.insert(0, ("_".join(parts[:-length]), ending))
    for name, unit in ways:
        for words in (name.replace("_", " "), " ".join(divided(name))):
            target = namer.measurement(in_english(words), unit).target
            if target and not terms.measurements[target].formula and not terms.measurements[target].coded:
                return target, unit
    return None


def draft_wide(site: Site, chapter: Chapter, view: View, elsewhere: set[str]) -> None:
    """`elsewhere` are the tests that a long table holds, of which a column here is likely a summary."""
    columns = {cell: named for cell, named in wide_columns(site, view.table).items() if named[0] not in elsewhere}
    is_of_stays = view.table is site.identity.root or any(one.table == view.name for one in site.admissions)
    time, others = event_time(site, view, "measurement", "measurement") if columns and not is_of_stays else (None, "")
    if not time:
        return chapter.leave_out(view.name, "since its columns of measurements have no time, or are held elsewhere")
    valid, encounter = valid_rows(site, view, "measurement"), events.admission_of(site, view)
    bindings, holds = {}, {}
    assumed: dict[str, tuple[Cell, str, str]] = {}
    for cell, (test, unit) in columns.items():
        name = binding_name(f"{view.name.replace('.', '_')}_{cell.name}", "values")
        unknown = [one.text for one in cell.profile.sentinels if one.text.lstrip("-").replace(".", "").isdigit()]
        value = (
            f"CASE WHEN {cell.number} NOT IN ({', '.join(unknown)}) THEN {cell.number} END" if unknown else cell.number
        )
        fields = {"time": time.sql, "encounter": encounter, "value": value}
        steps = [*valid.steps, Filter(where=f"{value} IS NOT NULL")]
        bindings[name] = view.binding("measurement", fields, steps, clock=time.clock, caveats=site.caveats)
        usual = site.namer.terminology.measurements[test].unit
        holds[name] = {test: Holding(unit=unit or usual)}
        assumed |= {name: (cell, test, usual)} if usual and not unit else {}
    chapter.say(
        f"`{view.name}` has a column for each of {in_words([test for test, _ in columns.values()])}.",
        f"The time is {time}{others}.",
        str(valid),
        events.way_of(view),
        bindings=bindings,
        holds=holds,
    )
    for name, (cell, test, usual) in assumed.items():
        median = cell.profile.numbers.median if cell.profile.numbers else None
        typical = f" Its median is about {float(f'{median:.2g}'):g}." if median and view.table.rows > 100 else ""
        limits = plausible(site.namer.terminology, test) if median else None
        fits = bool(median and limits and limits[0] <= median <= limits[1])
        says = f"`{cell}` is read as {test} in {usual}, though nothing states its unit.{typical}"
        chapter.caution(f"unit of {cell}", says, bindings=[name], asks=True, default=fits)
