"""Draws the chart of docs/performance.md from the last run: python3 -m tests.bench.chart"""

import json
from html import escape

from tests.harness import BUILD, ROOT

# A label, a benchmark, and a case in it, whose first two contenders are ours and the peer.
BARS = [
    ("SOAP, 1 record × 1 connection, vs gSOAP with SQLite", "soap", "SOAP 1 x 1, 12 fields"),
    ("SOAP, 1 × 32", "soap", "SOAP 1 x 32, 12 fields, no IDs"),
    ("SOAP, 1 × 32, with IDs", "soap", "SOAP 1 x 32, 12 fields, with IDs"),
    ("SOAP, 1,000 × 4", "soap", "SOAP 1,000 x 4, 12 fields"),
    ("SOAP, 50,000 × 2", "soap", "SOAP 50,000 x 2, 12 fields"),
    ("SOAP on PostgreSQL, 1,000 × 4, vs gSOAP with COPY", "postgres",
     "PostgreSQL 1,000 x 4, 12 fields, no IDs"),
    ("push of 1 GB of CSV, vs sqlite3 .import", "push", "push of 1,000 MB of CSV, 12 fields"),
    ("pull of 500,000 records, vs sqlite3 -json", "queue",
     "pull as JSON Lines: 500,000 records, 12 fields"),
    ("PostgreSQL to REST, vs a Python script", "extract", "a million PostgreSQL rows to REST"),
]
WIDTH, LEFT, LONGEST, ROW = 780, 380, 340, 28


def ratio(benchmark: str, case: str) -> float:
    ours, peer, *_ = json.loads((BUILD / f"bench_{benchmark}.json").read_text())[case].values()
    return float(ours["per_second"] / peer["per_second"])


def draw(bars: dict[str, float]) -> str:
    scale, height = LONGEST / max(bars.values()), ROW * (len(bars) + 2)
    rows = "".join(
        f'<g transform="translate({LEFT} {ROW * row})">'
        f'<text x="-10" y="14" text-anchor="end">{escape(label)}</text>'
        f'<rect width="{value * scale:.0f}" height="18" fill="#3b74b8"/>'
        f'<text x="{max(value, 1) * scale + 6:.0f}" y="14">{value:.1f}×</text></g>\n'
        for row, (label, value) in enumerate(bars.items(), 1))
    even = round(LEFT + scale)
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            'font-family="sans-serif" font-size="13">\n'
            f'<rect width="100%" height="100%" fill="white"/>\n{rows}'
            f'<path d="M{even} {ROW - 6}V{height - ROW}" stroke="black" stroke-dasharray="3"/>\n'
            f'<text x="{even}" y="{height - 10}" text-anchor="middle">the peer\'s speed</text>\n'
            "</svg>\n")


(ROOT / "docs/benchmark.svg").write_text(draw({label: ratio(*case) for label, *case in BARS}))
