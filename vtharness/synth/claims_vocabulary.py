"""The small OMOP vocabulary of the simulated claims. Ids of two billion and more are invented, as OMOP allows."""

from collections.abc import Iterable
from typing import NamedTuple

LOCAL = 2_000_000_000


class Term(NamedTuple):
    id: int
    name: str
    domain: str
    vocabulary: str
    code: str
    parent: int | None = None
    icd10: str = ""


def _conditions(*rows: tuple[int, str, str, str, int | None]) -> list[Term]:
    return [Term(number, name, "Condition", "SNOMED", code, parent, icd) for number, name, code, icd, parent in rows]


def _drugs(*rows: tuple[int, str, str]) -> list[Term]:
    """Each ingredient has one product, which is what a pharmacy records."""
    ingredients = [Term(number, name, "Drug", "RxNorm", code) for number, name, code in rows]
    products = (
        Term(LOCAL + one.id, f"{one.name} tablet", "Drug", "RxNorm", f"T{one.code}", one.id) for one in ingredients
    )
    return [*ingredients, *products]


TERMS = [
    *_conditions(
        (312327, "Acute myocardial infarction", "57054005", "I21.9", None),
        (434376, "Acute myocardial infarction of anterior wall", "54329005", "I21.09", 312327),
        (LOCAL + 1, "Acute myocardial infarction of lateral wall", "S1", "I21.29", 312327),
        (315296, "Preinfarction syndrome", "4557003", "I20.0", None),
        (LOCAL + 2, "Stable angina", "S2", "I20.8", None),
        (443454, "Cerebral infarction", "432504007", "I63.9", None),
        (LOCAL + 3, "Embolic cerebral infarction", "S3", "I63.40", 443454),
        (376713, "Cerebral hemorrhage", "274100004", "I61.9", None),
        (LOCAL + 4, "Traumatic cerebral hemorrhage", "S4", "S06.360A", 376713),
        (432923, "Subarachnoid hemorrhage", "21454007", "I60.9", None),
        (192671, "Gastrointestinal hemorrhage", "74474003", "K92.2", None),
        (4103703, "Melena", "2901004", "K92.1", 192671),
        (LOCAL + 5, "Bleeding gastric ulcer", "S5", "K25.4", 192671),
        (194158, "Perinatal gastrointestinal hemorrhage", "48729005", "P54.3", 192671),
        (312437, "Dyspnea", "267036007", "R06.00", None),
        (201826, "Type 2 diabetes mellitus", "44054006", "E11.9", None),
        (313217, "Atrial fibrillation", "49436004", "I48.91", None),
        (46271022, "Chronic kidney disease", "709044004", "N18.9", None),
        (316139, "Heart failure", "84114007", "I50.9", None),
        (320128, "Essential hypertension", "59621000", "I10", None),
    ),
    Term(4006788, "Percutaneous transluminal coronary angioplasty", "Procedure", "SNOMED", "11101003"),
    Term(LOCAL + 6, "Angioplasty of two coronary arteries", "Procedure", "SNOMED", "S6", 4006788),
    Term(2001506, "Insertion of drug-eluting coronary artery stent(s)", "Procedure", "ICD9Proc", "36.07"),
    Term(2001514, "Single internal mammary-coronary artery bypass", "Procedure", "ICD9Proc", "36.15"),
    Term(LOCAL + 7, "Echocardiography", "Procedure", "SNOMED", "S7"),
    Term(LOCAL + 8, "Coronary stent", "Device", "SNOMED", "S8"),
    Term(LOCAL + 9, "Walking frame", "Device", "SNOMED", "S9"),
    *_drugs(
        (40241186, "ticagrelor", "1116632"),
        (1322184, "clopidogrel", "32968"),
        (40163718, "prasugrel", "613391"),
        (1112807, "aspirin", "1191"),
        (1310149, "warfarin", "11289"),
        (1545958, "atorvastatin", "83367"),
        (1503297, "metformin", "6809"),
        (948078, "pantoprazole", "40790"),
    ),
    Term(3016723, "Creatinine [Mass/volume] in Serum or Plasma", "Measurement", "LOINC", "2160-0"),
    Term(8840, "milligram per deciliter", "Unit", "UCUM", "mg/dL"),
    Term(8527, "White", "Race", "Race", "5"),
    Term(8516, "Black or African American", "Race", "Race", "3"),
    Term(8515, "Asian", "Race", "Race", "2"),
    Term(32902, "Primary diagnosis", "Condition Status", "Condition Status", "OMOP4976972"),
    Term(32908, "Secondary diagnosis", "Condition Status", "Condition Status", "OMOP4976978"),
]

# No drug here causes or prevents these.
UNRELATED = _conditions(
    *(
        (LOCAL + 100 + place, name, f"S{100 + place}", "", None)
        for place, name in enumerate(
            "Ankle sprain, Bunion, Carpal tunnel syndrome, Cataract, Dry eye, Earwax, Frozen shoulder, Ganglion cyst, "
            "Hammer toe, Insect bite, Nasal polyp, Plantar fasciitis, Rosacea, Sebaceous cyst, Stye, Sunburn, "
            "Tennis elbow, Trigger finger, Umbilical hernia, Varicose veins".split(", ")
        )
    )
)


def source_of(term: Term) -> int:
    """The concept of its ICD-10-CM code, or 0."""
    return LOCAL + 100_000_000 + term.id % LOCAL if term.icd10 else 0


def vocabulary_tables(terms: Iterable[Term]) -> dict[str, list[dict[str, object]]]:
    concepts: list[dict[str, object]] = []
    ancestors: list[dict[str, object]] = []
    mappings: list[dict[str, object]] = []
    for term in terms:
        kind = ("Clinical Drug" if term.parent else "Ingredient") if term.domain == "Drug" else term.domain
        shared = {"concept_name": term.name, "domain_id": term.domain, "concept_class_id": kind, "invalid_reason": None}
        forms = [(term.id, term.vocabulary, term.code, "S")]
        forms += [(source_of(term), "ICD10CM", term.icd10, "")] * bool(term.icd10)
        for number, vocabulary, code, standard in forms:
            own = {
                "concept_id": number,
                "vocabulary_id": vocabulary,
                "concept_code": code,
                "standard_concept": standard,
            }
            concepts.append(own | shared)
            link = {"concept_id_1": number, "concept_id_2": term.id, "relationship_id": "Maps to"}
            mappings.append(link | {"invalid_reason": None})
        ancestors += [
            {"ancestor_concept_id": above, "descendant_concept_id": term.id}
            for above in (term.id, term.parent)
            if above
        ]
    return {"concept": concepts, "concept_ancestor": ancestors, "concept_relationship": mappings}
