"""Small FHIR resources, and the plain tables that an export of them gives."""

import json
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from unittest.mock import patch

from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import Binding
from vtharness.sources import Access, Resources, connect

LOINC, SNOMED, ICD10 = "http://loinc.org", "http://snomed.info/sct", "http://hl7.org/fhir/sid/icd-10-cm"
NOON = "2020-06-01T12:00:00-04:00"


def resource(kind, name, /, **elements):
    return {"resourceType": kind, "id": str(name), **elements}


def to(kind, name):
    return {"reference": f"{kind}/{name}"}


def event(kind, name, patient=1, **elements):
    return resource(kind, name, **{"subject": to("Patient", patient)} | elements)


def coded(*codings, text=None):
    listed = [dict(zip(("system", "code", "display"), one, strict=False)) for one in codings]
    return {"coding": listed} | ({"text": text} if text else {})


def amount(value, unit, /, **more):
    return {"value": value, "system": "http://unitsofmeasure.org", "code": unit, **more}


def bundle(*entries, kind="collection", **elements):
    listed = [{"resource": one} if "resourceType" in one else one for one in entries]
    return {"resourceType": "Bundle", "type": kind, "entry": listed, **elements}


def lines(*resources):
    return "".join(json.dumps(one) + "\n" for one in resources)


def export(folder, *resources):
    folder.mkdir(exist_ok=True)
    (folder / "all.ndjson").write_text(lines(*resources), encoding="utf-8")
    return folder


def cells(engine, table, columns):
    """Sorted rows, each as its cells with spaces between and a dash for an empty one."""
    text = " || ' ' || ".join(f"""COALESCE(CAST("{name}" AS TEXT), '-')""" for name in columns.split())
    query = compile_binding(Binding(kind="person", table=table, fields={"patient": text}), ["patient"])
    return sorted(engine.query(query)["patient"].to_pylist())


@contextmanager
def opened_once():
    """Commands share the engine of each export, since reading it again is most of what they cost."""
    with ExitStack() as engines:

        @cache
        def opened(source):
            engine = engines.enter_context(closing(connect(source, Resources(threads=1))))
            engines.enter_context(patch.object(engine, "close"))
            return engine

        with patch.object(Access, "connect", lambda _, source: opened(source)):
            yield


def read(source, table, columns):
    with closing(connect(source)) as engine:
        return cells(engine, table, columns)
