"""What an account may not see never passes for what a site does not record."""

from contextlib import closing

import pytest
from engines.test_postgres import cells, column_of
from studies import Site, document

from vtharness import Study, sources
from vtharness.compiler.bindings import compile_binding, without_absent_options
from vtharness.contracts.bindings import Binding
from vtharness.contracts.errors import AccessError

OUTCOME = "\n## Outcomes\n- Primary: Any platelet count below 100 x 10^9/L within 30 days\n"


@pytest.fixture
def server(started):
    return started("postgres")


@pytest.fixture
def run(server, tmp_path):
    """Runs a study whose outcome alone needs the laboratory, after a script has changed the server."""
    site = Site.make(tmp_path / "site")
    site.protocol.write_text(document(exclusion=()) + OUTCOME)
    url = server.copy_of(site.source)

    def after(script, **options):
        server.admin.execute(script)
        return Study.run(site.protocol, source=url, out=tmp_path / "study", skills=[site.pack], **options)

    return after


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("REVOKE ALL ON lab_results FROM reader", r"table \w+\.lab_results exists"),
        (
            "REVOKE ALL ON people FROM reader; GRANT SELECT (person, born, sex) ON people TO reader",
            "column died of the table",
        ),
        ("ALTER TABLE lab_results ENABLE ROW LEVEL SECURITY", "Row-level security .*lab_results"),
    ],
)
def test_no_default_gets_past_what_is_withheld(run, script, named):
    with pytest.raises(AccessError, match=named):
        run(script, accept_defaults=True)


@pytest.mark.slow
def test_a_question_says_that_a_table_is_in_a_schema_that_was_not_named(run):
    study = run("CREATE SCHEMA a_lab; GRANT USAGE ON SCHEMA a_lab TO reader; ALTER TABLE lab_results SET SCHEMA a_lab")
    said = "a_lab.lab_results exists, but the address does not name a_lab"
    assert any(said in question.text for question in study.status().questions)


def test_an_optional_column_that_is_not_granted_is_not_dropped(server):
    schema = server.schema(
        "CREATE TABLE t (c int, u text); REVOKE ALL ON t FROM reader; GRANT SELECT (c) ON t TO reader"
    )
    fields = {"patient": "c", "unit": "u", "name": "absent"}
    binding = Binding.model_construct(kind="measurement", table="t", fields=fields, optional=("unit", "name"))
    with closing(sources.connect(server.url(schema))) as engine:
        kept = without_absent_options(binding, engine.columns)
        assert set(kept.fields) == {"patient", "unit"}
        with pytest.raises(AccessError, match="column u of the table"):
            engine.query(compile_binding(kept, kept.fields))


def test_a_view_that_is_granted_stands_for_a_table_of_its_name_that_is_not(server):
    raw = server.schema(column_of("int", 1) + "; REVOKE ALL ON t FROM reader")
    safe = server.schema(f"CREATE VIEW t AS TABLE {raw}.t")
    with closing(sources.connect(server.url(raw, safe))) as engine:
        assert cells(engine, "t", patient="c") == [1]
        assert engine.whereabouts(f"{raw}.t") == f"{raw}.t exists, but this account may not read it"


def test_a_policy_hides_rows_only_if_the_address_accepts_it(server):
    schema = server.schema(
        f"""{column_of("int", 1, 2)}; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (c = 1);
        CREATE VIEW whole AS TABLE t; CREATE VIEW invoked WITH (security_invoker) AS TABLE t;
        CREATE VIEW owned AS TABLE t; ALTER VIEW owned OWNER TO reader"""
    )
    url = server.url(schema)
    with closing(sources.connect(url)) as plain, closing(sources.connect(f"{url}&row_security=accept")) as accepting:
        assert cells(plain, "whole", patient="c") == [1, 2]
        for table in ("t", "invoked", "owned"):
            with pytest.raises(AccessError, match="row_security=accept"):
                cells(plain, table, patient="c")
            assert cells(accepting, table, patient="c") == [1]
