"""Private PostgreSQL servers from Debian's package. The tests and the benchmark share this."""

import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg2

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
# PostgreSQL refuses to run as root.
AS_OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.getuid() == 0 else {}


def free_ports(count):
    """From below the range that the kernel hands out, so that no client takes one meanwhile."""
    ports = []
    for port in random.SystemRandom().sample(range(10000, 32000), 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.append(port)
        if len(ports) == count:
            return ports
    raise RuntimeError("there are no free ports")


def free_port():
    return free_ports(1)[0]


def wait_until(condition, seconds=60):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} seconds in vain"
        time.sleep(0.02)
    return value


def sql(url, statement, parameters=None):
    """Runs a statement on a connection of its own, and returns its rows, if it gives any."""
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def table_locked(url, table):
    """Holds up whoever uses the table. Gives a function that waits until someone is held up."""
    with closing(psycopg2.connect(url)) as connection:
        connection.cursor().execute(f"LOCK TABLE {table}")
        waiting = f"SELECT pid FROM pg_locks WHERE relation = '{table}'::regclass AND NOT granted"
        yield lambda: wait_until(lambda: sql(url, waiting))


class Postgres:
    """A server on a free loopback port, which trusts every user. Keywords are its settings."""

    def __init__(self, standby_of=None, **settings):
        # Not in /tmp, which may be held in memory, where a sync costs nothing.
        self.folder = Path(tempfile.mkdtemp(prefix="deltagate-postgres-", dir="/var/tmp"))
        if AS_OWNER:
            shutil.chown(self.folder, "postgres")
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self.numbers = itertools.count(1)
        if standby_of:
            self.run("pg_basebackup", "--dbname", standby_of.url(), "--write-recovery-conf",
                     "--checkpoint=fast", "--no-sync")
        else:
            self.run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8",
                     "--locale=C.UTF-8", "--no-sync")
        self.port = free_port()
        self.start()

    def run(self, program, *arguments):
        subprocess.run([PROGRAMS / program, "--pgdata", self.data, *arguments], cwd=self.folder,
                       check=True, stdout=subprocess.DEVNULL, **AS_OWNER)

    def start(self):
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [PROGRAMS / "postgres", "-D", self.data, "-p", str(self.port), *options],
                cwd=self.folder, stdout=log, stderr=log, **AS_OWNER)
        wait_until(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return sql(self.url(), "SELECT 1")
        except psycopg2.OperationalError:
            return False

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def database(self):
        """The URL of a new, empty database."""
        name = f"scratch_{next(self.numbers)}"
        sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def stop(self):
        """Ends every process of the server at once, with no checkpoint."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
