"""Generated covariates, calibration and named variants in the reports of one study of simulated claims."""

import json
import math
from collections import Counter

import lxml.html
import pytest

from vtharness import Study
from vtharness.synth.claims import write_claims
from vtharness.synth.claims_vocabulary import UNRELATED

pytestmark = pytest.mark.slow
CONTROLS = UNRELATED[:7]


def outcome(number, role, concept):
    concepts = [{"domain": "diagnosis", "name": f"c{concept}", "codes": [{"system": "OMOP", "code": str(concept)}]}]
    return {"id": f"O{number}", "role": role, "rule": {"kind": "exists", "events": {"concepts": concepts}}}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """The study once approved, and its reports while it was blind."""
    folder = tmp_path_factory.mktemp("claims")
    write_claims(folder / "source", 1_200, CONTROLS)
    drugs = ("ticagrelor", "clopidogrel")
    protocol = {
        "arms": [{"name": one, "events": {"concepts": [{"domain": "drug", "name": one}]}} for one in drugs],
        "time_zero": {"kind": "first_use"},
        "outcomes": [
            outcome(1, "primary", 192671) | {"prior": {"end": {"inclusive": False}}},
            *(outcome(place, "negative_control", one.id) for place, one in enumerate(CONTROLS, start=2)),
        ],
        "analysis": {
            "adjustment": "strata",
            "calibrate": True,
            "folds": 3,
            "generated": {},
            "covariates": [{"name": "Race", "rule": {"kind": "category", "of": "race"}}],
        },
        "variants": [{"name": "Pairs <b>", "analysis": {"adjustment": "matching"}}],
    }
    (folder / "protocol.yaml").write_text(json.dumps(protocol))
    study = Study.run(
        folder / "protocol.yaml",
        source=folder / "source",
        out=folder / "study",
        skills=["omop"],
        blind=True,
        accept_defaults=True,
    )
    blind = study.report(), page(study), study.product("estimates").num_rows
    study.approve("A. Reviewer")
    return study, blind


def page(study, **options):
    return lxml.html.parse(study.write_report(**options)).getroot()


def test_a_blind_study_shows_balance_and_each_variants_size_but_no_calibration(shown):
    text, blind, n_estimates = shown[1]
    assert "generated covariates, and" in text and "1. Pairs <b>" in text and not n_estimates
    assert "Calibrated" not in text and "calibrated 0" not in text and "calibrated 1" not in text
    assert blind.find_class("generated") and blind.find_class("variants")
    assert (
        not blind.find_class("calibration") and not blind.find_class("calibrated") and not blind.find_class("estimate")
    )


def test_each_variant_is_calibrated_by_its_own_controls(shown):
    study = shown[0]
    rows = study.product("estimates").to_pylist()
    calibrated = {one["variant"]: one for one in rows if one["calibrated_estimate"]}
    assert [(one["outcome_id"], one["analysis"], one["measure"]) for one in rows if one["calibrated_estimate"]] == [
        ("O1", "adjusted", "hazard_ratio")
    ] * 2
    for variant, row in calibrated.items():
        error = study.findings().of("O1", variant)[0].effects.calibration.error
        controls = [
            one.effects.adjusted.ratio
            for one in study.findings().comparisons
            if one.is_control and one.variant == variant
        ]
        slopes = [(math.log(one.estimate) - error.mean) / (one.standard_error**2 + error.sd**2) for one in controls]
        assert len(slopes) == 7 and sum(slopes) == pytest.approx(0, abs=1e-6)
        assert row["calibrated_estimate"] == pytest.approx(row["estimate"] / math.exp(error.mean))
        assert f"calibrated {row['calibrated_estimate']:#.3g}" in " ".join(study.report().split())
    exact = page(study, exact_counts=True)
    assert [one.text for one in exact.xpath("//table[@class='variants']/tbody/tr/th")] == ["As planned", "Pairs <b>"]
    assert len(exact.xpath("//figure[@class='calibration']//circle")) == 7 + 1


def test_many_controls_have_one_row_each(shown):
    shared = page(shown[0])
    assert len(shared.xpath("//details//table[@class='controls']/tbody/tr")) == 7
    assert shared.xpath("//table[@id='endings']/tbody/@data-outcome") == ["O1"]
    assert "O2: " not in shown[0].report().partition("Diagnostics and estimates")[2]


def test_the_page_for_sharing_names_no_rare_covariate_and_counts_none(shown):
    study = shown[0]
    rows = study.product("generated_covariates").to_pylist()
    rare = [one["covariate"] for one in rows if one["n_treated"] + one["n_comparator"] <= 10]
    exact, shared = page(study, exact_counts=True), page(study)
    assert [name for name in rare if name in exact.text_content()]
    assert not [name for name in rare if name in shared.text_content()]
    assert "%" in exact.find_class("generated")[0].text_content()
    assert "%" not in shared.find_class("generated")[0].text_content()


def test_race_is_in_table_one_and_in_the_table_to_analyse_elsewhere(shown):
    study = shown[0]
    counts = Counter(one["race"] or "rare or not recorded" for one in study.product("analysis").to_pylist())
    rows = study.findings().designs[0].design.balance
    assert {one.name: one.n_true.treated + one.n_true.comparator for one in rows} == {
        f"Race: {race}": count for race, count in counts.items()
    }
    assert len(rows) > 2


def test_the_sensitivity_analysis_stands_beside_the_variants(shown):
    study = shown[0]
    scenarios = study.sensitivity().scenarios
    assert len(scenarios) > 1 and all(one.headlines and not one.headlines[0].calibrated for one in scenarios)
    assert page(study).xpath("//table[@id='scenarios']") and study.findings().named == ["Pairs <b>"]
