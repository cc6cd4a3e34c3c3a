"""Runs contenders in turn, and reports their medians as ratios."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Sample:
    per_second: float
    p99_ms: float | None = None
    peak_mb: float | None = None


def median_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


@dataclass
class Bench:
    folder: Path
    rounds: int
    only: str
    results: dict[str, dict[str, Sample]] = field(default_factory=dict)

    def wants(self, title: str) -> bool:
        return self.only in title

    def compare(self, title: str, contenders: dict[str, Callable[[], Sample]],
                targets: dict[str, float] | None = None, unit: str = "records") -> None:
        """The first contender is ours. A target is the least that ours over that peer should be."""
        if not self.wants(title):
            return
        rounds = [{name: run() for name, run in contenders.items()} for _ in range(self.rounds)]
        medians = self.results[title] = {
            name: Sample(statistics.median(one[name].per_second for one in rounds),
                         median_of([one[name].p99_ms for one in rounds]),
                         median_of([one[name].peak_mb for one in rounds]))
            for name in contenders}
        ours = next(iter(medians.values()))
        print(f"\n{title}")
        for name, sample in medians.items():
            ratio = ours.per_second / sample.per_second
            line = f"  {name:<36}{sample.per_second:>12,.0f} {unit}/s"
            line += " " * 17 if sample.p99_ms is None else f"  p99 {sample.p99_ms:>8.2f} ms"
            line += " " * 10 if sample.peak_mb is None else f" {sample.peak_mb:>6.0f} MB"
            line += "" if sample is ours else f"  ours is {ratio:.2f}x"
            if target := (targets or {}).get(name):
                line += f" (target {target:.2f}x: {'met' if ratio >= target else 'MISSED'})"
            print(line.rstrip(), flush=True)

    def time_command(self, count: int, command: Sequence[str | Path],
                     environment: dict[str, str] | None = None) -> Sample:
        """Runs a command that handles `count` units, with its output discarded."""
        usage = self.folder / "usage"
        started = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", usage, *command], text=True,
                              env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - started
        if done.returncode != 0:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return Sample(count / seconds, peak_mb=int(usage.read_text()) * 1024 / 1e6)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self.results, default=asdict, indent=1))
