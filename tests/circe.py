"""Writes Circe's JSON briefly, and has duckcdm generate the cohort that it defines."""

import re
from pathlib import Path

import duckdb
from duckcdm.circe import build_cohort_query
from duckcdm.sqlrender import render, translate

EXACTLY, AT_MOST, AT_LEAST = 0, 1, 2


def item(concept, descendants=True, excluded=False, mapped=False, domain=None):
    flags = {"isExcluded": excluded, "includeDescendants": descendants, "includeMapped": mapped}
    return {"concept": {"CONCEPT_ID": concept, "DOMAIN_ID": domain}, **flags}


def ids(*concepts):
    return [{"CONCEPT_ID": one} for one in concepts]


def number(op, value, extent=None):
    return {"Value": value, "Op": op} | ({} if extent is None else {"Extent": extent})


def window(first, last, **flags):
    """Days from the index. None is all days."""

    def point(day, open_side):
        return {"Coeff": open_side} if day is None else {"Days": abs(day), "Coeff": -1 if day < 0 else 1}

    return {"Start": point(first, -1), "End": point(last, 1), **flags}


def having(kind, count, criteria, first=None, last=0, distinct=None, **others):
    occurrence = {"Type": kind, "Count": count} | ({"IsDistinct": True, "CountColumn": distinct} if distinct else {})
    return {"Criteria": criteria, "StartWindow": window(first, last), "Occurrence": occurrence, **others}


def group(*members, kind="ALL", count=None):
    lists = {"CriteriaList": [], "DemographicCriteriaList": [], "Groups": []}
    for one in members:
        lists["CriteriaList" if "Criteria" in one else "Groups" if "Type" in one else "DemographicCriteriaList"] += [
            one
        ]
    return {"Type": kind, **({} if count is None else {"Count": count}), **lists}


def definition(sets, entries, rules=None, observed=(0, 0), limits=("First", "First", "First"), **others):
    """`sets` holds the items of each concept set by name, and they are numbered from 0."""
    return {
        "ConceptSets": [
            {"id": place, "name": name, "expression": {"items": items}}
            for place, (name, items) in enumerate(sets.items())
        ],
        "PrimaryCriteria": {
            "CriteriaList": entries,
            "ObservationWindow": {"PriorDays": observed[0], "PostDays": observed[1]},
            "PrimaryCriteriaLimit": {"Type": limits[0]},
        },
        "QualifiedLimit": {"Type": limits[1]},
        "ExpressionLimit": {"Type": limits[2]},
        "InclusionRules": [{"name": name, "expression": rule} for name, rule in (rules or {}).items()],
        "CensoringCriteria": [],
        "CollapseSettings": {"CollapseType": "ERA", "EraPad": 0},
        "CensorWindow": {},
        **others,
    }


def load(folder):
    """A folder of CSV files as a typed database."""
    database = duckdb.connect()
    for path in Path(folder).glob("*.csv*"):
        name = path.name.partition(".")[0].lower()
        if not re.match("concept(_anc|_rel|$)|person|observation|visit_occ|drug_e|condition|proc|meas|dev|death", name):
            continue
        rows = database.read_csv(str(path), all_varchar=True, header=True, quotechar='"', escapechar='"')
        types = {"_id": "BIGINT", "_date": "DATE", "_of_birth": "INT", "_supply": "INT", "_count": "INT"}
        types |= {"_id_1": "BIGINT", "_id_2": "BIGINT", "_number": "DOUBLE"}
        cells = []
        for column in map(str.lower, rows.columns):
            kind = next((kind for ending, kind in types.items() if column.endswith(ending)), "TEXT")
            is_text = column in (
                "domain_id",
                "vocabulary_id",
                "concept_class_id",
                "relationship_id",
                "unique_device_id",
            )
            cells.append(f'CAST("{column}" AS {"TEXT" if is_text else kind}) AS "{column}"')
        rows.project(", ".join(cells)).create(name)
    database.execute(
        "CREATE TABLE generated (cohort_definition_id INT, subject_id BIGINT, cohort_start_date DATE, "
        "cohort_end_date DATE)"
    )
    return database


def episodes(database, expression, change=lambda sql: sql):
    """Each person, start and end, by date."""
    sql = build_cohort_query(expression, cdm_schema="main", target_table="main.generated", cohort_id=1)
    database.cursor().execute(change(translate(render(sql), "duckdb")))
    return database.sql(
        "SELECT subject_id::TEXT, cohort_start_date, cohort_end_date FROM generated ORDER BY 2"
    ).fetchall()


def entries(database, expression, change=lambda sql: sql):
    """Each person's first date."""
    return {person: start for person, start, _ in reversed(episodes(database, expression, change))}


def eligible(study):
    """The same of a study."""
    query = "SELECT patient_id, index_time::DATE FROM cohort_index JOIN eligibility USING (patient_id) WHERE eligible"
    with duckdb.connect(study.path / "study.duckdb", read_only=True) as products:
        return dict(products.sql(query).fetchall())
