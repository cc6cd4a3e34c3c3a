"""Table CDC beside concurrent writers, with its jobs killed at random moments."""

import os
import random
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pymysql
import pytest

from tests.cdc import ABR, ORDERS, WAYS, Cdc, cdc_fixture, on  # noqa: F401
from tests.extractions import Database
from tests.harness import SEED, Deltagate
from tests.postgres import wait_until

ROWS = 6000
KILLS = 30
CLASHES = (sqlite3.IntegrityError, psycopg2.IntegrityError, psycopg2.errors.DeadlockDetected,
           pymysql.IntegrityError, pymysql.OperationalError)


def write(cdc, seed, done):
    """Commits and rolls back random transactions. Returns how many it has committed."""
    chance, commits = random.Random(seed), 0
    insert = "INSERT INTO" if cdc.engine == "postgresql" else "REPLACE INTO"

    def statement():
        one, other = (chance.randrange(chance.choice([40, 2 * ROWS])) for _ in range(2))
        amount, note = chance.randrange(-500, 1000), f"'g{chance.randrange(7)}'"
        return chance.choice([
            f"{insert} t VALUES ({one}, {note}, {amount})",
            f"UPDATE t SET amount = amount + {amount} WHERE id BETWEEN {one} AND {one + 3}",
            f"UPDATE t SET note = {note} WHERE id = {one}",
            f"UPDATE t SET id = {other} WHERE id = {one}",
            f"DELETE FROM t WHERE id = {one}"])

    with closing(cdc.connect()) as connection:
        cursor = connection.cursor()
        while not done.wait(0.003):
            cursor.execute("BEGIN IMMEDIATE" if cdc.engine == "sqlite" else "BEGIN")
            try:
                for _ in range(chance.randint(1, 4)):
                    cursor.execute(statement())
                if cdc.engine != "sqlite":
                    time.sleep(chance.choice([0, 0, 0, 0.03]))  # so that others overtake it
                end = chance.choice(["COMMIT"] * 5 + ["ROLLBACK"])
            except CLASHES:
                end = "ROLLBACK"
            cursor.execute(end)
            commits += end == "COMMIT"
    return commits


def run_and_kill(dg, names, chance):
    """Kills jobs at ever different moments of their lives. Returns how many it has killed."""
    kills, patience = 0, dict.fromkeys(names, 0.03)
    for _ in range(20 * KILLS):
        name = chance.choice(names)
        job = dg.start("run", name, stderr=subprocess.PIPE)
        try:
            errors = job.communicate(timeout=chance.uniform(0.3, 1) * patience[name])[1]
            assert job.returncode == 0, errors
            patience[name] *= 0.7
        except subprocess.TimeoutExpired:
            job.kill()
            job.communicate()
            patience[name] *= 1.25
            kills += 1
        if kills == KILLS:
            break
    return kills


@pytest.mark.parametrize("way, store", [(way, "sqlite") for way in WAYS] + [
    ("postgresql-triggers", "postgresql"), ("sqlite-compare", "postgresql")])
def test_the_replica_and_the_totals_end_equal_to_the_source(request, tmp_path, way, store):
    print("seed", SEED)
    server = request.getfixturevalue("postgres")
    with Deltagate(tmp_path, server.database() if store == "postgresql" else None) as dg:
        cdc = Cdc(dg, way, request.getfixturevalue)
        totals = Database(server.database())
        cdc.sql(ORDERS, "INSERT INTO t VALUES " + ", ".join(
            f"({2 * i}, 'g{i % 7}', {i})" for i in range(ROWS)))
        done = threading.Event()
        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(write, cdc, SEED + i, done) for i in range(3)]
            try:
                # Small packages make a round take several commits.
                cdc.watch(package_size=90)
                cdc.watch("totals", totals.table("totals", key=["note"]), where=["amount > 0"],
                          package_size=70, **ABR)
                assert run_and_kill(dg, ["copy", "totals"], random.Random(SEED)) == KILLS
                cdc.run("copy")
                cdc.run("totals")
                assert run_and_kill(dg, ["copy", "totals"], random.Random(SEED + 1)) == KILLS
            finally:
                done.set()
        assert all(writer.result() > 0 for writer in writers)
        cdc.assert_in_step()
        cdc.run("totals")
        assert totals.sql("SELECT note, _count, amount FROM totals ORDER BY 1") == cdc.sql(
            "SELECT note, count(*), sum(amount) FROM t WHERE amount > 0 GROUP BY note ORDER BY 1")


@on("sqlite-triggers", "sqlite-compare")
def test_a_load_that_is_killed_while_it_is_staged_leaves_no_record_behind(cdc):
    rows = 30000
    cdc.sql(ORDERS, f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows}) "
                    "INSERT INTO t SELECT i, hex(randomblob(500)), i FROM n")
    cdc.watch_into_files(**ABR)
    job = cdc.dg.start("run", "files")
    wait_until(lambda: os.stat(cdc.dg.store).st_size > 3e6)
    job.kill()
    job.wait()
    cdc.sql("DELETE FROM t WHERE id <= 10")
    records = cdc.records()
    assert [one["_seq"] for one in records] == list(range(1, len(records) + 1))
    assert sum(one["amount"] for one in records) == sum(range(11, rows + 1))
