"""Tiny tables, tiny protocols, and the answer per patient.

A table is text: a header, then a row per line, with `|` between cells. An empty cell is null.
Columns that a test leaves out hold the site's filler, or null. Patients are numbered from 1.
"""

from pathlib import Path
from textwrap import dedent
from typing import ClassVar

from vtharness.study.study import Study

T, F, U = True, False, None
TIME_ZERO = "2020-06-01 12:00"
DRUGS = ("enoxaparin", "heparin")
ARMS = ("Enoxaparin: a dose of enoxaparin is given", "Heparin: a dose of heparin is given")
FIRST_USE = "The first dose of either drug."


def parse(table):
    header, *lines = ([cell.strip() for cell in line.split("|")] for line in table.strip().splitlines())
    return [{column: cell or None for column, cell in zip(header, line, strict=True)} for line in lines]


def protocol(*, arms=ARMS, time_zero=FIRST_USE, include=(), exclude=(), outcomes=()):
    sections = {
        "Treatment strategies": [f"- {arm}" for arm in arms],
        "Time zero": [time_zero],
        "Inclusion criteria": [f"- {text}" for text in include],
        "Exclusion criteria": [f"- {text}" for text in exclude],
        "Outcomes": [f"- {text}" for text in outcomes],
    }
    return "# A tiny trial\n" + "".join(
        f"\n## {title}\n" + "\n".join(lines) + "\n" for title, lines in sections.items() if lines
    )


class Site:
    """A source that a test fills, and the studies that it runs there."""

    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder
        self.skills, self.tables, self.absent, self.runs = [self.pack], {}, set(), 0

    def add(self, **tables):
        for name, table in tables.items():
            for row in parse(table) if isinstance(table, str) else table:
                assert set(row) <= set(self.schema[name].split()), f"{name} lacks a column of {row}"
                self.tables.setdefault(name, []).append(self.filler.get(name, {}) | row)

    def drop(self, *names):
        """Takes tables, or columns written as "table.column", out of the source."""
        self.absent.update(names)

    def keep_only(self, *tables):
        self.drop(*(set(self.schema) - set(tables)))

    def add_skill(self, role, facts):
        folder = self.folder / f"pack{len(self.skills)}" / "local-rule"
        folder.mkdir(parents=True)
        head = "---\nname: local-rule\ndescription: A rule of this site.\n---\n"
        (folder / "SKILL.md").write_text(f"{head}\n## {role}\n\n```yaml\n{dedent(facts)}\n```\n", encoding="utf-8")
        self.skills.append(folder.parent)

    def start(self, document=None, *, accept_defaults=False, **parts):
        """A new study, which may be waiting for answers."""
        self.runs += 1
        folder = self.folder / f"run{self.runs}"
        folder.mkdir()
        (folder / "protocol.md").write_text(dedent(document) if document else protocol(**parts), encoding="utf-8")
        stored = {}
        for name in self.schema.keys() - self.absent:
            columns = [one for one in self.schema[name].split() if f"{name}.{one}" not in self.absent]
            stored[name] = (columns, [[row.get(one) for one in columns] for row in self.tables.get(name, [])])
        self.source = self.engine(stored, folder / "source")
        return Study.run(
            folder / "protocol.md",
            source=self.source,
            out=folder / "study",
            skills=self.skills,
            accept_defaults=accept_defaults,
        )

    def run(self, document=None, **parts):
        """A finished study, which asked nothing but whether to keep what is empty."""
        study = self.start(document, accept_defaults=True, **parts)
        state = study.revision.state
        asked = [*state.questions, *(one.question for one in state.answered)]
        asked = [one for one in asked if not one.topic.startswith(("empty cohort", "no match"))]
        assert not asked, "\n".join(f"{one.about} asks about {one.words!r}: {one.text}" for one in asked)
        return study

    def check(self, expected, **parts):
        """`expected` holds, for each criterion, whether patients 1, 2, ... meet it: T, F, or U for unknown."""
        study = self.run(include=expected, **parts)
        found = flags(study)
        wrong = [
            f"{text}\n  expected {wanted}\n  found    {found.get(f'I{place}')}"
            for place, (text, wanted) in enumerate(expected.items(), start=1)
            if found.get(f"I{place}") != wanted
        ]
        assert not wrong, "\n".join(wrong)
        return study

    def enrol(self, count, at=TIME_ZERO):
        """Gives patients 1 to `count` a first dose: enoxaparin if odd, heparin if even."""
        for patient in range(1, count + 1):
            self.dose(patient, DRUGS[(patient - 1) % 2], at)


class Tiny(Site):
    pack = Path(__file__).parent / "tiny_site"
    schema: ClassVar = {
        "people": "patient born sex",
        "deaths": "patient time",
        "periods": "patient began ended",
        "admissions": "patient stay began ended type",
        "icu_stays": "patient stay began ended",
        "doses": "patient time drug stay route dose unit",
        "orders": "patient time drug ended route dose unit per_day",
        "dispensings": "patient day drug",
        "labs": "patient time test result unit upper_limit",
        "diagnoses": "patient time system code stay position",
        "procedures": "patient day code",
    }
    filler: ClassVar = {
        "doses": {"time": "2020-06-01 08:00", "drug": "warfarin"},
        "orders": {"time": "2020-06-01 08:00", "drug": "warfarin"},
        "labs": {"time": "2020-06-01 08:00"},
        "diagnoses": {"time": "2020-01-01 08:00", "system": "ICD10CM"},
    }

    def dose(self, patient, drug, at):
        self.add(doses=[{"patient": patient, "time": at, "drug": drug}])


class Mimic(Site):
    pack = "mimic-iv"
    schema: ClassVar = {
        "patients": "subject_id gender anchor_age anchor_year dod",
        "admissions": "subject_id hadm_id admittime dischtime deathtime",
        "icustays": "subject_id hadm_id stay_id intime outtime",
        "emar": "subject_id hadm_id emar_id charttime storetime medication event_txt",
        "inputevents": "subject_id hadm_id stay_id orderid itemid starttime endtime",
        "d_items": "itemid label",
        "prescriptions": "subject_id hadm_id pharmacy_id starttime stoptime drug",
        "diagnoses_icd": "subject_id hadm_id icd_code icd_version",
        "d_icd_diagnoses": "icd_code icd_version long_title",
        "procedures_icd": "subject_id hadm_id chartdate icd_code icd_version",
        "d_icd_procedures": "icd_code icd_version long_title",
        "labevents": """labevent_id subject_id hadm_id itemid charttime storetime
            value valuenum valueuom ref_range_upper""",
        "d_labitems": "itemid label",
        "omr": "subject_id chartdate result_name result_value",
        "chartevents": "subject_id hadm_id charttime itemid valuenum",
    }
    filler: ClassVar = {
        "emar": {"charttime": "2020-06-01 08:00", "medication": "Warfarin", "event_txt": "Administered"},
        "labevents": {"charttime": "2020-06-01 08:00"},
    }

    def dose(self, patient, drug, at):
        self.add(emar=[{"subject_id": patient, "charttime": at, "medication": drug}])


class Omop(Site):
    pack = "omop"
    ingredients: ClassVar = {"enoxaparin": 11, "heparin": 12, "warfarin": 13}
    schema: ClassVar = {
        "person": "person_id gender_concept_id year_of_birth month_of_birth day_of_birth",
        "observation_period": "person_id observation_period_start_date observation_period_end_date",
        "visit_occurrence": """visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date
            visit_start_datetime visit_end_datetime""",
        "death": "person_id death_date",
        "drug_exposure": """drug_exposure_id person_id drug_concept_id drug_exposure_start_date drug_exposure_end_date
            drug_exposure_start_datetime drug_exposure_end_datetime drug_type_concept_id visit_occurrence_id""",
        "condition_occurrence": """condition_occurrence_id person_id condition_concept_id condition_start_date
            condition_start_datetime condition_source_concept_id visit_occurrence_id""",
        "procedure_occurrence": """procedure_occurrence_id person_id procedure_concept_id procedure_date
            procedure_datetime procedure_source_concept_id visit_occurrence_id""",
        "measurement": """measurement_id person_id measurement_concept_id measurement_date measurement_datetime
            value_as_number unit_concept_id operator_concept_id range_high visit_occurrence_id""",
        "concept": "concept_id concept_name domain_id vocabulary_id concept_class_id concept_code",
        "concept_ancestor": "ancestor_concept_id descendant_concept_id",
    }
    filler: ClassVar = {
        "drug_exposure": {"drug_concept_id": 13, "drug_exposure_start_date": "2020-05-31"},
        "condition_occurrence": {"condition_start_date": "2020-05-31"},
        "procedure_occurrence": {"procedure_date": "2020-05-31"},
        "measurement": {"measurement_date": "2020-05-31"},
    }

    def __init__(self, engine, folder):
        super().__init__(engine, folder)
        for name, concept in self.ingredients.items():
            row = (concept, name, "Drug", "RxNorm", "Ingredient", f"9{concept}")
            self.add(
                concept=[dict(zip(self.schema["concept"].split(), row, strict=True))],
                concept_ancestor=[{"ancestor_concept_id": concept, "descendant_concept_id": concept}],
            )

    def dose(self, patient, drug, at):
        row = {"person_id": patient, "drug_concept_id": self.ingredients[drug]}
        self.add(drug_exposure=[row | {"drug_exposure_start_date": at[:10], "drug_exposure_start_datetime": at}])


def rows(study, product, columns):
    table = study.product(product)
    return list(zip(*(table[column].to_pylist() for column in columns.split()), strict=True))


def assert_the_report_counts_the_products(study):
    """The two are computed apart."""
    steps = list(enumerate(study.revision.state.results.steps))
    remaining = {(place, arm, count) for place, step in steps for arm, count in step.remaining.items()}
    assert remaining == set(rows(study, "attrition", "step arm n_remaining"))
    counts = {
        (one.criterion_id, arm, one.met[arm], one.unknown[arm], one.passed[arm]) for _, one in steps for arm in one.met
    }
    assert counts == set(rows(study, "criterion_counts", "criterion_id arm n_met n_unknown n_passed"))


def cohort(study):
    """{patient: (arm, time zero)}"""
    found = rows(study, "cohort_index", "patient_id arm index_time")
    assert len(found) == len({patient for patient, _, _ in found}), "a patient stands twice"
    return {int(patient): (arm, f"{time:%Y-%m-%d %H:%M}") for patient, arm, time in found}


def flags(study, column="met"):
    """{criterion: [the flag of each patient, in the order of their numbers]}"""
    found = {}
    listed = rows(study, "criterion_flags", f"patient_id criterion_id {column}")
    for _, criterion, flag in sorted(listed, key=lambda row: int(row[0])):
        found.setdefault(criterion, []).append(flag)
    return found


def question(study):
    """The one open question."""
    asked = study.questions()
    assert len(asked) == 1, [(one.about, one.text) for one in asked]
    return asked[0]


def answer(study, words):
    """Answers the one open question with the option that has these words."""
    asked = question(study)
    (option,) = [one for one in asked.options if words in one]
    study.answer({asked.id: option})
    return study


def report(study):
    return " ".join(study.report().split())


def warnings(study):
    """The items under "Warnings" in the report, each on one line."""
    block = study.report().partition("\nWarnings\n")[2].partition("\n\n")[0]
    return [" ".join(item.split()) for item in f"\n{block}".split("\n  - ")[1:]]
