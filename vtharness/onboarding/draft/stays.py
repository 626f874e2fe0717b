"""The skill for admissions, ICU stays, visits and periods of observation."""

from collections import defaultdict

from vtharness.contracts.bindings import Filter
from vtharness.knowledge.facts import Holding
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import Chapter, binding_name, rows, some
from vtharness.onboarding.draft.decisions import LEAVE_OUT, TABLES, listed
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, among
from vtharness.onboarding.draft.times import Moment, last_rows, moments, span, times_of_a_stay
from vtharness.onboarding.draft.validity import valid_rows
from vtharness.onboarding.draft.views import FEW, Meaning, Step, View
from vtharness.onboarding.draft.words import value_tags

_CLASSES = ("hospital", "icu", "emergency", "outpatient")
_WHOLE = {
    "hospital admissions": ("hospital",),
    "ICU stays": ("icu",),
    "ICU stays, which also stand for the admissions": ("icu", "hospital"),
    "outpatient visits": ("outpatient",),
    "emergency visits": ("emergency",),
    LEAVE_OUT: (),
}
_NO_ICU = "none"
Holds = dict[str, Holding]


def draft_stays(site: Site) -> Chapter:
    chapter = Chapter("site-encounters", "Admissions, ICU stays, visits and periods of observation at this site.")
    root = site.identity.root
    is_named = any(
        _is_of_stays(table) and table.says("encounter") and sum(cell.is_moment for cell in table.cells) > 1
        for table in site.tables.values()
    )
    unnamed = [] if is_named else [table for table in site.tables.values() if _dates_a_stay(table)]
    views = list(events.candidates(site, chapter, lambda table: _is_of_stays(table) or table in (root, *unnamed)))
    spans = {view: span(times_of_a_stay(site, view, view.own)) for view in views}
    if site.identity.person is not site.identity.key:
        _of_the_root(site, chapter, site.view(root))
    views = [view for view in views if all(spans[view]) and view.table is not root]
    units = [view for view in views if view.table.has("icu", "segment") or _is_a_unit(view.table)]
    if not site.admissions:
        stays = {view: view.table.rows for view in views if view.table.says("encounter") or view.table in unnamed}
        stays = {view: size for view, size in stays.items() if view not in units}
        doubts = {view: "it has no column for the class of a visit" for view in stays if not _is_clear(view)}
        used = events.admitted(site, chapter, "encounter", stays, doubts if len(doubts) < len(stays) else {})
        for view in sorted(used, key=lambda view: (not view.table.has("admit", "inpatient"), view.table.rows)):
            _encounters(site, chapter, view, *spans[view])
    if not chapter.bindings:
        _until_the_last_row(site, chapter)
    if "icu" not in chapter.held:
        ranked = sorted(units, key=lambda view: (not view.table.has("icu"), -view.table.rows))
        taken = next((view for view in ranked if _icu(site, chapter, view, *spans[view])), None)
        for view in (view for view in ranked if view is not taken):
            chapter.leave_out(view.name, "as moves between units, which are not needed or name no ICU")
    if not chapter.bindings:
        chapter.say("No table of admissions or visits was found.")
    _periods(site, chapter)
    return chapter


def _is_of_stays(table: Table) -> bool:
    return table.says("encounter", "icu", "segment") and not table.has(*_EVENTS)


def _dates_a_stay(table: Table) -> bool:
    """As a hospital's claims do."""
    dated = {tag for cell in table.cells if cell.is_moment for tag in cell.tags}
    return {"admit", "discharge"} <= dated and not table.has(*_EVENTS)


_EVENTS = ("drug", "diagnosis", "procedure", "measurement", "given", "ordered", "death")


def _is_a_unit(table: Table) -> bool:
    return table.has("unit") and not table.has("person", "hospital")


def _is_clear(view: View) -> bool:
    return view.table.has("admit", "inpatient") or bool(_class_cells(view))


def _class_cells(view: View) -> list[Cell]:
    cells = [cell for cell in view.near if cell.has_at_most(FEW) and cell.says("type", "flag", "inpatient")]
    return [cell for cell in cells if not cell.has("status", "icd", "version")]


def _classes(site: Site, meaning: Meaning) -> list[str]:
    named = site.namer.encounter_class(meaning.label).target
    known = {"inpatient": "hospital", "outpatient": "outpatient", "emergency": "emergency"}.get(named or "")
    return [known] if known else [one for one in _CLASSES if one in meaning.tags and "not icu" not in meaning.tags]


def _encounters(site: Site, chapter: Chapter, view: View, start: Moment | None, end: Moment | None) -> None:
    assert start and end
    valid = valid_rows(site, view, "encounter", has_end=True)
    cell, holds, said = _by_class(site, view, start, end)
    only = [Filter(where=among(cell.text, holds["hospital"].codes))] if cell and "hospital" in holds else []
    if "hospital" in holds and (other := _told_elsewhere(site, view, start, [*valid.steps, *only])):
        del holds["hospital"]
        said += f" Admissions are taken from `{other}`."
        if not holds:
            return chapter.leave_out(view.name, f"as parts or repeats of the admissions in `{other}`")
    if not holds:
        return chapter.leave_out(view.name, "as answered")
    urgency = [one for one in view.own if one.has("admit") and one.has("type") and one is not cell]
    fields = {
        "time": start.sql,
        "end": end.sql,
        "encounter": _admission_id(view, [*valid.steps, *only])
        if "hospital" in holds
        else events.admission_of(site, view),
        "code": cell.ref if cell else None,
        "admission_type": urgency[0].ref if urgency else None,
    }
    clock = "date" if "date" in (start.clock, end.clock) else "timestamp"
    binding = view.binding(
        "encounter", fields, valid.steps, clock=clock, systems=("local",) * bool(cell), caveats=site.caveats
    )
    name = binding_name(view.name, "encounters")
    chapter.say(
        f"`{view.name}` has {rows(view.table.rows)}, each from {start} to {end}. {said}",
        str(valid),
        events.way_of(view),
        bindings={name: binding},
        holds={name: holds},
    )
    site.admissions += [binding] * ("hospital" in holds)


def _told_elsewhere(site: Site, view: View, start: Moment, steps: list[Step]) -> str | None:
    """The table whose admissions these rows repeat, or divide as a consultant's episodes do."""
    own = events.days_of(view.rows({"patient": view.patient, "time": start.sql}, steps))
    found_in = site.source.probes.found_in
    for stays in site.admissions:
        theirs = events.days_of(stays)
        if found_in(theirs, own).share > 0.5:
            text = f"Most admissions in `{stays.table}` begin on the same day as a row of `{view.name}`."
            options = (f"take admissions from {stays.table} alone", "count both")
            is_covered = bool(site.follow_to(view, [stays.table])) or found_in(own, theirs).share > 0.9
            default = options[0] if is_covered else None
            if site.decisions.choose(TABLES, f"repeats in {view.name}", text, options, default) == options[0]:
                return stays.table
    return None


def _by_class(site: Site, view: View, start: Moment, end: Moment) -> tuple[Cell | None, Holds, str]:
    cells = _class_cells(view)
    for cell in (*cells, *(one for one in view.own if one.has("code") and one.has_at_most(FEW) and one not in cells)):
        found = view.meanings(cell)
        codes = defaultdict(list)
        for one in (one for one in found if one.may_quote):
            for name in _classes(site, one):
                codes[name].append(one.value)
        # An admission's type may be "emergency" too.
        if ("hospital" in codes and (cell in cells or len(codes) > 1)) or (
            len(codes) > 1 and not view.table.has("admit", "inpatient")
        ):
            others = [str(one) for one in found if one.may_quote and not _classes(site, one)]
            said = f"`{cell.name}` tells their class." + f" No class is taken for {some(others or [''])}." * bool(
                others
            )
            return cell, {name: Holding(codes=tuple(codes[name])) for name in _CLASSES if name in codes}, said
    if view.table.has("admit", "inpatient") or (start.has("admit") and end.has("discharge") and not cells):
        return None, {"hospital": Holding()}, "By their names, all are hospital admissions."
    if cells := [cell for cell in cells if (cell.profile.distinct or 0) > 1 and not cell.alias]:
        return _by_length(site, view, cells[0], start, end)
    text = f"`{view.name}` has stays or visits, and nothing says of what kind."
    answer = site.decisions.choose(TABLES, view.name, text, list(_WHOLE), None, ["encounter"])
    return None, dict.fromkeys(_WHOLE[answer], Holding()), f"They are {answer}."


def _by_length(site: Site, view: View, cell: Cell, start: Moment, end: Moment) -> tuple[Cell | None, Holds, str]:
    is_long = f"CASE WHEN {end.typed} > {start.typed} + INTERVAL 24 HOUR THEN 'long' END"
    long = {one.value: one.rows for one in view.groups(cell.ref, is_long) if one.values[1]}
    found = [one for one in view.meanings(cell) if one.may_quote]
    likely = ", ".join(one.value for one in found if 2 * long.get(one.value, 0) > one.rows)
    text = (
        f"`{cell}` may be the class of a visit. It has {some([f'{one} in {rows(one.rows)}' for one in found], FEW)}. "
        "Which are hospital admissions? An answer may list them, with commas between."
    ) + f" Most rows of {likely} last over a day." * bool(likely)
    values = [one.value for one in found]
    options = [*[f"only {likely}"] * bool(likely), "every row", LEAVE_OUT]
    answer = site.decisions.choose("admissions", str(cell), text, options, None, ["encounter"], values)
    if codes := listed(answer, values):
        return cell, {"hospital": Holding(codes=tuple(codes))}, f"Admissions have `{cell.name}` {', '.join(codes)}."
    return None, {} if answer == LEAVE_OUT else {"hospital": Holding()}, "All are hospital admissions."


def _admission_id(view: View, steps: list[Step]) -> str | None:
    """Of the ids that tell one admission from another, the one that most other visits are filed under."""
    ids = [cell for cell in view.own if cell.is_id and not cell.says("staff", "row") and not cell.has_at_most(1)]
    ids = [cell for cell in ids if cell.says("encounter") or (cell in view.table.keys and not cell.says("person"))]
    total = view.count("TRUE", steps)
    for cell in sorted(ids, key=lambda one: (one.profile.distinct or 0, not one.says("encounter"))):
        distinct = view.source.probes.totals(view.rows({"encounter": cell.ref}, steps), "COUNT(DISTINCT encounter)")[0]
        if distinct >= 0.98 * total:
            return cell.ref
    return None


def _icu(site: Site, chapter: Chapter, view: View, start: Moment | None, end: Moment | None) -> bool:
    assert start and end
    cell, kept, said = _intensive(site, view)
    if not kept and not (view.table.has("icu") and not cell):
        return False
    valid = valid_rows(site, view, "encounter", has_end=True)
    steps = [*valid.steps, *([Filter(where=among(cell.text, kept))] if cell and kept else [])]
    fields = {"time": start.sql, "end": end.sql, "encounter": events.admission_of(site, view)}
    name = binding_name(view.name, "icu")
    chapter.say(
        f"ICU stays are in `{view.name}`, from {start} to {end}. {said}",
        str(valid),
        events.way_of(view),
        bindings={name: view.binding("encounter", fields, steps, clock=start.clock, caveats=site.caveats)},
        holds={name: {"icu": Holding()}},
    )
    return True


def _intensive(site: Site, view: View) -> tuple[Cell | None, list[str], str]:
    """The column and values that mark intensive care, where not every row is."""
    cells = [one for one in view.near if one.has_at_most(200) and one.says("unit", "type", "name", "segment")]
    # A level of care is a better sign than a unit's name.
    for cell in sorted(cells, key=lambda one: (not one.has("type"), one.has("home"))):
        found = [one for one in view.meanings(cell) if one.may_quote]
        kept = [one for one in found if "icu" in one.tags and "not icu" not in one.tags]
        if kept and len(kept) == len(found) and cell.filled == 1:
            break
        if kept:
            values = [one.value for one in found]
            usual = f"only {', '.join(one.value for one in kept)}"
            text = (
                f"`{cell}` has {some([str(one) for one in found], FEW)}. Which are intensive care? Answer with a list."
            )
            answer = site.decisions.choose(
                TABLES, f"ICUs in {cell}", text, (usual, _NO_ICU), usual, ["encounter"], values
            )
            chosen = [one.value for one in kept] if answer == usual else listed(answer, values)
            return cell, chosen, f"Only rows count whose `{cell.name}` is one of {', '.join(chosen)}."
    return None, [], "Every row is one."


def _of_the_root(site: Site, chapter: Chapter, view: View) -> None:
    """A table of stays may time both the stay and the admission that it is part of."""
    found, clock = moments(site, view, view.own), site.identity.offsets
    outer = [one for one in found if one.cell.says("hospital") and not one.cell.has("unit", "icu")]
    inner = [one for one in found if one not in outer and not one.cell.has("emergency")]
    units = [one for one in inner if one.cell.has("icu")]
    if not span(outer)[1] and span(units)[1] and span(rest := [one for one in inner if one not in units])[1]:
        # With no start of its own, an ICU stay cannot be placed within its admission.
        outer, inner = rest, units * bool(span(units)[0] or span(rest)[0])
    has_units = any("icu" in value_tags(one.text) for c in view.own for one in c.profile.values[:5])
    for level, (start, end) in (("hospital", span(outer)), ("stay", span(inner))):
        begins = start.sql if start else clock.moment(view, None, site.identity.zero) if clock else None
        if not end or not begins:
            continue
        if level == "hospital":
            meant = "hospital admissions"
        elif span(outer)[1] and (has_units or end.cell.says("icu")):
            meant = "ICU stays"
        else:
            is_icu = has_units or end.cell.says("icu") or view.table.says("icu")
            default = list(_WHOLE)[2] if is_icu else "hospital admissions" if end.has("discharge") else None
            default = "emergency visits" if view.table.has("emergency") else default
            # Within an admission, an unexplained span is that of an operation or the like.
            default = default or (LEAVE_OUT if span(outer)[1] else None)
            text = f"`{view.name}` has stays that end at {end}, and their kind is not stated."
            options = [*([default] if default else []), *_WHOLE]
            meant = site.decisions.choose(TABLES, view.name, text, options, default, ["encounter"])
        if held := _WHOLE[meant]:
            fields = {"time": begins, "end": end.sql, "encounter": events.admission_of(site, view)}
            binding = view.binding("encounter", fields, clock=end.clock, caveats=site.caveats)
            name = binding_name(view.name, "icu" if "icu" in held else "encounters")
            chapter.say(
                f"`{view.name}` holds {meant}, from {start or 'the zero of the offsets'} to {end}.",
                bindings={name: binding},
                holds={name: dict.fromkeys(held, Holding())},
            )
            site.admissions += [binding] * ("hospital" in held)


def _until_the_last_row(site: Site, chapter: Chapter) -> None:
    """For a table of patients that has the time of their one admission, and none of a discharge."""
    if not (last := last_rows(site) if any(one.has("admit") for one in site.identity.root.cells) else None):
        return
    view, end, latest = last
    if not (start := next((one for one in moments(site, view, list(view.root.values())) if one.has("admit")), None)):
        return
    text = f"Stays begin at {start} and have no end. Each is taken to end at its last row in `{view.name}`."
    meant = site.decisions.choose(
        TABLES, start.cell.table, f"{text} What are they?", list(_WHOLE), None, ["encounter", "death"]
    )
    if held := _WHOLE[meant]:
        fields = {"time": start.sql, "end": end.sql}
        binding = view.binding("encounter", fields, [latest], clock=end.clock, caveats=site.caveats)
        name = binding_name(start.cell.table, "encounters")
        chapter.say(f"{text} They are {meant}.", bindings={name: binding}, holds={name: dict.fromkeys(held, Holding())})
        site.ends_at_the_last_row = True


def _periods(site: Site, chapter: Chapter) -> None:
    views = events.candidates(site, chapter, lambda table: table.has("period") and not table.has("encounter"))
    spans = {view: span(moments(site, view, view.own)) for view in views if view.table is not site.identity.root}
    sizes = {
        view: view.table.rows for view in spans if all(spans[view]) and view.table.rows >= site.identity.root.rows / 2
    }
    doubts = {view: "so does a larger table" for view in sizes if sizes[view] < max(sizes.values())}
    for view in events.admitted(site, chapter, "observation_period", sizes, doubts):
        start, end = spans[view]
        assert start and end
        valid = valid_rows(site, view, "observation_period", has_end=True)
        for cell in (one for one in view.own if one.has("type") and 1 < (one.profile.distinct or 0) <= FEW):
            found = [one for one in view.meanings(cell) if one.may_quote]
            values = [one.value for one in found]
            text = f"`{cell}` has {some([str(one) for one in found])}. In which periods do the records show all care?"
            options = ["every row", *(f"only {value}" for value in values)]
            answer = site.decisions.choose("periods", str(cell), text, options, None, ["observation_period"], values)
            if kept := listed(answer, values):
                valid.steps.append(Filter(where=among(cell.text, kept)))
                valid.sentences.append(f"Only rows count whose `{cell.name}` is {', '.join(kept)}.")
        fields = {"time": start.sql, "end": end.sql}
        binding = view.binding("observation_period", fields, valid.steps, clock=start.clock)
        chapter.say(
            f"By its name, `{view.name}` has the periods in which a patient is observed, from {start} to {end}.",
            str(valid),
            events.way_of(view),
            bindings={binding_name(view.name, "observation"): binding},
        )
