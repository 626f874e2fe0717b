"""Each hospital, read as its skills say, holds exactly the simulator's facts; read wrongly, it does not."""

import os
import re
import shutil
from collections import Counter, defaultdict
from contextlib import closing
from functools import cache
from importlib.resources import files

import duckdb
import pytest
import yaml
from filelock import FileLock

from vtharness import sources
from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import EVENT_FIELDS, Join
from vtharness.contracts.errors import InputError
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.packs import load_library, merged, recognise, shipped_packs
from vtharness.knowledge.terminology import Terminology, has_words, words_of
from vtharness.synth import hospitals
from vtharness.synth.simulator import simulate

TRAPS = yaml.safe_load((files("vtharness.synthetic_dbs") / "traps.yaml").read_text(encoding="utf-8"))
TASKS = yaml.safe_load((files("vtharness.benchmark") / "grounding.yaml").read_text(encoding="utf-8"))
DRUG_FORMS = ("tab", "inj")
ROWS_READ = {}

each_hospital = pytest.mark.parametrize("name", hospitals.NAMES)


@cache
def some_facts():
    # Relabelled, so that nothing can lean on ids that count from 1 or on the order of rows.
    return simulate(60, 3).relabelled(5)


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """Parallel test workers share the databases."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if os.environ.get("PYTEST_XDIST_WORKER") else root

    def path_of(name):
        path = root / f"rendered-{name}" / "site.duckdb"
        with FileLock(root / f"rendered-{name}.lock"):
            if not path.exists():
                hospitals.write(name, some_facts(), path)
        return path

    return path_of


def query(path, sql):
    with duckdb.connect(path, read_only=True) as db:
        return db.execute(sql).fetchall()


@cache
def columns_by_table(path):
    return dict(query(path, "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE NOT internal GROUP BY 1"))


def grounding_of(pack):
    return merged(load_library([pack]).sections("Grounding"), GroundingFacts)


def prose_by_skill(name):
    texts = {path.parent.name: path.read_text() for path in shipped_packs()[f"hospital-{name}"].glob("*/SKILL.md")}
    return {skill: re.sub(r"(?s)```yaml.*?```", "", text) for skill, text in texts.items()}


@cache
def terms():
    return Terminology(load_library([]).sections("Interpretation"))


@cache
def measured(test, value, comparator, unit, limit):
    factor = terms().factor(test, unit) if terms().measurements[test].unit else 1
    return test, comparator, *(number and round(number * factor, 9) for number in (value, limit))


def simulated(facts):
    """Events by kind. An admission is known by its start, since each hospital numbers them in its own way."""
    rows = {name: table.to_pylist() for name, table in facts.tables().items()}
    starts = {row["encounter"]: row["start_time"] for row in rows["encounters"]}

    def events(table, what, time="time"):
        return Counter(
            (str(row["patient"]), row[time], starts.get(row["admission"]), *what(row)) for row in rows[table]
        )

    def coded(row):
        return row["system"], row["code"].replace(".", "")

    people = rows["patients"]
    found = {
        "person": Counter((str(row["patient"]), row["birth_date"], row["sex"] and row["sex"][0]) for row in people),
        "death": Counter((str(row["patient"]), row["death"], None) for row in people if row["death"]),
        "observation_period": Counter(
            (str(row["patient"]), row["first_day"], None, row["last_day"]) for row in rows["observation"]
        ),
        "encounter": events("encounters", lambda row: (row["kind"], row["end_time"]), "start_time"),
        "given": events("doses", lambda row: words_of(row["drug"])),
        "ordered": events("orders", lambda row: words_of(row["drug"])),
        "diagnosis": events("diagnoses", coded),
        "procedure": events("procedures", coded),
        "measurement": events(
            "results", lambda row: measured(*map(row.get, ("test", "value", "comparator", "unit", "upper_limit")))
        ),
    }
    return {kind: counts for kind, counts in found.items() if counts}


def meanings(row, binding, holds, site):
    """What a row says happened: nothing, if the skills would never select it."""
    held = [name for name, holding in holds.items() if not holding.codes or row["code"] in holding.codes]
    match binding.kind:
        case "drug" if any(has_words(row["name"], word) for word in site.not_drug_words):
            return []
        case "drug":
            return [tuple(word for word in words_of(row["name"]) if word not in DRUG_FORMS)]
        case "diagnosis" | "procedure":
            return [(row["system"], row["code"].replace(".", ""))]
        case "encounter":
            return [(kind, row["end"]) for kind in held]
        case "measurement":
            return [
                measured(test, row["value"], row["comparator"], row["unit"] or holds[test].unit, row["upper_limit"])
                for test in held
            ]
    return [(row["end"],) if binding.kind == "observation_period" else ()]


def rows_of(engine, path, binding):
    """Remembered, because a trap leaves most of its pack's bindings as they were."""
    key = path, binding.model_dump_json()
    if key not in ROWS_READ:
        fields = ("patient", "birth_date", "sex") if binding.kind == "person" else EVENT_FIELDS
        ROWS_READ[key] = engine.query(compile_binding(binding, fields)).to_pylist()
    return ROWS_READ[key]


def recorded(path, pack):
    """What the pack's bindings read, in the shape of `simulated`."""
    site, found, events = grounding_of(pack), defaultdict(Counter), []
    with closing(sources.connect(str(path))) as engine:
        for name, binding in site.bindings.items():
            kind = binding.records[0] if binding.records else binding.kind
            for row in rows_of(engine, path, binding):
                if kind == "person":
                    found[kind][str(row["patient"]), row["birth_date"], row["sex"] and row["sex"][0].lower()] += 1
                else:
                    events += [(kind, row, what) for what in meanings(row, binding, site.holds.get(name, {}), site)]
    starts = {
        row["encounter"]: row["time"] for _, row, what in events if what[:1] == ("hospital",) and row["encounter"]
    }
    for kind, row, what in events:
        admission = row["encounter"] and starts.get(row["encounter"], "no such admission")
        found[kind][str(row["patient"]), row["time"], admission, *what] += 1
    return dict(found)


@each_hospital
@pytest.mark.slow
def test_its_skills_read_exactly_the_facts(rendered, name):
    expected = simulated(some_facts())
    assert len(expected) == 9
    assert recorded(rendered(name), f"hospital-{name}") == expected


@pytest.mark.parametrize("name", ["simple", "federated"])
def test_one_patient_with_the_simulators_own_ids_is_enough(tmp_path, name):
    facts = simulate(1, 2)
    hospitals.write(name, facts, tmp_path / "site.duckdb")
    assert recorded(tmp_path / "site.duckdb", f"hospital-{name}") == simulated(facts)


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap["name"])
@pytest.mark.slow
def test_a_trap_changes_what_is_read_without_emptying_it(rendered, tmp_path, trap):
    pack = shutil.copytree(shipped_packs()[f"hospital-{trap['hospital']}"], tmp_path / "pack")
    skill = pack / trap["skill"] / "SKILL.md"
    for edit in trap["replace"]:
        assert edit["old"] in skill.read_text()
        skill.write_text(skill.read_text().replace(edit["old"], edit["new"]))
    right, wrong = simulated(some_facts()), recorded(rendered(trap["hospital"]), str(pack))
    assert wrong.keys() == right.keys()
    assert wrong != right


@pytest.mark.parametrize(("name", "size"), [("simple", 10), ("clinical", 60), ("federated", 250), ("enterprise", 1024)])
def test_it_has_its_number_of_tables_and_none_is_empty(rendered, name, size):
    assert query(rendered(name), "SELECT count(*), min(estimated_size) > 0 FROM duckdb_tables()") == [(size, True)]
    assert len(columns_by_table(rendered(name))) == size
    assert [path.name for path in rendered(name).parent.iterdir()] == ["site.duckdb"]


@each_hospital
def test_every_table_and_column_is_in_the_data_dictionary(rendered, name):
    for catalog in ("duckdb_tables()", "duckdb_columns()"):
        assert not query(rendered(name), f"FROM {catalog} WHERE NOT internal AND coalesce(comment, '') NOT LIKE '%.'")


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [("simple", 1, 1), ("clinical", 0.8, 1), ("federated", 0.01, 0.1), ("enterprise", 0.001, 0.1)],
)
def test_smaller_hospitals_declare_more_of_their_keys(rendered, name, least, most):
    keyed = query(
        rendered(name), "SELECT DISTINCT table_name FROM duckdb_constraints() WHERE constraint_type LIKE '%KEY'"
    )
    assert least <= len(keyed) / len(columns_by_table(rendered(name))) <= most


@each_hospital
def test_its_own_pack_is_recognised(rendered, name):
    columns = columns_by_table(rendered(name))
    assert recognise(lambda table, column: column in columns.get(table, ())) == f"hospital-{name}"


@each_hospital
def test_the_prose_names_only_tables_and_columns_that_exist(rendered, name):
    columns = columns_by_table(rendered(name))
    known = {
        *columns,
        *(one for table in columns for column in columns[table] for one in (column, f"{table}.{column}")),
    }
    spans = re.findall(r"`([^`]+)`", " ".join(prose_by_skill(name).values()))
    named = set(re.findall(r"\b[a-z][a-z0-9_.]+", re.sub(r"'[^']*'", "", " ".join(spans))))
    assert named
    assert not named - known


@each_hospital
def test_the_prose_alone_names_all_that_the_bindings_read(name):
    prose = prose_by_skill(name)
    for section in load_library([f"hospital-{name}"]).sections("Grounding"):
        if section.skill not in prose:
            continue
        required = yaml.safe_load(prose[section.skill].split("---")[1]).get("metadata", {}).get("requires", "")
        words = set(re.findall(r"\w+", " ".join(prose[skill] for skill in (section.skill, *required.split()))))
        site = merged([section], GroundingFacts)
        needed = {code for holds in site.holds.values() for holding in holds.values() for code in holding.codes}
        for binding in site.bindings.values():
            tree = compile_binding(binding, binding.fields.keys() - {"source_row"})
            needed |= {*binding.tables, *re.findall(r'"\w+"\."(\w+)"', tree.sql(identify=True))}
        assert needed <= words, section.skill


def test_enterprise_events_are_three_to_five_joins_from_the_patient():
    lengths = set()
    for binding in grounding_of("hospital-enterprise").bindings.values():
        depth = {binding.table: 0}
        for step in binding.steps:
            if isinstance(step, Join):
                others = set(re.findall(r"(\w+)\.", step.match)) - {step.join}
                depth[step.join] = 1 + depth[others.pop() if others else binding.table]
        if binding.kind not in ("person", "death", "observation_period"):
            lengths.add(depth[binding.fields["patient"].partition(".")[0]])
    assert lengths == {3, 4, 5}


def test_the_same_facts_give_the_same_rows(rendered, tmp_path):
    again = tmp_path / "site.duckdb"
    again.write_text("an older file")
    hospitals.write("federated", some_facts(), again)
    contents = " UNION ALL ".join(f"SELECT CAST(list(t) AS TEXT) FROM {table} t" for table in columns_by_table(again))
    assert sorted(query(again, contents)) == sorted(query(rendered("federated"), contents))


def test_there_are_ninety_different_grounding_tasks_on_tables_that_exist(rendered):
    assert len({(task["hospital"], task["words"]) for task in TASKS}) == len(TASKS) == 90
    tables = {name: columns_by_table(rendered(name)).keys() for name in hospitals.NAMES}
    assert [task for task in TASKS if not set(task["tables"]) <= tables[task["hospital"]]] == []


def test_an_unknown_name_or_a_folder_is_refused_and_nothing_is_left(tmp_path):
    with pytest.raises(InputError, match="simple, clinical, federated, enterprise"):
        hospitals.write("huge", some_facts(), tmp_path / "site.duckdb")
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        hospitals.write("simple", some_facts(), tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
