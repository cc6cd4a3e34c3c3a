"""A private MariaDB server from Debian's package, which the program reaches through ODBC."""

import getpass
import itertools
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pymysql

from tests.postgres import free_port, wait_until


class MariaDb:
    """A server on a free loopback port, where root has no password."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="deltagate-mariadb-"))
        self.port = free_port()
        self.numbers = itertools.count(1)
        self.log = self.folder / "log"
        options = ["--no-defaults", f"--datadir={self.folder}/data", f"--user={getpass.getuser()}",
                   f"--tmpdir={self.folder}", "--innodb-log-file-size=8M",
                   "--innodb-flush-log-at-trx-commit=0"]
        subprocess.run(["mariadb-install-db", *options, "--auth-root-authentication-method=normal",
                        "--skip-test-db"], check=True, capture_output=True)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["/usr/sbin/mariadbd", *options, "--bind-address=127.0.0.1", f"--port={self.port}",
                 f"--socket={self.folder}/socket", "--character-set-server=utf8mb4"],
                stdout=log, stderr=log)
        wait_until(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.sql(None, "SELECT 1")
        except pymysql.OperationalError:
            return False

    def connect(self, database):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", database=database,
                               autocommit=True)

    def sql(self, database, statement, parameters=None):
        with closing(self.connect(database)) as connection:
            cursor = connection.cursor()
            cursor.execute(statement, parameters)
            return list(cursor.fetchall())

    def database(self):
        """The name of a new, empty database."""
        name = f"scratch_{next(self.numbers)}"
        self.sql(None, f"CREATE DATABASE {name}")
        return name

    def url(self, database, user="root"):
        return (f"odbc:Driver={{MariaDB Unicode}};Server=127.0.0.1;Port={self.port};"
                f"Database={database}" + (f";UID={user}" if user else ""))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)
