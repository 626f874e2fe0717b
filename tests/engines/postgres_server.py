"""A real PostgreSQL on loopback, with every setting that could change a result set against us."""

import io
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.csv
import pytest
from engines.stores import Store

PASSWORD = f"reader-{secrets.token_hex(6)}"

_TYPES = {
    "string": "text",
    "large_string": "text",
    "null": "text",
    "int32": "integer",
    "int64": "bigint",
    "double": "double precision",
    "float": "real",
    "bool": "boolean",
    "date32[day]": "date",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=UTC]": "timestamptz",
}
# Turkish sorts unlike code points, and its capital of i is not I.
_CREATE = "--auth=scram-sha-256 --encoding=UTF8 --locale=C --locale-provider=icu --icu-locale=tr-TR --no-sync"
_RUN = "-D data --listen_addresses=127.0.0.1 --unix_socket_directories= --fsync=off --autovacuum=off"
_NO_HEADER = pyarrow.csv.WriteOptions(include_header=False)
_READER = f"""
    CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}';
    REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
    ALTER ROLE reader SET DateStyle = 'German, DMY';
    ALTER ROLE reader SET TimeZone = 'Pacific/Auckland';
    ALTER ROLE reader SET standard_conforming_strings = off;
    ALTER ROLE reader SET extra_float_digits = -5;
    ALTER ROLE reader SET transform_null_equals = on;
    ALTER ROLE reader SET search_path = '';
"""


class Postgres(Store):
    def __init__(self, admin, port):
        self.admin, self.port, self._numbers = admin, port, count(1)

    def url(self, *schemas, account=f"reader:{PASSWORD}"):
        return f"postgresql://{account}@127.0.0.1:{self.port}/postgres?schemas={','.join(schemas)}"

    def schema(self, script=""):
        """A new schema with what the script creates, which `reader` may only read."""
        name = f"site{next(self._numbers)}"
        self.admin.execute(
            f"""CREATE SCHEMA {name}; GRANT USAGE ON SCHEMA {name} TO reader; SET search_path = {name};
            ALTER DEFAULT PRIVILEGES IN SCHEMA {name} GRANT SELECT ON TABLES TO reader; {script}"""
        )
        return name

    def load(self, tables):
        schema = self.schema("".join(f'CREATE TABLE "{name}" ({_columns(rows)});' for name, rows in tables.items()))
        for name, rows in tables.items():
            if len(rows):
                with self.admin.cursor().copy(f'COPY "{name}" FROM STDIN (FORMAT csv)') as copy:
                    for batch in rows.to_batches(100_000):
                        pyarrow.csv.write_csv(batch, text := io.BytesIO(), _NO_HEADER)
                        copy.write(text.getvalue())
            if len(rows) > 1000:
                self.admin.execute(f'ANALYZE "{name}"')
        return self.url(schema)

    def connection(self, url):
        """As the reader, with the source's tables on the search path."""
        address, _, schemas = url.partition("?schemas=")
        return psycopg.connect(address, options=f"-csearch_path={schemas}")


def _columns(rows):
    def kind(arrow):
        return f"numeric({arrow.precision}, {arrow.scale})" if pa.types.is_decimal(arrow) else _TYPES[str(arrow)]

    return ", ".join(f'"{field.name}" {kind(field.type)}' for field in rows.schema)


@contextmanager
def started(_folder):
    """In a folder of its own, since root must run it as another user, who cannot enter pytest's."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="vtharness-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        password, port, process = secrets.token_hex(), _free_port(), {"user": user, "cwd": folder}
        Path(folder, "password").write_text(password)
        create = [initdb, "data", "--username=admin", "--pwfile=password", *_CREATE.split()]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **process)
        run = [Path(initdb).with_name("postgres"), *_RUN.split(), f"--port={port}"]
        with subprocess.Popen(run, stderr=subprocess.DEVNULL, **process) as server:
            try:
                with _once_up(server, f"postgresql://admin:{password}@127.0.0.1:{port}/postgres") as admin:
                    admin.execute(_READER)
                    yield Postgres(admin, port)
            finally:
                server.send_signal(signal.SIGQUIT)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _once_up(server, url):
    for _ in range(1200):
        try:
            return psycopg.connect(url, autocommit=True)
        except psycopg.OperationalError:
            assert server.poll() is None, "PostgreSQL did not start"
            time.sleep(0.05)
    raise TimeoutError("PostgreSQL did not answer")
