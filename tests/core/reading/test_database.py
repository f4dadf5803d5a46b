"""Reading from and writing to real SQLite and PostgreSQL."""

import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote
from uuid import UUID

import pandas as pd
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from linkage_core import Database, InputError, link, read_dataset, synthetic, write_tables
from linkage_core.reading import database
from linkweb.cli import batch, linkclerk
from tests.support.servers import postgres

SECRET = "plum/lan@tern#41"
ODD_NAME = 'x"; DROP TABLE kept; -- 100% :of'


@pytest.fixture(scope="module")
def server():
    with postgres() as url:
        yield url.replace("postgres:", "postgresql+psycopg2:")


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path, monkeypatch):
    """Of an empty database."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(database, "PART_ROWS", 40)
    if request.param == "sqlite":
        return "sqlite:///unit.db"
    url = request.getfixturevalue("server")
    sql(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


def sql(address, statement, rows=None):
    with sa.create_engine(address, poolclass=sa.NullPool).begin() as connection:
        result = connection.execute(sa.text(statement), rows)
        return [*map(tuple, result)] if result.returns_rows else None


def tables(address):
    return sorted(sa.inspect(sa.create_engine(address, poolclass=sa.NullPool)).get_table_names())


def command(*words, **options):
    return CliRunner().invoke(linkclerk, ["link", *words], catch_exceptions=False, **options)


def store_people(address):
    """The same records as typed tables and as CSV files."""
    people = synthetic.two_files(150)
    for side, (name, table) in enumerate({"a": people.a, "b": people.b}.items()):
        born = pd.to_datetime(table["birth_date"], errors="coerce", format="mixed")
        table = pd.DataFrame({
            "id": [str(UUID(int=(2 * n + side + 1) * 7**40)) for n in range(len(table))],
            "given": table["given_name"].str.strip(),
            "surname": table["surname"].str.strip(),
            "born": born.dt.strftime("%Y-%m-%d"),
            "number": [None if x is pd.NaT else str(2**60 + x.day_of_year) for x in born],
            "weight": [None if x is pd.NaT else f"{x.year / 4:g}" for x in born],
        }).fillna("")  # fmt: skip
        table.to_csv(f"{name}.csv", index=False)
        kinds = "id UUID, given TEXT, surname CHAR(40), born DATE, number BIGINT"
        sql(address, f"CREATE TABLE {name} ({kinds}, weight NUMERIC(9, 4))")
        rows = [{k: v or None for k, v in row.items()} for row in table[::-1].to_dict("records")]
        sql(address, f"INSERT INTO {name} VALUES (:{', :'.join(table)})", rows)


def test_typed_tables_give_the_values_and_the_links_of_csv_files(address):
    store_people(address)
    unit = Database(address)
    found = read_dataset(unit.table("a")).values
    assert found[::-1].to_numpy().tolist() == read_dataset("a.csv").values.to_numpy().tolist()
    links = link(unit.table("a"), unit.query("SELECT * FROM b WHERE ':x' NOT LIKE '%y'")).links()
    assert len(links) > 50 and links.equals(link("a.csv", "b.csv").links())


def test_the_command_writes_links_and_entities_back_but_over_nothing(address):
    store_people(address)
    words = f"{address}#a", f"{address}#select * from b", "--out", f"{address}#links"
    words += "--entities", f"{address}#entities", "--write-spec", "spec.toml"
    assert command(*words).exit_code == 0
    run = link("a.csv", "b.csv")
    assert sorted(sql(address, "SELECT * FROM links")) == sorted(map(tuple, run.links().values))
    assert len(sql(address, "SELECT * FROM entities")) == len(run.entities())
    assert "://" not in Path("spec.toml").read_text()
    sql(address, "DELETE FROM links")
    assert '"links" exists' in command(*words).stderr and not sql(address, "SELECT * FROM links")
    sql(address, "CREATE VIEW seen AS SELECT id_a FROM links")
    assert command(*words, "--replace").exit_code == 0
    assert len(sql(address, "SELECT * FROM seen")) == len(run.links())
    assert "already an input" in command(*words[:3], f"{address}#A", "--replace").stderr


@pytest.mark.parametrize("column", ["id", "other"])
def test_a_failure_midway_leaves_every_table_as_it_was(address, column):
    def failing():
        yield pd.DataFrame({"id": ["1"]})
        raise InputError("Midway")

    unit = Database(address)
    write_tables(unit, {"links": pd.DataFrame({"id": ["007", ""]})})
    with pytest.raises(InputError, match="Midway"):
        new = {"links": pd.DataFrame({column: ["new"]}), "entities": failing()}
        write_tables(unit, new, replace=True)
    assert tables(address) == ["links"]
    assert sql(address, "SELECT id FROM links") == [("007",), (None,)]


def test_names_stay_text_and_a_query_changes_nothing(address):
    unit, table = Database(address), pd.DataFrame({"id": ["1"], ODD_NAME: ["x"]})
    write_tables(unit, {"kept": table, ODD_NAME: table})
    assert read_dataset(unit.table(ODD_NAME)).values.to_dict() == table.to_dict()
    for source in unit.table("kept; DROP TABLE kept"), unit.query("DROP TABLE kept"):
        with pytest.raises(InputError, match="cannot be read"):
            read_dataset(source)
    assert tables(address) == ["kept", ODD_NAME]
    with pytest.raises(InputError, match="no order"):
        read_dataset(unit.query("SELECT 1 AS number"))


def test_postgresql_hands_the_rows_over_in_parts(server, monkeypatch):
    """The query would fail at its 90th row, which is never asked for."""
    monkeypatch.setattr(database, "PART_ROWS", 10)
    monkeypatch.setattr(database.limits, "MOST_ROWS", 15)
    query = "SELECT 1 / (90 - n) AS id FROM generate_series(1, 99) n"
    with pytest.raises(InputError, match="limit of 15 rows"):
        read_dataset(Database(server).query(query))


def test_midnight_stays_on_its_day_in_summer_and_in_winter(server):
    unit = Database(f"{server}?options=-c%20timezone%3DEurope/Rome")
    query = "SELECT d::timestamptz AS id FROM unnest('{2020-01-01,2020-07-01}'::date[]) d"
    assert list(read_dataset(unit.query(query)).ids) == ["2020-01-01", "2020-07-01"]


def test_a_batch_is_fetched_here_and_sent_as_a_file(address, monkeypatch):
    def call(server, method, path, files, data):
        Path("sent").write_bytes(files["file"][1].read())
        return {"id": "1", "status": "added"}, 201

    monkeypatch.setattr(batch.Server, "call", call)
    write_tables(Database(address), {"march": pd.DataFrame({"id": ["007"], "age": [41]})})
    words = f"batch {UUID(int=1)} {address}#march --server http://127.0.0.1 --token x --json"
    assert CliRunner().invoke(linkclerk, words.split()).exit_code == 0
    assert read_dataset("sent").values.to_numpy().tolist() == [["007", "41"]]


def test_a_database_that_keeps_nothing_is_refused():
    with pytest.raises(InputError, match="no database address"):
        Database("sqlite://")


def test_a_column_of_sqlite_may_mix_types(tmp_path):
    with pytest.raises(InputError, match="is no file"):
        read_dataset(source := Database(f"sqlite:///{tmp_path}/x.db").table("t"))
    with closing(sqlite3.connect(tmp_path / "x.db")) as file, file:
        file.execute("CREATE TABLE t (id)")
        file.executemany("INSERT INTO t VALUES (?)", [(2**62 + 1,), (2.0,), (0.5,), ("007",)])
    assert list(read_dataset(source).ids) == [str(2**62 + 1), "2", "0.5", "007"]


def test_the_password_comes_from_the_environment_and_is_never_shown(server, monkeypatch, tmp_path):
    rules = Path(sql(server, "SHOW hba_file")[0][0])
    rules.write_text(f"host all ada 127.0.0.1/32 password\n{rules.read_text()}")
    sql(server, f"CREATE ROLE ada LOGIN PASSWORD '{SECRET}'; SELECT pg_reload_conf()")
    address = server.replace("+psycopg2://linkclerk", "://ada")
    whole = address.replace("ada", f"ada:{quote(SECRET, safe='')}")
    people = "SELECT n AS id, md5(n::text) AS name FROM generate_series(1, 30) n"
    out, said = ("--out", str(tmp_path / "links.csv")), []
    for source, variables, works in [
        (address, {"LINKCLERK_DB_PASSWORD": SECRET}, True),
        ("env:UNIT", {"UNIT": whole}, True),
        (address, {"LINKCLERK_DB_PASSWORD": f"{SECRET}!"}, False),
        (whole, {}, False),
        (address.replace("ada", f"ada:{SECRET}"), {}, False),
        ("env:UNIT", {"UNIT": address.replace("ada", f"ada:{SECRET}")}, False),
    ]:
        result = command(f"{source}#{people}", *out, env=variables)
        assert (result.exit_code == 0) == works, result.output
        said.append(result.output)
    for source in Database(whole).query(f"SELECT '{SECRET}'::int"), whole:
        with pytest.raises(InputError) as caught:
            link(source)
        said += traceback.format_exception(caught.value)
    assert not any(part in f"{said} {Database(whole).table('t')!r}" for part in ("plum", "tern#"))


@pytest.mark.parametrize(
    ("start", "module", "package"),
    [("mysql", "MySQLdb", "mysqlclient"), ("mssql+pyodbc", "pyodbc", "pyodbc")],
)
def test_a_missing_driver_is_named(start, module, package, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        read_dataset(Database(f"{start}:///unit").table("people"))


def test_standard_input_is_a_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = synthetic.two_files(100)
    people.b.to_csv("b.csv", index=False)
    given = people.a.to_csv(index=False).encode("utf-16")
    assert command("-", "b.csv", "--out", "links.parquet", input=given).exit_code == 0
    assert pd.read_parquet("links.parquet").equals(link(people.a, people.b).links())
    assert "only one" in command("-", "-", "--out", "x.csv", input=given).stderr
