"""The script of `vtharness sql`, executed in each dialect, against the study's own rows."""

import re
import shutil
import subprocess
from collections import Counter

import duckdb
import psycopg
import pytest
from engines.stores import Files, Store
from studies import Site
from tiny import ARMS, FIRST_USE, Tiny, protocol

from vtharness import Study
from vtharness.cli.main import main
from vtharness.compiler.products import PRODUCTS
from vtharness.compiler.standalone import compile_standalone
from vtharness.sources.dialects import DIALECTS
from vtharness.sources.engine import Spelling
from vtharness.sources.resolving import Names

ODD = r"O'Hara \ */ /* -- ; $$ ${env:HOME} `x` é\gset"
ODD_ARM = "O'Hara\\é"
ODD_DRUG = "heparin 'x' \\ :PORT \\echo ${env:HOME};\n\\q\t\x1b é"
DESIGNS = {
    "first use": FIRST_USE,
    "landmark": "24 hours after the first ICU admission.",
    "at an event": (
        "The first qualifying stroke (ICD-10 I63). The arm is the drug given from 2 days before time zero to day 0."
    ),
}
ANALYSIS = (
    "\n## Analysis\nA Cox model adjusted for age and the most recent platelet count in the 7 days before time zero."
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    tiny = Tiny(Files(), tmp_path_factory.mktemp("site"))
    for patient in range(1, 13):
        day = f"2020-06-{patient + 10}"
        tiny.dose(patient, ("enoxaparin", "heparin", ODD_DRUG)[patient % 3], f"{day} {9 + patient % 5 * 3:02}:00")
        tiny.add(
            people=[{"patient": patient, "born": f"{1935 + 5 * patient}-01-01" if patient != 2 else None}],
            periods=[{"patient": patient, "began": "2019-01-01", "ended": "2021-01-01"}],
            icu_stays=[{"patient": patient, "stay": patient, "began": f"{day} 08:00", "ended": f"{day} 23:00"}],
            diagnoses=[{"patient": patient, "time": f"{day} 22:00", "code": "I63.9"}],
            labs=[
                {"patient": patient, "time": f"{day} 07:00", "test": "platelets", "result": result, "unit": "10^9/L"}
                for result in [("<10", "150", "300", "99.5", None)[patient % 5]]
            ],
        )
    tiny.dose(7, "enoxaparin", "2020-06-17 15:00")
    tiny.add(deaths="patient | time\n1 | 2020-07-01 10:00\n6 | 2020-07-03 10:00")
    return tiny


@pytest.fixture(scope="module")
def studies(site):
    made = {}

    def study(design):
        if design not in made:
            text = protocol(
                arms=[f"{ODD_ARM}: a dose of enoxaparin is given", ARMS[1]],
                time_zero=DESIGNS[design],
                include=["Aged 40 or older"],
                exclude=["Any platelet count below 100 x 10^9/L in the 48 hours before time zero"],
                outcomes=["Death within 30 days"] * (design == "first use"),
            )
            text = text.replace("A tiny trial", f"{ODD}\\") + ANALYSIS * (design == "first use")
            made[design] = site.start(text, accept_defaults=True)
            if design == "landmark":
                made[design].revise("exclusion", ODD)
                made[design].answer({"E2": "waive"})
        return made[design]

    return study


def stored(site, store):
    tables = {name: (names.split(), site.tables.get(name, [])) for name, names in site.schema.items()}
    return store(
        {name: (names, [[*map(row.get, names)] for row in rows]) for name, (names, rows) in tables.items()}, None
    )


class InDuckDB(Store):
    def load(self, tables):
        db = duckdb.connect()
        for name, rows in tables.items():
            db.register(name, rows)
        return db


def results(dialect, script, site, started):
    """Split at each semicolon that ends a line, as the simplest client would."""
    statements = script.removesuffix(";\n").split(";\n")
    if dialect == "duckdb":
        db = stored(site, InDuckDB())
        found = [db.execute(one).fetchall() for one in statements]
    elif dialect == "postgres":
        with started(dialect).connection(stored(site, started(dialect))) as db:
            db.autocommit = True
            found = [done.description and done.fetchall() for done in map(db.execute, statements)]
    else:
        session, (database,) = stored(site, started(dialect))
        session = session.newSession()
        session.sql(f"USE {database}")
        found = [[tuple(row) for row in session.sql(one).collect()] for one in statements]
    named = zip((re.search(r"^-- Result: (\w+)", one, re.MULTILINE) for one in statements), found, strict=True)
    return {name[1]: rows for name, rows in named if name}


def expected(study, name):
    return Counter(tuple(row.values()) for row in study.product(name).to_pylist())


@pytest.mark.parametrize(
    ("dialect", "design"),
    [
        pytest.param(dialect, design, marks=[pytest.mark.slow] * ((dialect, design) != ("duckdb", "at an event")))
        for dialect in ("duckdb", "postgres", "spark")
        for design in DESIGNS
    ],
)
def test_the_script_gives_the_rows_of_the_study(site, studies, started, dialect, design):
    study = studies(design)
    assert {arm for _, arm, _ in expected(study, "cohort_index")} == {ODD_ARM, "Heparin"}
    assert {met for _, _, met, _ in expected(study, "criterion_flags")} == {True, False, None}
    if dialect == "spark" and design != "first use":
        # Spark is slow to plan, and the other products are made from these two whatever the design.
        for name in ("cohort_index", "criterion_flags"):
            found = results(dialect, study.sql(dialect, product=name), site, started)
            assert Counter(found[name]) == expected(study, name), name
        return
    found = results(dialect, study.sql(dialect), site, started)
    for name in PRODUCTS:
        assert Counter(found.pop(name)) == expected(study, name), name
    if design == "first use":
        analysed = study.revision.state.results.analysed
        keys = [*analysed.traits.values(), analysed.onsets["O1"], *analysed.endings["O1"]]
        with duckdb.connect(study.path / "study.duckdb", read_only=True) as db:
            values = [dict(db.sql(f"SELECT patient_id, value FROM results.r_{key}").fetchall()) for key in keys]
        assert Counter(found.pop("analysis_values")) == Counter((one, *(of[one] for of in values)) for one in values[0])
    assert not found


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("psql"), reason="psql is not installed")
def test_psql_takes_no_text_for_a_command(site, studies, started):
    study = studies("landmark")
    address, _, schema = stored(site, started("postgres")).partition("?schemas=")
    command = [
        "psql",
        "-X",
        "-q",
        "-t",
        "-v",
        "ON_ERROR_STOP=1",
        "--csv",
        f"{address}?options=-csearch_path%3D{schema}",
    ]
    script = study.sql("postgres", product="eligibility").encode()
    assert b"* / / * --" in script
    done = subprocess.run([*command, "-f", "-"], input=script, capture_output=True, check=True)
    rows = expected(study, "eligibility")
    wanted = [f"{patient},{arm},{'ft'[eligible]},{failed or ''}" for patient, arm, eligible, failed in rows]
    assert (sorted(done.stdout.decode().splitlines()), done.stderr) == (sorted(wanted), b"")


@pytest.mark.slow
def test_the_script_runs_on_the_server_that_the_study_was_made_on(started, tmp_path):
    server, site = started("postgres"), Site.make(tmp_path / "site")
    url = server.copy_of(site.source)
    server.admin.execute('ALTER TABLE people RENAME born TO "Born"; ALTER TABLE people RENAME TO "People"')

    def run(source):
        study = Study.run(site.protocol, source=source, out=tmp_path / "study", skills=[site.pack])
        return Study(study.path)

    def rows(study):
        statements = study.sql("postgres", product="eligibility").removesuffix(";\n").split(";\n")
        with psycopg.connect(url.partition("?")[0], autocommit=True) as db:
            return Counter(row for done in map(db.execute, statements) if done.description for row in done)

    study = run(url)
    assert rows(study) == expected(study, "eligibility") != {}
    assert '"People"' not in study.sql("duckdb", product="eligibility")
    server.admin.execute(
        "ALTER TABLE problems ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON problems USING (person <> 'X2')"
    )
    with pytest.raises(psycopg.Error, match="row-level security"):
        rows(study)
    study = run(f"{url}&row_security=accept")
    assert rows(study) == expected(study, "eligibility")


def test_spark_s_script_names_the_database_that_was_seen(site, studies):
    query = compile_standalone(studies("at an event").contracts(), "cohort_index")
    seen = [Spelling("spark", ("lake", "ehr", name), columns.split()) for name, columns in site.schema.items()]
    assert "`lake`.`ehr`.`doses`" in DIALECTS["spark"].written(query, Names.untyped(seen))


def test_a_table_may_have_the_name_of_a_step_and_a_study_may_have_no_criterion(site, studies):
    study = studies("at an event")
    contracts, db = study.contracts(), stored(site, InDuckDB())
    db.execute("CREATE VIEW entrants AS FROM labs")
    moved = contracts.grounding.bindings["labs"].model_copy(update={"table": "entrants"})
    grounding = contracts.grounding.model_copy(update={"bindings": contracts.grounding.bindings | {"labs": moved}})

    def found(product, **changed):
        query = compile_standalone(contracts.model_copy(update=changed), product)
        return db.execute(DIALECTS["duckdb"].written(query, None)).fetchall()

    assert Counter(found("criterion_flags", grounding=grounding)) == expected(study, "criterion_flags")
    bare = contracts.eligibility.model_copy(update={"criteria": ()})
    assert Counter(found("attrition", eligibility=bare)) == Counter(
        row for row in expected(study, "attrition") if not row[0]
    )


def test_the_command_needs_no_source_and_says_what_the_script_is(studies, capsys):
    study = studies("at an event")
    source = study.path.with_name("source")
    away = source.rename(source.with_name("away"))
    try:
        assert main(["sql", str(study.path), "--dialect", "postgres", "--product", "attrition"]) == 0
    finally:
        away.rename(source)
    script = capsys.readouterr().out
    assert f"Revision 1 ({study.revision.hash})" in script and "-- - labs: patient, result, test, time (time)" in script
    assert script.count("-- Result: ") == 1 and str(source.parent) not in script
    assert script.replace("\n", "").isprintable()
    for wrong, offered in ((["sqlserver"], "duckdb, postgres, spark"), (["spark", "--product", "x"], "attrition")):
        assert main(["sql", str(study.path), "--dialect", *wrong]) == 2
        assert offered in capsys.readouterr().err
