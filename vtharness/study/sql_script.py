"""A revision as a SQL script, for a site that must run it by hand."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from sqlglot import exp

from vtharness.compiler.bindings import source_tables
from vtharness.compiler.products import PRODUCTS
from vtharness.compiler.standalone import VALUES, compile_standalone, labelled
from vtharness.contracts.errors import InputError
from vtharness.contracts.marks import SOURCE_COLUMN
from vtharness.contracts.study import Contracts, Revision, Status
from vtharness.report.text import printable
from vtharness.sources.dialects import DIALECTS
from vtharness.sources.fhir.export import is_fhir
from vtharness.sources.resolving import Names
from vtharness.study import revisions
from vtharness.study.watched import Recorded

_ASSUMED = (
    "The names, codes and units below are those that matched in the study's source when it was read. A spelling, "
    "code or unit that was not there is silently not matched, so on other or newer data, check them first.",
    "The tables mean what the study's skills say.",
    "Times are stored as dates or timestamps, numbers as numbers, and ids as integers or text, of one type in all "
    "tables. A missing cell is null. A time with a zone is read in UTC, unless a skill names the site's zone.",
)
_PLAIN = "The tables are on the search path, and their names and columns can be written in lower case."
_SPELLED = (
    "The tables are in the schemas where the study found them, spelt as they were there. Each is written with its "
    "schema, so the search path plays no part."
)


def sql_script(revision: Revision, status: Status, seen: Recorded, dialect: str, product: str | None) -> str:
    if dialect not in DIALECTS:
        raise InputError(f'There is no dialect "{dialect}". Choose one of: {", ".join(DIALECTS)}.')
    if not revision.state.inputs.is_on_server and is_fhir(Path(revision.state.inputs.source)):
        raise InputError(
            "This study reads FHIR files, whose tables exist only while vtharness runs. No script can read them."
        )
    contracts, _ = revisions.whole(revision)
    offered = [*PRODUCTS, *[VALUES] * bool(labelled(contracts.analysis))]
    if product is not None and product not in offered:
        raise InputError(f'This study\'s script has no product "{product}". Choose one of: {", ".join(offered)}.')
    trees = {name: compile_standalone(contracts, name) for name in ([product] if product else offered)}
    for node in (node for tree in trees.values() for node in tree.walk() if node.comments):
        node.comments = [_inert(text) for text in node.comments or ()]
    form = DIALECTS[dialect]
    spellings = [seen.spelling(table) for tree in trees.values() for table in source_tables(tree)]
    fitting = [one for one in spellings if one and one.dialect == dialect]
    names = Names.untyped(fitting) if fitting == spellings else None
    inputs = revision.state.inputs
    accepts_policies = inputs.is_on_server and "row_security=accept" in inputs.source
    settings = [*(() if accepts_policies else form.every_row), *form.opening]
    head = [
        *_identity(revision, contracts, status),
        f"It only reads, and creates nothing. Each statement stands alone: {', '.join(trees)}. {form.how}",
        "It holds no patient, but its results do.",
        *["It leaves out the named variants."] * bool(contracts.variants),
        "",
        "It assumes:",
        *(f"- {one}" for one in (*_ASSUMED, _SPELLED if names else _PLAIN)),
        "",
        "It reads:",
        *_columns(trees.values()),
    ]
    blocks = [
        "\n".join(map(_comment, head)),
        "\n".join(f"{one};" for one in settings),
        *(f"-- Result: {name}\n{form.written(tree, names)};" for name, tree in trees.items()),
        *(f"{one};" for one in form.closing),
    ]
    return "\n\n".join(blocks) + "\n"


def _identity(revision: Revision, contracts: Contracts, status: Status) -> list[str]:
    standing = f"approved by {status.approval.by}" if status.approval else "not approved"
    return [
        f"Study: {contracts.protocol.title or 'untitled'}",
        f"Revision {revision.number} ({revision.hash}) of {revision.at:%Y-%m-%d}, {standing}. Made with vtharness "
        f"{version('vtharness')}.",
        *["STALE: the protocol, a skill or the source has changed since this revision."] * bool(status.stale),
        "",
    ]


def _columns(trees: Iterable[exp.Query]) -> list[str]:
    """Each table, with its columns, and the type that each is cast to."""
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    for node in (node for tree in trees for node in tree.find_all(exp.Column)):
        if source := node.meta_get(SOURCE_COLUMN):
            kind = ""
            if isinstance(node.parent, exp.Cast):
                kind = " (time)" * node.parent.to.is_type(*exp.DataType.TEMPORAL_TYPES)
                kind += " (number)" * node.parent.to.is_type(*exp.DataType.NUMERIC_TYPES)
            tables[source.table][source.column] = kind or tables[source.table].get(source.column, "")
    return [f"- {name}: {', '.join(map(''.join, sorted(tables[name].items())))}" for name in sorted(tables)]


def _inert(text: str) -> str:
    """Some clients end a statement at any semicolon, fill in ${name}, or join a line that ends in a backslash."""
    return re.sub(r"\$(?=\{)", "$ ", printable(" ".join(text.split()))).replace(";", ",").replace("\\", "/")


def _comment(text: str) -> str:
    hanging = "--   " if text.startswith("- ") else "-- "
    return (
        textwrap.fill(_inert(text), 100, initial_indent="-- ", subsequent_indent=hanging, break_on_hyphens=False)
        or "--"
    )
