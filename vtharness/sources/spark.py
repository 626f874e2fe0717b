"""The engine for Spark, through Spark Connect or a live session."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
from sqlglot import exp

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError
from vtharness.contracts.resources import Resources
from vtharness.sources import spark_text
from vtharness.sources.engine import Column, Spelling, Table, with_unreadable
from vtharness.sources.resolving import Names, Place, learning_styles
from vtharness.sources.spark_address import Address, parse
from vtharness.sources.spark_session import Session
from vtharness.sources.spark_sql import spark_sql
from vtharness.sources.spark_steps import INPUT

statements = logging.getLogger("vtharness.sql")


def locate(source: object) -> str:
    return parse(source).located


def connect(source: object, resources: Resources) -> "SparkEngine":
    return SparkEngine(parse(source), resources)


class SparkEngine:
    def __init__(self, address: Address, resources: Resources) -> None:
        self._address, self._session = address, Session(address, resources.timeout)
        self._styles: dict[str, str | None] = {}
        self._handed: dict[str, pa.Table] = {}
        try:
            self._places = self._session.run(self._list_tables)
        except BaseException:
            self.close()
            raise
        self._names = Names(lambda: self._places, lambda place: {one.name: one.type for one in self._describe(place)})

    def close(self) -> None:
        self._session.close()

    def columns(self, table: str) -> frozenset[str] | None:
        return self._names.columns(table)

    def zoned(self, table: str) -> frozenset[str]:
        return self._names.of_type(table, "timestamp")

    def notes(self, table: str) -> tuple[str, ...]:
        return ()

    def whereabouts(self, table: str) -> str:
        return ""

    def spelling(self, table: str) -> Spelling | None:
        return self._names.spelling(table, "spark")

    def catalog(self) -> list[Table]:
        tables = []
        for place in self._places:
            # A broken view that no study uses does no harm.
            with suppress(InputError):
                if name := self._names.name_of(place):
                    columns = (
                        Column(one.name.casefold(), one.type.upper(), one.comment) for one in self._describe(place)
                    )
                    tables.append(Table(name, tuple(columns)))
        return with_unreadable(tables, filter(None, map(self._names.name_of, self._places)))

    def fingerprint(self, table: str) -> str:
        return digest(self._address.server, self._names.fingerprint(table))

    def rereads_cheaply(self) -> bool:
        """Otherwise every row would be shuffled, and not only those that some rule wants."""
        return True

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> pa.Table:
        for name, rows in inputs.items():
            if self._handed.get(name) is not rows:
                self._session.hand_in(INPUT + name, rows)
                self._handed[name] = rows
        schemas = {name: rows.schema for name, rows in inputs.items()}
        return learning_styles(
            lambda one: self._rows(spark_sql(one, self._names, styles=self._styles, inputs=schemas)), tree, self._styles
        )

    def _rows(self, sql: str) -> pa.Table:
        statements.debug("%s", sql)
        rows = self._session.run(lambda spark: spark.sql(sql).toArrow())
        return pa.Table.from_arrays(rows.columns, names=rows.column_names)

    def _list_tables(self, spark: Any) -> list[Place]:
        """With no database named: those of the current one, and the temporary views."""
        catalog, named = spark.catalog.currentCatalog(), self._address.databases
        databases = [(catalog, *name.split("."))[-2:] for name in named] or [(catalog, spark.catalog.currentDatabase())]
        places: list[Place] = []
        for database in dict.fromkeys(databases):
            try:
                rows = spark.sql(f"SHOW TABLES IN {_written(database)}").collect()
            except Exception as error:
                if type(error).__name__ != "AnalysisException":
                    raise
                raise InputError(f"Spark has no database {'.'.join(database)} that this account can read.") from None
            places += [(*database, table) for _, table, is_temporary in rows if not is_temporary]
            places += [(table,) for _, table, is_temporary in rows if is_temporary and not named]
        if not places:
            where = " or ".join(".".join(database) for database in databases)
            raise InputError(f"Spark has no table in {where}. Name the databases that hold the records.")
        return places

    def _describe(self, place: Place) -> list[Column]:
        try:
            fields = self._session.run(lambda spark: spark.table(_written(place)).schema.fields)
        except InputError as error:
            raise InputError(f"{'.'.join(place)}: {error}") from None
        return [Column(one.name, one.dataType.simpleString(), one.metadata.get("comment", "")) for one in fields]


def _written(place: Place) -> str:
    return ".".join(map(spark_text.name, place))
