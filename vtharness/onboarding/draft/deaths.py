"""The skill for deaths: by a time of death, or else by how a stay ended."""

from dataclasses import dataclass, replace

from vtharness.contracts.bindings import Filter, Latest
from vtharness.knowledge.facts import Policy
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import Chapter, binding_name, rows, some
from vtharness.onboarding.draft.decisions import ROWS, listed
from vtharness.onboarding.draft.offsets import is_offset
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, among
from vtharness.onboarding.draft.times import Moment, last_rows, moments, span
from vtharness.onboarding.draft.validity import valid_rows
from vtharness.onboarding.draft.views import FEW, View
from vtharness.onboarding.draft.words import divided, is_opaque

_UNTIL_DISCHARGE = "until the last discharge"


@dataclass(frozen=True)
class _Record:
    view: View
    time: Moment
    condition: str
    said: str
    is_in_hospital: bool
    last: tuple[Latest, ...] = ()


def draft_deaths(site: Site) -> Chapter:
    chapter = Chapter("site-deaths", "Where this site records deaths, and for how long it would know of one.")
    stays = {one.table for one in site.admissions} | {site.identity.root.name}
    views = list(events.candidates(site, chapter, lambda table: table.name in stays or _names_death(table)))
    records = [record for view in views if (record := _timed(site, view, view.name in stays))]
    sizes = {one.view: one.view.count(one.condition) for one in records}
    doubts = {
        view: "it is not named for deaths" for view in sizes if view.name not in stays and not view.table.says("death")
    }
    doubts |= {
        view: "it has few of them"
        for view in sizes
        if view.name not in stays and sizes[view] < 0.2 * max(sizes.values())
    }
    used = events.admitted(
        site, chapter, "death", {view: sizes[view] for view in sizes if view.name not in stays}, doubts
    )
    records = [one for one in records if one.view in used or one.view.name in stays]
    if not any(one.is_in_hospital or one.time.clock == "timestamp" for one in records):
        # Beside a register of deaths, the codes of a discharge could add only a time of day, and are not asked about.
        asks = all(one.view.name in stays for one in records)
        undated = [view for view in views if view.name in stays and all(one.view is not view for one in records)]
        records += [record for view in undated if (record := _by_outcome(site, view, asks))]
    records = records or _at_the_last_row(site) or _unnamed(site)
    timed = [one for one in records if one.time.clock == "timestamp"]
    for record in records:
        view, steps = record.view, [Filter(where=record.condition)]
        valid = valid_rows(site, view, "death") if view.name not in stays and not record.last else None
        if better := next((one for one in timed if record not in timed and _yields(site, record, one, steps)), None):
            chapter.say(f"A death with a time of day in `{better.view.name}` is not read again as a date.")
        binding = view.binding(
            "death",
            {"time": record.time.sql},
            [*(valid.steps if valid else ()), *steps, *record.last],
            clock=record.time.clock,
        )
        chapter.say(
            f"{record.said} It is found in {rows(view.count(record.condition, record.last))}.",
            str(valid or ""),
            events.way_of(view),
            bindings={binding_name(view.name, "deaths"): binding},
        )
    if not records:
        chapter.say("No record of deaths was found.")
    elif all(one.is_in_hospital for one in records):
        chapter.caution("deaths", "Only deaths in hospital are known, so follow-up ends at discharge.", kinds=["death"])
        observed = dict.fromkeys(
            ("observation of deaths", "observation of other outcomes"), Policy(use=_UNTIL_DISCHARGE)
        )
        chapter.choose("Endpoint", "Nothing is known of a patient after the last discharge.", observed)
    else:
        why = "Deaths outside hospital are recorded too, but nothing says for how long, so a study asks."
        chapter.choose("Endpoint", why, {"observation of deaths": Policy(default="until the horizon")})
    return chapter


def _names_death(table: Table) -> bool:
    return table.says("death") or any(
        cell.says("death") and (cell.is_moment or is_offset(cell)) for cell in table.cells
    )


def _timed(site: Site, view: View, is_of_stays: bool) -> _Record | None:
    found = [one for one in moments(site, view, view.own) if not one.has("clerical", "birth")]
    found = [one for one in found if not one.has("cause") or "all" in divided(one.cell.name)]
    # A comment may well say that a stay ends in discharge or death.
    hinted = [
        one
        for one in found
        if (one.cell.says("death") or view.table.has("death")) and not one.cell.says("start", "end")
    ]
    found = [one for one in found if one.cell.has("death")] or hinted
    if not found:
        return None
    time = max(found, key=lambda one: (one.cell.says("death"), one.cell.filled))
    condition = f"{time.typed} IS NOT NULL"
    said = f"The time of death is `{view.name}.{time.label}`" + ", a date" * (time.clock == "date") + "."
    for cell in () if is_of_stays else (one for one in view.own if one.has_at_most(FEW) and one.has("code", "type")):
        meanings = view.meanings(cell)
        if (dead := [one.value for one in meanings if "dead" in one.tags and "alive" not in one.tags]) and meanings[1:]:
            condition += f" AND {among(cell.text, dead)}"
            said += f" Its `{cell.name}` must be {' or '.join(dead)}."
    is_in_hospital = is_of_stays and (
        view.table is not site.identity.root or site.identity.person is not site.identity.key
    )
    return _Record(view, time, condition, said, is_in_hospital and not _outlasts(site, view, time))


def _outlasts(site: Site, view: View, time: Moment) -> bool:
    end = span(moments(site, view, view.own))[1]
    return bool(
        end and 5 * view.count(f"{time.typed} > {end.typed} + INTERVAL 2 DAY") > view.count(f"{time.typed} IS NOT NULL")
    )


def _by_outcome(site: Site, view: View, asks: bool) -> _Record | None:
    """By the status at discharge from hospital and from the unit. Either may be blank, and the unit's comes sooner."""
    cells = [one for one in view.near if one.has_at_most(FEW) and one.says("discharge", "death", "status")]
    cells.sort(key=lambda one: (one.has("unit", "icu"), not one.has("status", "death"), one.has("segment")))
    ends = [one for one in moments(site, view, view.own) if one.has("end")]
    found: dict[bool, _Record] = {}
    for cell in (one for one in cells if not one.says("cause")):
        is_of_unit = cell.has("unit", "icu")
        level = [one for one in ends if one.cell.has("unit", "icu") == is_of_unit]
        if (
            is_of_unit not in found
            and (end := span(level or ends)[1])
            and (dead := _dead_values(site, view, cell, asks))
        ):
            said = f"A patient died at {end} where `{cell}` is {' or '.join(dead)}."
            found[is_of_unit] = _Record(view, end, among(cell.text, dead), said, True)
    if len(found) < 2:
        return next(iter(found.values()), None)
    unit, hospital = found[True], found[False]
    time = replace(
        hospital.time, sql=f"CASE WHEN {unit.condition} THEN {unit.time.typed} ELSE {hospital.time.typed} END"
    )
    said = f"{unit.said} Otherwise a{hospital.said.removeprefix('A')}"
    return _Record(view, time, f"{unit.condition} OR {hospital.condition}", said, True)


def _at_the_last_row(site: Site) -> list[_Record]:
    if not site.ends_at_the_last_row or not (last := last_rows(site)):
        return []
    view, time, latest = last
    for cell in (one for one in view.root.values() if one.has_at_most(FEW) and one.says("discharge", "death")):
        if dead := _dead_values(site, view, cell, True):
            said = f"Where `{cell}` is {' or '.join(dead)}, a patient died at the last {time} in `{view.name}`."
            return [_Record(view, time, among(cell.text, dead), said, True, (latest,))]
    return []


def _unnamed(site: Site) -> list[_Record]:
    """A date that only some people have, and whose name does not say what it is."""
    view = site.view(site.identity.root)
    dates = {
        one.label: one for one in moments(site, view, view.own) if is_opaque(one.cell.name) and one.cell.filled < 1
    }
    if not dates or site.identity.person is not site.identity.key:
        return []
    text = f"No column is named for deaths. Is one of these dates in `{view.name}` that of death?"
    time = dates.get(site.decisions.choose("deaths", view.name, text, ["none", *dates], None, ["death"]))
    return [_Record(view, time, f"{time.typed} IS NOT NULL", f"The time of death is {time}.", False)] if time else []


def _dead_values(site: Site, view: View, cell: Cell, asks: bool) -> list[str]:
    found = [one for one in view.meanings(cell) if one.may_quote]
    if dead := [one.value for one in found if "dead" in one.tags or (cell.has("death") and "yes" in one.tags)]:
        return dead
    if not cell.says("discharge") or (not cell.has("status") and "dispo" not in cell.name):
        return []
    if not asks or not found or any(len(one.label) > 3 for one in found):
        return []
    values = [one.value for one in found]
    text = f"`{cell}` has the codes {some(values, FEW)}. Which mean that the patient died? Answer with a list."
    options = ["none", *(f"only {value}" for value in values)]
    return listed(site.decisions.choose(ROWS, f"deaths in {cell}", text, options, None, ["death"], values), values)


def _yields(site: Site, dated: _Record, timed: _Record, steps: list[Filter]) -> bool:
    """Adds the filter that leaves a dated death to the table that has its time, if the two can be joined."""
    view, other = dated.view, timed.view
    own, theirs = view.table.cell(view.patient), other.table.cell(other.patient)
    if (
        not own
        or not theirs
        or other is view
        or not timed.time.sql.isidentifier()
        or timed.time.sql not in timed.condition
    ):
        return False
    match = f"\0.{theirs.ref} = {own.ref} AND CAST(\0.{timed.time.sql} AS TIMESTAMP) IS NOT NULL"
    joined = view.add(other.table, "timed", match, own)
    steps.append(Filter(where=f"{joined[theirs.name].ref} IS NULL"))
    return True
