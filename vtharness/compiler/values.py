"""Numbers: units, formulas, and tests that stay honest about results such as "<10"."""

from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler.sql import every, one_of, rounded, some, sql
from vtharness.contracts.grounding import OF_THE_KIDNEY, Formula, Scale
from vtharness.contracts.rules import ULN, Limit, Range

# `p` has the patient's age and sex, and `w` the companion's value.
# A formula magnifies the error of a conversion, so its input is rounded: one result in two units must stay one.
_RATIO = "(ROUND($measured, 12) / CASE p.sex WHEN 'female' THEN 0.7 WHEN 'male' THEN 0.9 END)"
_FORMULAS: dict[Formula, str] = {
    "ckd_epi_2021": f"""142 * POWER(
        {_RATIO},
        CASE WHEN {_RATIO} >= 1 THEN -1.2
        WHEN {_RATIO} > 0 THEN CASE p.sex WHEN 'female' THEN -0.241 ELSE -0.302 END END
    ) * POWER(0.9938, p.age) * CASE p.sex WHEN 'female' THEN 1.012 ELSE 1 END""",
    "cockcroft_gault": """CASE WHEN $measured > 0 AND w.value > 0 THEN
        (140 - p.age) * w.value / (72 * ROUND($measured, 12))
        * CASE p.sex WHEN 'female' THEN 0.85 WHEN 'male' THEN 1 END END""",
    "bmi": "CASE WHEN $measured > 0 AND w.value > 0 THEN ROUND($measured, 12) / POWER(w.value / 100, 2) END",
}
_MIRRORED = "CASE e.comparator WHEN '<' THEN '>' WHEN '<=' THEN '>=' WHEN '>' THEN '<' WHEN '>=' THEN '<=' END"

# The mean of several results is itself bounded when those that are bounded all point the same way.
POOLED_COMPARATOR = """CASE
    WHEN BOOL_OR(comparator LIKE '<%') AND BOOL_OR(comparator LIKE '>%') THEN '?'
    WHEN BOOL_OR(comparator = '<') THEN '<'
    WHEN BOOL_OR(comparator = '>') THEN '>'
    ELSE MAX(comparator)
END"""


def converted(scale: Scale, per_upper_limit: bool) -> exp.Expr:
    """A row's number in the measurement's own unit, or null if the row is unusable."""
    number = sql("e.value / NULLIF(e.upper_limit, 0)" if per_upper_limit else "e.value")
    if scale.unit is None:
        return number
    by_factor: dict[tuple[float, float], list[str]] = {}
    for unit, factor in scale.factors.items():
        by_factor.setdefault((0, 1) if per_upper_limit else (scale.zeros.get(unit, 0), factor), []).append(unit)
    if not by_factor or (scale.formula and per_upper_limit):
        return sql("CAST(NULL AS DOUBLE)")
    case = exp.Case()
    for (zero, factor), units in by_factor.items():
        value = sql("($number - $zero)", number=number, zero=zero) if zero else number.copy()
        value = value if factor == 1 else sql("$value * $factor", value=value, factor=factor)
        case.when(one_of(sql("COALESCE(e.unit, '')"), units), value, copy=False)
    return sql(_FORMULAS[scale.formula], measured=case) if scale.formula else case


def comparator(scale: Scale) -> exp.Expr:
    # Kidney function falls as creatinine rises.
    return sql(_MIRRORED if scale.formula in OF_THE_KIDNEY else "NULLIF(NULLIF(e.comparator, '='), '')")


def in_own_unit(limit: Limit, scale: Scale | None, is_difference: bool = False) -> float:
    factor = scale.factors[limit.unit] if scale and limit.unit and limit.unit != ULN else 1
    zero = scale.zeros.get(limit.unit or "", 0) if scale and not is_difference else 0
    return round((limit.value - zero) * factor, 9)


@dataclass(frozen=True)
class _Edge:
    value: float
    inclusive: bool


_Span = tuple[_Edge | None, _Edge | None]


class NumberTest:
    def __init__(self, test: tuple[Range, ...], scale: Scale | None = None) -> None:
        def edge(limit: Limit | None) -> _Edge | None:
            return _Edge(in_own_unit(limit, scale), limit.inclusive) if limit else None

        self._spans = _joined([(edge(part.lower), edge(part.upper)) for part in test])

    def passes(self, number: exp.Expr) -> exp.Expr:
        if self._spans == [(None, None)]:
            return sql("$number = $number", number=number)
        if not self._spans:
            return sql("$number <> $number", number=number)
        return some(
            every(
                _against(number, operator + "=" * edge.inclusive, edge)
                for operator, edge in zip("><", span, strict=True)
                if edge
            )
            for span in self._spans
        )

    def decides(self, number: exp.Expr, sign: exp.Expr | None) -> exp.Expr:
        """Null where the result is bounded and numbers within its bound fall on both sides of the test."""
        number = rounded(number)
        if sign is None:
            return self.passes(number)
        case = exp.Case().when(sql("$sign IS NULL", sign=sign), self.passes(number))
        lowest, highest = (self._spans[0], self._spans[-1][::-1]) if self._spans else ((None, None), (None, None))
        for way, (outer, inner) in (("<", lowest), (">", highest)):
            verdict = outer is None and bool(self._spans)
            edge = outer or inner
            for written in (way, way + "="):
                conditions = [sql("$sign = $written", sign=sign, written=written)]
                if edge:
                    reaches_edge = written == way or edge.inclusive == verdict
                    conditions.append(_against(number, way + "=" * reaches_edge, edge))
                case.when(every(conditions), exp.convert(verdict), copy=False)
        return case


def _against(number: exp.Expr, operator: str, edge: _Edge) -> exp.Expr:
    value = int(edge.value) if edge.value == int(edge.value) else edge.value
    return sql(f"$number {operator} $value", number=number, value=value)


def _joined(spans: list[_Span]) -> list[_Span]:
    """In rising order, with none empty and none touching."""

    def start(span: _Span) -> tuple[float, int]:
        return (span[0].value, 0 if span[0].inclusive else 1) if span[0] else (float("-inf"), 0)

    def end(span: _Span) -> tuple[float, int]:
        return (span[1].value, 1 if span[1].inclusive else 0) if span[1] else (float("inf"), 1)

    joined: list[_Span] = []
    for span in sorted((span for span in spans if start(span) < end(span)), key=start):
        if joined and start(span) <= end(joined[-1]):
            joined[-1] = (joined[-1][0], max(joined[-1], span, key=end)[1])
        else:
            joined.append(span)
    return joined
