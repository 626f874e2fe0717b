"""Times both steps of estimation on a made-up cohort: python benchmark/estimation_speed.py [PATIENTS] [METHOD ...]"""

import argparse
import resource
import time

import numpy as np

from vtharness.contracts.estimates import Method
from vtharness.estimation.design import design
from vtharness.estimation.effects import effects
from vtharness.estimation.inputs import Covariate, FollowUp, Patients

METHODS = {
    "weighting": Method(adjustment="weighting"),
    "splines": Method(adjustment="weighting", splines=True),
    "strata": Method(adjustment="strata"),
    "matching": Method(adjustment="matching"),
    "regression": Method(adjustment="regression"),
    "per_protocol": Method(adjustment="weighting", contrast="per_protocol"),
}


def cohort(n: int) -> tuple[Patients, FollowUp]:
    """Ten continuous covariates, two of them with gaps, and ten binary ones. No two times are the same."""
    draw = np.random.default_rng(0)
    values = np.concatenate([draw.normal(size=(10, n)), draw.random((10, n)) < 0.3])
    illness = (values.sum(axis=0) - 3) / 6
    values[:2][draw.random((2, n)) < 0.1] = np.nan
    treated = draw.logistic(size=n) < illness - 0.5
    event, death, stopping = (draw.exponential(days * np.exp(-illness)) for days in (1500, 6000, 1500))
    ends = np.array([draw.uniform(0, 1500, n), event * np.where(treated, 1.25, 1), death])
    covariates = tuple(Covariate(f"x{number}", column, number >= 10) for number, column in enumerate(values))
    ending = ends.argmin(axis=0)
    follow_up = FollowUp(np.ones(n, dtype=bool), ends.min(axis=0), ending == 1, ending == 2, stopping, 1095)
    return Patients(treated, covariates), follow_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patients", type=int, nargs="?", default=1_000_000)
    parser.add_argument("methods", nargs="*", default=["weighting", "splines"], help=", ".join(METHODS))
    arguments = parser.parse_args()
    if unknown := set(arguments.methods) - set(METHODS):
        parser.error(f"there is no method called {', '.join(sorted(unknown))}")
    patients, follow_up = cohort(arguments.patients)
    for name in arguments.methods:
        start, processor = time.perf_counter(), time.process_time()
        designed = design(patients, METHODS[name])
        middle = time.perf_counter()
        adjusted = effects(patients, follow_up, METHODS[name], *designed).adjusted
        end = time.perf_counter()
        assert adjusted and adjusted.hazard_ratio
        print(
            f"{name}: {end - start:.1f} s (design {middle - start:.1f}, effects {end - middle:.1f}; "
            f"processor {time.process_time() - processor:.1f}), hazard ratio {adjusted.hazard_ratio.estimate}, "
            f"peak memory so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
