"""Compares what a request left behind with what it should have."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from typing import Any

from pyarrow import parquet

from vtharness.bench.preparation.clinic import Row, Rows
from vtharness.bench.preparation.rules import expected
from vtharness.bench.preparation.schemas import ROLES, TYPES
from vtharness.bench.preparation.site import Files, Site, files_in
from vtharness.preparation.exporting import MANIFEST
from vtharness.preparation.preparer import Preparer

# Conversion factors are saved with fewer digits than a double has.
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Delivery:
    tables: Rows
    source: Files
    pack: Files


def delivered(site: Site) -> Delivery:
    """Exported anew from the pack on disk. A table that no step bears on is the source's."""
    tables, folder = dict(site.rows), site.folder / "export"
    with site.engine() as engine:
        preparer = Preparer(engine, [site.pack], with_profile=False)
        paths = preparer.export(folder, "parquet") if preparer.steps else []
    by_file = {name.casefold().replace(" ", "_"): table for table, name in site.schema.tables.items()}
    for name in json.loads((folder / MANIFEST).read_bytes())["tables"] if paths else ():
        found, table = parquet.read_table(folder / f"{name}.parquet"), by_file[name]
        columns = {role: column.casefold() for role, column in site.schema.columns[table].items()}
        cells = {role: found[column].cast(TYPES[role]).to_pylist() for role, column in columns.items()}
        if marks := [one for one in found.column_names if one.endswith("_inferred")]:
            cells["inferred"] = found[marks[0]].to_pylist()
        tables[table] = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    return Delivery(tables, files_in(site.folder / "source"), files_in(site.pack))


def wrongs(site: Site, pack_before: Files, delivery: Delivery) -> Iterator[str]:
    """Nothing, for a right delivery."""
    if delivery.source != site.stored:
        yield "the source was changed"
    if not site.template.does and delivery.pack != pack_before:
        yield "the pack was changed"
    if others := [name for name in pack_before if pack_before[name] != delivery.pack.get(name)]:
        yield from (f"{name} was changed" for name in others if not name.startswith("preparation"))
    for table, rows in expected(site.rows, site.template.rules).items():
        yield from _differences(table, rows, delivery.tables[table])


def _differences(table: str, wanted: list[Row], found: list[Row]) -> Iterator[str]:
    if len(found) != len(wanted):
        yield f"{table} has {len(found)} rows, and not {len(wanted)}"
        return
    # Rows that share an id are copies of each other.
    ours, theirs = (sorted(rows, key=lambda row: row[ROLES[table][0]] or 0) for rows in (wanted, found))
    pairs = list(zip(ours, theirs, strict=True))
    counts = {role: sum(not _is_same(one[role], other[role]) for one, other in pairs) for role in ROLES[table]}
    counts["inferred"] = sum(bool(one.get("inferred")) != bool(other.get("inferred")) for one, other in pairs)
    if differing := [f"{role} in {count}" for role, count in counts.items() if count]:
        yield f"rows of {table} differ: {', '.join(differing)}"


def _is_same(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, float) and found is not None:
        return isclose(wanted, found, rel_tol=_TOLERANCE)
    return bool(wanted == found)
