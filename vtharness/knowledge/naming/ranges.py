"""The values that a measurement can have in a living patient."""

from vtharness.contracts.base import Contract
from vtharness.knowledge.naming.lexicon import read_lexicon
from vtharness.knowledge.terminology import Terminology


class _Range(Contract):
    low: float
    high: float
    unit: str | None = None


class _Lexicon(Contract):
    ranges: dict[str, _Range]


def plausible(terminology: Terminology, measurement: str, unit: str | None = None) -> tuple[float, float] | None:
    """Both ends are possible. They are in `unit`, or else in the measurement's own. None if that cannot be said."""
    listed = read_lexicon("measurements/ranges.yaml", _Lexicon).ranges.get(measurement)
    entry = terminology.measurements.get(measurement)
    if not listed or not entry or bool(listed.unit) != bool(entry.unit):
        return None
    if not listed.unit or not entry.unit:
        return listed.low, listed.high
    unit = unit or entry.unit
    to_own, from_given = terminology.factor(measurement, listed.unit), terminology.factor(measurement, unit)
    if not to_own or not from_given:
        return None
    zero = terminology.zeros([unit]).get(unit, 0)
    low, high = (float(f"{end * to_own / from_given + zero:.6g}") for end in (listed.low, listed.high))
    return low, high
