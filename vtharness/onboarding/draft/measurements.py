"""The skill for laboratory results and vital signs, in long tables and in wide ones."""

from collections import defaultdict

from vtharness.knowledge.facts import Holding
from vtharness.onboarding.draft import events
from vtharness.onboarding.draft.chapter import DESCRIBE_IT, Chapter, binding_name, rows, some
from vtharness.onboarding.draft.decisions import LABELS
from vtharness.onboarding.draft.items import Item, Tests, part_sorts, shown, tests_of, unit_cells
from vtharness.onboarding.draft.offsets import is_offset
from vtharness.onboarding.draft.site import Site
from vtharness.onboarding.draft.source import Cell, Table, among, literal, translated
from vtharness.onboarding.draft.times import event_time
from vtharness.onboarding.draft.validity import valid_rows, without_replaced_results
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.wide import draft_wide, wide_columns

_SIGNS = ("<", "<=", ">", ">=", "=")
_TWIN = "blood gas "


def draft_measurements(site: Site) -> Chapter:
    chapter = Chapter(
        "site-measurements", "Laboratory results and vital signs at this site, and the code of each test."
    )

    def might_hold(table: Table) -> bool:
        has_values = any(_is_a_value(cell) for cell in table.cells) and not table.has("drug", "given")
        has_values &= table.has("measurement") or not table.has("procedure")
        return has_values and (table.says("measurement") or any(map(_may_be_a_unit, table.cells)))

    views = list(events.candidates(site, chapter, might_hold))
    found = {view: tests for view in views if (tests := tests_of(site, view))}
    for view in (one for one in views if one not in found):
        chapter.leave_out(view.name, "since no column, here or in a dictionary, names a known test")
    if any(unit_cells(site, view) for view in found):
        for view in [view for view in found if not unit_cells(site, view)]:
            chapter.leave_out(view.name, "since it has no units, and other results have")
            del found[view]
    doubts = {view: "it is not named for results" for view in found if not view.table.says("measurement")}
    for tests in found.values():
        twins = (name for name in list(tests.held) if name.startswith(_TWIN))
        for name in (one.removeprefix(_TWIN) for one in twins):
            if not any(name in one.held and name not in one.stood_in for one in found.values()):
                tests.held[name] = tests.held[_TWIN + name]
                tests.stood_in.add(name)
    for view in events.admitted(site, chapter, "measurement", {view: one.rows for view, one in found.items()}, doubts):
        part_sorts(site, view, found[view])
        _offer_twins(site, view, found[view])
        _bind(site, chapter, view, found[view])
    held, quiet = set(chapter.held), Chapter("", "")
    for view in events.candidates(site, quiet, lambda table: len(wide_columns(site, table)) >= 2):
        if view not in found:
            draft_wide(site, chapter, view, held)
    if not chapter.bindings:
        chapter.say("No table of results with a known test, a patient and a time was found.", DESCRIBE_IT)
    return chapter


def _offer_twins(site: Site, view: View, tests: Tests) -> None:
    twins = {test: tests.held.get(_TWIN + test, []) for test in sorted(tests.held) if test not in tests.stood_in}
    if not (listing := [f"{shown(one)} for {test}" for test, items in twins.items() for one in items]):
        return
    text = f"`{view.name}` also has tests of whole blood, as at the bedside: {some(listing)}. Do they count?"
    options = ("leave them out", "count them")
    answer = site.decisions.choose(LABELS, f"bedside tests in {view.name}", text, options, options[0], ["measurement"])
    for test, items in twins.items():
        (tests.doubtful if answer == options[0] else tests.held)[test] += items


def _may_be_a_unit(cell: Cell) -> bool:
    return cell.profile.is_unit or (cell.has("unit") and cell.has("value") and cell.has("code"))


def _is_a_value(cell: Cell) -> bool:
    is_other = cell.has("limit", "high", "low", "unit", "type", "status", "code", "flag") or is_offset(cell)
    return cell.has("value") and not cell.is_moment and not is_other and not cell.is_id


def _bind(site: Site, chapter: Chapter, view: View, tests: Tests) -> None:
    time, others = event_time(site, view, "measurement", "measurement")
    if not time:
        return chapter.leave_out(view.name, "since no row has a time")
    values = [one for one in view.own if _is_a_value(one)]
    numbers = [one for one in values if one.profile.numbers and not one.has_words]
    number = max(numbers, key=lambda one: (not one.has("name", "source"), one.filled), default=None)
    texts = [one for one in values if one is not number and not _signs(view, one)]
    written = max(texts, key=lambda one: (bool(one.profile.numbers), one.filled), default=None)
    signs = next((found for one in view.own if (found := _signs(view, one))), None)
    limits = [one for one in view.own if one.says("high") and one.says("limit") and one.profile.numbers]
    unit, of_units = _unit(site, view, tests)
    if unit and (spellings := _unit_spellings(site, view, unit)):
        unit = f"COALESCE({translated(f'CAST({unit} AS TEXT)', spellings)}, CAST({unit} AS TEXT))"
    if unit and (ways := _by_test(site, tests, unit)):
        unit = f"CASE {' '.join(ways)} ELSE CAST({unit} AS TEXT) END"
    valid = valid_rows(site, view, "measurement", subject=tests.code)
    without_replaced_results(site, view, (tests.code.ref, time.sql), number or values[0], valid)
    value = number.ref if number else None
    for sentinel in number.profile.sentinels if number else ():
        if number and sentinel.text.lstrip("-").replace(".", "").isdigit() and abs(float(sentinel.text)) >= 999:
            value = f"NULLIF({value if value != number.ref else number.number}, {sentinel.text})"
            valid.sentences.append(f"A value of {sentinel.text} stands for none.")
    fields = {
        "time": time.sql,
        "encounter": events.admission_of(site, view),
        "code": tests.code.ref,
        "name": tests.label.ref if tests.label else None,
        "value": value,
        "result": written.written if written else None,
        "comparator": signs,
        "unit": unit,
        "upper_limit": limits[0].number if limits else None,
        "source_row": events.row_id(view),
    }
    is_loinc = not (tests.code.alias or tests.code.widened) and any(
        one.system == "LOINC" for one in tests.code.profile.codes
    )
    name = binding_name(view.name, "results")
    holds = {test: _holding(site, test, items) for test, items in sorted(tests.held.items())}
    named = [f"{test} is {some(list(dict.fromkeys(map(shown, items))))}" for test, items in sorted(tests.held.items())]
    binding = view.binding(
        "measurement",
        fields,
        valid.steps,
        clock=time.clock,
        systems=("LOINC" if is_loinc else "local",),
        caveats=site.caveats,
    )
    chapter.say(
        f"`{view.name}` has {rows(view.table.rows)} of results. The time is {time}{others}.",
        f"The number is in {' and '.join(f'`{one.name}`' for one in (number, written) if one)}. {of_units}",
        str(valid),
        events.way_of(view),
        bindings={name: binding},
    )
    chapter.say(
        f"A test is known by `{tests.code.name}`.",
        f"By their names, units, specimens and LOINC codes: {'; '.join(named)}.",
        f"{tests.others:,} other tests match nothing in the terminology for sure." * bool(tests.others),
        holds={name: holds},
    )
    _state_doubts(site, chapter, view, tests, name)


def _holding(site: Site, test: str, items: list[Item]) -> Holding:
    """Rows with no unit take that of the others, where those agree. Where none has one, a study asks."""
    factors = {site.namer.terminology.factor(test, unit): unit for item in items for unit in sorted(item.units)}
    unit = next(iter(factors.values())) if len(factors) == 1 and None not in factors else None
    unit = unit if factors else site.namer.terminology.measurements[test].unit
    return Holding(codes=tuple(dict.fromkeys(item.code for item in items)), unit=unit)


def _state_doubts(site: Site, chapter: Chapter, view: View, tests: Tests, name: str) -> None:
    """Only a study that reads the test hears of them."""
    terms = site.namer.terminology
    for test, items in sorted(tests.held.items()):
        sentences = []
        if test in tests.stood_in:
            sentences.append(f"The only {test} in `{view.name}` is that of whole blood, {shown(items[0])}.")
        if near := [shown(one) for one in tests.doubtful.get(test, ())]:
            sentences.append(f"In `{view.name}`, {some(near, 6)} may be {test} too, and the pack does not read it so.")
        if len({item.label.casefold() for item in items}) > 1:
            sentences.append(f"In `{view.name}`, {test} is all of {some([shown(one) for one in items], 6)}.")
        if terms.measurements[test].unit and not any(item.units for item in items):
            says = f"In `{view.name}`, {test} is read in {terms.measurements[test].unit}, though no row has a unit."
            chapter.caution(f"unit of {test} in {view.name}", says, bindings=[name], concepts=[test], asks=True)
        unplaced = {item.code: item for item in items if not item.specimen and not item.loinc}
        if len({item.label.casefold() for item in unplaced.values()}) < len(unplaced):
            says = (
                f"In `{view.name}`, {some(list(map(shown, unplaced.values())), 6)} are all read as {test}. Tests of "
                "one name may be of blood and of urine. If so, take the others out of `holds`."
            )
            chapter.caution(f"namesakes of {test} in {view.name}", says, bindings=[name], concepts=[test], asks=True)
        if sentences:
            asks = tests.is_mostly_in_doubt(test)
            says = " ".join(sentences)
            chapter.caution(f"{test} in {view.name}", says, bindings=[name], concepts=[test], asks=asks)


def _unit_spellings(site: Site, view: View, unit: str) -> dict[str, str]:
    """Those that the terminology does not list, each with the unit that it means."""
    unknown = (one.value for one in view.groups(unit) if one.value and not site.namer.terminology.unit(one.value))
    return {spelling: meant for spelling in unknown if (meant := site.namer.unit(spelling).target)}


def _by_test(site: Site, tests: Tests, unit: str) -> list[str]:
    """A spelling with two meanings has the one that fits the test: G/l is 10^9/L of cells, and grams of protein."""
    codes, factor = defaultdict(set), site.namer.terminology.factor
    for test, items in tests.held.items():
        for item, spelling in [(one, each) for one in items for each in one.units if not factor(test, each)]:
            fitting = [one for one in site.namer.unit(spelling).candidates if factor(test, one)]
            if len(fitting) == 1 and site.namer.terminology.unit(spelling):
                codes[spelling, fitting[0]].add(item.code)
                item.units[fitting[0]] += item.units.pop(spelling)
    return [
        f"WHEN {among(tests.code.text, held)} AND CAST({unit} AS TEXT) = {literal(spelling)} THEN {literal(meant)}"
        for (spelling, meant), held in sorted(codes.items())
    ]


def _signs(view: View, cell: Cell) -> str | None:
    """The column as comparators, if that is what it holds."""
    if not cell.has_at_most(12) or cell.profile.numbers or cell.has("status", "type"):
        return None
    found = view.meanings(cell)
    signs = {one.value: sign for one in found for sign in _SIGNS if sign in one.tags}
    # L and H alone mark a result as low or high.
    if (
        not signs
        or not ("=" in signs.values() or all(value in _SIGNS for value in signs))
        or 2 * len(signs) < len(found)
    ):
        return None
    if all(one.value in _SIGNS[:-1] for one in found):
        return cell.ref
    bounds = {value: sign for value, sign in signs.items() if sign != "="}
    return translated(cell.text, bounds) if bounds else "CAST(NULL AS TEXT)"


def _unit(site: Site, view: View, tests: Tests) -> tuple[str | None, str]:
    cells = unit_cells(site, view)
    if not cells:
        return None, "No column of units was found."
    first, second = cells[0], next((one for one in cells[1:] if not one.alias), None)
    if not second:
        return first.ref, f"The unit is `{first}`."
    terms, test_of = site.namer.terminology, {item.code: test for test, items in tests.held.items() for item in items}
    differing = 0
    for group in view.groups(tests.code.ref, first.ref, second.ref):
        if (test := test_of.get(group.value)) and all(group.values):
            factors = {terms.factor(test, unit) for unit in group.values[1:]}
            differing += group.rows * (len(factors - {None}) > 1)
    if differing:
        text = (
            f"`{view.name}` has units in `{first.name}` and in `{second.name}`, and they are of different sizes in "
            f"{rows(differing)}. Which is that of the number?"
        )
        chosen = site.decisions.choose(
            LABELS, f"units of {view.name}", text, (first.name, second.name), first.name, ["measurement"]
        )
        first, second = (first, second) if chosen == first.name else (second, first)
    return (
        f"COALESCE({first.text}, {second.text})",
        f"The unit is `{first.name}`, or where that is empty `{second.name}`.",
    )
