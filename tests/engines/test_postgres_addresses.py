"""A password opens the server, and no address or error repeats it."""

import subprocess
import sys
from contextlib import closing

import pytest

from vtharness import sources
from vtharness.cli.main import main
from vtharness.contracts.errors import InputError


@pytest.fixture
def server(started):
    return started("postgres")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:se@cr3t@HOST/postgres",
        "postgresql+psycopg://ann:se%40cr3t@HOST/postgres",
        "POSTGRES://ann@HOST/postgres?password=se%40cr3t&sslpassword=cr3t",
        "postgresql+psycopg2://ann:se%40cr3t@HOST/postgres",
        "postgresql://ann@HOST/postgres",
    ],
)
def test_the_password_comes_from_the_url_or_a_file(server, address, tmp_path, monkeypatch):
    schema = server.schema(
        """DROP ROLE IF EXISTS ann; CREATE ROLE ann LOGIN PASSWORD 'se@cr3t' IN ROLE reader; CREATE TABLE t (c int)"""
    )
    (passwords := tmp_path / "pgpass").write_text("" if "cr3t" in address else "*:*:*:ann:se@cr3t\n")
    passwords.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(passwords))
    url = address.replace("HOST", f"127.0.0.1:{server.port}")
    assert sources.locate(url) == f"postgresql://ann@127.0.0.1:{server.port}/postgres"
    with closing(sources.connect(url)) as engine:
        assert engine.columns(f"{schema}.t") == {"c"}


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://reader:se/cr3t@HOST/postgres",
        "postgresql://reader:cr3t@HOST/postgres?sslmode=sometimes",
        "postgresql://reader:cr3t@HOST/postgres?connect_timeout=soon",
    ],
)
def test_a_failed_connection_does_not_repeat_the_password(server, address):
    with pytest.raises(InputError, match=r"127\.0\.0\.1") as refusal:
        sources.connect(address.replace("HOST", f"127.0.0.1:{server.port}"))
    assert "cr3t" not in str(refusal.value)
    assert refusal.value.__context__ is None


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:cr3t/ehr",
        "postgresql://ann:a@cr3t/b@host/ehr",
        "postgresql://host:5432/ehr?password=a@cr3t",
        "postgresql://ann/cr3t@host/ehr",
        "postgresql://host/ehr?password=a&cr3t=b",
        "postgresql://host/ehr?PASSWORD=cr3t",
        "postgresql://host/ehr;password=cr3t",
        "postgresql://host/ehr?sslmode=require?password=cr3t",
        "postgresql:/ann:cr3t@host/ehr",
        "postgresql://host/ehr?row_security=cr3t",
        "jdbc:postgresql://host/ehr?password=cr3t",
        "host=host password=cr3t",
        "ann:cr3t@host/ehr",
    ],
)
def test_an_unclear_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError) as refusal:
        sources.locate(address)
    assert "cr3t" not in str(refusal.value)


def test_an_unknown_option_is_named_unless_it_may_be_the_rest_of_a_password():
    with pytest.raises(InputError, match="the option `schema`"):
        sources.locate("postgresql://host/ehr?schema=x")
    with pytest.raises(InputError, match="has an option that"):
        sources.locate("postgresql://host/ehr?password=a&horse=b")


def test_a_misplaced_url_is_not_repeated(capsys):
    with pytest.raises(SystemExit):
        main(["status", "study", "--source", "postgresql://ann:cr3t@host/ehr"])
    assert "cr3t" not in capsys.readouterr().err


@pytest.mark.slow
def test_files_need_no_driver(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n")
    program = "import sys; from vtharness import sources; sources.connect(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True, check=True)
    assert not {"sqlalchemy", "psycopg", "pyspark"} & set(loaded.stdout.split())
