"""The skills for coded diagnoses and procedures: which column has the code, in which system, and at what time."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

from vtharness.compiler.bindings import compile_binding, source_columns
from vtharness.contracts.bindings import Caveat, Filter, Unnest
from vtharness.contracts.concepts import System
from vtharness.knowledge.facts import Policy
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import DESCRIBE_IT, Chapter, binding_name, rows
from vtharness.onboarding.draft.decisions import LABELS, LEAVE_OUT, TIMES
from vtharness.onboarding.draft.identity import PERSON
from vtharness.onboarding.draft.joins import Link
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, among, in_words, is_prefixed, literal, translated
from vtharness.onboarding.draft.times import Moment, event_time, moments, span, times_of_a_stay
from vtharness.onboarding.draft.validity import valid_rows
from vtharness.onboarding.draft.views import Step, View
from vtharness.onboarding.draft.words import divided, legend, name_tags, value_tags

Coded = Literal["diagnosis", "procedure"]

# Tried in order. A code in V, and one in E8 with no dot, fits both revisions of the ICD.
_FORMS: dict[Coded, dict[System, str]] = {
    "diagnosis": {
        "ICD9CM": r"^([0-9]{3}([.]?[0-9]{1,2})?|V[0-9]{2}([.]?[0-9]{1,2})?|E[0-9]{3}[.][0-9]|E9[0-9]{2,3})$",
        "ICD10CM": r"^[A-Z][0-9][0-9A-Z]([.]?[0-9A-Z]{1,4})?$",
        "SNOMED": r"^[1-9][0-9]{5,17}$",
    },
    "procedure": {
        "ICD9Proc": r"^[0-9]{2}[.]?[0-9]{1,2}$",
        "CPT4": r"^([0-9]{4}[0-9FTU]|[A-V][0-9]{4})$",
        "SNOMED": r"^[1-9][0-9]{2,14}[01]0[0-9]$",
        "ICD10PCS": r"^[0-9BCDFGHX][0-9A-HJ-NP-Z]{6}$",
    },
}
_OF_EITHER = re.compile(r"V\d\d(\.?\d\d?)?|E[08]\d{2,3}")
_ITEM = "listed_code"
_FURTHER = ("main", "secondary", "second", "third", "fourth", "fifth", "other", "additional")
_RARE = 0.02


@dataclass
class _Codes:
    code: str
    said: str
    cell: Cell
    steps: list[Step] = field(default_factory=list)
    system: str | None = None
    systems: tuple[System, ...] = ()
    rows: int = 0
    is_unsure: bool = False
    """Some of its codes fit both revisions."""
    is_plain: bool = False
    """They are short numbers, as a site's own codes would be, and nothing names their system."""


def draft_codes(site: Site, kind: Coded) -> Chapter:
    plural = {"diagnosis": "diagnoses", "procedure": "procedures"}[kind]
    chapter = Chapter(
        f"site-{plural}", f"Coded {plural} at this site, their code systems, and when they count as known."
    )

    def might_hold(table: Table) -> bool:
        return table.says(kind) or events.has_or_points_to(site, table, lambda cell: _may_be_code(cell, kind))

    views = events.candidates(site, chapter, might_hold, kind)
    found = {view: one for view in views if (one := _codes_of(view, kind) or _codes_apart(site, view, kind))}
    if not found and kind == "diagnosis":
        views = events.candidates(site, Chapter("", ""), lambda table: any(map(_has_the_form_of_icd, table.cells)))
        found = {view: one for view in views if (one := _codes_of(view, kind, by_form=True))}
    doubts = {
        view: f"it is not named for {plural}"
        for view, one in found.items()
        if not view.table.says(kind) and not _is_coded_care(view, one.cell, kind) and not is_prefixed(one.cell)
    }
    for view in events.admitted(site, chapter, kind, {view: one.rows for view, one in found.items()}, doubts):
        _bind(site, chapter, view, kind, found[view], binding_name(view.name, plural))
    if not chapter.bindings:
        chapter.say(f"No table of {plural} with standard codes, a patient and a time was found.", DESCRIBE_IT)
    return chapter


def _is_coded_care(view: View, cell: Cell, kind: Coded) -> bool:
    """A visit's or a claim's codes say what a patient had. A request's or a programme's may only say what it is for."""
    named = cell.through if cell.is_looked_up and cell.through else cell
    return named.has(kind) and not named.has("admit") and view.table.says("encounter", "claim")


def _may_be_code(cell: Cell, kind: Coded) -> bool:
    is_standard = any(one.system in _FORMS[kind] for one in cell.profile.codes)
    is_named = cell.says("icd", "snomed", "cpt") or (cell.has(kind) and not cell.has("id")) or is_prefixed(cell)
    is_other = cell.has("reason", "type", "name", "drug") or (cell.has("position") and not is_standard)
    return (is_standard or is_named) and not cell.is_moment and not is_other


def _has_the_form_of_icd(cell: Cell) -> bool:
    """Plain digits could be any number."""
    return any(one.system == "ICD10CM" or (one.system == "ICD9CM" and one.dotted) for one in cell.profile.codes)


def _codes_of(view: View, kind: Coded, by_form: bool = False) -> _Codes | None:
    """`by_form` takes a column that no name marks as a diagnosis."""
    other = "procedure" if kind == "diagnosis" else "diagnosis"
    is_named = view.table.says(kind)
    # One table may hold all that was observed, coded by a prefix or in SNOMED.
    holds_all = any(map(is_prefixed, view.own)) or (
        kind == "diagnosis" and not view.table.has("drug") and any(one.alias and one.has("snomed") for one in view.near)
    )
    if view.table.has(other, "drug", "measurement") and not is_named and not holds_all:
        return None
    # One dictionary may hold both kinds, and its profile then shows only the commoner.
    coded = [one for one in view.near if is_named and one.has("code") and (not one.is_id or one.profile.codes)]
    cells = [one for one in view.near if _may_be_code(one, kind) or one in coded]
    cells = [one for one in cells if not (one.has(other) and not one.has(kind)) and not one.has("reason", "type")]
    cells = [one for one in cells if not (one.through and one.through.has("type", "status", "reason"))]
    cells = [one for one in cells if one.has("icd", "code") or not _is_a_number(one)]
    cells = [one for one in cells if one.has("icd", "snomed", "cpt") or not one.name.endswith(("id", "key"))]
    if by_form:
        cells = list(filter(_has_the_form_of_icd, cells))
    elif not is_named:
        cells = [one for one in cells if one.says(kind, "icd") or is_prefixed(one) or one.is_looked_up]
    found = [one for cell in cells if (one := _read(view, cell, kind, _siblings(cell, cells, kind)))]
    return max(found, key=lambda one: (round(one.rows / view.table.rows, 1), not one.cell.alias), default=None)


def _is_a_number(cell: Cell) -> bool:
    """A row's own has the form of an ICD code too. Only a dictionary may call the code itself an identifier."""
    is_an_entry = cell.is_looked_up and any(one.dotted for one in cell.profile.codes)
    return (cell.is_id or cell.has("offset", "time")) and not is_an_entry


def _codes_apart(site: Site, view: View, kind: Coded) -> _Codes | None:
    """A table of terms may have a row for each of an entry's codes, and so no key to be joined by."""
    entries = [one for one in view.own if one.is_id and one.has(kind) and one not in view.table.keys]
    for entry, table in ((one, table) for one in entries for table in site.tables.values() if view.table.says(kind)):
        is_coded = any(each.system in _FORMS[kind] for one in table.cells for each in one.profile.codes)
        if is_coded and (key := table.cell(entry.name)) and not site.view(table).patient:
            view.follow(Link(entry, key, site.source.overlap(entry, key)), entry, is_looked_up=True)
            return _codes_of(view, kind)
    return None


def _siblings(cell: Cell, cells: list[Cell], kind: Coded) -> list[Cell]:
    """Columns that differ by a number or a rank: dx1 to dx9 with principal_dx, or icd9_code with icd10_code."""

    def stem(one: Cell) -> list[str]:
        words = (word for word in divided(one.name) if not word.isdigit() and word not in ("code", "cd"))
        return [word for word in words if not name_tags(word) & {"position", "icd"} and word not in _FURTHER]

    def is_beside(one: Cell) -> bool:
        """Each revision may have a dictionary of its own."""
        return one.alias == cell.alias or (one.is_looked_up and cell.is_looked_up and one.table != cell.table)

    def is_member(one: Cell) -> bool:
        is_numbered = any(word.isdigit() for word in divided(one.name))
        return is_numbered or any(each.system in _FORMS[kind] for each in one.profile.codes)

    return [one for one in cells if stem(one) == stem(cell) and is_beside(one) and is_member(one)]


def _read(view: View, cell: Cell, kind: Coded, siblings: list[Cell]) -> _Codes | None:
    found = _Codes(cell.ref, f"`{cell}`", cell)
    if len(siblings) > 1:
        lists = (
            f"REPLACE({one.text}, '{mark}', '|')" if (mark := one.profile.separator) else one.text for one in siblings
        )
        joined = ", '|', ".join(lists)
        found = _Codes(_ITEM, f"each of `{siblings[0]}` to `{siblings[-1].name}`", cell)
        found.steps += [Unnest(unnest=f"CONCAT({joined})", separator="|", into=_ITEM), Filter(where=f"{_ITEM} <> ''")]
    elif separator := cell.profile.separator:
        found = _Codes(_ITEM, f"each item of the list in `{cell}`", cell)
        found.steps.append(Unnest(unnest=cell.ref, separator=separator, into=_ITEM))
    marks = [one for one in view.near if one.has_at_most(12) and one.says("type") and one.alias in (None, cell.alias)]
    marks = [one for one in marks if one.says("icd", "code", "version", kind, "row") and not one.says("encounter")]
    # Beside the ICD's revision, a type that is not the code's own only splits the rows further.
    if any(one.says("icd") for one in marks):
        marks = [one for one in marks if one.says("icd", "version", kind, "row") or one.tags <= {"code", "type"}]
    marks = marks[:2]
    labels = [one.text for one in marks]
    if is_prefixed(cell):
        labels, marks = [f"SPLIT_PART({cell.text}, ':', 1)"], []
        found.code, found.said = f"SPLIT_PART({cell.text}, ':', 2)", f"what follows the prefix in `{cell}`"
    key = " || ' ' || ".join(f"COALESCE({one}, '')" for one in labels) if len(labels) > 1 else "".join(labels)
    by_mark: dict[str, Counter[str]] = defaultdict(Counter)
    for group in view.groups(found.code, *[key] * bool(key), steps=found.steps):
        if group.value:
            by_mark[(group.values[1] or "") if key else ""][group.value.upper()] += group.rows
    # A count of procedures has the form of their codes, so the name must say more than that.
    is_coded = len(siblings) > 1 or cell.has("icd", "cpt", "code")
    is_whole = is_coded and not is_prefixed(cell) and _is_coded_care(view, cell, kind)
    sorted_out = {
        mark: _systems(codes, kind) for mark, codes in by_mark.items() if is_whole or _is_of(kind, mark, marks, view)
    }
    sorted_out = {mark: systems for mark, systems in sorted_out.items() if systems}
    if cell.says("cpt") or not sorted_out:
        sorted_out = {mark: ["CPT4"] for mark in sorted_out if kind == "procedure"}
    if not sorted_out:
        return None
    found.systems = tuple(system for system in _FORMS[kind] if any(system in one for one in sorted_out.values()))
    found.rows = sum(by_mark[mark].total() for mark in sorted_out)
    is_named = any(one.says("icd", "cpt") for one in (cell, *marks)) or view.table.says("icd", "cpt") or bool(key)
    found.is_plain = not is_named and all(re.fullmatch(r"[1-9]\d{2,4}", code) for code in by_mark[""])
    if len(sorted_out) < len(by_mark):
        found.steps.append(Filter(where=among(key, sorted_out)))
    if len(found.systems) > 1 and all(len(one) == 1 for one in sorted_out.values()):
        found.system = translated(key, {mark: systems[0] for mark, systems in sorted_out.items()})
        found.said += f", whose system {in_words([f'`{one.name}`' for one in marks]) or 'the prefix'} tells"
    elif len(found.systems) > 1:
        text = f"UPPER(CAST({found.code} AS TEXT))"
        ways = (f"WHEN REGEXP_MATCHES({text}, {literal(_FORMS[kind][one])}) THEN '{one}'" for one in found.systems)
        found.system = f"CASE {' '.join(ways)} END"
        found.said += ", whose system only its form tells"
        found.is_unsure = any(_OF_EITHER.fullmatch(code) for codes in by_mark.values() for code in codes)
    return found


def _is_of(kind: Coded, mark: str, marks: list[Cell], view: View) -> bool:
    """Whether rows with this mark may be of the kind, in a table that could hold others too."""
    values = mark.split(" ") if len(marks) > 1 else [mark]
    labels = [legend(cell.comment, [value]).get(value, value) for cell, value in zip(marks, values, strict=False)]
    tags = {tag for label in labels or values for tag in value_tags(label) | name_tags(label)}
    other = "procedure" if kind == "diagnosis" else "diagnosis"
    if view.table.says(kind) and not view.table.says(other) and marks:
        return True
    if marks or not mark:
        return other not in tags and (kind in tags or view.table.says(kind) or kind == "diagnosis")
    return kind in tags or (kind == "diagnosis" and bool(tags & {"icd", "snomed"}) and other not in tags)


def _systems(codes: Counter[str], kind: Coded) -> list[System]:
    """Those that the codes show, or none if most fit no system. A code that fits two shows neither."""
    # A word such as "Missing" stands for no code.
    codes = Counter({code: count for code, count in codes.items() if any(map(str.isdigit, code))})
    shown: Counter[System] = Counter()
    fitting = 0
    for code, count in codes.items():
        system = next((system for system, form in _FORMS[kind].items() if re.match(form, code)), None)
        fitting += count * bool(system)
        if system and not (kind == "diagnosis" and _OF_EITHER.fullmatch(code)):
            shown[system] += count
    if fitting < 0.7 * codes.total():
        return []
    # A few ICD-10-PCS codes are all digits, and so look like SNOMED's.
    rare = {"SNOMED": 0.2, "ICD10PCS": _RARE, "CPT4": _RARE}
    return [system for system, count in shown.items() if count > rare.get(system, 0) * shown.total()]


def _bind(site: Site, chapter: Chapter, view: View, kind: Coded, codes: _Codes, name: str) -> None:
    if codes.is_plain:
        system = f"they are {in_words(codes.systems)} codes"
        text = (
            f"`{codes.cell}` has the form of {in_words(codes.systems)}, but the site's own codes could look the same."
        )
        if site.decisions.choose(LABELS, f"system of {codes.cell}", text, (system, LEAVE_OUT), None, [kind]) != system:
            return chapter.leave_out(view.name, "since its codes are the site's own")
    admission, discharge = _stay(site, view)
    time, others = None, ""
    # The offsets in a table of stays are of the stay, and not of its codes.
    is_of_stays = bool(site.identity.offsets) and view.table is site.identity.root
    if not is_of_stays and not (discharge and _goes_by_discharge(site, view, kind, discharge)):
        time, others = event_time(site, view, kind, kind, has_fallback=bool(discharge and view.table.says("claim")))
    said = f"The time is {time}{others}."
    is_late = bool(time and discharge and 2 * view.count(_at_discharge(time, admission, discharge)) > view.table.rows)
    if not time and discharge:
        time, is_late = discharge, True
        said = f"No time of a row says when it happened, so it counts as coded at discharge, at {time}."
    if not time:
        says = f"`{view.name}` has {rows(codes.rows)} with {kind} codes and no time, which no study reads."
        return chapter.caution(f"untimed rows of {view.name}", says, kinds=[kind], asks=True, default=True)
    valid = valid_rows(site, view, kind, has_end=True)
    if codes.is_unsure:
        text = f"`{codes.cell}` mixes both revisions of the ICD, and some codes in V and E fit either."
        usual = "V codes are ICD-9, and E codes go by their form"
        if site.decisions.choose(LABELS, str(codes.cell), text, (usual, "leave those out"), usual, [kind]) != usual:
            either = literal(f"^({_OF_EITHER.pattern})$".replace(r"\d", "[0-9]").replace(r"\.", "[.]"))
            codes.steps.append(Filter(where=f"NOT REGEXP_MATCHES(UPPER(CAST({codes.code} AS TEXT)), {either})"))
    titles = [one for one in view.near if one.has("name") and not one.has("reason") and one is not codes.cell]
    titles = [one for one in titles if one.alias == codes.cell.alias or one.through is codes.cell]
    # A dictionary's name is that of one column's code, and not of each in the row.
    titles = [one for one in titles if codes.code != _ITEM or one.through is not codes.cell]
    fields = {
        "time": time.sql,
        "encounter": events.admission_of(site, view),
        "system": codes.system,
        "code": codes.code,
        "name": titles[-1].ref if titles else None,
        "position": _position(view),
        "source_row": events.row_id(view),
    }
    caveats: tuple[Caveat, ...] = ("coded_at_discharge",) if is_late else ()
    unnested = [step for step in codes.steps if isinstance(step, Unnest)]
    steps = [*unnested, *valid.steps, *(step for step in codes.steps if step not in unnested)]
    binding = view.binding(kind, fields, steps, clock=time.clock, systems=codes.systems, caveats=caveats + site.caveats)
    chapter.say(
        f"`{view.name}` has {rows(codes.rows)} with {in_words(codes.systems)} codes. The code is {codes.said}. {said}",
        "That is the time of discharge in most rows." * (is_late and time is not discharge),
        str(valid),
        events.way_of(view),
        bindings={name: binding},
    )
    if is_late and site.identity.has_no_calendar and site.identity.unit != PERSON:
        why = "No earlier admission can be seen, so only the index admission's codes can show a history."
        chapter.choose("Eligibility", why, {"history": Policy(default="the index admission too")})
    coded = [one for one in view.own if _has_the_form_of_icd(one) and not one.has("admit", "reason", "source")]
    coded = [one for one in coded if not one.name.endswith(("id", "key"))]
    read = source_columns(compile_binding(binding, ["code"]))
    if unread := [f"`{one.name}`" for one in coded if (one.table, one.name) not in read and not codes.cell.alias]:
        says = f"`{view.name}` also has ICD codes in {in_words(unread)}, which are not read."
        chapter.caution(f"other codes in {view.name}", says, bindings=[name], asks=kind == "diagnosis")
    if "SNOMED" in codes.systems:
        says = "The pack has no hierarchy of SNOMED, so a code finds only itself, and none that is filed under it."
        chapter.caution(f"descendants in {view.name}", says, bindings=[name])
    if (uncoded := view.count(f"{codes.cell.text} IS NULL")) > _RARE * view.table.rows and not codes.said.startswith(
        "each of"
    ):
        says = f"In `{view.name}`, {rows(uncoded)} have no code, and are found by no list of codes."
        chapter.caution(f"uncoded rows of {view.name}", says, bindings=[name])


def _goes_by_discharge(site: Site, view: View, kind: Coded, discharge: Moment) -> bool:
    """Coders date their work days or weeks after the patient has left."""
    own = moments(site, view, view.own)
    after = (view.count(f"CAST({one.typed} AS DATE) > CAST({discharge.typed} AS DATE)") for one in own)
    if not own or view.table.says("claim") or not all(2 * count > view.table.rows for count in after):
        return False
    listing = in_words([f"`{one.label}`" for one in own])
    text = f"In most rows of `{view.name}`, {listing} is after the day of discharge, {discharge}. Which counts?"
    options = ("the discharge", "the row's own time")
    return site.decisions.choose(TIMES, f"coding of {view.name}", text, options, options[0], [kind]) == options[0]


def _at_discharge(time: Moment, admission: Moment | None, discharge: Moment) -> str:
    if time.clock == discharge.clock or not admission:
        return f"{time.typed} = {discharge.typed}"
    day, first, last = (f"CAST({one.typed} AS DATE)" for one in (time, admission, discharge))
    return f"{day} = {last} AND {last} > {first}"


def _stay(site: Site, view: View) -> tuple[Moment | None, Moment | None]:
    """The start and end of the admission that a row belongs to. A visit with no end has its start for one."""
    tables = {one.table for one in site.admissions}
    tables |= {site.identity.root.name} if site.identity.person is not site.identity.key else set()
    tables -= set() if view.has_a_stay else {site.identity.root.name}
    stays = [one for one in view.joined if one.table in tables and not one.is_looked_up]
    stays = stays or (site.follow_to(view, tables) if view.name not in tables else [])
    is_own = view.name in tables or (not stays and any(one.is_moment and one.has("discharge") for one in view.own))
    # An account or a claim dates its admission too.
    dated = {one.alias for one in view.joined if one.is_moment and one.has("discharge") and one.depth == 1}
    dated -= {one.alias for one in view.root.values()}
    stays = stays or [one for one in view.joined if one.alias in dated]
    cells = list(view.own) if is_own else [one for one in stays if one.alias == stays[0].alias]
    found = times_of_a_stay(site, view, cells)
    start, end = span([one for one in found if one.cell.says("hospital")] or found)
    if start and end and end.cell.filled < 0.9:
        end = Moment(
            end.cell, f"COALESCE({end.typed}, {start.typed})", end.clock, f"{end.label}, or else {start.label}"
        )
    return start, end


def _position(view: View) -> str | None:
    for cell in (one for one in view.own if one.has("position") and not one.has("other") and one.has_at_most(200)):
        if cell.profile.numbers and cell.profile.numbers.low == 1:
            return f"CASE WHEN {cell.number} = 1 THEN 'primary' WHEN {cell.number} > 1 THEN 'secondary' END"
        found = {one.value: tag for one in view.meanings(cell) for tag in ("primary", "secondary") if tag in one.tags}
        if len(set(found.values())) == 2:
            return translated(cell.text, found)
    return None
