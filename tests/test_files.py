"""Files in the forms that people save them in give the same records, or a refusal with a cause."""

import csv
import gzip
import io
import json
import random

import pytest

from tests.harness import SAMPLES, SEED

DEFINITION = """[datasource]
name = "T"
fields = [
  { name = "ID", type = "NUMC", length = 3, key = true },
  { name = "THE_TEXT", type = "STRING", description = "Größe" },
  { name = "AMOUNT", type = "DEC", length = 31, decimals = 3 },
  { name = "DAY", type = "DATS" },
  { name = "AT", type = "DATETIME" },
  { name = "CLOCK", type = "TIMS" },
]
"""
HEADER = "ID,THE_TEXT,AMOUNT\n"
CLEAN = HEADER + '1, Müller ,2.55\n2,"a,""b""\nc",-1234.5\n'
ROWS = list(csv.reader(io.StringIO(CLEAN)))
OBJECTS = [dict(zip(ROWS[0], row)) for row in ROWS[1:]]
EXPECTED = [("001", " Müller ", "2.550"), ("002", 'a,"b"\nc', "-1234.500")]


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def xml(record):
    return "".join(
        f"<{record}>{''.join(f'<{k}>{v}</{k}>' for k, v in one.items())}</{record}>"
        for one in OBJECTS)


def pushed(dg, content, *options, name="in.csv", settings=""):
    dg.activate(DEFINITION + "[datasource.file]\n" + settings)
    dg.run("push", "T", dg.write(name, content), *options)
    return dg.records("peek", "T", "--limit", 100000)


FORMS = {
    "semicolons.csv": table(delimiter=";"),
    "tabs.txt": table(delimiter="\t"),
    "bars.csv": table(delimiter="|"),
    "returns.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no-last-line-end.csv": CLEAN[:-1],
    "empty-rows.csv": table([[], ROWS[0], ["", "", ""], ROWS[1], [], ROWS[2], [" "]]),
    "empty-columns.csv": table([row + ["", ""] for row in ROWS]),
    "trailing-separator.csv": table(ROWS[:1] + [row + [""] for row in ROWS[1:]]),
    "title.csv": table([["Amount"], ["Made by", "me", ""], []] + ROWS, delimiter=";"),
    "announced.csv": "sep=~\n" + table(delimiter="~"),
    "other-order.csv": table([row[::-1] for row in ROWS]),
    "loose-names.csv": CLEAN.replace(HEADER, " id , The Text,amount \n"),
    "description.csv": CLEAN.replace("THE_TEXT", "Größe"),
    "utf-8-mark.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "utf-32.csv": CLEAN.encode("utf-32"),
    "array.json": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "wrapped.json": json.dumps({"records": OBJECTS, "last_seq": 2}),
    "lines.txt": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "items.xml": f"<DATA>{xml('item')}</DATA>",
    "rows.xml": f"<export><DATA>{xml('row')}</DATA></export>".encode("utf-16"),
}


@pytest.mark.parametrize("name", FORMS)
def test_an_ordinary_form_gives_the_same_records(dg, name):
    records = pushed(dg, FORMS[name], name=name)
    assert [(r["ID"], r["THE_TEXT"], r["AMOUNT"]) for r in records] == EXPECTED


@pytest.mark.parametrize("field, settings, meanings", [
    ("AMOUNT", "", {
        "2,55": "2.550", "1.234,56": "1234.560", "1,234.56": "1234.560", "0,125": "0.125",
        "1\u00a0234,5": "1234.500", "1'234.5": "1234.500", "1.234.567": "1234567.000",
        "(2.50)": "-2.500", "2,50-": "-2.500", "12,34,567.5": "1234567.500", "": None}),
    ("AMOUNT", 'decimal = ","', {"1,234": "1.234", "1.000": "1000.000"}),
    ("AMOUNT", 'decimal = "."', {"1,234": "1234.000", "1.000": "1.000"}),
    ("DAY", "", {
        "29.02.2024": "2024-02-29", "2/29/2024": "2024-02-29", "3.4.2024": "2024-04-03",
        "2024/2/9": "2024-02-09", "4/4/2024": "2024-04-04", "29-Feb-2024": "2024-02-29",
        "March 4, 2024": "2024-03-04", "20240229": "2024-02-29", "00.00.0000": None}),
    ("DAY", 'date_format = "%m/%d/%Y"', {"03/04/2024": "2024-03-04", "03.04.2024": "2024-04-03"}),
    ("DAY", 'date_format = "DD/MM/YY"', {"03/04/24": "2024-04-03", "3/4/99": "1999-04-03"}),
    ("DAY", 'date_format = "DDMMYYYY"', {"03042024": "2024-04-03"}),
    ("AT", "", {"2/29/2024 8:26 PM": "2024-02-29T20:26:00",
                "2024-02-29 08:26:00,5": "2024-02-29T08:26:00.5"}),
    ("CLOCK", "", {"8:26": "08:26:00", "12:05:09 am": "00:05:09", "082600": "08:26:00"}),
    ("ID", "", {"10.0": "010"}),
])
def test_a_local_spelling_with_one_meaning_is_read(dg, field, settings, meanings):
    other = "THE_TEXT" if field == "ID" else "ID"
    content = table([[other, field]] + [[1, text] for text in meanings], delimiter=";")
    assert [r[field] for r in pushed(dg, content, settings=settings)] == list(meanings.values())


@pytest.mark.parametrize("name, content, words", [
    ("a.csv", 'ID,AMOUNT\n1,"1,234"\n', ["a.csv:2:", "AMOUNT", "`decimal`"]),
    ("a.csv", "ID;AMOUNT\n1;1.000\n", ["a.csv:2:", "AMOUNT", "`decimal`"]),
    ("a.csv", "ID\tAMOUNT\n1\t1.000\n2\t2,55\n", ['"1.000" (AMOUNT, line 2)', "`decimal`"]),
    ("a.csv", "ID,DAY\n1,03/04/2024\n", ["a.csv:2:", "DAY", "`date_format`"]),
    ("a.csv", "ID,DAY\n1,29.02.24\n", ["century"]),
    ("a.csv", "ID,DAY\n1,30.02.2024\n", ["not a day"]),
    ("a.csv", CLEAN.encode("cp1252"), ["a.csv:2:", "--encoding"]),
    ("a.csv", CLEAN.encode("utf-16-le"), ["UTF-16"]),
    ("a.csv", CLEAN + "3,x\n", ["a.csv:5:", "2 cells"]),
    ("a.csv", CLEAN + "3,x,1,5\n", ["a.csv:5:", "4 cells"]),
    ("a.csv", CLEAN + "3,x,1,\n", ["a.csv:5:", "4 cells"]),
    ("a.csv", HEADER + "3,x,1,\n4,y,2\n", ["a.csv:2:", "4 cells"]),
    ("a.csv", CLEAN + HEADER, ["a.csv:5:", "repeats the header"]),
    ("a.csv", CLEAN + '3,"x,1\n4,y,2\n', ["a.csv:5:", "never closed"]),
    ("a.csv", CLEAN + '3,"x"y,1\n', ["a.csv:5:", "outside its quotes"]),
    ("a.csv", "ID,AMONT\n1,2\n", ["a.csv:1:", "Did you mean AMOUNT?"]),
    ("a.csv", "ID,AMOUNT,amount\n1,2,3\n", ["a.csv:1:", "twice"]),
    ("a.csv", "ID,,AMOUNT\n1,x,3\n", ["a.csv:2:", "no name"]),
    ("a.csv", "AMOUNT\n1\n", ["ID", "no column"]),
    ("a.csv", "9,lost,1\n" + CLEAN, ["No header"]),
    ("a.csv", "", ["empty"]),
    ("a.json", "", ["empty"]),
    ("a.xlsx", b"PK\3\4\x14\0", [".xlsx", "Save the sheet as CSV"]),
    ("a.csv.gz", gzip.compress(b"x", mtime=0), ["gzip", "Unpack"]),
    ("a.json", '[{"ID": 1},\n{"ID": 2}', ["a.json:2:", "ends too early"]),
    ("a.json", '[{"ID": 1, "AMOUNT": "2,55"}]', ["AMOUNT", "not a number"]),
    ("a.json", '[{"ID": 1, "AMOUNT": {"ID": [2]}}]', ["AMOUNT", "one value", "1 problem"]),
    ("a.json", '[{"ID": 1, "ID": 2}]', ["twice"]),
    ("a.json", '[[1, "x"]]', ["A record is an object"]),
    ("a.json", '{"records": [], "more": [{"ID": 1}]}', ["beside the list"]),
    ("a.json", '{"ID":' + "[" * 100, ["TOO_LARGE"]),
    ("a.xml", "<DATA><item><ID>1</ID></item><total/></DATA>", ["<total>"]),
], ids=lambda value: "" if isinstance(value, bytes) else None)
def test_a_form_that_could_be_misread_is_refused_with_its_cause(dg, name, content, words):
    dg.activate(DEFINITION)
    dg.write(name, content)
    refusal = dg.refusal("push", "T", name)
    assert [word for word in words if word not in refusal] == [], refusal
    assert dg.records("peek", "T") == []


def test_a_setting_is_not_trusted_once_the_file_contradicts_it(dg):
    dg.activate(DEFINITION + '[datasource.file]\ndecimal = ","\ndate_format = "DD/MM/YYYY"')
    dg.write("a.csv", "ID,AMOUNT,DAY\n1,2.550,03/04/2024\n2,2.55,2/29/2024\n")
    assert dg.refusal("push", "T", "a.csv").count("speaks against") == 2


def test_an_option_overrules_the_definition(dg):
    records = pushed(dg, CLEAN.encode("cp1252"), "--encoding", "windows-1252",
                     settings='encoding = "UTF-16LE"')
    assert records[0]["THE_TEXT"] == " Müller "


def test_blanks_after_every_separator_are_layout_and_an_inch_mark_is_text(dg):
    records = pushed(dg, 'ID, THE_TEXT\n1, 12" pipe\n2, "a, b"\n')
    assert [r["THE_TEXT"] for r in records] == ['12" pipe', "a, b"]


@pytest.mark.parametrize("form", ["utf-8", "utf-16", "json"])
def test_random_values_survive_wherever_the_file_is_cut_into_pieces(dg, form):
    chance = random.Random(SEED)
    rows = [("".join(chance.choices('ab ,;"\r\n\t|é東😀', k=chance.choice([0, 3, 40]))),
             f"{chance.choice(['', '-'])}{chance.randrange(10**27, 10**28)}.{chance.randrange(10)}")
            for _ in range(30000)]
    if form == "json":
        content = ",".join(
            f'{{"ID":1,"THE_TEXT":{json.dumps(t, ensure_ascii=False)},"AMOUNT":{n}}}'
            for t, n in rows).join("[]")
    else:
        content = table(ROWS[:1] + [(1, *row) for row in rows]).encode(form)
    records = pushed(dg, content, name="in")
    assert [(r["THE_TEXT"], r["AMOUNT"][:-2]) for r in records] == rows, f"seed {SEED}"


@pytest.mark.parametrize("form", ["jsonl", "csv-raw"])
def test_what_pull_prints_pushes_back_in(dg, form):
    sent = [{"ID": 1, "THE_TEXT": "", "AMOUNT": 2.55}, {"ID": ""}, {"ID": 3, "THE_TEXT": "=ü\n"}]
    first = pushed(dg, json.dumps(sent), name="a.json",
                   settings='decimal = ","\nencoding = "latin1"')
    dg.run("subscribe", "T", "copy")
    dg.run("push", "T", "-", stdin=dg.run("pull", "T", "copy", "--format", form).stdout)
    assert dg.records("peek", "T", "--after", 3) == [r | {"_seq": r["_seq"] + 3} for r in first]


def test_a_definition_saved_on_windows_is_the_same(dg):
    dg.activate(DEFINITION)
    saved = DEFINITION.replace("\n", "\r\n").replace('"NUMC"', '"numc"').encode("utf-8-sig")
    assert "unchanged" in dg.activate(saved).stdout


@pytest.mark.parametrize("setting", ['encoding = "ascii//IGNORE"', 'date_format = "soon"'])
def test_a_wrong_file_setting_is_refused_on_activation(dg, setting):
    path = dg.write("t.toml", DEFINITION + "[datasource.file]\n" + setting)
    assert "t.toml:12:" in dg.refusal("activate", path)


def inferred(dg, *arguments):
    dg.activate(dg.run("infer", *arguments, "--name", "X").stdout)
    return {field["name"]: field for field in dg.json("show", "X")["fields"]}


def test_infer_keeps_ids_whole_and_sums_only_figures(dg):
    dg.write("a.csv", "Report\n\nZip;Ref;Customer ID;Größe;Qty;Unit price;Amount;Day;;Paid\n"
                      "00123;12345678901234567890;17850,0;ä;1.000;2,55;1.234,5;03/04/2024;x;true\n")
    dg.write("b.csv", "amount;day\n-7;2/29/2024\n")
    done = dg.run("infer", "a.csv", "b.csv", "--name", "x", "--update-mode", "additive")
    assert "summed: QTY, AMOUNT." in done.stderr
    dg.activate(done.stdout)
    dg.run("push", "X", "a.csv", "b.csv")
    assert list(dg.records("peek", "X")[0].values())[2:] == [
        "00123", "12345678901234567890", 17850, "ä", 1000, "2.55", "1234.50", "2024-03-04", "x",
        True]


@pytest.mark.parametrize("content, words", [
    ("A;B\nx;1,234\n", "--decimal"), ("A,B\nx,03/04/2024\n", "--date-format"),
    ("1,x\n2,y\n", "Add a header"), ("A,a\n1,2\n", "twice"), ("A,RECORDMODE\n1,D\n", "--key")])
def test_infer_does_not_guess(dg, content, words):
    assert words in dg.refusal("infer", dg.write("a.csv", content))


def test_infer_names_the_value_that_makes_an_amount_text(dg):
    done = dg.run("infer", dg.write("a.csv", "A,AMOUNT\nx,1\ny,n/a\n"))
    assert 'line 3: AMOUNT: "n/a"' in done.stderr


def test_a_file_that_infer_has_read_always_pushes(dg):
    kinds = [["1", "-20", "99999999999"], ["0.30000000000000004", "1e-30"], ["007", "+4930123456"],
             ["2024-02-29", "29.02.2024"], ["2024-02-29T08:00:00Z"], ["2024-02-29 08:00", ""],
             ["8:26"], ["9" * 40, "1.5"], ["true", "FALSE"], ["x" * 300, "東京"], ["1E400"], [" "]]
    chance = random.Random(SEED)
    pools = [sum(chance.sample(kinds, chance.randint(1, 2)), []) for _ in range(300)]
    names = [f"{chance.choice(['id', 'amount', 'date', 'price', '名'])} {i}" for i in range(300)]
    dg.write("a.csv", table([names] + [list(map(chance.choice, pools)) for _ in range(4)]))
    inferred(dg, "a.csv")
    assert dg.json("push", "X", "a.csv")["records"] == 4


def test_infer_reads_a_wsdl_in_the_shape_that_sap_generates(dg):
    def simple(base, **facets):
        inner = "".join(f'<x:{name} value="{value}"/>' for name, value in facets.items())
        return f'<x:restriction base="x:{base}">{inner}</x:restriction>'

    named = {"date": simple("string", maxLength=10, pattern="....-..-.."),
             "curr15.2": simple("decimal", totalDigits=15, fractionDigits=2)}
    inline = {"_-BIC_-ITEM": simple("string", maxLength=6, pattern=r"\d*"),
              "VENDOR": simple("string", maxLength=10), "ROCANCEL": simple("string", maxLength=1)}
    dg.write("sap.wsdl", f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="urn:s"
      xmlns:x="http://www.w3.org/2001/XMLSchema"><types><x:schema>
      {"".join(f'<x:simpleType name="{n}">{t}</x:simpleType>' for n, t in named.items())}
      <x:complexType name="ROW"><x:sequence>
      {"".join(f'<x:element name="{n}"><x:simpleType>{t}</x:simpleType></x:element>'
               for n, t in inline.items())}
      <x:element name="DAY" type="s:date"/><x:element name="NET" type="s:curr15.2"/>
      </x:sequence></x:complexType>
      <x:element name="_-BI0_-QI6AORDERS_RFC"><x:complexType><x:all>
      <x:element name="DATASOURCE" type="x:string"/><x:element name="DATA"><x:complexType>
      <x:sequence><x:element name="item" type="s:ROW"/></x:sequence></x:complexType></x:element>
      </x:all></x:complexType></x:element></x:schema></types></definitions>""")
    assert dg.run("infer", "sap.wsdl", "--key", "vendor").stdout == """[datasource]
name = "ORDERS"
update_mode = "new_status"
record_mode_field = "ROCANCEL"
fields = [
  { name = "/BIC/ITEM", type = "NUMC", length = 6 },
  { name = "VENDOR", type = "CHAR", length = 10, key = true },
  { name = "DAY", type = "DATS" },
  { name = "NET", type = "CURR", length = 15, decimals = 2 },
]
"""


def test_the_sample_file_goes_from_infer_to_the_queue(dg):
    assert inferred(dg, SAMPLES / "sales.csv")["BILLED_ON"]["type"] == "DATS"
    dg.run("push", "X", SAMPLES / "sales.csv")
    assert [r["QUANTITY"] for r in dg.records("peek", "X")] == [6, 1, 1200, -2, 12]
