"""Times with a zone beside times without one, which may be hours apart."""

from collections.abc import Mapping

from sqlglot import exp

from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import Binding
from vtharness.contracts.marks import SOURCE_COLUMN
from vtharness.sources.engine import Engine


def mixed_clocks(bindings: Mapping[str, Binding], engine: Engine) -> dict[str, str]:
    """A remark for each binding that is read in UTC for want of a zone, unless all are."""
    zoned = {name: _in_utc(binding, engine) for name, binding in bindings.items() if "time" in binding.fields}
    if all(zoned.values()):
        return {}
    return {
        name: f"the times of {' and '.join(columns)} are read in UTC, and compared with times that have no zone. If "
        "those are local, name their zone in a skill, as `dates: {zone: ...}`"
        for name, columns in zoned.items()
        if columns
    }


def _in_utc(binding: Binding, engine: Engine) -> list[str]:
    casts = () if binding.dates.zone else compile_binding(binding, ["time", "end"]).find_all(exp.Cast)
    sources = {source for cast in casts for one in cast.find_all(exp.Column) if (source := one.meta_get(SOURCE_COLUMN))}
    return sorted(str(source) for source in sources if source.column in engine.zoned(source.table))
