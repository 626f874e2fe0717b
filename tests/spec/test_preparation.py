"""Each preparation step on a tiny table, and what a study sees through it."""

from contextlib import closing

import pytest
import yaml
from tiny import F, T, U, flags, parse, report, warnings

from vtharness.compiler.bindings import compile_binding
from vtharness.knowledge.facts import PreparationFacts
from vtharness.preparation.tables import Tables
from vtharness.sources import connect

VISITS = """
    patient | stay | began            | ended            | type
    1       | 9    | 2020-01-01 08:00 | 2020-01-01 09:00 | clinic
    1       | 10   | 2020-01-01 08:00 | 2020-01-01 20:00 | Emergency
    1       | 11   | 2020-01-01 21:00 | 2020-01-02 08:00 | inpatient
    1       | 12   | 2020-01-01 23:00 |                  |
    1       | 13   | 2020-01-02 07:00 | 2020-01-05 08:00 | inpatient
    2       | 20   | 2020-01-01 10:00 | 2020-01-01 11:00 | clinic
    2       | 21   |                  |                  | clinic
    2       | 22   |                  |                  | clinic"""
MERGE = "step: merge same day, table: admissions, id: stay, patient: patient, start: began, end: ended"


@pytest.fixture
def through(engine, tmp_path_factory):
    """Gives those columns of the first table's rows, as sorted lines."""

    def read(steps, columns, **tables):
        parsed = {name: parse(text) for name, text in tables.items()}
        stored = {name: (list(rows[0]), [list(row.values()) for row in rows]) for name, rows in parsed.items()}
        listed = [{"name": f"s{place}"} | one for place, one in enumerate(yaml.safe_load(f"[{steps}]"), start=1)]
        with closing(connect(engine(stored, tmp_path_factory.mktemp("t") / "source"))) as source:
            names = {name: tuple(header) for name, (header, _) in stored.items()}
            found = Tables(source, names, {}, PreparationFacts(steps=listed).steps).whole(next(iter(tables)))
        return sorted(" ".join(_text(row[name]) for name in columns.split()) for row in found.to_pylist())

    return read


def _text(cell):
    return "-" if cell is None else f"{cell:g}" if isinstance(cell, float) else str(cell)


def test_names_are_mapped_whole_and_as_text(through):
    step = """{step: map names, table: labs, column: test, names: {CREA: creatinine, "O'K; --": potassium}}"""
    labs = "patient | test\n1 | CREA\n2 | crea\n3 | CREA U\n4 | O'K; --\n5 |"
    found = through(step, "patient test prepared_by", labs=labs)
    assert found == ["1 creatinine s1", "2 crea -", "3 CREA U -", "4 potassium s1", "5 - -"]


def test_a_new_unit_converts_each_value_of_its_row(through):
    step = """{step: map units, table: labs, column: unit, label: test, values: [upper_limit], results: [result],
        conversions: [{of: [GLU], unit: mmol/L, to: mg/dL, factor: 18}, {unit: mg%, to: mg/dL},
                      {unit: C, to: F, factor: 1.8, offset: 32}]}"""
    labs = """
        patient | test | result | unit   | upper_limit
        1       | GLU  | 5.5    | mmol/L | 6
        2       | GLU  | < 2    | mmol/L |
        3       | GLU  | 3-5    | mmol/L | 6
        4       | GLU  | lost   | mmol/L | 6
        5       | K    | 4.0    | mmol/L | 5
        6       | GLU  | 90.0   | mg%    | 100
        7       | TEMP | -40    | C      | 37.5
        8       | GLU  | 0      | mmol/L |"""
    assert through(step, "patient result unit upper_limit", labs=labs) == [
        "1 99 mg/dL 108",
        "2 <36 mg/dL -",
        "3 3-5 mmol/L 6",
        "4 lost mg/dL 108",
        "5 4.0 mmol/L 5",
        "6 90.0 mg/dL 100",
        "7 -40 F 99.5",
        "8 0 mg/dL -",
    ]


def test_only_an_empty_cell_is_inferred_and_it_is_marked(through):
    step = """{step: infer, table: labs, column: test, rules: [
        {when: "unit = 'mmol/L' AND CAST(result AS DOUBLE) > 100", then: sodium},
        {when: "CAST(result AS DOUBLE) > 10", then: ""}, {when: "unit = 'mmol/L'", then: potassium}]}"""
    labs = """
        patient | test | result | unit
        1       |      | 140    | mmol/L
        2       | CL   | 110    | mmol/L
        3       |      | 50     | mmol/L
        4       |      | 4      | mmol/L
        5       |      | 4      |"""
    found = through(step, "patient test test_inferred", labs=labs)
    assert found == ["1 sodium True", "2 CL False", "3 - False", "4 potassium True", "5 - False"]


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ("rule: first", "9 13"),
        ("rule: last", "12 13"),
        ("rule: longest", "10 13"),
        ("rule: highest class, label: type, classes: [INPATIENT, emergency]", "11 13"),
        ("rule: last, touching: true", "13"),
        ("""rule: last, where: "type <> 'inpatient'" """, "10 11 12 13"),
    ],
)
def test_one_encounter_of_a_day_stays(through, rule, kept):
    assert through(f"{{{MERGE}, {rule}}}", "stay", admissions=VISITS) == sorted([*kept.split(), "20", "21", "22"])


def test_a_span_lasts_until_the_latest_end(through):
    assert through(f"{{{MERGE}, rule: span}}", "stay ended prepared_by", admissions=VISITS) == [
        "13 2020-01-05 08:00:00 -",
        "20 2020-01-01 11:00:00 -",
        "21 - -",
        "22 - -",
        "9 2020-01-02 08:00:00 s1",
    ]


def test_events_follow_each_merge_in_turn(through):
    pointers = "pointers: [{table: doses, column: stay}]"
    steps = f"{{{MERGE}, rule: longest, {pointers}}}, {{{MERGE}, rule: first, touching: true, {pointers}}}"
    doses = "patient | stay\n1 | 9\n1 | 11\n1 | 13\n2 | 20\n2 | 99\n2 |"
    found = through(steps, "stay prepared_by", doses=doses, admissions=VISITS.replace("01 20:00", "02 20:00"))
    assert found == ["- -", "10 s1", "10 s1", "10 s2", "20 -", "99 -"]


@pytest.mark.parametrize(
    ("how", "kept"),
    [
        ("key: [id, patient, test, time]", "10 11 12 13 9"),
        ("key: [patient, test], ties: [id]", "12 13 9"),
        ("key: [patient, test], keep: last, ties: [id]", "11 12 13"),
        ("key: [patient, test], keep: last, time: time, ties: [id]", "10 12 13"),
    ],
)
def test_one_of_each_set_of_duplicates_stays(through, how, kept):
    labs = """
        id | patient | test | time
        9  | 1       | K    | 2020-01-02 08:00
        9  | 1       | K    | 2020-01-02 08:00
        10 | 1       | K    | 2020-01-02 08:00
        11 | 1       | K    |
        12 |         |      |
        13 |         |      |"""
    assert through(f"{{step: drop duplicates, table: labs, {how}}}", "id", labs=labs) == kept.split()


def test_impossible_values_are_blanked_or_dropped(through):
    what = """table: labs, column: result, label: test, unit: unit, sentinels: ["-999", "N.D."],
        limits: [{of: [K], units: [mmol/L], low: 1, high: 15}], when: "unit = 'void'" """
    cells = ["K | 15 | mmol/L", "K | 15.1 | mmol/L", "K | 0.9 | mmol/L", "K | 20 | mg/dL", "NA | 140 | mmol/L"]
    cells += ["NA | -999.0 |", "K | n.d. | mmol/L", "K | 4 | void", "K | | mmol/L"]
    labs = "\n".join(["patient | test | result | unit", *(f"{n} | {row}" for n, row in enumerate(cells, start=1))])
    found = through(f"{{step: blank impossible, {what}}}", "patient result", labs=labs)
    assert found == ["1 15", "2 -", "3 -", "4 20", "5 140", "6 -", "7 -", "8 -", "9 -"]
    assert through(f"{{step: drop impossible, {what}}}", "patient", labs=labs) == ["1", "4", "5", "9"]


def test_a_sentinel_date_is_its_whole_day(through):
    step = """{step: blank impossible, table: admissions, column: ended, sentinels: ["2020-01-01"]}"""
    assert through(step, "stay ended", admissions=VISITS)[0] == "10 -"


def test_a_study_reads_through_the_steps_and_says_so(tiny):
    tiny.enrol(5)
    tiny.add(
        labs="""
        patient | test       | result | unit
        1       | Crea-S     | 265.2  | umol/l
        2       | Crea-S     | 88.4   | umol/l
        3       | CREATININE | 999    | mg/dL
        4       |            | 353.6  | umol/l
        5       |            | 3      | mg/dL"""
    )
    tiny.add_skill(
        "Preparation",
        """
        steps:
        - {name: labels, step: infer, table: labs, column: test, rules: [{when: "unit = 'umol/l'", then: Crea-S}]}
        - {name: names, step: map names, table: labs, column: test, names: {Crea-S: creatinine}}
        - {name: voids, step: blank impossible, table: labs, column: result, sentinels: ["999"]}
        - name: units
          step: map units
          table: labs
          column: unit
          results: [result]
          values: [upper_limit]
          conversions: [{unit: umol/l, to: mg/dL, factor: 0.011312217}]
        """,
    )
    study = tiny.check({"Most recent creatinine above 2 mg/dL in the 7 days before time zero": [T, F, U, T, U]})
    assert 'step names: in labs, map test: "Crea-S" to "creatinine"' in report(study)
    assert any(one.startswith("1 row of labs with an inferred cell") for one in warnings(study))
    (row,) = study.explain("4").criteria[0].parts[0].rows
    assert row.fields["prepared"] == "labels (inferred) names units"


@pytest.mark.slow
def test_a_merge_moves_events_to_the_encounter_that_stays_and_loses_no_death(mimic):
    mimic.enrol(2)
    mimic.add(
        patients=[{"subject_id": n, "gender": "F", "anchor_age": 50, "anchor_year": 2020} for n in (1, 2)],
        admissions="""
        subject_id | hadm_id | admittime        | dischtime        | deathtime
        1          | 10      | 2020-01-01 08:00 | 2020-01-01 09:00 |
        1          | 11      | 2020-01-01 10:00 | 2020-05-20 09:00 |
        2          | 20      | 2020-06-01 08:00 | 2020-06-01 13:00 |
        2          | 21      | 2020-06-01 14:00 | 2020-06-03 09:00 | 2020-06-03 09:00""",
        diagnoses_icd=[{"subject_id": 1, "hadm_id": 11, "icd_code": "I48", "icd_version": 10}],
    )
    step = "step: merge same day, table: admissions, id: hadm_id, patient: subject_id, start: admittime, rule: first"
    mimic.add_skill("Preparation", f"steps: [{{name: days, {step}}}]")
    said = "Diagnosis of atrial fibrillation (ICD-10-CM I48) in the {} days before time zero"
    study = mimic.start(include=[said.format(365), said.format(30)], accept_defaults=True)
    # Coded at discharge, which is now that of the first admission.
    assert [found[0] for found in flags(study).values()] == [T, F]
    bindings = study.revision.state.contracts.grounding.bindings.values()
    (died,) = (one for one in bindings if (one.kind, one.table) == ("death", "admissions"))
    with closing(connect(mimic.source)) as source:
        times = source.query(compile_binding(died, ["time"]))["time"].drop_null().to_pylist()
    assert list(map(str, times)) == ["2020-06-03 09:00:00"]


@pytest.mark.slow
def test_a_merge_leaves_a_death_its_time_of_day(mimic):
    mimic.enrol(1)
    mimic.add(
        patients=[{"subject_id": 1, "gender": "F", "anchor_age": 50, "anchor_year": 2020, "dod": "2020-06-01"}],
        admissions="""
        subject_id | hadm_id | admittime        | dischtime        | deathtime
        1          | 10      | 2020-06-01 08:00 | 2020-06-01 13:00 |
        1          | 11      | 2020-06-01 14:00 | 2020-06-01 20:00 | 2020-06-01 20:00""",
    )
    step = "step: merge same day, table: admissions, id: hadm_id, patient: subject_id, start: admittime, rule: first"
    mimic.add_skill("Preparation", f"steps: [{{name: days, {step}}}]")
    study = mimic.start(outcomes=["Death within 30 days"], accept_defaults=True)
    deaths = [one for one in study.revision.state.contracts.grounding.bindings.values() if one.kind == "death"]
    with closing(connect(mimic.source)) as source:
        times = [time for one in deaths for time in source.query(compile_binding(one, ["time"]))["time"].to_pylist()]
    assert list(map(str, times)) == ["2020-06-01 20:00:00"]


def test_a_conversion_moves_no_value_across_its_upper_limit(tiny):
    tiny.enrol(3)
    rows = [(1, 200, 100), (2, 220, 110), (3, 201, 100)]
    tiny.add(
        labs=[{"patient": n, "test": "CREATININE", "result": x, "unit": "umol/L", "upper_limit": y} for n, x, y in rows]
    )
    step = "name: si, step: map units, table: labs, column: unit, results: [result], values: [upper_limit]"
    tiny.add_skill(
        "Preparation", f"steps: [{{{step}, conversions: [{{unit: umol/L, to: mg/dL, factor: {1 / 88.4}}}]}}]"
    )
    said = "Any creatinine {} 2 times the upper limit of normal in the 7 days before time zero"
    tiny.check({said.format("above"): [F, F, T], said.format("of at least"): [T, T, T]})
