"""What an `Events` node asks of a row's own cells besides its concept: a label, a dose, a length, an arm."""

from collections.abc import Sequence

from sqlglot import exp

from vtharness.compiler.context import join_cohort
from vtharness.compiler.scans import Scans, selected
from vtharness.compiler.sql import column, every, one_of, rounded, some, sql
from vtharness.compiler.values import NumberTest
from vtharness.compiler.windows import Moment, covers, length
from vtharness.contracts.base import find
from vtharness.contracts.grounding import Cells, Scale, label_key
from vtharness.contracts.plans import Feed
from vtharness.contracts.rules import Dose, Events, Limit, qualifying_fields
from vtharness.contracts.time import Clock


def wanted(events: Events, feeds: Sequence[Feed], scans: Scans, query: exp.Select, clock: Clock) -> exp.Expr:
    """Whether the row `e`, of the one binding that the feeds share, is of these events. The window is not tested."""
    for feed in feeds:
        scans.also(feed.binding, feed.selector, ["time", *qualifying_fields(events)])
    start, end = (Moment(column(field, "e"), scans.bindings[feeds[0].binding].clock) for field in ("time", "end"))
    zero = Moment(column("index_time", "e"), clock)

    def of_feed(feed: Feed) -> exp.Expr:
        cells, tests = feed.cells, [selected(feed.selector, "e")]
        for label in events.labels:
            cell = sql("COALESCE($cell, '')", cell=column(label.field, "e"))
            tests.append(one_of(cell, cells.labels.get(label_key(label), ())))
        if events.dose:
            tests.append(_has_dose(events.dose, cells))
        if events.lasting:
            lasts = NumberTest(events.lasting.test).passes(length(start.tree, end.tree, events.lasting.unit))
            tests += [lasts, exp.not_(covers(start, end, zero))]
        if events.other_arm and cells.own_arm:
            join_cohort(query, "e")
            tests.append(sql("c.arm <> $arm", arm=cells.own_arm))
        return every(tests)

    return some(map(of_feed, feeds))


def _has_dose(dose: Dose, cells: Cells) -> exp.Expr:
    """Compared in the first unit that the protocol names."""
    base = cells.units.get(find(dose, Limit)[0].unit or "")
    if not base:
        return exp.false()
    factors = {
        unit: float(f"{one.size / base.size:.15g}") for unit, one in cells.units.items() if one.kind == base.kind
    }
    factor = exp.Case(this=column("dose_unit", "e"))
    for unit, size in factors.items():
        factor.when(exp.convert(unit), exp.cast(exp.convert(size), "DOUBLE"), copy=False)
    amount = sql("e.dose * $factor" + " * NULLIF(e.doses_per_day, 0)" * (dose.per == "day"), factor=factor)
    return NumberTest(dose.test, Scale(factors=factors)).passes(rounded(amount))
