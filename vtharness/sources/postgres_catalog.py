"""What a PostgreSQL server holds, and what of it an account can read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from vtharness.contracts.errors import AccessError, InputError
from vtharness.contracts.marks import SOURCE_COLUMN, SOURCE_TABLE
from vtharness.sources.engine import Column, Table
from vtharness.sources.postgres_parts import Letters
from vtharness.sources.resolving import Names, Place

Rows = Callable[..., list[tuple[Any, ...]]]

_SCHEMAS = """SELECT nspname, has_schema_privilege(oid, 'USAGE') FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'"""
_ASKED_FOR = "SELECT unnest(current_schemas(false)) FROM pg_settings WHERE name = 'search_path' AND source = 'client'"
_TABLES = """SELECT n.nspname, c.relname, CAST(c.oid AS bigint), has_any_column_privilege(c.oid, 'SELECT')
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE n.nspname = ANY($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition"""
# A domain is read as the type under it. Text with a collation of its own is told apart from plain text.
_COLUMNS = """WITH RECURSIVE typed AS (
        SELECT attrelid, attnum, attname, attcollation, atttypid AS type FROM pg_attribute
        WHERE attrelid = ANY(CAST($1 AS oid[])) AND attnum > 0 AND NOT attisdropped
        UNION ALL SELECT attrelid, attnum, attname, attcollation, typbasetype
        FROM typed JOIN pg_type AS t ON t.oid = type AND typtype = 'd')
    SELECT CAST(attrelid AS bigint), attname,
        CASE WHEN typtype = 'e' THEN 'enum' WHEN attcollation <> typcollation THEN 'collated text'
            ELSE format_type(type, NULL) END,
        coalesce(col_description(attrelid, attnum), ''), has_column_privilege(attrelid, attnum, 'SELECT')
    FROM typed JOIN pg_type AS t ON t.oid = type AND typtype <> 'd' ORDER BY attrelid, attnum"""
_COMMENTS = """SELECT CAST(objoid AS bigint), description FROM pg_description
    WHERE classoid = CAST('pg_class' AS regclass) AND objsubid = 0 AND objoid = ANY(CAST($1 AS oid[]))"""
_KEYS = """SELECT CAST(conrelid AS bigint), own.attname, CAST(confrelid AS bigint), other.attname FROM pg_constraint
    JOIN pg_attribute AS own ON (own.attrelid, own.attnum) = (conrelid, conkey[1])
    LEFT JOIN pg_attribute AS other ON (other.attrelid, other.attnum) = (confrelid, confkey[1])
    WHERE conrelid = ANY(CAST($1 AS oid[])) AND contype IN ('p', 'u', 'f') AND cardinality(conkey) = 1
        AND has_column_privilege(conrelid, conkey[1], 'SELECT')
        AND (contype <> 'f' OR has_column_privilege(confrelid, confkey[1], 'SELECT'))
    ORDER BY 1, 2, 3"""
# The first three change case letter by letter, as DuckDB does.
_COLLATIONS = ["pg_c_utf8", "C.utf8", "en_US.utf8", "und-x-icu", "default"]
_LETTERS = """SELECT collname, current_setting('server_encoding') FROM pg_collation
    WHERE collname = ANY($1) AND to_regcollation(quote_ident(collname)) = oid
    ORDER BY array_position($1, CAST(collname AS text)) LIMIT 1"""
_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def letters(rows: Rows) -> Letters:
    ((collation, encoding),) = rows(_LETTERS, _COLLATIONS)
    is_latin = encoding.startswith(("LATIN", "WIN12"))
    return Letters(collation, _SPACES if encoding == "UTF8" else " \xa0" if is_latin else " ")


class Catalog:
    """What is not granted still has its name here, or a study would go on as if the site did not record it."""

    def __init__(self, rows: Rows, schemas: Sequence[str]) -> None:
        """With no `schemas`, those of a search path in the address count, or else all."""
        self._rows = rows
        self._is_usable: dict[str, bool] = dict(rows(_SCHEMAS))
        usable = [name for name, is_usable in self._is_usable.items() if is_usable]
        named = [name for one in schemas for name in _spelled(one, usable)]
        chosen = named or [name for (name,) in rows(_ASKED_FOR)] or usable
        found = rows(_TABLES, chosen)
        self._ids: dict[Place, int] = {(schema, table): oid for schema, table, oid, _ in found}
        self._granted: set[Place] = {(schema, table) for schema, table, _, is_granted in found if is_granted}
        self._denied_columns: dict[Place, set[str]] = {}
        if not self._granted:
            raise InputError("This account can read no table in the source. It needs USAGE and SELECT.")
        # A site may grant a view in place of the table whose name it has.
        taken = {table.casefold() for _, table in self._granted}
        places = [place for place in self._ids if place in self._granted or place[-1].casefold() not in taken]
        self.names = Names(lambda: places, self._describe)

    def _describe(self, place: Place) -> dict[str, str]:
        found = self._rows(_COLUMNS, [self._ids[place]])
        self._denied_columns[place] = {name for _, name, _, _, is_granted in found if not is_granted}
        return {name: stored for _, name, stored, _, _ in found}

    def require_grants(self, tree: exp.Query) -> None:
        for node in tree.find_all(exp.Table):
            if (table := node.meta_get(SOURCE_TABLE)) and (place := self.names.place(table)) not in self._granted:
                raise _denied(f"The table {'.'.join(place)}")
        for column in tree.find_all(exp.Column):
            if source := column.meta_get(SOURCE_COLUMN):
                place, (spelled, _) = self.names.place(source.table), self.names.column(source)
                if spelled in self._denied_columns[place]:
                    raise _denied(f"The column {spelled} of the table {'.'.join(place)}")

    def whereabouts(self, table: str) -> str:
        for schema, name, _, is_granted in sorted(self._rows(_TABLES, list(self._is_usable))):
            if table.casefold() in (name.casefold(), f"{schema}.{name}".casefold()):
                if not self._is_usable[schema] or not is_granted:
                    return f"{schema}.{name} exists, but this account may not read it"
                return f"{schema}.{name} exists, but the address does not name {schema} in `schemas=`"
        return ""

    def tables(self) -> list[Table]:
        names = {self._ids[place]: name for place in sorted(self._granted) if (name := self.names.name_of(place))}
        ids = list(names)
        columns, keys, references = defaultdict(list), defaultdict(list), defaultdict(list)
        for oid, name, stored, comment, is_granted in self._rows(_COLUMNS, ids):
            if is_granted:
                columns[oid].append(Column(name.casefold(), stored.upper(), comment))
        for oid, own, target, its_column in self._rows(_KEYS, ids):
            if not target:
                keys[oid].append(own.casefold())
            elif target in names:
                references[oid].append((own.casefold(), names[target], its_column.casefold()))
        comments: dict[int, str] = dict(self._rows(_COMMENTS, ids))
        return [
            Table(name, tuple(columns[oid]), comments.get(oid, ""), tuple(keys[oid]), tuple(references[oid]))
            for oid, name in names.items()
        ]


def _denied(what: str) -> AccessError:
    return AccessError(
        f"{what} exists, but this account may not read it, and the study needs it. Ask for SELECT on it."
    )


def _spelled(schema: str, usable: list[str]) -> list[str]:
    if found := [schema] if schema in usable else [name for name in usable if name.casefold() == schema.casefold()]:
        return found
    raise InputError(f"The source has no schema {schema} that this account can use.")
