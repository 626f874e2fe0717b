"""What a definition says that a thing is called at the site, and intravenous fluids. Every row is invented."""

import pytest
from tiny import F, T, U, cohort, flags, protocol, report, warnings

from vtharness.catalog.boundary import for_agent
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.packs import load_library, merged
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.grounding import searches
from vtharness.reasoners.builtin.site_names import read_site_names
from vtharness.roles.matching import group_of

LIBRARY = load_library(["mimic-iv"])
FACTS, TERMS = merged(LIBRARY.sections("Grounding"), GroundingFacts), Terminology(LIBRARY.sections("Interpretation"))
EARLIER = "2020-06-01 08:00"
NAMES = {
    "normal saline": {
        "matched": ["NaCl 0.9%", "Sodium Chloride 0.9% IV Soln 1,000 mL", "0.9% NaCl (EXCEL BAG)", "NS"],
        "brand_only": ["Vancomycin in NS", "NaCl 0.9% (carrier)", "Saline 3%"],
        "passed_over": ["Sodium Chloride 0.9% Flush", "Saline Nasal", "D5 1/2 NS", "Half Normal Saline"],
        None: ["NaCl 0.45%", "Sodium Chloride", "D5NS"],
    },
    "hypertonic saline": {
        "matched": ["NaCl 3% (Hypertonic Saline)", "23.4% Sodium Chloride"],
        "brand_only": ["0.3% NaCl"],
        "passed_over": ["Sodium Chloride 3% Inhalation Soln"],
    },
    "balanced crystalloid": {
        "matched": ["LR", "Lactated Ringers", "PlasmaLyte", "Plasma-Lyte 148"],
        "passed_over": ["Dextrose 5% / Ringers Lactate"],
        None: ["D5LR"],
    },
    "systemic corticosteroid": {
        "matched": ["Dexamethasone"],
        "passed_over": ["Dexamethasone Ophthalmic Soln/Susp", "Triamcinolone Nasal Spray"],
    },
}


@pytest.mark.parametrize("drug", NAMES)
def test_which_recorded_names_are_a_fluid_or_a_systemic_drug(drug):
    (search,) = searches(Concept(domain="drug", name=drug), {"orders": FACTS.bindings["orders"]}, FACTS, TERMS)
    expected = {name: group for group, names in NAMES[drug].items() for name in names}
    assert {name: group_of(name, search) for name in expected} == expected


@pytest.mark.parametrize(
    "meaning",
    ["drugs named LR", 'drugs named "LR" and "NS"', 'drugs named "LR" except boluses', 'drugs named "LR", in mL'],
)
def test_a_definition_is_read_whole_or_not_at_all(meaning):
    assert not read_site_names("Fluid", meaning, "")


def infuse(mimic, *given):
    mimic.schema = mimic.schema | {"inputevents": f"{mimic.schema['inputevents']} ordercomponenttypedescription"}
    mimic.add(d_items="itemid | label\n901 | BF\n902 | NaCl 0.9%\n903 | O'Fluid\"\n904 | O'Fluid; -- 5%\n905 | LR")
    rows = [{"subject_id": patient, "itemid": item, "starttime": EARLIER} for patient, item, _ in given]
    parts = ["Mixed solution" if carries else "Main order parameter" for *_, carries in given]
    mimic.add(
        inputevents=[row | {"ordercomponenttypedescription": part} for row, part in zip(rows, parts, strict=True)]
    )


def test_definitions_name_drugs_tests_and_procedures_as_the_site_does(mimic):
    mimic.enrol(4)
    infuse(mimic, (1, 901, F), (2, 902, F), (3, 902, T), (3, 903, F), (4, 904, F))
    mimic.add(
        d_labitems="itemid | label\n71 | Zest\n72 | Zest, Urine",
        labevents="""subject_id | itemid | valuenum | valueuom
        1 | 71 | 30 | mg/L
        2 | 71 | 1 | mg/dL
        3 | 72 | 9 | mg/dL""",
        d_icd_procedures="icd_code | icd_version | long_title\n9955 | 9 | Odd cut",
        procedures_icd="subject_id | chartdate | icd_code | icd_version\n2 | 2020-05-01 | 9955 | 9",
        emar="subject_id | medication\n3 | Zorbium 5 mg\n4 | Dezorbium",
    )
    definitions = """
## Definitions
- Plasma-Lyte: drugs named "bf", "o'fluid; -- 5%" or "Mistyped"
- Brine: drugs with item codes 902
- Zorbium: drugs with the ingredient "zorbium"
- Zest: tests named "zest", in mg/dL
- Snip: procedures named "odd cut"
"""
    expected = {
        "Balanced crystalloids given before time zero": [T, F, F, T],
        "Brine given before time zero": [F, T, F, F],
        "Zorbium given before time zero": [F, F, T, F],
        "Zest above 2 mg/dL before time zero": [T, F, U, U],
        "Snip before time zero": [F, T, F, F],
    }
    study = mimic.start(protocol(include=expected) + definitions, accept_defaults=True)
    assert list(flags(study).values()) == list(expected.values())
    assert "O'Fluid; -- 5% (1 row, 1 patient)" in report(study)
    assert any('nothing is named "Mistyped"' in one for one in warnings(study))


@pytest.mark.slow
def test_an_empty_arm_is_mended_by_an_answer_and_carriers_are_a_choice(mimic):
    infuse(mimic, (1, 901, F), (2, 902, F), (3, 902, T))
    arms = ("Balanced: buffered fluid given", "Saline: normal saline given")
    text = protocol(arms=arms) + '\n## Definitions\n- Buffered fluid: drugs named "Buffered Fluid"\n'
    study = mimic.start(text, accept_defaults=True)
    asked = next(one for one in study.questions(answered=True) if one.topic.startswith("no match"))
    assert "Similar names there: BF." in asked.text and "BF" not in str(for_agent(asked))
    study.answer({asked.id: 'definition: Buffered fluid: drugs named "BF"'})
    assert cohort(study) == {1: ("Balanced", EARLIER), 2: ("Saline", EARLIER)}
    (carriers,) = [one.question for one in study.revision.state.answered if one.question.topic.startswith("carriers")]
    study.answer({carriers.id: "count them"})
    assert cohort(study)[3] == ("Saline", EARLIER)


@pytest.mark.slow
def test_on_omop_a_name_is_that_of_a_concept_with_its_descendants(omop):
    omop.enrol(3)
    omop.add(
        concept="""concept_id | concept_name | domain_id | vocabulary_id | concept_class_id | concept_code
        21 | Zorbium | Drug | RxNorm | Ingredient | 921
        22 | Zorbium 9 MG/ML | Drug | RxNorm | Clinical Drug | 922
        23 | Zorbium 9 MG/ML | Observation | LOINC | Component | 923""",
        concept_ancestor="ancestor_concept_id | descendant_concept_id\n21 | 22",
        drug_exposure="person_id | drug_concept_id\n1 | 21\n2 | 22",
    )
    text = protocol(include=["Zorbium before time zero", "Strong stuff before time zero"])
    text += "\n## Definitions\n- Zorbium: the drug with the ingredient zorbium"
    text += '\n- Strong stuff: drugs named "zorbium 9 mg/ml"\n'
    assert flags(omop.run(text)) == {"I1": [T, T, F], "I2": [F, T, F]}
