"""The three shapes of record that the benchmarks use, with seeded, varied values."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

WORDS = ("steel bolt washer hinge oak panel copper pipe valve seal pump motor cable blue red large "
         "small set pack clamp bracket filter sensor relay gasket spring").split()
ODD_WORDS = ("Müller & Söhne <GmbH> Łódź \"Čech\" 東京 株式会社 Größe>3 R&D Ελλάδα naïve Москва "
             "O'Neil ½<¾ €").split()


@dataclass(frozen=True)
class Column:
    name: str
    settings: str  # as in a definition
    make: Callable[[random.Random], str]


@dataclass(frozen=True)
class Shape:
    name: str
    title: str
    columns: list[Column]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def definition(self, update_mode: str = "additive") -> str:
        fields = "".join(f'  {{ name = "{c.name}", {c.settings} }},\n' for c in self.columns)
        return (f'[datasource]\nname = "{self.name}"\nupdate_mode = "{update_mode}"\n'
                f"fields = [\n{fields}]\n")

    def rows(self, count: int, seed: int = 1) -> Iterator[list[str]]:
        chance = random.Random(seed)
        return ([column.make(chance) for column in self.columns] for _ in range(count))


def _columns(words: list[str], suffix: str = "", key: str = ", key = true") -> list[Column]:
    def column(name: str, settings: str, make: Callable[[random.Random], str]) -> Column:
        return Column(name + suffix, settings, make)

    return [
        column("DOC", f'type = "CHAR", length = 10{key}', lambda r: str(r.randrange(10**8, 10**9))),
        column("POS", f'type = "NUMC", length = 6{key}', lambda r: str(r.randrange(1, 30) * 10)),
        column("MATNR", 'type = "CHAR", length = 18, conversion = "ALPHA", selectable = true',
               lambda r: str(r.randrange(10**4, 10**5))),
        column("TEXT", 'type = "CHAR", length = 60', lambda r: " ".join(r.choices(words, k=4))),
        column("KUNNR", 'type = "CHAR", length = 10', lambda r: f"C{r.randrange(5000):05}"),
        column("LAND", 'type = "CHAR", length = 3, selectable = true',
               lambda r: r.choice(["DE", "FR", "GB", "US", "JP"])),
        column("BUDAT", 'type = "DATS"',
               lambda r: f"2024-{r.randint(1, 12):02}-{r.randint(1, 28):02}"),
        column("UZEIT", 'type = "TIMS"',
               lambda r: f"{r.randrange(24):02}:{r.randrange(60):02}:{r.randrange(60):02}"),
        column("MENGE", 'type = "INT4"', lambda r: str(r.randint(1, 500))),
        column("PRICE", 'type = "DEC", length = 11, decimals = 3, sum = false',
               lambda r: f"{r.randrange(300)}.{r.randrange(100):02}"),
        column("NETWR", 'type = "CURR", length = 15, decimals = 2',
               lambda r: f"{r.randrange(90000)}.{r.randrange(100):02}"),
        column("WAERS", 'type = "CUKY"', lambda r: r.choice(["EUR", "USD", "GBP"])),
    ]


PLAIN = Shape("PLAIN", "12 fields", _columns(WORDS))
WIDE = Shape("WIDE", "150 fields", (
    _columns(WORDS) + [c for i in range(12) for c in _columns(WORDS, f"_{i}", "")])[:150])
ENTITIES = Shape("ENTITIES", "12 fields, text with entities", _columns(ODD_WORDS))
SHAPES = [PLAIN, WIDE, ENTITIES]
