"""A folder of CSV and Parquet files, as views in the private DuckDB."""

from contextlib import suppress
from pathlib import Path

import duckdb
from sqlglot import exp

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.marks import SOURCE_TABLE
from vtharness.contracts.resources import Resources
from vtharness.sources import files
from vtharness.sources.duck_errors import without_cells
from vtharness.sources.duck_parsed import Parsed
from vtharness.sources.duck_tables import Relation, Tables, literal, quoted
from vtharness.sources.engine import Column, Table, with_unreadable


class Folder(Tables):
    def __init__(self, path: Path, db: duckdb.DuckDBPyConnection, scratch: Path, resources: Resources) -> None:
        self._db, self._scratch = db, scratch
        self._files = files.find_tables(path.resolve())
        if not self._files:
            raise InputError(f"The source {path} holds no CSV, CSV.gz or Parquet file, and no FHIR JSON.")
        self._views: dict[str, Relation] = {}
        self._seen_as: dict[str, str] = {}
        self._originals: dict[Path, Path] = {}
        paths = [literal(path) for same in self._files.values() for table in same for path in table]
        db.execute(f"SET allowed_paths = [{', '.join(paths)}]")
        self._parsed = Parsed(db, resources)

    def find(self, name: str) -> Relation | None:
        if name not in self._views and (paths := self._paths(name)):
            self.fingerprint(name)
            try:
                self._views[name] = self._view(name, paths)
            except duckdb.Error as error:
                raise without_cells(error, str(paths[0])) from None
        return self._views.get(name)

    def catalog(self) -> list[Table]:
        tables = []
        for name in sorted(self._files):
            # A broken file that no study uses does no harm.
            with suppress(InputError):
                first = self._paths(name)[0]
                if first.suffix.lower() == ".parquet" and (found := self.find(name)):
                    columns = [Column(column, stored) for column, stored in found.types.items()]
                else:
                    columns = [Column(one.strip().casefold(), "") for one in files.csv_layout(first).header]
                tables.append(Table(name, tuple(column for column in columns if column.name)))
        return with_unreadable(tables, self._files)

    def fingerprint(self, name: str) -> str:
        found = files.fingerprint(self._paths(name))
        # A copy must not outlive what it was made from.
        if self._seen_as.get(name, found) != found:
            self._views.pop(name, None)
        self._seen_as[name] = found
        return found

    def prepare(self, tree: exp.Query) -> None:
        names = (name for table in tree.find_all(exp.Table) if (name := table.meta_get(SOURCE_TABLE)))
        self._parsed.use(found.relation.name for name in names if (found := self.find(name.casefold())))

    def close(self) -> None:
        self._parsed.close()

    def is_columnar(self) -> bool:
        return all(path.suffix.lower() == ".parquet" for name in self._views for path in self._paths(name))

    def has_loose_ids(self, stored: str) -> bool:
        return stored == "VARCHAR"

    def explained(self, error: duckdb.Error) -> VtharnessError:
        message = str(error)
        for copy, path in self._originals.items():
            message = message.replace(str(copy), str(path))
        return without_cells(type(error)(message))

    def _paths(self, name: str) -> list[Path]:
        same = self._files.get(name.rpartition(".")[2], [])
        if len(same) > 1:
            raise InputError(
                f"Both {same[0][0]} and {same[1][0]} could be the table {name}. Move one out of the source."
            )
        return same[0] if same else []

    def _view(self, name: str, paths: list[Path]) -> Relation:
        reads = [
            f"read_parquet({literal(path)})"
            if path.suffix.lower() == ".parquet"
            else _read_csv(path, self._content_of(path))
            for path in paths
        ]
        rows = " UNION ALL BY NAME ".join(f"FROM {read}" for read in reads)
        described = self._db.execute(f"DESCRIBE {rows}").fetchall()
        columns = {column.strip().casefold(): (column, stored) for column, stored, *_ in described}
        renamed = ", ".join(f"{quoted(column)} AS {quoted(clean)}" for clean, (column, _) in columns.items() if clean)
        view = exp.table_(f"file:{name}", quoted=True)
        query = f"SELECT {renamed} FROM ({rows})"
        self._db.execute(f"CREATE OR REPLACE VIEW {view.sql('duckdb')} AS {query}")
        if all(path.suffix.lower() != ".parquet" for path in paths):
            self._parsed.offer(view.name, query, paths)
        return Relation(view, {clean: stored for clean, (_, stored) in columns.items()})

    def _content_of(self, path: Path) -> Path:
        """DuckDB reads only strict UTF-8, so a file saved otherwise is read from a private copy."""
        if (content := files.tidied(path)) is None:
            return path
        copy = self._scratch / f"tidied-{len(self._originals)}.csv"
        copy.write_bytes(content)
        self._originals[copy] = path
        return copy


def _read_csv(path: Path, content: Path) -> str:
    """Every column is text, so that the code 0389 stays 0389."""
    layout = files.csv_layout(path)
    names = [name.strip().casefold() or f"column {place}" for place, name in enumerate(layout.header)]
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two columns of one name, or no header.")
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
    trimmed = ", ".join(f"read_code({quoted(name)}) AS {quoted(name)}" for name in names)
    return (
        f"""(SELECT {trimmed} FROM read_csv({literal(content)}, quote = '"', escape = '"', """
        "auto_detect = false, header = true, "
        f"delim = {literal(layout.separator)}, skip = {layout.lines_above}, columns = {{{columns}}}))"
    )
