"""Runs the benchmarks: the function `run` of each module here whose name starts with bench_."""

import argparse
import importlib
import tempfile
from pathlib import Path

from tests.bench.measure import Bench
from tests.harness import BUILD


def main() -> None:
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(known)}")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs of each contender")
    parser.add_argument("--only", default="", help="run only the cases whose title holds this")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name in arguments.names or known:
        # Under build/, since /tmp may be held in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(dir=BUILD, prefix="bench-") as folder:
            bench = Bench(Path(folder), arguments.rounds, arguments.only)
            importlib.import_module(f"tests.bench.bench_{name}").run(bench)
            bench.save(BUILD / f"bench_{name}.json")


main()
