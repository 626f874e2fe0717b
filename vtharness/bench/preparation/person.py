"""The simulated person, who answers what the task's truth settles and never rewords a request."""

import re

from vtharness.bench.preparation.faults import STALE
from vtharness.bench.preparation.site import Site

# The role in the schema of each part that a question may ask for.
_PARTS = {
    "labs": {"label": "test", "time": "taken", "id": "lab"},
    "encounters": {"time": "start", "id": "encounter", "label": "class"},
}
_TOPICS = {"rule": "which rule", "classes": "classes .* rank", "sentinels": "what is impossible"}


def answered(request: str, question: str, site: Site) -> str | None:
    """The request with the answer in it, in the form that the question asks for."""
    schema, asked = site.schema, question.casefold()
    if STALE in request and STALE in asked:
        return request.replace(STALE, schema.names["value"])
    for topic, pattern in _TOPICS.items():
        if (known := site.template.knows.get(topic)) and re.search(pattern, asked):
            return known.format_map(schema.names) if topic == "sentinels" else _with(request, known)
    for table, parts in _PARTS.items():
        name = schema.tables[table]
        if found := re.search(rf'which column of {re.escape(name.casefold())} is .*"using column as the (\w+)"', asked):
            column = schema.columns[table].get(parts.get(found[1], found[1]))
            return column and _with(request, f"using `{column}` as the {found[1]}")
    if "which table" in asked and len(meant := _tables_meant(site)) == 1:
        return _with(request, f"in `{schema.tables[meant.pop()]}`")
    return None


def _tables_meant(site: Site) -> set[str]:
    on_encounters = ("merge", "classes", "ends")
    return {"encounters" if rule[0].endswith(on_encounters) else "labs" for rule in site.template.rules}


def _with(request: str, answer: str) -> str:
    return f"{request.rstrip('.?')}, {answer}"
