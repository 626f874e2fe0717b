"""Simulated patients, with confounded treatment and known effects: see `catalogue.COMPARISONS`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vtharness.synth.catalogue import ANALYTES, COMPARISONS, DAY, FIRST_ICD10_DAY, Code, Comparison
from vtharness.synth.draws import NEVER, Draws, Ints, minute_of
from vtharness.synth.episodes import draw_episodes
from vtharness.synth.facts import SCHEMAS, Facts
from vtharness.synth.histories import (
    COMPARATORS,
    DIAGNOSIS_CODES,
    DRUGS,
    KINDS,
    PROCEDURE_CODES,
    TESTS,
    Columns,
    Histories,
    joined,
    where,
)


def simulate(patients: int, seed: int) -> Facts:
    """The same size and seed always give the same facts. Patients take turns among the comparisons."""
    if patients < 1 or seed < 0:
        raise ValueError("A simulation needs at least one patient, and a seed that is not negative.")
    parts: dict[str, list[pa.Table]] = {name: [] for name in SCHEMAS}
    for position, comparison in enumerate(COMPARISONS[:patients]):
        ids = np.arange(position + 1, patients + 1, len(COMPARISONS))
        _Recorder(comparison, ids, Draws([seed, position, comparison.stream]), parts).record()
    return Facts(**{name: pa.concat_tables(tables) for name, tables in parts.items()})


def true_hazard_ratios() -> dict[tuple[str, str], float]:
    """The conditional hazard ratio of death from the first dose, for each (arm, reference arm)."""
    return {(arm.name, each.arms[-1].name): arm.hazard_ratio for each in COMPARISONS for arm in each.arms[:-1]}


class _Recorder:
    """Adds one comparison's patients to the tables, with ids and admissions, and nothing after their last day."""

    def __init__(self, comparison: Comparison, ids: Ints, draws: Draws, parts: dict[str, list[pa.Table]]) -> None:
        self.ids, self.draws, self.parts = ids, draws, parts
        self.episodes = draw_episodes(comparison, len(ids), draws)
        self.histories = Histories(comparison, self.episodes, draws)
        self.encounters = self._observed(joined(self.histories.encounters()), "encounters")
        self.encounters["end"] = np.minimum(self.encounters["end"], self.episodes.death[self.encounters["who"]])
        self.admissions = where(self.encounters, self.encounters["item"] == KINDS.index("hospital"))

    def record(self) -> None:
        self._patients()
        stays = self.encounters
        ends = _times(stays["end"])
        self._events("encounters", stays, kind=_text(KINDS, stays["item"]), end_time=ends)
        self._drugs()
        self._codes("diagnoses", joined(self.histories.diagnoses()), DIAGNOSIS_CODES, ("ICD9CM", "ICD10CM"))
        self._codes("procedures", joined(self.histories.procedures()), PROCEDURE_CODES, ("ICD9Proc", "ICD10PCS"))
        results = self._observed(joined(self.histories.results()), "results")
        self._events(
            "results",
            results,
            test=_text(TESTS, results["item"]),
            value=pa.array(results["value"], from_pandas=True),
            comparator=_text(COMPARATORS, results["comparator"]),
            unit=_text([analyte.unit for analyte in ANALYTES.values()], results["item"]),
            upper_limit=pa.array(results["limit"], from_pandas=True),
        )

    def _patients(self) -> None:
        episodes, draws, size = self.episodes, self.draws, len(self.ids)
        sex = _text(("female", "male", None), draws.sometimes(0.03, 2, draws.between(0, 1, size)))
        birth = _dates(episodes.birth, missing=draws.chance(0.02, size))
        self._add("patients", patient=self.ids, birth_date=birth, sex=sex, death=_times(episodes.death))
        first, last = _dates(episodes.observed_from), _dates(episodes.observed_to)
        self._add("observation", patient=self.ids, first_day=first, last_day=last)

    def _drugs(self) -> None:
        orders = self._observed(joined(self.histories.courses()), "orders")
        self._events("orders", orders, drug=_text(DRUGS, orders["item"]))
        order = np.repeat(np.arange(len(orders["id"])), orders["doses"])
        doses = where(orders, order)
        doses["time"] = doses["start"] + (np.arange(len(order)) - np.searchsorted(order, order)) * doses["interval"]
        doses["order"] = doses["id"]
        doses = self._observed(doses, "doses")
        self._events("doses", doses, order_id=doses["order"], drug=_text(DRUGS, doses["item"]))

    def _codes(self, table: str, events: Columns, codes: Sequence[Code], systems: tuple[str, str]) -> None:
        events = self._observed(events, table)
        version = (events["time"] >= minute_of(FIRST_ICD10_DAY)).astype(np.int64)
        both_versions = [text for code in codes for text in (code.icd9, code.icd10)]
        self._events(
            table,
            events,
            system=_text(systems, version),
            code=_text(both_versions, 2 * events["item"] + version),
            title=_text([code.title for code in codes], events["item"]),
        )

    def _observed(self, events: Columns, table: str) -> Columns:
        """Drops what follows the end of observation, and numbers the rest by patient and time."""
        kept = np.flatnonzero(events["time"] <= self.episodes.observed_to[events["who"]])
        events = where(events, kept[np.argsort(_keys(events)[kept], kind="stable")])
        first_id = 1 + sum(part.num_rows for part in self.parts[table])
        return {**events, "id": first_id + np.arange(len(kept))}

    def _admission_of(self, events: Columns) -> pa.Array:
        stays = self.admissions
        if not len(stays["id"]):
            return pa.nulls(len(events["id"]), pa.int64())
        latest = np.searchsorted(_keys(stays), _keys(events), side="right") - 1
        inside = (latest >= 0) & (stays["who"][latest] == events["who"]) & (events["time"] <= stays["end"][latest])
        return pa.array(stays["id"][latest], mask=~inside)

    def _events(self, table: str, events: Columns, **columns: object) -> None:
        columns[SCHEMAS[table].names[0]] = events["id"]
        columns["start_time" if table == "encounters" else "time"] = _times(events["time"])
        self._add(table, patient=self.ids[events["who"]], admission=self._admission_of(events), **columns)

    def _add(self, table: str, **columns: object) -> None:
        self.parts[table].append(pa.table(columns, schema=SCHEMAS[table]))


def _keys(events: Columns) -> Ints:
    keys: Ints = events["who"] * NEVER + events["time"]
    return keys


def _text(options: Sequence[str | None], positions: NDArray[Any]) -> pa.Array:
    return pa.array(options, pa.string()).take(positions)


def _times(minutes: Ints) -> pa.Array:
    return pa.array(minutes * 60, pa.timestamp("s"), mask=minutes >= NEVER)


def _dates(minutes: Ints, missing: NDArray[np.bool_] | None = None) -> pa.Array:
    return pa.array((minutes // DAY).astype(np.int32), pa.date32(), mask=missing)
