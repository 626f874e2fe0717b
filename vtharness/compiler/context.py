"""What rules need to know of each patient besides events: age, sex, and the stays that cover time zero."""

from collections.abc import Sequence

from sqlglot import exp

from vtharness.compiler.scans import COHORT, Scans, selected
from vtharness.compiler.sql import Steps, column, named, select, sql, table, union_all
from vtharness.compiler.windows import Moment, coarsest, covers
from vtharness.contracts.base import digest
from vtharness.contracts.grounding import Selector
from vtharness.contracts.plans import Feed
from vtharness.contracts.time import Clock

_BIRTH = """COALESCE(
    YEAR(birth_date) * 10000 + MONTH(birth_date) * 100 + DAY(birth_date),
    birth_year * 10000 + COALESCE(birth_month, 1) * 100 + COALESCE(birth_day, 1))"""
_AGE = "CAST(FLOOR((YEAR(index_time) * 10000 + MONTH(index_time) * 100 + DAY(index_time) - $birth) / 10000.0) AS INT)"
_SEX = "CASE WHEN LOWER(sex) IN ('f', 'female') THEN 'female' WHEN LOWER(sex) IN ('m', 'male') THEN 'male' END"
_AGREED = "CASE WHEN MIN($fact) = MAX($fact) THEN MIN($fact) END"
_LATEST = 'RANK() OVER (PARTITION BY patient ORDER BY time DESC, "end" DESC NULLS FIRST)'
BIRTH_FIELDS = ("birth_date", "birth_year", "birth_month", "birth_day")


def whole(bindings: Sequence[str]) -> list[Feed]:
    return [Feed(binding=binding, selector=Selector(everything=True)) for binding in bindings]


class Context:
    def __init__(self, scans: Scans, steps: Steps, clock: Clock) -> None:
        self._scans, self.steps, self._clock = scans, steps, clock
        self._names: dict[str, str] = {}

    def person(self, bindings: Sequence[str], facts: Sequence[str]) -> str:
        """A step with `age`, `sex` or both. A fact that two rows disagree on is unknown."""
        name = self._name("_".join(facts), bindings)
        if name not in self.steps:
            fields = [field for fact in facts for field in (BIRTH_FIELDS if fact == "age" else ("sex",))]
            trees = {"age": sql(_AGE, birth=sql(_BIRTH)), "sex": sql(_SEX)}
            parts = [
                select("patient", *(named(trees[fact].copy(), fact) for fact in facts)).from_(
                    table(self._scans.rows(feed.binding, feed.selector, fields))
                )
                for feed in whole(bindings)
            ]
            agreed = select("patient", *(named(sql(_AGREED, fact=column(fact)), fact) for fact in facts))
            agreed.from_(union_all(parts).subquery("persons", copy=False), copy=False).group_by("patient", copy=False)
            self.steps.add(name, agreed, f"Each patient's {' and '.join(facts)} at time zero")
        return name

    def covering(self, what: str, feeds: Sequence[Feed], with_ids: bool = False) -> tuple[str, Clock]:
        """A step with the stay that covers time zero: the latest start, then the latest end.

        It has one row per patient, or `with_ids` one for each of the stays that tie.
        """
        name = self._name(f"index_{what}{'_ids' * with_ids}", feeds)
        if name not in self.steps:
            fields = ["time", "end", *(["encounter"] * with_ids)]
            parts = []
            for feed in feeds:
                clock = self._scans.bindings[feed.binding].clock
                start, end = (Moment(column(field), clock) for field in ("time", "end"))
                part = select("patient", *fields).from_(table(self._scans.rows(feed.binding, feed.selector, fields)))
                at_zero = covers(start, end, Moment(column("index_time"), self._clock))
                parts.append(part.where(selected(feed.selector), at_zero, copy=False))
            ranked = select(exp.Star(), named(sql(_LATEST), "place"))
            ranked.from_(union_all(parts).subquery("stays", copy=False), copy=False)
            chosen = select("patient", *fields).from_(ranked.subquery("ranked", copy=False), copy=False)
            why = f"The {what} stay that covers time zero: the latest start wins, then the latest end"
            self.steps.add(name, chosen.where(sql("place = 1")).distinct(), why)
        return name, coarsest([self._scans.bindings[feed.binding].clock for feed in feeds])

    def most_recent(self, what: str, results: exp.Query) -> str:
        """A step with each patient's most recent `value`. Several at one moment are averaged."""
        name = self._name("companion", results.sql())
        if name not in self.steps:
            ranked = select(exp.Star(), named(sql("RANK() OVER (PARTITION BY patient ORDER BY time DESC)"), "place"))
            ranked.from_(results.subquery("usable", copy=False), copy=False)
            latest = select("patient", named(sql("AVG(value)"), "value"))
            latest.from_(ranked.subquery("ranked", copy=False), copy=False).where(sql("place = 1"), copy=False)
            self.steps.add(name, latest.group_by("patient", copy=False), f"Each patient's most recent {what}")
        return name

    def _name(self, stem: str, content: object) -> str:
        key = digest(stem, content)
        if key not in self._names:
            name = f"person_{stem}" if not stem.startswith("index_") else stem
            taken = sum(other.startswith(name) for other in self._names.values())
            self._names[key] = f"{name}_{taken + 1}" if name in self._names.values() else name
        return self._names[key]


def join_patient(query: exp.Select, step: str, alias: str | None, to: str) -> None:
    """Adds the step's one row per patient, unless the query has it already."""
    label = alias or step
    if all(join.this.alias_or_name != label for join in query.args.get("joins") or []):
        same = exp.EQ(this=column("patient", label), expression=column("patient", to))
        query.append("joins", exp.Join(this=table(step, alias), on=same, side="LEFT"))


def join_cohort(query: exp.Select, to: str) -> None:
    join_patient(query, COHORT, "c", to)
