"""Who a study's patient is: the table where all paths end, and what is done about stays and merged records."""

from dataclasses import dataclass, replace

from vtharness.contracts.bindings import Filter
from vtharness.contracts.errors import InputError
from vtharness.onboarding.draft.decisions import Decisions
from vtharness.onboarding.draft.joins import Joins, is_own_number
from vtharness.onboarding.draft.offsets import Offsets, is_an_end, is_offset, offsets_of
from vtharness.onboarding.draft.source import Cell, Source, Table, among, in_words
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.words import value_tags

PERSON, STAY, FIRST_STAY = "each person", "each stay", "the first stay of each admission"
ADMISSION, ONLY_ONCE = "each admission", "each person who was admitted only once"


@dataclass(frozen=True)
class Merges:
    retired: Cell
    surviving: Cell


@dataclass(frozen=True)
class Versions:
    """The table of people has a row for each change of a person, or for each hospital, and its key numbers those."""

    person: Cell
    is_current: str | None = None


@dataclass(frozen=True)
class Identity:
    root: Table
    key: Cell
    person: Cell | None
    """The key itself, unless the root has a row for each stay."""
    admission: Cell | None = None
    """What groups the stays of one admission."""
    admitted: Cell | None = None
    """The admission's offset from its stay."""
    offsets: Offsets | None = None
    unit: str = PERSON
    merges: Merges | None = None
    versions: Versions | None = None
    dummies: tuple[Cell, list[str]] | None = None
    """The column and values that mark patients who were made up for tests."""

    @property
    def has_no_calendar(self) -> bool:
        return bool(self.offsets and not self.offsets.is_dated)

    @property
    def patient(self) -> Cell:
        if self.versions:
            return self.versions.person
        return {PERSON: self.person, ONLY_ONCE: self.person, ADMISSION: self.admission}.get(self.unit) or self.key

    @property
    def zero(self) -> str | None:
        """The offset that puts several stays on one clock."""
        return self.admitted.name if self.admitted and self.unit in (ADMISSION, ONLY_ONCE) else None

    def attach(self, view: View, cell: Cell) -> None:
        """Gives the view its patient, which `cell` holds."""
        view.patient = cell.ref
        if self.person and self.unit not in (PERSON, ONLY_ONCE):
            view.person = view.root[self.person.name].ref
        if merges := self.merges:
            table = view.source.tables[merges.retired.table]
            merged = view.add(table, "merged", f"\0.{merges.retired.ref} = {cell.ref}", cell)
            view.patient = f"COALESCE({merged[merges.surviving.name].ref}, {cell.ref})"
        if self.dummies:
            flag, marks = self.dummies
            match = f"\0.{self.key.ref} = {view.root[self.key.name].ref}"
            table = view.source.tables[flag.table]
            flag = (view.root if table is self.root else view.add(table, "marked", match, cell))[flag.name]
            view.filters.append(Filter(where=f"{flag.text} IS NULL OR NOT {among(flag.text, marks)}"))
        if self.unit in (FIRST_STAY, ONLY_ONCE):
            other = view.add(self.root, "other", self._rival(view), cell)
            view.joined = [one for one in view.joined if one not in other.values()]
            view.filters.append(Filter(where=f"{other[self.key.name].ref} IS NULL"))

    def _rival(self, view: View) -> str:
        """The join to another stay that rules this one out."""

        def sides(cell: Cell | None) -> tuple[Cell, Cell]:
            assert cell
            return replace(cell, alias="rival"), view.root[cell.name]

        if self.unit == FIRST_STAY:
            (a, b), (c, d) = sides(self.admission), sides(self.admitted)
            match = f"{a.ref} = {b.ref} AND {c.number} > {d.number}"
        else:
            (a, b), (c, d) = sides(self.person), sides(self.admission if self.admitted else self.key)
            match = f"{a.ref} = {b.ref} AND {c.text} <> {d.text}"
        return match.replace("rival.", "\0.")


def is_sex(cell: Cell) -> bool:
    found = {tag for one in cell.profile.values[:6] for tag in value_tags(one.text)}
    return not cell.has("staff") and (cell.says("sex") or ({"female", "male"} <= found and cell.has_at_most(5)))


def identity_of(source: Source, tables: dict[str, Table], joins: Joins, decisions: Decisions) -> Identity:
    counted = [one for one in tables.values() if any(map(is_offset, one.cells))]
    dated = [one for one in tables.values() if any(cell.is_moment for cell in one.cells)]
    stays = [one for one in counted if any(map(is_an_end, one.cells))]
    by_offsets = sum(one.rows for one in counted if one not in dated) > sum(one.rows for one in dated)
    if by_offsets:
        root, key = _most_used(stays or [one for one in tables.values() if one.says("encounter")], joins, decisions)
    else:
        root, key = _most_used(_of_people(source, tables), joins, decisions)
    ids = [cell for cell in root.cells if cell.is_id and cell is not key and not cell.says("staff")]
    # A ward's or a hospital's id is shared by many stays.
    ids = [cell for cell in ids if cell.filled > 0.9 and (cell.profile.distinct or 0) > 0.1 * root.rows]
    persons = [cell for cell in ids if cell.says("person") and not cell.has("encounter", "unit")]
    persons.sort(key=lambda cell: (not cell.has("person"), -(cell.profile.distinct or 0)))
    is_stay = by_offsets or key.has("encounter") or (root.has("encounter") and not key.has("person"))
    is_stay |= not key.has("person") and _repeats_people(root, persons)
    person = next(iter(persons), None) if is_stay else key
    found = Identity(root, key, person, unit=PERSON if person else STAY, dummies=_dummies(source, key, decisions))
    if not is_stay and (
        versions := _versions(View(source, root), ids) or _shared_id(View(source, root), key, decisions)
    ):
        return replace(found, versions=versions)
    if not by_offsets:
        return replace(found, merges=None if is_stay else _merges(source, tables, key))
    offsets = offsets_of(View(source, root), counted, decisions)
    if offsets.is_dated:
        return replace(found, offsets=offsets)
    admission = next((cell for cell in ids if cell.has("encounter")), None)
    starts = [cell for cell in root.cells if is_offset(cell) and cell.says("start")]
    starts = [cell for cell in starts if not cell.has("earlier", "procedure", "death")]
    admitted = next((cell for cell in starts if cell.says("hospital")), None) if admission else None
    found = replace(found, admission=admission, admitted=admitted, offsets=offsets)
    own = [cell for cell in starts if not cell.says("hospital")]
    return replace(found, unit=_unit(View(source, root), found, own, counted, decisions))


def _dummies(source: Source, key: Cell, decisions: Decisions) -> tuple[Cell, list[str]] | None:
    """The mark may be in a table of further columns."""
    tables = (one for one in source.tables.values() if any(own.name == key.name for own in one.keys))
    for table in (one for one in tables if one.name == key.table or not is_own_number(key)):
        flags = (one for one in table.cells if one.has("dummy") and one.has_at_most(3))
        for cell in (one for one in flags if one.tags - {"dummy", "measurement"} <= {"person", "flag", "type"}):
            if marks := [one.value for one in View(source, table).meanings(cell) if "yes" in one.tags]:
                text, options = f"`{cell}` marks what seem to be test patients.", ("leave them out", "count them")
                if decisions.choose("test patients", str(cell), text, options, options[0]) == options[0]:
                    return cell, marks
    return None


def _versions(people: View, ids: list[Cell]) -> Versions | None:
    for flag in (one for one in people.own if one.has("valid") and one.profile.distinct == 2):
        is_current = among(flag.text, [one.value for one in people.meanings(flag) if "yes" in one.tags] or [""])
        current = people.count(is_current)
        if lasting := [one for one in ids if abs(one.profile.distinct - current) <= 0.01 * current]:
            return Versions(min(lasting, key=lambda one: one.has("person")), is_current)
    return None


def _shared_id(people: View, key: Cell, decisions: Decisions) -> Versions | None:
    """Another id of the person, which a few rows with one birth date, or else one sex, share."""
    births = [one for one in people.own if one.has("birth")]
    traits, rows = births or list(filter(is_sex, people.own)), people.table.rows
    ids = [one for one in people.own if one.has("person") and one.filled == 1 and (births or one.is_id)]
    shared = [one for one in ids if rows / 3 < one.profile.distinct < 0.99 * rows and not one.has("name", "birth")]
    for cell in sorted(shared, key=lambda one: one.profile.distinct) if traits else ():
        pairs = people.rows({"name": f"CONCAT({cell.text}, ' ', {traits[0].text})"})
        disagreeing = people.source.probes.totals(pairs, "COUNT(DISTINCT name)")[0] - cell.profile.distinct
        if disagreeing <= 0.1 * (rows - cell.profile.distinct):
            text = f"Rows of `{people.name}` share `{cell.name}` and `{traits[0].name}`. Which id is the patient?"
            answer = decisions.choose("shared id", people.name, text, (cell.name, key.name), cell.name)
            return Versions(cell) if answer == cell.name else None
    return None


def _repeats_people(root: Table, persons: list[Cell]) -> bool:
    is_dated = any(cell.is_moment and cell.has("admit", "discharge") for cell in root.cells)
    return is_dated and any(cell.profile.distinct < root.keys[0].profile.distinct for cell in persons[:1])


def _signs_of_people(table: Table) -> int:
    has_age = any(cell.says("birth") or cell.has("age") for cell in table.cells)
    return 2 * any(map(is_sex, table.cells)) + 2 * has_age + table.says("person") - 5 * table.has("staff")


def _of_people(source: Source, tables: dict[str, Table]) -> list[Table]:
    scores = {table: _signs_of_people(table) for table in tables.values() if table.keys}
    best = max(scores.values(), default=0)
    if best < 1 and (guess := source.profile.patient) and guess.table in tables:
        return [tables[guess.table]]
    return [table for table, score in scores.items() if score == best > 0]


def _most_used(tables: list[Table], joins: Joins, decisions: Decisions) -> tuple[Table, Cell]:
    uses = {(table, key): joins.pointing_at(key) for table in tables for key in table.keys if key.is_id}
    if not uses:
        raise InputError(
            "No table of this source has one row for each patient or stay, with an id that does not repeat, so no "
            "pack can be drafted. `vtharness profile` shows what was found."
        )
    ranked = sorted(
        uses,
        key=lambda pair: (-uses[pair], is_own_number(pair[1]), not pair[1].says("person"), -_signs_of_people(pair[0])),
    )
    # A table with one row for each stay repeats the stays' id, and is no rival.
    first = {key.name if not is_own_number(key) else str(key): (table, key) for table, key in reversed(ranked)}
    close = (pair for pair in ranked if pair in first.values() and uses[pair] > 0.6 * uses[ranked[0]])
    rivals = {str(key): (table, key) for table, key in close}
    if len(rivals) < 2:
        return ranked[0]
    used = in_words([f"`{name}` in {uses[pair]}" for name, pair in rivals.items()])
    text = f"More than one column could identify the patient, and other tables have its name: {used}."
    # Two keys of one table name the same people.
    default = next(iter(rivals)) if len({table for table, _ in rivals.values()}) == 1 else None
    return rivals[decisions.choose("patient id", "source", text, list(rivals), default)]


def _unit(stays: View, found: Identity, starts: list[Cell], tables: list[Table], decisions: Decisions) -> str:
    person = found.person
    if not person:
        return STAY
    if person in found.root.keys:
        return PERSON
    # Where a stay starts later than its offsets' zero, they may count from the person's first.
    starts = [cell for cell in starts if cell.profile.numbers and (cell.profile.numbers.high or 0) > 0]
    may_share = bool(starts)
    by_person = [one.name for one in tables if one.cell(person.name) and not one.cell(found.key.name)]
    if 2 * len(by_person) >= len(tables) or (may_share and _on_one_clock(stays, person, starts[0])):
        why = f"`{by_person[0]}` names the person and no stay" if by_person else "only first stays begin at zero"
        text = f"Offsets seem to count from one moment for each person, since {why}. What is a study's patient?"
        return decisions.choose("unit of study", stays.name, text, (PERSON, STAY, ONLY_ONCE), PERSON)
    options = [STAY, *[FIRST_STAY, ADMISSION] * bool(found.admitted), ONLY_ONCE, *[PERSON] * may_share]
    text = (
        f"`{found.root.name}` has a row for each stay, and some people (`{person.name}`) have several. Times are "
        "offsets with no calendar date, so nothing orders a person's admissions. What is a study's patient? With "
        f'"{STAY}", its id is `{found.key.name}`, one person can enter twice, and earlier stays are not seen.'
    )
    text += f' Choose "{PERSON}" only if the offsets of all of a person\'s stays count from one moment.' * may_share
    return decisions.choose("unit of study", found.root.name, text, options, None if may_share else STAY)


def _on_one_clock(stays: View, person: Cell, start: Cell) -> bool:
    ends = [cell for cell in stays.own if is_an_end(cell)]
    if not ends or stays.count(f"{ends[0].number} < {start.number}") > 0.01 * stays.table.rows:
        return False
    return abs(stays.count(f"{start.number} = 0") - person.profile.distinct) <= 0.02 * person.profile.distinct


def _merges(source: Source, tables: dict[str, Table], key: Cell) -> Merges | None:
    for table in tables.values():
        ids = [cell for cell in table.cells if cell.is_id and not cell.has("staff")]
        retired = [cell for cell in ids if cell.has("retired") and not cell.has("surviving")]
        surviving = [cell for cell in ids if cell.has("surviving")]
        if table.name == key.table and (into := [cell for cell in surviving if cell.has("retired")]):
            retired, surviving = [key], into
        elif not (table.says("retired", "person") or any(cell.says("person") for cell in retired)):
            continue
        if retired and surviving and source.overlap(surviving[0], key) >= 0.9:
            return Merges(retired[0], surviving[0])
    return None
