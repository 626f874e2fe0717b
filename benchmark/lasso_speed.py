"""Times a design on sparse made-up covariates: python benchmark/lasso_speed.py [PATIENTS] [COVARIATES]"""

import argparse
import resource
import time

import numpy as np
from scipy import sparse

from vtharness.contracts.estimates import Method
from vtharness.estimation.design import design
from vtharness.estimation.inputs import Patients, Sparse


def cohort(n: int, width: int) -> Patients:
    """Few covariates are common and most are rare. Sicker patients have more of all, and 100 bear on the treatment."""
    draw = np.random.default_rng(0)
    sickness = draw.gamma(3, size=n)
    shares = 0.5 / (1 + np.arange(width) / 40)
    rows = [np.flatnonzero(draw.random(n) < share * sickness / 3) for share in shares]
    columns = np.repeat(np.arange(width), [len(one) for one in rows])
    values = sparse.csr_array((np.ones(len(columns)), (np.concatenate(rows), columns)), shape=(n, width))
    effects = np.zeros(width)
    effects[draw.choice(min(width, 1_000), min(width, 100), replace=False)] = draw.normal(0, 0.4, min(width, 100))
    logit = values @ effects
    names, none = tuple(f"x{column}" for column in range(width)), np.zeros(width, dtype=np.int64)
    generated = Sparse(values, names, none, ("all",), none.astype(bool), 0.001)
    return Patients(draw.logistic(size=n) < logit - logit.mean(), generated=generated)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patients", type=int, nargs="?", default=100_000)
    parser.add_argument("covariates", type=int, nargs="?", default=5_000)
    arguments = parser.parse_args()
    patients = cohort(arguments.patients, arguments.covariates)
    started = time.process_time()
    found, _ = design(patients, Method(adjustment="matching", penalty="l1"))
    seconds, memory = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    assert patients.generated and found.generated and found.lasso
    before = max(abs(one.smd_before or 0) for one in found.generated.rows)
    print(f"{patients.generated.values.nnz:,} cells: {seconds:.0f} processor seconds, {memory:.1f} GB")
    print(f"{len(found.lasso.kept)} kept; largest difference {before:.3f}, then {found.diagnostics[0].value:.3f}")


if __name__ == "__main__":
    main()
