"""The true cohorts, in plain Python from the simulator's facts. It shares no code with the product."""

from vtharness.bench.reference import clinic, icu, ward
from vtharness.bench.reference.charts import Charts, prepare
from vtharness.bench.reference.trials import Products
from vtharness.synth.facts import Facts

__all__ = ["CASES", "Charts", "Products", "prepare", "products"]

CASES = {case.__name__.replace("_", "-"): case() for case in (*ward.CASES, *icu.CASES, *clinic.CASES)}


def products(name: str, facts: Facts | Charts, clarified: bool) -> Products:
    """The five products of a benchmark protocol. For many calls on the same facts, pass `prepare(facts)`."""
    case = CASES[name]
    charts = prepare(facts) if isinstance(facts, Facts) else facts
    return (case.clarified if clarified else case.original).products(charts)
