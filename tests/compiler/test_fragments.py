"""A fragment is one expression over its own binding's tables, and nothing else."""

import pytest

from vtharness.compiler.fragments import parse_fragment
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError

REFUSED = {
    "subquery": ["(SELECT 1)", "SELECT 1", "a IN (SELECT a FROM labs)", "EXISTS (FROM labs)", "a IN other"],
    "several statements": ["1; 2", "a; DROP TABLE labs", "a) OR (1 = 1"],
    "statement": ["DROP TABLE labs", "COPY labs TO 'out.csv'", "PRAGMA version", "SET threads = 1"],
    "unknown function": ["made_up(a)", "LOWER(made_up(a))", "a.made_up()", "getenv('X')"],
    "unknown type": ["CAST(a AS made_up)"],
    "across rows": ["MAX(a)", "ROW_NUMBER() OVER ()", "*", "COLUMNS('a')"],
    "file reader": ["read_csv('a.csv')", "read_text('a.txt')", "read_parquet('a.parquet')", "glob('*')"],
    "clock": [
        *("now()", "today()", "CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "age(a)"),
        *("CAST('now' AS TIMESTAMP)", "DATE 'Today'", "TRY_CAST('now' AS DATE)"),
    ],
    "random": ["random()", "uuid()", "a < 1 OR random() < 0.5"],
    "other table": ["other.a", "elsewhere.labs.a", "COALESCE(a, other.a)"],
}


def parse(text: str):
    return parse_fragment(text, {"labs": "labs", "d": "dictionary"}, frozenset(), DateStyle())


@pytest.mark.parametrize("text", [pytest.param(text, id=f"{why}: {text}") for why in REFUSED for text in REFUSED[why]])
def test_refused(text):
    with pytest.raises(InputError):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "COALESCE(labs.a, d.b, c)",
        "CASE WHEN LOWER(a) IN ('x', 'y') THEN 1 END",
        "CAST(a AS TIMESTAMP) + INTERVAL 1 DAY",
        "a = 'now(); SELECT random()'",
    ],
)
def test_allowed(text):
    assert parse(text)


def test_a_comment_is_dropped():
    assert "remark" not in parse("a /* remark */ + 1 -- remark").sql("duckdb")
