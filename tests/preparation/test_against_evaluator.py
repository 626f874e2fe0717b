"""Random chains of steps on tables full of ties and gaps, against plain Python."""

import random
import re
from collections import defaultdict
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from vtharness.contracts.resources import Resources
from vtharness.knowledge.facts import PreparationFacts
from vtharness.preparation.tables import Tables
from vtharness.sources import connect

CLASSES = ["inpatient", "emergency"]
COLUMNS = {"visits": ("id", "patient", "began", "ended", "type"), "labs": ("id", "stay", "test", "num", "unit")}


def random_tables(chance):
    def maybe(cell):
        return cell if chance.random() > 0.1 else None

    def moment():
        return datetime(2020, 1, 1) + timedelta(hours=8 * chance.randrange(14))

    def visit(number):
        began, kind = moment(), chance.choice([*CLASSES, "clinic"])
        return number, *map(
            maybe, (chance.randint(1, 6), began, began + timedelta(hours=8 * chance.randint(-1, 4)), kind)
        )

    def lab(number):
        cells = (range(1, 31), "abc", [-9.0, 1.0, 2.0, 4.0, 8.0], "uv")
        return number, *(maybe(chance.choice(among)) for among in cells)

    tables = {"visits": map(visit, range(5, 65)), "labs": map(lab, range(5, 125))}
    return {name: [dict(zip(COLUMNS[name], row, strict=True)) for row in rows] for name, rows in tables.items()}


def random_steps(chance):
    """Each kind at least once."""
    labs, visits = {"table": "labs"}, {"table": "visits"}
    merge = visits | {"step": "merge same day", "id": "id", "patient": "patient", "start": "began", "end": "ended"}
    merge |= {"label": "type", "classes": CLASSES, "pointers": [{"table": "labs", "column": "stay"}]}
    limits = {"column": "num", "label": "test", "sentinels": ["-9"], "limits": [{"of": ["b"], "low": 2, "high": 4}]}
    conversions = [{"of": ["a"], "unit": "u", "to": "v", "factor": 2}, {"unit": "v", "to": "u", "offset": 1}]
    rules = [{"when": "CAST(num AS DOUBLE) > 3", "then": "a"}, {"when": "unit = 'u'", "then": "c"}]
    steps = [
        labs | {"step": "map names", "column": "test", "names": {"c": "a", "a": "b"}},
        labs | {"step": "map units", "column": "unit", "label": "test", "values": ["num"], "conversions": conversions},
        labs | {"step": "infer", "column": "test", "rules": rules},
        labs | limits | {"step": chance.choice(["drop impossible", "blank impossible"])},
        labs
        | {"step": "drop duplicates", "key": chance.sample(COLUMNS["labs"][1:], 3), "ties": ["id"]}
        | {"keep": chance.choice(["first", "last"])},
        visits | {"step": "blank impossible", "column": "ended", "not_before": "began"},
        *(
            merge | {"rule": rule, "touching": chance.random() < 0.5}
            for rule in chance.sample(["first", "last", "longest", "highest class", "span"], 2)
        ),
    ]
    chance.shuffle(steps)
    return [step | {"name": f"s{place}"} for place, step in enumerate(steps)]


def evaluate(step, tables):
    rows = tables[step["table"]]
    if step["step"] == "merge same day":
        return merge(step, tables)
    if step["step"] == "drop duplicates":
        ordered, seen = sorted(rows, key=lambda row: row["id"], reverse=step["keep"] == "last"), set()
        for row in ordered:
            if (key := tuple(row[name] for name in step["key"])) in seen and key != (None,) * 3:
                rows.remove(row)
            seen.add(key)
        return None
    for row in list(rows):
        match step["step"]:
            case "map names":
                row["test"] = step["names"].get(row["test"], row["test"])
            case "map units" if (row["test"], row["unit"]) == ("a", "u"):
                row.update(unit="v", num=None if row["num"] is None else row["num"] * 2)
            case "map units" if row["unit"] == "v":
                row.update(unit="u", num=None if row["num"] is None else row["num"] + 1)
            case "infer" if row["test"] is None:
                row["test"] = "a" if (row["num"] or 0) > 3 else "c" if row["unit"] == "u" else None
            case "blank impossible" if "not_before" in step:
                if row["began"] and row["ended"] and row["ended"] < row["began"]:
                    is_a_bare_date = row["ended"] == row["began"].replace(hour=0)
                    row["ended"] = row["ended"] if is_a_bare_date else None
            case "blank impossible" | "drop impossible" if row["num"] is not None:
                if row["num"] == -9 or (row["test"] == "b" and not 2 <= row["num"] <= 4):
                    row["num"] = None
                    if step["step"] == "drop impossible":
                        rows.remove(row)
    return None


def merge(step, tables):
    groups, reach = defaultdict(list), {}
    for row in sorted(
        (row for row in tables["visits"] if row["patient"] and row["began"]), key=lambda r: (r["began"], r["id"])
    ):
        day = row["began"].date()
        opened, until = reach.get(row["patient"], (day, day))
        opened, until = (opened, until) if day <= until else (day, day)
        reach[row["patient"]] = opened, max(until, row["ended"].date()) if step["touching"] and row["ended"] else until
        groups[row["patient"], opened].append(row)
    ranks = {
        "longest": lambda row: row["began"] - row["ended"] if row["ended"] else timedelta.max,
        "highest class": lambda row: [*CLASSES, row["type"]].index(row["type"]),
    }
    for group in groups.values():
        kept = group[-1] if step["rule"] == "last" else min(group, key=ranks.get(step["rule"], lambda _: 0))
        if step["rule"] == "span":
            kept["ended"] = max((row["ended"] for row in group if row["ended"]), default=None)
        for row in (row for row in group if row is not kept):
            tables["visits"].remove(row)
            for lab in tables["labs"]:
                lab["stay"] = kept["id"] if lab["stay"] == row["id"] else lab["stay"]


def lines(rows, columns):
    return sorted(tuple(re.sub(r"\.0+$", "", str(row[name])) for name in columns) for row in rows)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_a_chain_of_steps_gives_what_plain_python_does(seed, engine, tmp_path):
    chance = random.Random(seed)
    tables, steps = random_tables(chance), random_steps(chance)
    stored = {
        name: (COLUMNS[name], chance.sample([list(row.values()) for row in rows], len(rows)))
        for name, rows in tables.items()
    }
    for step in steps:
        evaluate(step, tables)
    assert len(tables["visits"]) < 50 and len(tables["labs"]) < 120
    with closing(connect(engine(stored, tmp_path / "source"), Resources(threads=1 + seed % 3))) as source:
        prepared = Tables(source, COLUMNS, {}, PreparationFacts(steps=steps).steps)
        for name, columns in COLUMNS.items():
            assert lines(prepared.whole(name).to_pylist(), columns) == lines(tables[name], columns)
