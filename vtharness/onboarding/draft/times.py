"""Which of a row's times is when it happened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vtharness.catalog import privacy
from vtharness.catalog.times import SHIFTED_BIRTHS
from vtharness.contracts.bindings import Kind, Latest
from vtharness.contracts.time import Clock
from vtharness.onboarding.draft.decisions import LEAVE_OUT, TIMES
from vtharness.onboarding.draft.offsets import is_an_end, is_offset, is_time_of_day, on_day
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, among, in_words, literal
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.words import Tags, comment_tags, divided, is_opaque, name_tags
from vtharness.sources.cells import BLANKS

_TELLING = frozenset(("start", "end", "clerical", "reported", "taken", "birth", "death", "ordered", "given"))
# For each sort of record, the signs of its own time, the best first.
_SIGNS = {
    "given": ("happened", "start", "given", "taken"),
    "ordered": ("start", "ordered"),
    "dispensed": ("dispensed", "start"),
    "diagnosis": ("diagnosis", "happened", "start"),
    "procedure": ("happened", "start", "procedure"),
    "measurement": ("taken", "happened", "start"),
}
_PLAIN, _LATE, _CLERICAL = 5, 6, 8
_SAME_DAY = 0.95


@dataclass(frozen=True)
class Moment:
    cell: Cell
    sql: str
    clock: Clock
    label: str
    is_an_end: bool = False
    """Though its name does not say so."""

    @property
    def tags(self) -> Tags:
        """A comment speaks only where the name does not say what sort of time it is."""
        own = self.cell.tags | ({"end"} if self.is_an_end or is_an_end(self.cell) else set())
        return own if own & _TELLING else own | comment_tags(self.cell.comment)

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def is_timed(self) -> bool:
        return self.clock == "timestamp"

    @property
    def typed(self) -> str:
        return self.sql if self.sql != self.cell.ref else f"CAST({self.sql} AS TIMESTAMP)"

    def __str__(self) -> str:
        return f"`{self.label}`" + ", a date with no time of day" * (self.clock == "date")


def moments(site: Site, view: View, cells: Sequence[Cell]) -> list[Moment]:
    found = []
    offsets = site.identity.offsets
    for cell in (one for one in cells if not _is_all_placeholders(one, site.tables[one.table].rows)):
        label = str(cell) if cell.alias else cell.name
        if cell.is_moment and not site.identity.has_no_calendar:
            found.append(
                _dated(view, cell, label, [one for one in cells if one.alias == cell.alias and is_time_of_day(one)])
            )
        elif offsets and view.root and is_offset(cell):
            clock: Clock = "date" if offsets.seconds(cell) >= 86_400 and _is_whole(cell) else "timestamp"
            found.append(Moment(cell, offsets.moment(view, cell, site.identity.zero), clock, label))
    return _with_an_end(site, view, found)


def _is_all_placeholders(cell: Cell, rows: int) -> bool:
    return sum(one.rows for one in cell.profile.sentinels) + cell.profile.missing >= rows


def _with_an_end(site: Site, view: View, found: list[Moment]) -> list[Moment]:
    """Beside its admission, a stay's only other time is its end if it is never the earlier."""
    plain = [one for one in found if not one.has("clerical", "birth", "death")]
    starts, others = [one for one in plain if one.has("admit")], [one for one in plain if not one.tags & _TELLING]
    if (
        len(plain) != 2
        or not starts
        or not others
        or site.tables[others[0].cell.table].tags - {"other"} != {"encounter"}
    ):
        return found
    if view.count(f"{others[0].typed} < {starts[0].typed}") > 0.01 * view.table.rows:
        return found
    return [replace(one, is_an_end=one is others[0]) for one in found]


def _is_whole(cell: Cell) -> bool:
    return bool(cell.profile.numbers and cell.profile.numbers.whole)


def _dated(view: View, cell: Cell, label: str, times_of_day: list[Cell]) -> Moment:
    assert cell.profile.times
    sql = _without_placeholders(cell)
    if cell.profile.times.form == "timestamp":
        return Moment(cell, sql, "timestamp", label)
    if of_day := next((one for one in times_of_day if _stem(one) == _stem(cell)), None):
        sql = on_day(view, f"CAST(CAST({sql} AS DATE) AS TEXT)", of_day)
        return Moment(cell, sql, "timestamp", f"{label} with {of_day.name}")
    return Moment(cell, sql, "date", label)


def _without_placeholders(cell: Cell) -> str:
    """Such as 1900-01-01, 99991231 or 0, each of which stands for no date."""
    unknown = {one.text for one in cell.profile.sentinels if one.text.upper() not in BLANKS} - {SHIFTED_BIRTHS}
    # An engine may print a stored time in another way than the profile saw it, so ISO dates are compared as dates.
    days = {text for text in unknown if text[:4].isdigit() and text[4:5] == "-" and int(text[:4])}
    sql = f"CAST({cell.ref} AS TIMESTAMP)"
    if days:
        listing = ", ".join(f"DATE {literal(text[:10])}" for text in sorted(days))
        sql = f"CASE WHEN CAST({cell.ref} AS DATE) NOT IN ({listing}) THEN {sql} END"
    if unknown - days:
        sql = f"CASE WHEN NOT {among(cell.text, unknown - days)} THEN {sql} END"
    return sql if unknown else cell.ref


def _stem(cell: Cell) -> list[str]:
    return [word for word in divided(cell.name) if not name_tags(word) & {"time", "day"}]


def event_time(site: Site, view: View, kind: Kind, sort: str, has_fallback: bool = False) -> tuple[Moment | None, str]:
    """With the reason, in words. The time of a row that it belongs to will do, such as its specimen's.

    `has_fallback` says that the caller has a better time than that at which a bill was paid.
    """
    parents = [one for one in view.joined if one.depth == 1 and not one.is_looked_up and one.says("taken")]
    parents = [one for one in parents if one.is_moment or is_time_of_day(one) or is_offset(one)]
    found = moments(
        site, view, [*view.own, *(parents or _of_the_specimen(site, view) if kind == "measurement" else ())]
    )
    found = [one for one in found if not one.has("birth", "death") and (one.has("start") or not one.has("end"))]
    # The admission's own date, copied to each of its rows, says nothing about the row.
    copied = [one for one in found if one.cell.is_moment and one.cell.has("admit", "encounter") and sort != "given"]
    found = [one for one in found if one not in copied] or (copied if kind == "measurement" else [])
    if sort in ("ordered", "dispensed") and all(one.has("clerical") for one in found):
        found += _of_the_order(site, view)
    if not found or (has_fallback and all(one.has("clerical") for one in found)):
        return None, ""
    best, *others = sorted(found, key=lambda one: (_rank(one, sort), one.clock == "date", -one.cell.filled))
    rivals = [one for one in others if _rank(one, sort) < _CLERICAL]
    if finer := next((one for one in rivals if _gives_the_hour(view, one, best)), None):
        best, others = finer, [best, *(one for one in others if one is not finer)]
    if not others and _rank(best, sort) >= _CLERICAL:
        text = f"The only time of `{view.name}` is `{best.label}`, which by its name is when a row was entered."
        # When a row was loaded, or last changed, may be years after the event.
        options, default = (best.label, LEAVE_OUT), None if best.has("loaded") else best.label
        answer = site.decisions.choose(TIMES, view.name, text, options, default, [kind])
        return (None, "") if answer == LEAVE_OUT else (best, ", which is when the row was entered; it has no other")
    if rivals or _rank(best, sort) >= _CLERICAL:
        offered = {one.label: one for one in (best, *others)}
        shares = (privacy.share(round(one.cell.filled * view.table.rows), view.table.rows) for one in offered.values())
        listing = in_words([f"`{label}` (in {share} rows)" for label, share in zip(offered, shares, strict=True)])
        text = f"`{view.name}` has the times {listing}. Which is when it happened, and not when it was entered?"
        is_a_toss_up = all(is_opaque(one.cell.name) and not one.cell.comment for one in offered.values())
        default = None if is_a_toss_up or best.has("loaded") else best.label
        best = offered[site.decisions.choose(TIMES, view.name, text, list(offered), default, [kind])]
        others = [one for one in offered.values() if one is not best]
    return best, f", and not {in_words([f'`{one.label}`' for one in others], 'or')}" * bool(others)


def _gives_the_hour(view: View, other: Moment, best: Moment) -> bool:
    if best.is_timed or not other.is_timed or other.has("reported"):
        return False
    return view.count(f"CAST({other.typed} AS DATE) = CAST({best.typed} AS DATE)") >= _SAME_DAY * view.table.rows


def _of_the_order(site: Site, view: View) -> list[Moment]:
    """The times of the row of which this one is a line, unless that is a whole stay."""
    parents = [one for one in view.joined if one.depth == 1 and not one.is_looked_up and one.through]
    parents = [one for one in parents if one.through and one.through.has("ordered", "dispensed", "drug")]
    return [one for one in moments(site, view, parents) if not one.has("clerical", "end", "birth", "death")]


def _of_the_specimen(site: Site, view: View) -> list[Cell]:
    """An order's columns may be spread over several tables with its id."""
    if any(cell.is_moment and cell.says("taken") for cell in view.own):
        return []
    for cell in (one for one in view.own if one.is_id and not one.says("person", "encounter", "staff")):
        for link in site.links(cell):
            if any(one.is_moment and one.says("taken") for one in site.tables[link.key.table].cells):
                return [one for one in view.follow(link, cell).values() if one.says("taken")]
    return []


def _rank(moment: Moment, sort: str) -> float:
    if moment.has("clerical"):
        return _CLERICAL
    places = [place for place, sign in enumerate(_SIGNS[sort]) if moment.has(sign)]
    is_late = moment.has("reported", "ordered") and not places
    rank = _LATE + moment.has("ordered") / 2 if is_late else min(places, default=_PLAIN)
    return rank if moment.cell.filled >= 0.5 else _LATE + 1


def last_rows(site: Site) -> tuple[View, Moment, Latest] | None:
    """Each patient's last row in the largest table of measurements, which stands in where no stay has an end."""
    tables = (one for one in site.tables.values() if one.says("measurement") and site.view(one).root)
    view = site.view(largest) if (largest := max(tables, key=lambda one: one.rows, default=None)) else None
    if not view or not (time := event_time(site, view, "measurement", "measurement")[0]):
        return None
    return view, time, Latest(latest=time.typed, per=(view.patient,))


def end_of(site: Site, view: View, start: Moment) -> Moment | None:
    beside = [one for one in (*view.own, *view.joined) if one.alias == start.cell.alias]
    ends = [one for one in moments(site, view, beside) if one.has("end") and one.cell is not start.cell]
    ends = [one for one in ends if not one.has("clerical", "admit", "encounter") and one.clock == start.clock]
    return max(ends, key=lambda one: one.cell.filled, default=None)


def times_of_a_stay(site: Site, view: View, cells: Sequence[Cell]) -> list[Moment]:
    """`cells` are those of one table. Its discharges may be kept in another, under the same id."""
    found = moments(site, view, cells)
    if not span(found)[0] or span(found)[1]:
        return found
    keys = [key.name for key in site.tables[cells[0].table].keys if key.is_id and not key.says("person")]
    for cell, link in ((one, each) for one in cells if one.name in keys for each in site.links(one)):
        if any(one.is_moment and one.has("discharge") for one in site.tables[link.key.table].cells):
            ends = [one for one in view.follow(link, cell).values() if one.has("discharge")]
            return found + moments(site, view, [replace(one, filled=one.filled * link.overlap) for one in ends])
    return found


def span(found: Sequence[Moment]) -> tuple[Moment | None, Moment | None]:
    """The start and end of a stay or a period."""
    usable = [one for one in found if not one.has("birth", "death")]
    usable = [one for one in usable if one.cell.is_moment or not one.has("earlier", "procedure")]
    plain = [one for one in usable if not one.has("clerical")]
    # "Registered from" is a period's start, but "scheduled start" is none beside the real one.
    usable = plain if len(plain) > 1 else [one for one in usable if one in plain or one.has("start", "end")]
    ends = [one for one in usable if one.has("end")]
    starts = [one for one in usable if one not in ends]
    start = max(
        starts, key=lambda one: (one.has("start"), one.cell.filled > 0.9, one.has("admit"), one.is_timed), default=None
    )
    return start, max(
        ends, key=lambda one: (round(one.cell.filled, 1), one.has("discharge"), one.is_timed), default=None
    )
