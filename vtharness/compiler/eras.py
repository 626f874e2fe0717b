"""What a patient's events come to as a sequence: eras, those that begin a run, and the days that they cover."""

from sqlglot import exp

from vtharness.compiler.sql import column, named, on_clock, over, shifted, sql
from vtharness.compiler.windows import Moment, closed_end, compare, length
from vtharness.contracts.rules import Era, Events
from vtharness.contracts.time import Clock

# The rows are distinct, so this order has no ties.
_IN_ORDER = 'PARTITION BY patient ORDER BY time, "end" ROWS BETWEEN UNBOUNDED PRECEDING AND'
_EARLIER, _SO_FAR = f"OVER ({_IN_ORDER} 1 PRECEDING)", f"OVER ({_IN_ORDER} CURRENT ROW)"
_TIME, _END = column("time"), column("end")


def eras(rows: exp.Query, era: Era, clock: Clock) -> exp.Select:
    """From rows with `patient`, `time` and `end`, the same for each era. Eras never overlap, and all have an end."""
    start, end = on_clock(_TIME.copy(), clock), on_clock(_END.copy(), clock)
    spans = over(rows, "uses", "patient", named(start, "time"), named(closed_end(start, end), "end"))
    spans.where(sql("time IS NOT NULL"), copy=False).distinct(copy=False)
    if era.stockpiling:
        spans = _stockpiled(spans, clock)

    def with_grace(supplied: exp.Expr) -> exp.Expr:
        return on_clock(shifted(supplied, era.grace), clock) if era.grace else supplied

    covered = Moment(with_grace(sql(f'MAX("end") {_EARLIER}')), clock)
    continues = compare(Moment(_TIME, clock), "<=", covered, era.gap)
    begins = sql("CASE WHEN $continues THEN 0 ELSE 1 END", continues=continues)
    marked = over(spans, "spans", "patient", "time", "end", named(begins, "begins"))
    numbered = over(marked, "marked", "patient", "time", "end", named(sql(f"SUM(begins) {_SO_FAR}"), "era"))
    ends = named(sql("MIN(time)"), "time"), named(with_grace(sql('MAX("end")')), "end")
    return over(numbered, "numbered", "patient", *ends).group_by("patient", "era", copy=False)


def _stockpiled(spans: exp.Select, clock: Clock) -> exp.Select:
    """Each row is used once those before it run out, so its end moves by that wait.

    With `stock` the supply of all earlier rows, use begins at stock + the highest (start - stock) so far.
    """
    origin = sql("MIN(time) OVER (PARTITION BY patient)")
    if clock == "date":
        step, since = "DAY", length(origin, _TIME, "days")
        supply = sql("$days + 1", days=length(_TIME, _END, "days"))
    else:
        step, seconds = "SECOND", "EXTRACT(EPOCH FROM $end - $start)"
        since, supply = sql(seconds, start=origin, end=_TIME), sql(seconds, start=_TIME, end=_END)
    ahead = sql(f"$since - COALESCE(SUM($supply) {_EARLIER}, 0)", since=since, supply=supply)
    stocked = over(spans, "spans", "patient", "time", "end", named(ahead, "ahead"))
    moved = sql(f'"end" + CAST(MAX(ahead) {_SO_FAR} - ahead AS BIGINT) * INTERVAL 1 {step}')
    return over(stocked, "stocked", "patient", "time", named(on_clock(moved, clock), "end")).distinct(copy=False)


def in_sequence(rows: exp.Query, events: Events, clock: Clock) -> exp.Select:
    """`patient`, `time` and, of an era, `end`: what `era`, `first_ever` and `after_gap` leave of the rows."""
    if events.era:
        kept, fields = eras(rows, events.era, clock), ["patient", "time", "end"]
    else:
        kept, fields = over(rows, "uses", "patient", named(on_clock(_TIME.copy(), clock), "time")), ["patient", "time"]
        kept.where(sql("time IS NOT NULL"), copy=False).distinct(copy=False)
    if not events.first_ever and not events.after_gap:
        return kept
    previous = sql("LAG($last) OVER (PARTITION BY patient ORDER BY time)", last=column(fields[-1]))
    begins = sql("previous IS NULL")
    if events.after_gap and not events.first_ever:
        begins = begins.or_(compare(Moment(column("previous"), clock), "<", Moment(_TIME, clock), -events.after_gap))
    return over(over(kept, "moments", *fields, named(previous, "previous")), "paired", *fields).where(begins)


def days_covered(spans: exp.Query) -> exp.Select:
    """From rows whose `time` and `end` are dates, both included: `patient`, and as `result` the distinct days."""
    distinct = over(spans, "clipped", "patient", "time", "end").where(sql('time <= "end"')).distinct(copy=False)
    runs = over(distinct, "spans", "patient", "time", "end", named(sql(f'MAX("end") {_EARLIER}'), "covered"))
    added = sql(
        'CASE WHEN covered >= "end" THEN 0 WHEN covered >= time THEN $beyond ELSE $whole + 1 END',
        beyond=length(column("covered"), _END, "days"),
        whole=length(_TIME, _END, "days"),
    )
    return over(runs, "runs", "patient", named(sql("SUM($added)", added=added), "result")).group_by("patient")
