"""Reads outcomes, follow-up and the analysis. Events and values in them go to the reader of criteria."""

from vtharness.reasoners.builtin.endpoints.analysis import read_analysis
from vtharness.reasoners.builtin.endpoints.covariates import reworded_in_part
from vtharness.reasoners.builtin.endpoints.outcomes import read_outcome
from vtharness.reasoners.builtin.endpoints.several import several_outcomes, with_outcomes_apart

__all__ = ["read_analysis", "read_outcome", "reworded_in_part", "several_outcomes", "with_outcomes_apart"]
