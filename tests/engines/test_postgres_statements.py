"""Each statement of whole studies and of a model's look-ups, on PostgreSQL and on DuckDB with the same typed tables."""

from collections import Counter
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from engines.stores import typed_files

from vtharness import Study, sources
from vtharness.catalog.links import Link
from vtharness.catalog.probes import Probes, rows_of
from vtharness.catalog.tallies import Whose, scanned
from vtharness.sources.postgres import PostgresEngine
from vtharness.study.workspace import Workspace
from vtharness.synth.tutorial import write_tutorial

pytestmark = pytest.mark.slow


def counted(table):
    return Counter(tuple(row.values()) for row in table.to_pylist())


@pytest.fixture(scope="module")
def tutorial(started, tmp_path_factory):
    """Its protocol, and its tables as Parquet and on the server."""
    protocol, claims = write_tutorial(tmp_path_factory.mktemp("tutorial"))
    folder = tmp_path_factory.mktemp("typed")
    for name, rows in typed_files(claims).items():
        pq.write_table(rows, folder / f"{name}.parquet")
    return protocol, folder, started("postgres").copy_of(folder)


@pytest.fixture
def compared(tutorial, monkeypatch):
    """The statements that ran, each of which gave DuckDB's rows and types."""
    ran, on_the_server = [], PostgresEngine.query

    def query(self, tree, inputs={}):  # noqa: B006
        found, expected = on_the_server(self, tree, inputs), duck.query(tree, inputs)
        assert found.schema == expected.schema, tree.sql()[-500:]
        assert counted(found) == counted(expected), tree.sql()[-500:]
        ran.append(found.column_names)
        return found

    monkeypatch.setattr(PostgresEngine, "query", query)
    with closing(sources.connect(tutorial[1])) as duck:
        yield ran


def test_outcomes_generated_covariates_variants_and_explain(tutorial, compared, tmp_path):
    protocol, _, url = tutorial
    study = Study.run(protocol, source=url, out=tmp_path / "study", accept_defaults=True)
    assert len(study.product("estimates"))
    study.explain(study.product("cohort_index")["patient_id"][0].as_py())
    assert {"left_out", "covariate", "verdict", "n_rows"} < {name for names in compared for name in names}


def test_the_look_ups_of_a_model(tutorial, compared, tmp_path):
    with closing(sources.connect(tutorial[2])) as engine, Workspace(tmp_path / "none") as workspace:
        probes = Probes(engine, workspace)
        whose = Whose([Link("drug_exposure", "person_id", "person", "person_id", "skill")], "person_id")
        drugs = scanned(probes, "drug_exposure", {"drug_concept_id": "values"}, whose, containing="1")
        assert probes.row_count("person") >= drugs.patients >= drugs.tallies["drug_concept_id"].values[0].patients > 10
        assert probes.shared_keys(rows_of("drug_exposure", {"patient": "person_id", "code": "drug_concept_id"})) > 0
        assert probes.overlap(rows_of("drug_exposure", {"encounter": "person_id"}), "person", "person_id").share == 1
        assert probes.entries("concept", ["concept_id", "concept_name"], "INFARCTION")
    assert len(compared) == 5
