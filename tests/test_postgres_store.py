"""Opening a store on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import SAMPLES, Deltagate
from tests.postgres import free_port, sql

SALES = SAMPLES / "sales.toml"


@pytest.fixture
def dg(postgres, tmp_path):
    with Deltagate(tmp_path, postgres.database()) as program:
        yield program


def test_looking_at_an_empty_database_creates_nothing(dg):
    assert "There is no store at postgresql://127.0.0.1" in dg.refusal("status")
    assert sql(dg.store, "SELECT 1 FROM pg_namespace WHERE nspname LIKE 'deltagate%'") == []


def test_processes_that_start_together_create_one_store(dg_each_store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: dg_each_store.run("activate", SALES), range(8)))
    assert dg_each_store.json("verify")["queues"] == 1


def test_a_newer_store_is_refused(dg):
    dg.run("activate", SALES)
    sql(dg.store, "UPDATE deltagate_store.store_format SET version = 99")
    assert "has store format 99" in dg.refusal("activate", SALES)


def test_a_schema_with_other_tables_is_left_alone(dg):
    sql(dg.store, "CREATE SCHEMA deltagate_store; CREATE TABLE deltagate_store.mine ()")
    assert "not a deltagate store" in dg.refusal("activate", SALES)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'deltagate_store'"
    assert sql(dg.store, tables) == [("mine",)]


def test_a_role_needs_no_more_than_its_schema(dg):
    sql(dg.store, "CREATE ROLE modest LOGIN")
    as_modest = ("--store", dg.store + "?user=modest")
    assert "permission denied" in dg.refusal(*as_modest, "activate", SALES)
    sql(dg.store, "CREATE SCHEMA deltagate_store AUTHORIZATION modest")
    dg.run(*as_modest, "activate", SALES)
    assert dg.json(*as_modest, "verify")["queues"] == 1


@pytest.mark.parametrize("url", [
    "postgresql://me:hush@127.0.0.1:{port}/db",
    "postgresql://127.0.0.1:{port}/db?password=hush",
    "postgresql://me:hush%zz@127.0.0.1:{port}/db",
    "postgresql://me:x@hush@127.0.0.1:{port}/db",
    "postgresql://me:hush/hush@127.0.0.1:{port}/db",
    "postgresql://127.0.0.1:{port}/db?password=x&hush",
    "postgresql://me:hush@[::1:{port}/db",
    "postgersql://me:hush@127.0.0.1:{port}/db",
])
def test_no_error_shows_a_password(dg, url):
    refusal = dg.refusal("--store", url.format(port=free_port()), "activate", SALES)
    assert "postgresql://" in refusal and "hush" not in refusal


def test_verify_finds_a_row_that_its_index_has_lost(dg):
    dg.run("activate", SALES)
    index = "WHERE indexrelid = 'deltagate_store.entries_pkey'::regclass"
    sql(dg.store, f"UPDATE pg_index SET indisready = false {index}")
    sql(dg.store, "INSERT INTO deltagate_store.entries VALUES ('hidden', '')")
    sql(dg.store, f"UPDATE pg_index SET indisready = true {index}")
    assert "The table entries has" in dg.run("verify", status=1).stdout
