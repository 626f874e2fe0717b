"""What an account can read on a PostgreSQL server."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from vtharness.contracts.errors import InputError
from vtharness.sources.engine import Column, Table
from vtharness.sources.postgres_parts import Letters
from vtharness.sources.resolving import Names, Place

Rows = Callable[..., list[tuple[Any, ...]]]

_SCHEMAS = """SELECT nspname FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE')"""
_ASKED_FOR = "SELECT unnest(current_schemas(false)) FROM pg_settings WHERE name = 'search_path' AND source = 'client'"
_TABLES = """SELECT n.nspname, c.relname, CAST(c.oid AS bigint)
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE n.nspname = ANY($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND has_any_column_privilege(c.oid, 'SELECT')"""
# A domain is read as the type under it. Text with a collation of its own is told apart from plain text.
_COLUMNS = """WITH RECURSIVE typed AS (
        SELECT attrelid, attnum, attname, attcollation, atttypid AS type FROM pg_attribute
        WHERE attrelid = ANY(CAST($1 AS oid[])) AND attnum > 0 AND NOT attisdropped
            AND has_column_privilege(attrelid, attnum, 'SELECT')
        UNION ALL SELECT attrelid, attnum, attname, attcollation, typbasetype
        FROM typed JOIN pg_type AS t ON t.oid = type AND typtype = 'd')
    SELECT CAST(attrelid AS bigint), attname,
        CASE WHEN typtype = 'e' THEN 'enum' WHEN attcollation <> typcollation THEN 'collated text'
            ELSE format_type(type, NULL) END,
        coalesce(col_description(attrelid, attnum), '')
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
    def __init__(self, rows: Rows, schemas: Sequence[str]) -> None:
        """With no `schemas`, those of a search path in the address count, or else all."""
        self._rows = rows
        usable = [name for (name,) in rows(_SCHEMAS)]
        named = [name for one in schemas for name in _spelled(one, usable)]
        chosen = named or [name for (name,) in rows(_ASKED_FOR)] or usable
        self._ids: dict[Place, int] = {(schema, table): oid for schema, table, oid in rows(_TABLES, chosen)}
        if not self._ids:
            raise InputError("This account can read no table in the source. It needs USAGE and SELECT.")
        self.names = Names(self._ids.keys, self._describe)

    def _describe(self, place: Place) -> dict[str, str]:
        return {name: stored for _, name, stored, _ in self._rows(_COLUMNS, [self._ids[place]])}

    def tables(self) -> list[Table]:
        names = {oid: name for place, oid in sorted(self._ids.items()) if (name := self.names.name_of(place))}
        ids = list(names)
        columns, keys, references = defaultdict(list), defaultdict(list), defaultdict(list)
        for oid, name, stored, comment in self._rows(_COLUMNS, ids):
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


def _spelled(schema: str, usable: list[str]) -> list[str]:
    if found := [schema] if schema in usable else [name for name in usable if name.casefold() == schema.casefold()]:
        return found
    raise InputError(f"The source has no schema {schema} that this account can use.")
