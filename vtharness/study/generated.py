"""Generated covariates: read from the source once for the base cohort, and laid out for the eligible patients."""

from functools import partial

import numpy as np

from vtharness.compiler.generated import compile_generated
from vtharness.contracts import method_words
from vtharness.contracts.base import digest
from vtharness.contracts.generated import GeneratedPlan
from vtharness.contracts.time import Clock
from vtharness.estimation.inputs import Covariate, Floats, Sparse
from vtharness.study.compute import Computer
from vtharness.study.workspace import Workspace

VALUES, NAMES = ("patient_id", "covariate", "value"), ("covariate", "family", "name")

# A category that is rarer would soon have all its patients in one arm, who would then be left out.
_FEWEST, _SMALLEST_SHARE = 11, 0.01


def meaning_of(plan: GeneratedPlan) -> str:
    """All that decides the rows."""
    return digest(plan.model_dump(mode="json", exclude={"rarest", "left_out"}))


def names_key(key: str) -> str:
    return digest("names", key)


def read_generated(computer: Computer, cohort: str, clock: Clock, plan: GeneratedPlan, key: str = "") -> str:
    key = key or digest(cohort, meaning_of(plan), computer.inputs(plan))
    if not computer.workspace.has(key):
        rows = computer.of_cohort(cohort, partial(compile_generated, plan, clock=clock), "the generated covariates")
        computer.workspace.put(key, rows.select(VALUES).filter(rows["patient_id"].is_valid()))
        computer.workspace.put(names_key(key), rows.select(NAMES).filter(rows["patient_id"].is_null()))
    return key


def laid_out(
    workspace: Workspace, plan: GeneratedPlan, key: str, eligible: str, n_patients: int
) -> tuple[list[Covariate], Sparse | None]:
    """The indicators of the named categories, and the rest. A patient's row is their `rowid` in `eligible`."""
    from scipy import sparse

    listed = workspace.rows(f"SELECT family, name FROM {workspace.table(names_key(key))} ORDER BY covariate")
    cells = workspace.db.sql(
        f"SELECT CAST(e.rowid AS INT) AS place, covariate, value FROM {workspace.table(key)} "
        f"JOIN {eligible} AS e USING (patient_id)"
    ).fetchnumpy()
    values = sparse.csc_array((cells["value"], (cells["place"], cells["covariate"])), shape=(n_patients, len(listed)))
    family = np.array([place for place, _ in listed], dtype=np.int64)
    named = []
    for place, one in enumerate(plan.families):
        if one.name:
            columns = np.flatnonzero(family == place)
            named += _indicators(
                one.name, {listed[at][1]: values[:, [at]].toarray()[:, 0] for at in columns}, n_patients
            )
    if not plan.is_large_scale:
        return named, None
    generating = [place for place, one in enumerate(plan.families) if not one.name]
    labels = [method_words.family(one.family) for one in plan.families]
    columns = np.flatnonzero(np.isin(family, generating))
    measured = np.array([plan.families[at].family.of == "measurement_value" for at in family[columns]], dtype=bool)
    # Whether a value was measured is a covariate of its own.
    having = values[:, columns[measured]]
    having.data[:] = 1
    names = [f"{listed[at][1]} [{labels[family[at]]}]" for at in columns]
    return named, Sparse(
        values=sparse.hstack([values[:, columns], having], format="csc").tocsr(),
        names=(*names, *(f"having {names[at]}" for at in np.flatnonzero(measured))),
        family=np.searchsorted(generating, family[np.r_[columns, columns[measured]]]),
        families=tuple(labels[place] for place in generating),
        measured=np.r_[measured, np.zeros(measured.sum(), dtype=bool)],
        rarest=plan.rarest,
    )


def _indicators(name: str, categories: dict[str, Floats], n_patients: int) -> list[Covariate]:
    """The commonest comes last, so that a model takes it for the reference."""
    least = max(_FEWEST, _SMALLEST_SHARE * n_patients)
    common = {text: cells for text, cells in categories.items() if cells.sum() >= least}
    rest = np.ones(n_patients) - sum(common.values())
    ranked = sorted((common | {"rare or not recorded": rest}).items(), key=lambda one: (one[1].sum(), one[0]))
    return [Covariate(f"{name}: {text}", cells, True) for text, cells in ranked if cells.any()]
