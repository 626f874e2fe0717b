"""What happened to the simulated patients, before any hospital's database records it."""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ID, _TIME, _TEXT = pa.int64(), pa.timestamp("s"), pa.string()
_EVENT = {"patient": _ID, "admission": _ID}
_CODED = {**_EVENT, "time": _TIME, "system": _TEXT, "code": _TEXT, "title": _TEXT}

SCHEMAS = {
    "patients": pa.schema({"patient": _ID, "birth_date": pa.date32(), "sex": _TEXT, "death": _TIME}),
    "observation": pa.schema({"patient": _ID, "first_day": pa.date32(), "last_day": pa.date32()}),
    "encounters": pa.schema(
        {"encounter": _ID, "patient": _ID, "kind": _TEXT, "start_time": _TIME, "end_time": _TIME, "admission": _ID}
    ),
    "orders": pa.schema({"order_id": _ID, **_EVENT, "drug": _TEXT, "time": _TIME}),
    "doses": pa.schema({"dose_id": _ID, "order_id": _ID, **_EVENT, "drug": _TEXT, "time": _TIME}),
    "diagnoses": pa.schema({"diagnosis_id": _ID, **_CODED}),
    "procedures": pa.schema({"procedure_id": _ID, **_CODED}),
    "results": pa.schema(
        {
            "result_id": _ID,
            **_EVENT,
            "test": _TEXT,
            "time": _TIME,
            "value": pa.float64(),
            "comparator": _TEXT,
            "unit": _TEXT,
            "upper_limit": pa.float64(),
        }
    ),
}

# Each id column, and the table that defines it.
_OWNERS = {
    "patient": "patients",
    "encounter": "encounters",
    "order_id": "orders",
    "dose_id": "doses",
    "diagnosis_id": "diagnoses",
    "procedure_id": "procedures",
    "result_id": "results",
}


@dataclass(frozen=True)
class Facts:
    """One table per kind of fact, with the columns of `SCHEMAS`.

    A patient's hospital admissions never overlap, and `admission` is the one that covers the event, ends
    included. Every patient has one observation period; events may precede it. No event follows death.
    """

    patients: pa.Table
    observation: pa.Table
    encounters: pa.Table
    orders: pa.Table
    doses: pa.Table
    diagnoses: pa.Table
    procedures: pa.Table
    results: pa.Table

    def tables(self) -> dict[str, pa.Table]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def relabelled(self, seed: int) -> "Facts":
        """The same facts in shuffled rows, with every id replaced by a new one in another order."""
        labels = {column: self._labels(column, seed) for column in _OWNERS}
        labels["admission"] = labels["encounter"]
        shuffle = np.random.default_rng(seed)
        tables = {}
        for name, table in self.tables().items():
            for position, column in enumerate(table.column_names):
                if column in labels:
                    old, new = labels[column]
                    table = table.set_column(position, column, new.take(pc.index_in(table[column], value_set=old)))
            tables[name] = table.take(shuffle.permutation(table.num_rows))
        return Facts(**tables)

    def patient_mapping(self, seed: int) -> dict[int, int]:
        """Each patient's id here, to their id in `relabelled(seed)`."""
        old, new = self._labels("patient", seed)
        return dict(zip(old.to_pylist(), new.to_pylist(), strict=True))

    def _labels(self, column: str, seed: int) -> tuple[pa.Array, pa.Array]:
        old = np.sort(self.tables()[_OWNERS[column]][column].to_numpy())
        ranks = np.random.default_rng([seed, list(_OWNERS).index(column)]).permutation(len(old))
        if np.all(np.diff(ranks) > 0):
            ranks = ranks[::-1]
        return pa.array(old, _ID), pa.array(old.max(initial=0) + 1 + ranks, _ID)
