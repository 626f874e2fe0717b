"""The steps that put a site's rows into shape."""

from contextlib import closing

import pytest

from vtharness import InputError
from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import Binding, Filter, Join, Latest, Unnest
from vtharness.sources import connect

VERSIONS = """person,entry,version,status,code
p1,a,1,final,old
p1,a,2,final,new
p1,b,1,final,tied one
p1,b,1,final,tied two
p1,c,,final,unnumbered
p1,c,1,final,numbered
p2,a,1,final,same key
p2,d,1,final,withdrawn
p2,d,2,void,voided
"""
LATEST = Latest(latest="CAST(version AS INT)", per=("person", "entry"))
NOT_VOID = Filter(where="status <> 'void'")
CURRENT = {"new", "tied one", "tied two", "numbered", "same key"}
LISTS = 'person,codes\np1,"E11; I10 ;N18"\np2,J45\np3,\n'


@pytest.fixture
def codes(tmp_path):
    def run(table: str, *steps) -> list[tuple[str, str]]:
        (tmp_path / "notes.csv").write_text(table)
        fields = {"patient": "person", "time": "NULL", "code": "code"}
        binding = Binding(kind="diagnosis", table="notes", steps=steps, fields=fields)
        with closing(connect(str(tmp_path))) as engine:
            rows = engine.query(compile_binding(binding, ["patient", "code"])).to_pylist()
        return sorted((row["patient"], row["code"]) for row in rows)

    return run


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param((LATEST,), CURRENT | {"voided"}, id="versions that tie are all kept"),
        pytest.param((LATEST, NOT_VOID), CURRENT, id="a voided version does not revive an older one"),
        pytest.param((NOT_VOID, LATEST), CURRENT | {"withdrawn"}, id="an earlier filter hides versions"),
    ],
)
def test_latest_keeps_the_last_version_of_each_key(codes, steps, expected):
    assert sorted(code for _, code in codes(VERSIONS, *steps)) == sorted(expected)


@pytest.mark.parametrize(
    "step",
    [
        Latest(latest="CAST(version AS INT)", per=("person",)),
        Latest(latest="CAST(saved AS TIMESTAMP)", per=("person",)),
        Latest(latest="CAST(saved AS TIMESTAMP)", per=("person", "CAST(saved AS DATE)")),
    ],
    ids=["number", "time", "key"],
)
def test_latest_can_cast_the_text_of_a_file(codes, step):
    table = "person,version,saved,code\np1,9,2020-01-01 08:00:00,old\np1,10,2020-01-01 09:00:00,new\n"
    assert codes(table, step) == [("p1", "new")]


def test_unnest_gives_a_row_for_each_trimmed_item(codes):
    found = codes(LISTS, Unnest(unnest="codes", separator=";", into="code"))
    assert found == [("p1", "E11"), ("p1", "I10"), ("p1", "N18"), ("p2", "J45")]


def test_a_filter_reads_the_unnested_item(codes):
    steps = Unnest(unnest="codes", separator=";", into="code"), Filter(where="code = 'I10'")
    assert codes(LISTS, *steps) == [("p1", "I10")]


@pytest.mark.parametrize("separator", ["|", ".", "'", "--"])
def test_a_separator_is_plain_text(codes, separator):
    found = codes(f"person,codes\np1,A{separator}B\n", Unnest(unnest="codes", separator=separator, into="code"))
    assert found == [("p1", "A"), ("p1", "B")]


def test_only_the_latest_list_is_unnested(codes):
    table = "person,entry,version,codes\np1,a,1,A;B\np1,a,2,B;C\n"
    assert codes(table, LATEST, Unnest(unnest="codes", separator=";", into="code")) == [("p1", "B"), ("p1", "C")]


def test_latest_refuses_to_sort_text(codes):
    with pytest.raises(InputError, match="9 comes after 10"):
        codes(VERSIONS, Latest(latest="version", per=("person",)))


def test_ids_join_although_one_file_saved_them_as_decimals(codes, tmp_path):
    (tmp_path / "wards.csv").write_text("ward_id\n7\n")
    join = Join(join="wards", match="wards.ward_id = ward_id", required=True)
    assert codes("person,ward_id,code\np1,7.0,kept\np2,8.0,dropped\n", join) == [("p1", "kept")]
