"""Each eligible patient's time at risk of one outcome, as a query over stored moments. It runs in the study."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from vtharness.compiler.sql import Steps, column, date_of, named, select, shifted, some, sql, table
from vtharness.contracts.endpoints import Outcome
from vtharness.contracts.findings import Reason
from vtharness.contracts.plans import OnsetPlan, OutcomePlan
from vtharness.contracts.time import Duration

ELIGIBLE = "eligible_patients"
COLUMNS = ("patient_id", "arm", "at_risk", "days", "event", "ended_by")
PART = "part"

# Of several on one day, the first here is the reason. So an outcome on the last day counts, and a
# discharge still competes where observation ends with it.
_PRECEDENCE: tuple[Reason, ...] = (
    *("outcome", "death", "horizon", "discharge", "ICU discharge"),
    *("end of observation", "switching", "stopping"),
)
_RECORDED = ("outcome", "death", "end of observation")
_ONE_DAY = Duration(amount=1, unit="days")
_RESULT = """SELECT patient_id, arm, at_risk, CASE WHEN at_risk THEN GREATEST(last - lag, 0) END AS days,
        CASE WHEN at_risk THEN ended_by = 'outcome' END AS event, ended_by, lag, horizon - lag AS horizon_days
    FROM judged"""


def compile_follow_up(
    plan: OutcomePlan, found: exp.Table, endings: Sequence[tuple[Reason, exp.Table]], details: Sequence[exp.Table] = ()
) -> exp.Select:
    """Each table has `patient_id` and `value`, which is a moment or a truth. `details` are those of the plan."""
    outcome = plan.outcome
    is_dated, zero = isinstance(plan.found_by, OnsetPlan), column("index_time", "c")

    def day(moment: exp.Expr) -> exp.Expr:
        if outcome.is_in_hours:
            return sql("(EPOCH_US($moment) - EPOCH_US($zero)) / 86400e6", moment=moment, zero=zero)
        return sql("CAST($date - $zero AS DOUBLE)", date=date_of(moment), zero=date_of(zero))

    days = select(column("patient_id", "c"), column("arm", "c")).from_(table(ELIGIBLE, "c"), copy=False)

    def value(stored: exp.Table, alias: str) -> exp.Expr:
        days.join(stored.copy().as_(alias), on=sql(f"{alias}.patient_id = c.patient_id"), copy=False)
        return column("value", alias)

    tables: list[tuple[Reason, exp.Table]] = [("outcome", found), *endings]
    recorded = {reason: value(stored, f"m{place}") for place, (reason, stored) in enumerate(tables)}
    further = (value(stored, f"d{place}") for place, (stored, _) in enumerate(zip(details, plan.details, strict=True)))
    parts = [next(further) for _ in plan.parts]
    if plan.provided:
        recorded["outcome"] = sql("CASE WHEN $holds THEN $onset END", holds=next(further), onset=recorded["outcome"])
    had_before = list(further)
    moments = {reason: day(moment) for reason, moment in recorded.items() if is_dated or reason != "outcome"}
    if horizon := outcome.horizon:
        last = shifted(zero, horizon) if horizon.is_elapsed else _midnight_after(horizon, zero, "- INTERVAL 1 SECOND")
        moments["horizon"] = day(last)
    else:
        # Observation that is still open ends with the latest thing that the records show of the cohort.
        seen = [moment for reason, moment in recorded.items() if reason in _RECORDED]
        latest = sql("MAX($moment) OVER ()", moment=exp.func("GREATEST", zero, *seen, dialect="duckdb"))
        moments["end of observation"] = sql(
            "COALESCE($own, $latest)", own=moments["end of observation"], latest=day(latest)
        )
    reasons = [reason for reason in _PRECEDENCE if reason in moments]
    names = {reason: reason.lower().replace(" ", "_") for reason in reasons}
    days.select(*(named(moments[reason], names[reason]) for reason in reasons), copy=False)
    days.select(named(_lag(outcome, zero, day), "lag"), copy=False)
    days.select(*[named(sql("CAST(NULL AS DOUBLE)"), "horizon")] * (not horizon), copy=False)
    days.select(*[named(column("value", "m0"), "holds")] * (not is_dated), copy=False)
    days.select(*(named(day(one), f"part_{place}") for place, one in enumerate(parts, start=1)), copy=False)
    days.select(*[named(some(had_before), "had_before")] * bool(had_before), copy=False)

    ended_by = exp.Case()
    if had_before:
        ended_by.when(column("had_before"), exp.convert("prior outcome"), copy=False)
    if not is_dated:
        for holds, verdict in _verdicts(plan, reasons):
            ended_by.when(sql(holds), exp.convert(verdict), copy=False)
    for reason in reasons:
        ended_by.when(sql("$day = last", day=column(names[reason])), exp.convert(reason), copy=False)
    earliest = exp.func("LEAST", *(column(name) for name in names.values()), dialect="duckdb")
    starts_later = outcome.start and outcome.start.offset and outcome.start.offset.amount
    is_followed = "ended_by <> 'outcome unknown'" + " AND ended_by <> 'prior outcome'" * bool(had_before)
    at_risk = f"ended_by = 'outcome' OR ({is_followed} AND last {'>' if starts_later else '>='} lag)"

    steps = Steps()
    steps.add("days", days, "Days from time zero to each thing that can end follow-up, and to the start of risk")
    steps.add("ends", select(exp.Star(), named(earliest, "last")).from_(table("days")), "The earliest of them")
    reasoned = select(exp.Star(), named(ended_by, "ended_by")).from_(table("ends"))
    steps.add("reasons", reasoned, "Why follow-up ended")
    judged = select(exp.Star(), named(sql(f"COALESCE({at_risk}, FALSE)"), "at_risk")).from_(table("reasons"))
    steps.add("judged", judged, "A patient whose follow-up ended before risk started is not at risk")
    result = sql(_RESULT)
    assert isinstance(result, exp.Select)
    return steps.before(result.select(*[named(_part(plan.parts), PART)] * bool(parts), copy=False))


def _part(names: Sequence[str]) -> exp.Expr:
    """Of several parts on the outcome's day, the first written."""
    case = exp.Case().when(sql("ended_by <> 'outcome'"), exp.null())
    for place, name in enumerate(names, start=1):
        case.when(sql(f"part_{place} = outcome"), exp.convert(name), copy=False)
    return case


def _verdicts(plan: OutcomePlan, reasons: Sequence[Reason]) -> list[tuple[str, str]]:
    """For an outcome with no onset, which only a patient who is observed to the horizon can be judged on."""
    verdicts = []
    if "death" in reasons and plan.if_dead:
        meaning = {"absent": "death", "present": "outcome", "unknown": "outcome unknown"}[plan.if_dead]
        verdicts.append(("death = last AND last >= lag", meaning))
    is_lost = "last < horizon" + " AND last IS DISTINCT FROM death" * ("death" in reasons)
    return [*verdicts, (f"holds IS NULL OR ({is_lost})", "outcome unknown"), ("holds AND last >= lag", "outcome")]


def _midnight_after(offset: Duration, zero: exp.Expr, less: str = "") -> exp.Expr:
    return sql(f"CAST($day AS TIMESTAMP) {less}", day=shifted(shifted(date_of(zero), offset), _ONE_DAY))


def _lag(outcome: Outcome, zero: exp.Expr, day: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    """The days after time zero that are not at risk. A patient at risk from day 1 on has none."""
    start = outcome.start
    if not start or not start.offset:
        return sql("CAST(0 AS DOUBLE)")
    if start.offset.is_elapsed:
        return day(shifted(zero, start.offset))
    less = "- INTERVAL 1 SECOND" + " - INTERVAL 1 DAY" * start.inclusive
    return sql("GREATEST($lag, 0)", lag=day(_midnight_after(start.offset, zero, less)))
