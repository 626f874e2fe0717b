"""Which rows count: not those that were voided, cancelled, replaced by a later version, or never carried out."""

from dataclasses import dataclass, field

from vtharness.contracts.bindings import Filter, Kind, Latest
from vtharness.onboarding.draft.chapter import rows, some
from vtharness.onboarding.draft.decisions import ROWS, listed
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, among
from vtharness.onboarding.draft.times import moments
from vtharness.onboarding.draft.views import FEW, Meaning, Step, View
from vtharness.onboarding.draft.words import is_opaque, is_vocabulary, value_tags

EVERY_ROW = "count every row"
_MOST_STATES, _FOR_EVER = 200, 2099
_OF_DOSES = frozenset(("given", "administered", "continuous", "drug"))
# A column named with one of these too is the status of something else.
_OF_ANOTHER = ("other", "discharge", "type", "source", "person", "route", "position", "start", "time")


@dataclass
class Valid:
    steps: list[Step] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return " ".join(self.sentences)


def valid_rows(
    site: Site,
    view: View,
    kind: Kind,
    sort: str = "",
    has_end: bool = False,
    subject: Cell | None = None,
    order: str | None = None,
) -> Valid:
    """`has_end` says that a row is a stretch of time, whose status may only tell how it ended.

    `subject` is the column that says what a row is of, and so no status. `order` is the alias of its order.
    """
    valid = Valid()
    if latest := _latest(view):
        valid.steps.append(latest)
        valid.sentences.append(f"Only the highest version of each `{latest.per[0]}` is read.")
    cells = [one for one in view.own if not subject or one.name != subject.name]
    cells += [one for one in view.joined if one.alias == order and one.has("status", "void")]
    # The products of a dose may be listed apart from what became of it.
    if sort == "given" and not any(one.has("status", "void") for one in cells):
        parents = (one for one in view.joined if one.depth == 1 and not one.is_looked_up and one.has("status", "void"))
        cells += [one for one in parents if site.tables[one.table].has("given")]
    for cell in cells:
        if cell.says("staff") or "by" in cell.name.split("_")[-1:] or cell.name.endswith("by"):
            continue
        if cell.has("void") and not cell.has("status"):
            _void_mark(site, view, cell, kind, valid)
        elif cell.is_moment and cell.has("valid") and cell.has("end"):
            _replaced(site, view, cell, kind, valid)
        elif _is_an_unexplained_mark(cell):
            _unexplained_mark(site, view, cell, kind, valid)
        elif cell.has_at_most(_MOST_STATES) and (cell.has("status") or not cell.is_id):
            # That its order was discontinued later does not undo a dose.
            _status(site, view, cell, kind, sort == "given" and not has_end and not cell.has("ordered"), valid)
    if sort == "given" and not valid.sentences:
        valid.sentences.append("No column marks doses that were not given, so every row counts.")
    return valid


def _latest(view: View) -> Latest | None:
    versions = [one for one in view.own if one.has("version") and not one.says("icd", "code") and one.has_at_most(200)]
    ids = [
        one for one in view.own if one.is_id and one not in versions and not one.says("person", "encounter", "staff")
    ]
    ids = [one for one in ids if view.table.rows / 3 <= (one.profile.distinct or 0) < view.table.rows]
    if not versions or not ids:
        return None
    return Latest(latest=versions[0].number, per=(ids[0].ref,))


def without_replaced_results(site: Site, view: View, same: tuple[str, str], value: Cell, valid: Valid) -> None:
    """`same` are the test and its time. A result that was revised may stand beside the one that replaced it."""
    revised = [one for one in moments(site, view, view.own) if one.has("revised")]
    if not revised or any(isinstance(step, Latest) for step in valid.steps):
        return
    latest = Latest(latest=revised[0].typed, per=(view.patient, *same))
    is_filled = f"{value.text} IS NOT NULL"
    if replaced := view.count(is_filled) - view.count(is_filled, [latest]):
        text = (
            f"In `{view.name}`, {rows(replaced)} have the patient, test and time of another with a later {revised[0]}."
        )
        usual = "count only the last revision"
        if site.decisions.choose(ROWS, str(revised[0].cell), text, (usual, EVERY_ROW), usual, ["measurement"]) == usual:
            valid.steps.insert(0, latest)
        valid.sentences.append(f"{text} They {'do not count' if latest in valid.steps else 'count all the same'}.")


def _void_mark(site: Site, view: View, cell: Cell, kind: Kind, valid: Valid) -> None:
    """A flag, a reason or a time that is set only on rows that are void."""
    found = view.meanings(cell) if cell.has_at_most(FEW) else []
    unset = [one.value for one in found if "no" in one.tags]
    if len(unset) == len(found) > 0 or (not unset and cell.filled == 1):
        return
    condition = f"{cell.text} IS NULL" + (f" OR {among(cell.text, unset)}" if unset else "")
    sign = "comment" if is_opaque(cell.name) else "name"
    text = f"`{cell}` is set in {rows(view.table.rows - view.count(condition))}. By its {sign}, those are void."
    _ask(site, cell, kind, text, f"leave out rows with {cell.name} set", condition, valid)


def _replaced(site: Site, view: View, cell: Cell, kind: Kind, valid: Valid) -> None:
    """Where most rows are valid until a far future, the others are earlier versions."""
    is_open = f"YEAR(CAST({cell.ref} AS DATE)) >= {_FOR_EVER}"
    if kind != "observation_period" and view.table.rows / 2 < (kept := view.count(is_open)) < view.table.rows:
        text = f"`{cell}` has passed in {rows(view.table.rows - kept)}, as when a row is replaced by a later version."
        _ask(site, cell, kind, text, "leave those out", f"{cell.text} IS NULL OR {is_open}", valid)


def _is_an_unexplained_mark(cell: Cell) -> bool:
    is_a_tick = cell.has_at_most(1) and any("yes" in value_tags(one.text) for one in cell.profile.values)
    return is_a_tick and cell.filled < 0.5 and is_opaque(cell.name) and not cell.comment


def _unexplained_mark(site: Site, view: View, cell: Cell, kind: Kind, valid: Valid) -> None:
    text = f"`{cell}` marks {rows(view.count(f'{cell.text} IS NOT NULL'))}, and nothing says whether those are void."
    without = f"leave out rows with {cell.name} set"
    if site.decisions.choose(ROWS, str(cell), text, (EVERY_ROW, without), None, [kind]) == without:
        valid.steps.append(Filter(where=f"{cell.text} IS NULL"))
        valid.sentences.append(f"Rows with `{cell.name}` set do not count.")


def _status(site: Site, view: View, cell: Cell, kind: Kind, is_an_action: bool, valid: Valid) -> None:
    is_flag = cell.has("valid") and cell.tags <= {"valid", "flag", "happened", "surviving", "row", "type", *_OF_DOSES}
    is_named = cell.says("status") and not cell.has(*_OF_ANOTHER) and (cell.has("status") or cell.has("code"))
    # An inactive row may be void, or a problem that has resolved.
    is_named |= cell.tags >= {"status", "flag"} and cell.tags <= {"status", "flag", "type"}
    signs = {tag for one in cell.profile.values if is_vocabulary(one.text) for tag in value_tags(one.text)}
    is_marked = "void" in signs or {"counts", "not given"} <= signs
    # Whatever else its name says, a status whose codes are explained as cancelled is the row's own.
    if cell.has("status") and not cell.has("person", "discharge"):
        is_marked |= any("void" in one.tags and one.label != one.value for one in view.meanings(cell))
    if not (is_flag or is_named or (is_marked and not cell.has("value", "reason", "discharge", "type"))):
        return
    found = view.meanings(cell)
    against = {"void", "doubtful", *["not given"] * (kind != "measurement"), *["ended"] * is_an_action}
    against |= {"no"} if is_flag else set()
    # In a table of drips, a change of rate shows that the drug is running.
    is_drip = view.table.has("continuous")
    bad = [one for one in found if one.tags & against and not _is_a_swap(one, is_drip)]
    known = {"counts", "ended", *["yes"] * is_flag, *["running"] * is_drip}
    unknown = [one for one in found if one not in bad and not one.tags & known]
    terse = sum(one.rows for one in unknown if len(one.label) <= 3)
    is_cryptic = len(found) > 1 and (len(unknown) == len(found) or terse > 0.01 * view.table.rows)
    if not bad and not is_cryptic and not (unknown and is_an_action):
        return
    bad += unknown * (is_an_action and not is_cryptic)
    quoted = [one for one in found if one.may_quote]
    text = f"`{cell}` has the values {some([f'{one} in {rows(one.rows)}' for one in quoted], FEW)}."
    text += " Which rows count? An answer may also list the values that do, with commas between."
    good = [one for one in found if one not in bad]
    # A rare value may not stand in a skill, so it falls outside whichever list is written.
    listable = [one for one in good if one.may_quote]
    is_a_ban = 0 < len(bad) <= len(good) + 3 and all(one.may_quote for one in bad)
    if is_a_ban:
        said = f"leave out {_named(bad)}"
    else:
        said = f"count only {_named(listable or found)}" + ", and no rare value" * (len(quoted) < len(found))
    usual = [said] if bad and good else []
    options = [*usual, EVERY_ROW, *(f"only {one.value}" for one in quoted if is_cryptic and len(quoted) <= 6)]
    # Where "confirmed" or the like is the usual word, it may well mean a dose.
    unsure = (one for one in bad if not one.tags & {"void", "not given", "no"})
    is_most = sum(one.rows for one in unsure) > sum(one.rows for one in good)
    default = None if is_cryptic or is_most or not usual else usual[0]
    answer = site.decisions.choose(ROWS, str(cell), text, options, default, [kind], [one.value for one in quoted])
    if answer == EVERY_ROW:
        valid.sentences.append(f"Rows count whatever their `{cell.name}`.")
    elif answer in usual and is_a_ban:
        valid.steps.append(Filter(where=f"{cell.text} IS NULL OR NOT {among(cell.text, (one.value for one in bad))}"))
        valid.sentences.append(f"Rows whose `{cell.name}` is {_named(bad, 'or')} do not count.")
    else:
        kept = [one.value for one in listable] if answer in usual else listed(answer, [one.value for one in found])
        valid.steps.append(Filter(where=among(cell.text, kept or [""])))
        valid.sentences.append(f"Only rows whose `{cell.name}` is one of {', '.join(kept)} count.")


def _is_a_swap(meaning: Meaning, is_drip: bool) -> bool:
    """Such as "removed existing, applied new", which is a dose."""
    is_given = {"counts", "ended"} <= meaning.tags or (is_drip and "running" in meaning.tags)
    return is_given and not meaning.tags & {"void", "not given", "doubtful"}


def _named(meanings: list[Meaning], joiner: str = "and") -> str:
    named = [str(one) for one in meanings if one.may_quote]
    named += ["rare values"] * (len(named) < len(meanings))
    return f" {joiner} ".join(filter(None, (", ".join(named[:-1]), named[-1])))


def without_empty_doses(site: Site, view: View, valid: Valid) -> None:
    sizes = [one for one in view.own if one.profile.numbers and one.tags - _OF_DOSES in ({"amount"}, {"rate"})]
    if not sizes:
        return
    # Where nearly every row has a rate, an amount beside it is what the bag holds, and shows no dose.
    rates = [one for one in sizes if one.has("rate")]
    sizes = rates if any(one.filled > 0.95 for one in rates) else sizes
    names, condition = " or ".join(one.name for one in sizes), " OR ".join(f"{one.number} <> 0" for one in sizes)
    # A table of infusions notes the pump even while it stands still. Elsewhere an amount is often just not given.
    if any(one.has("rate") for one in sizes) and view.count(condition) > 0.7 * view.table.rows:
        usual, what = "leave out rows with nothing above zero", f"no {names} above zero"
    else:
        usual, what = "leave out rows that record zero", f"zero for {names}"
        condition += f" OR COALESCE({', '.join(one.number for one in sizes)}, 1) <> 0"
    if empty := view.table.rows - view.count(condition):
        text = f"`{view.name}` has {rows(empty)} with {what}, as when a drip is turned off."
        _ask(site, sizes[0], "drug", text, usual, condition, valid)


def _ask(site: Site, cell: Cell, kind: Kind, text: str, usual: str, condition: str, valid: Valid) -> None:
    if site.decisions.choose(ROWS, str(cell), text, (usual, EVERY_ROW), usual, [kind]) == usual:
        valid.steps.append(Filter(where=condition))
        valid.sentences.append(f"{text} They do not count.")
    else:
        valid.sentences.append(f"{text} They count all the same.")
