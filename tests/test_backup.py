"""backup, verify and migrate, and a store that is damaged or cannot grow."""

import random
import resource
import sqlite3
import stat
import subprocess
from contextlib import closing

from tests.harness import SEED, Deltagate
from tests.numbered import Senders, definition, fault, post, receipt
from tests.postgres import sql, table_locked

PEEK = ("peek", "NUMBERS", "--limit", 10**9)


def fill(dg):
    """Posts the IDs a to d, of which a subscriber has confirmed two. Gives a running gateway."""
    dg.activate(definition())
    dg.run("subscribe", "NUMBERS", "audit")
    gateway = dg.serve()
    for message_id in "abcd":
        receipt(post(gateway.url, message_id))
        if message_id == "b":
            dg.run("pull", "NUMBERS", "audit")
    return gateway


def tamper(dg, statement):
    if dg.store.startswith("postgresql:"):
        sql(dg.store, f"SET search_path = deltagate_store; {statement}")
    else:
        with closing(sqlite3.connect(dg.store, timeout=30)) as database:
            database.executescript(statement)


def test_a_backup_of_a_busy_store_is_one_moment_of_it(dg_each_store):
    dg = dg_each_store
    dg.activate(definition())
    with Senders(dg.serve().url, 4) as senders:
        senders.await_receipts(300)
        acknowledged = len(senders.first_seqs)
        copied = dg.json("backup", "copy.db")
        senders.await_receipts(10)
    assert [path.name for path in dg.folder.glob("copy.db*")] == ["copy.db"]
    assert stat.S_IMODE((dg.folder / "copy.db").stat().st_mode) == 0o600
    assert copied["records"] == 3 * copied["message_ids"] >= 3 * acknowledged
    assert dg.records("--store", "copy.db", *PEEK) == senders.expected_records()[:copied["records"]]
    assert dg.json("--store", "copy.db", "verify") == copied


def test_a_backup_replaces_nothing(dg):
    fill(dg)
    dg.write("old.db-wal", "left over")
    assert "store.db exists" in dg.refusal("backup", dg.store)
    assert "old.db-wal exists" in dg.refusal("backup", "old.db")
    assert "No such file or directory" in dg.refusal("backup", "nowhere/copy.db")


def test_a_backup_that_runs_out_of_space_leaves_no_file(dg):
    gateway = fill(dg)
    receipt(post(gateway.url, "large", records=100_000))
    outcomes = set()
    for kibibytes in range(0, 600, 20):
        backup = dg.start("backup", "copy.db", stderr=subprocess.DEVNULL,
                          prefix=["prlimit", f"--fsize={kibibytes * 1024}"])
        outcomes.add(backup.wait())
        if backup.returncode == 0:
            assert dg.json("--store", "copy.db", "verify")["records"] == 100_012
            break
        assert not list(dg.folder.glob("copy.db*"))
    assert outcomes == {0, 1}


def test_a_gateway_whose_store_cannot_grow_says_so_and_recovers(dg):
    gateway = fill(dg)
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    assert [fault(post(gateway.url, "e")) for _ in range(3)] == ["STORE_UNAVAILABLE"] * 3
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert receipt(post(gateway.url, "e")) == (13, False)
    assert dg.json("verify")["records"] == 15


def test_verify_names_each_kind_of_damage(dg_each_store):
    dg = dg_each_store
    gateway = fill(dg)
    assert dg.json("verify")["records"] == 12
    for statement, finding in [
        ("UPDATE blocks SET bytes = substr(bytes, 1, 40) WHERE message = 1", "_seq 3 are damaged"),
        ("DELETE FROM blocks WHERE message = 3", "from _seq 7 to 9 are missing"),
        ("DELETE FROM blocks WHERE message = 4", 'of the message ID "d" are missing'),
        ("DELETE FROM blocks WHERE message = 2", "audit has confirmed _seq 6"),
        ("UPDATE message_ids SET bytes = (SELECT bytes FROM message_ids ORDER BY id DESC LIMIT 1)",
         'ID "a" is damaged'),
    ]:
        assert finding not in dg.run("verify", status=None).stdout
        tamper(dg, statement)
        assert finding in dg.run("verify", status=1).stdout
    assert fault(post(gateway.url, "a")) == "STORE_DAMAGED"

    tamper(dg, "UPDATE entries SET value = substr(value, 2)")
    assert "The stored entry" in dg.run("verify", status=1).stdout
    assert "STORE_DAMAGED" in dg.refusal("status")
    tamper(dg, "DELETE FROM entries")
    assert "definition of the queue with the number 1" in dg.run("verify", status=1).stdout
    assert "STORE_DAMAGED" in dg.refusal("backup", "copy.db")
    assert not list(dg.folder.glob("copy.db*"))


def test_a_flipped_bit_is_never_served_and_verify_finds_it(dg):
    fill(dg).stop()
    dg.run("backup", "sound.db")
    sound = (dg.folder / "sound.db").read_bytes()
    commands = [PEEK, ("status", "--json"), ("pull", "NUMBERS", "audit")]
    right = [dg.run(*command).stdout for command in commands]
    used = [place for place, byte in enumerate(sound) if byte and place >= 4096]
    chance = random.Random(SEED)
    found = 0
    for place in chance.sample(used, 100):
        damaged = bytearray(sound)
        damaged[place] ^= 1 << chance.randrange(8)
        store = ("--store", dg.write(f"{place}.db", bytes(damaged)))
        passed = dg.run(*store, "verify", status=None).returncode == 0
        found += not passed
        for command, expected in zip(commands, right):
            done = dg.run(*store, *command, status=None)
            assert done.returncode in (0, 1)
            assert done.stdout == expected or not passed, (place, command)
            if command == PEEK:
                assert expected.startswith(done.stdout), place
    assert found > 80


def test_migrate_moves_every_seq_id_and_position_and_closes_the_old_store(dg, postgres):
    old_gateway = fill(dg)
    receipt(post(old_gateway.url, "large", records=100_000))
    before = dg.json("status"), dg.run(*PEEK).stdout
    url = postgres.database()
    assert dg.json("migrate", "--to", url + "?password=hush")["message_ids"] == 5

    refused = post(old_gateway.url, "e")
    assert fault(refused) == "STORE_UNAVAILABLE"
    assert "moved to postgresql://127.0.0.1" in refused.text and "hush" not in refused.text
    assert "has been moved" in dg.refusal("pull", "NUMBERS", "audit")
    assert "moved to" in dg.refusal("migrate", "--to", postgres.database())
    with Deltagate(dg.folder, url) as moved:
        assert (moved.json("status"), moved.run(*PEEK).stdout) == before
        gateway = moved.serve()
        assert receipt(post(gateway.url, "b")) == (4, True)
        assert receipt(post(gateway.url, "e")) == (100_013, False)
    assert dg.json("migrate", "--to", url)["message_ids"] == 5
    assert dg.json("--store", url, "verify")["message_ids"] == 6

    dg.run("backup", "way-back.db")
    assert dg.json("--store", "way-back.db", "status") == before[0]


def test_migrate_under_load_leaves_no_acknowledged_message_behind(dg, postgres):
    dg.activate(definition())
    url = postgres.database()
    with Deltagate(dg.folder, url) as moved, Senders(dg.serve().url, 4) as senders:
        senders.await_receipts(300)
        dg.run("migrate", "--to", url)
        senders.url = moved.serve().url
        senders.await_receipts(100)
    assert dg.records("--store", url, *PEEK) == senders.expected_records()


def test_a_refused_migration_leaves_the_old_store_in_use(dg, postgres):
    gateway = fill(dg)
    occupied, empty = postgres.database(), postgres.database()
    dg.run("--store", occupied, "activate", "definition.toml")
    assert "holds another store" in dg.refusal("migrate", "--to", occupied)
    assert "postgresql:// URL" in dg.refusal("migrate", "--to", "other.db")
    tamper(dg, "DELETE FROM blocks WHERE message = 2")
    assert "STORE_DAMAGED" in dg.refusal("migrate", "--to", empty)
    assert dg.json("--store", empty, "verify")["entries"] == 0
    assert receipt(post(gateway.url, "e")) == (13, False)


def test_a_migration_that_is_killed_is_finished_by_the_next(dg, postgres):
    fill(dg)
    url = postgres.database()
    dg.run("--store", url, "activate", "definition.toml")
    sql(url, "DELETE FROM deltagate_store.entries")
    with table_locked(url, "deltagate_store.message_ids") as await_waiter:
        migration = dg.start("migrate", "--to", url)
        await_waiter()
        migration.kill()
    assert "run it again" in dg.refusal("status")
    assert dg.json("--store", url, "verify")["entries"] == 0
    assert dg.json("migrate", "--to", url)["records"] == 12
    assert len(dg.records("--store", url, *PEEK)) == 12
