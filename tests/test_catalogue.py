"""The spreadsheet that a shop has: in, out, and with every answer."""

import csv
import io
import shutil

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_fewshot import Recognizer
from edge_fewshot.catalogue.table import read_table
from edge_fewshot.catalogue.writing import ENCODING, write_catalogue
from edge_fewshot.details import clean_details
from edge_fewshot.errors import InputError
from edge_fewshot.gallery.records import ClassInfo
from edge_fewshot.gallery.roster import Roster
from edge_fewshot.photos import Upload
from support import JUICE, MILK, MUG, TEA, cli, lines

CLEAN = 'name,SKU,price\nCafé crème,00731,"1,90"\nTea,12,2\n'
ROWS = {"Café crème": {"SKU": "00731", "price": "1,90"}, "Tea": {"SKU": "12", "price": "2"}}


def read(data):
    table = read_table(Upload("the file", data.encode() if isinstance(data, str) else data))
    assert not table.skipped
    return {product.label: product.details for product in table.products}


def sheet(folder, text):
    (path := folder / "products.csv").write_text(text, encoding="utf-8")
    return path


def details(recognizer):
    return {known.label: known.details for known in recognizer.classes()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "Total,,3.90\n",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "Price list;;\n;;\nName;SKU;price\n\nCafé crème;00731;1,90\n;;\nTea;12;2\n",
        "sep=;\nSKU;Product name;price\n00731;Cafe\u0301 crème;1,90\n12;Tea;2\n",
        "name\tSKU\tprice\t\t\n Café crème \t00731\t1,90\t\t\nTea\t12\t2\n",
    ],
)
def test_a_csv_file_as_people_save_it(text):
    assert read(text) == ROWS


def test_a_workbook_reads_as_it_shows():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Prices"], [], ["Name", "SKU", "price"], ["a", 731, 1.9], ["b", 7310865004703, 2]):
        book.active.append(row)
    book.active["B4"].number_format, book.active["C4"].number_format = "00000", '#,##0.00 "€"'
    book.active.append(["c", 1234, None])
    book.active["B6"].number_format = '"A-"000\\.00'
    book.save(file)
    assert read(file.getvalue()) == {
        "a": {"SKU": "00731", "price": "1.90"},
        "b": {"SKU": "7310865004703", "price": "2"},
        "c": {"SKU": "A-012.34", "price": ""},
    }
    book.active["C6"] = "=1+1"
    book.save(file := io.BytesIO())
    assert "no result" in read_table(Upload("it", file.getvalue())).skipped[6]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "is empty"),
        (b"what,price\na,1\n", "name column"),
        (b"goods,type,price\na,product,1\nb,product,2\n", "name column"),
        (b"name,price,Price\na,1,2\n", "two columns"),
        (b'name,price\n"a,1\nb,2\n', "quotation mark in row 2"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old workbook"),
        (b"name\n" + b"a\n" * 30_000, "20,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_import_says_what_it_did_and_a_bad_row_changes_nothing(shop, photos, tmp_path):
    shutil.copytree(photos / JUICE, tmp_path / "juice")
    rows = f"name,SKU,price,photo\n{MUG},001,4,\n{JUICE},002,3,juice\nbread,003,2,\n"
    bad = f"{TEA},004,1,gone.jpg\n,005,1,\n{MILK},006,1,,90\nbread,007,2,\n"
    arguments = ("import", sheet(tmp_path, rows + bad), "--store", shop)
    first = cli(*arguments, code=1)
    assert "Added 2, changed 1, left 0 unchanged and skipped 4." in first.stdout
    assert all(f"Row {number}: " in first.stderr for number in range(5, 9))
    sheet(tmp_path, rows)
    before = shop.read_bytes()
    assert "Added 0, changed 0, left 3 unchanged" in cli(*arguments).stdout
    assert shop.read_bytes() == before
    sheet(tmp_path, "name,SKU\nrye bread,003\n")
    assert "was 'bread'" in cli(*arguments).stdout
    assert cli("list", "--csv", "--store", shop).stdout.splitlines()[1:] == [
        f"{MUG},001,4", f"{MILK},,", f"{TEA},,", f"{JUICE},002,3", "rye bread,003,2"
    ]  # fmt: skip
    (answer,) = lines(cli("classify", "--json", photos / MUG / "5.jpg", "--store", shop))
    assert answer["matches"][0]["details"] == {"SKU": "001", "price": "4"}


def test_five_thousand_rows(recognizer, photos, tmp_path):
    rows = [f'product {n},{n:05},"{n},90"\n' for n in range(5000)]
    path = sheet(tmp_path, "".join(["name,SKU,price\n", *rows]))
    assert len(recognizer.import_catalogue(path).added) == 5000
    sheet(tmp_path, "".join(["name,SKU,price\n", *rows[1:], "product 0,00000,7\n"]))
    again = recognizer.import_catalogue(path)
    assert (again.changed, again.unchanged) == ({"product 0": "price 0,90 → 7"}, 4999)
    recognizer.enrol("product 731", photos / JUICE)
    assert recognizer.classify(photos / JUICE / "5.jpg")[0].details["SKU"] == "00731"
    assert recognizer.classify(photos / MUG / "5.jpg")[0].label == MUG


cells = st.text(st.sampled_from("=+-@'\",;\t\n 01aé"), max_size=6)


@settings(max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_what_is_written_holds_no_formula_and_reads_back_the_same(values):
    classes = [
        ClassInfo("", f"=item {n}", 0, details=clean_details({"SKU": sku, "@note": note}))
        for n, (sku, note) in enumerate(values)
    ]
    write_catalogue(text := io.StringIO(), classes)
    written = [cell for row in csv.reader(io.StringIO(text.getvalue())) for cell in row]
    assert not any(cell.startswith((*"=+-@\t",)) for cell in written)
    back = read(text.getvalue().encode(ENCODING))
    assert {k: clean_details(v) for k, v in back.items()} == {c.label: c.details for c in classes}


def test_details_travel_with_backups_and_merges_and_go_with_their_class(recognizer, tmp_path):
    recognizer.backup(tmp_path / "till.db")
    recognizer.import_catalogue(sheet(tmp_path, f"name,SKU\n{MUG},s3cret\nbread,2\n"))
    recognizer.backup(tmp_path / "copy.db")
    with Recognizer.open(tmp_path / "till.db") as till:
        till.merge(tmp_path / "copy.db")
        assert details(till) == details(recognizer)
        till.set_details("bread", {"SKU": "3"})
        till.forget(MUG)
    recognizer.merge(tmp_path / "till.db")
    assert details(recognizer) == {MILK: {}, TEA: {}, "bread": {"SKU": "3"}}
    assert b"s3cret" not in recognizer.store.path.read_bytes()
    recognizer.restore(tmp_path / "copy.db")
    assert details(recognizer)[MUG] == {"SKU": "s3cret"}


def test_a_merge_keeps_the_last_change_to_each_detail_and_revives_nothing(recognizer, tmp_path):
    for label in (MUG, TEA):
        recognizer.set_details(
            label, {"price": "2", "offer": "half", "phone": "s3cret" * (label == TEA)}
        )
    recognizer.backup(tmp_path / "till.db")
    recognizer.forget(TEA)
    with Recognizer.open(tmp_path / "till.db") as till:
        till.import_catalogue(sheet(tmp_path, f"name,price\n{MUG},3\n{TEA},3\n"))
        recognizer.import_catalogue(sheet(tmp_path, f"name,offer\n{MUG},\n"))
        recognizer.merge(till.store.path)
        till.merge(recognizer.store.path)
        assert details(till) == details(recognizer) == {MUG: {"price": "3"}, MILK: {}}
        assert all(b"s3cret" not in each.store.path.read_bytes() for each in (till, recognizer))


def test_snaps_go_with_their_sku(recognizer, photos, tmp_path):
    recognizer.import_catalogue(sheet(tmp_path, f"name,SKU\n{MUG},1\njuice,007\n"))
    assert recognizer.enrol("007", photos / JUICE / "0.jpg").label == "juice"
    before = details(recognizer)
    done = recognizer.import_catalogue(sheet(tmp_path, f"name,SKU\nold mug,1\n{MUG},2\n"))
    assert (len(done.skipped), details(recognizer)) == (2, before)


def test_an_import_is_undone(recognizer, tmp_path):
    recognizer.set_details(MUG, {"price": "1"})
    before = details(recognizer)
    recognizer.import_catalogue(sheet(tmp_path, f"name,price\n{MUG},2\nbread,3\n"))
    recognizer.undo()
    assert details(recognizer) == before


def test_names_complete_whatever_the_case_hyphens_and_accents():
    codes = {"Oatly-Oat-Milk": "00731", "Crème fraîche": "073100", "Goat milk": "012345678905"}
    roster = Roster(
        [ClassInfo(k, k, 0, details={"SKU": v, "price": "5"}) for k, v in codes.items()]
    )
    oat, cream, goat = codes
    for typed, found in {
        "oat milk": {oat, goat}, "OATLY oat": {oat}, "creme": {cream}, "007": {oat}, "5": set()
    }.items():  # fmt: skip
        assert {known.label for known in roster.search(typed)} == found
    for typed, meant in {"creme fraiche": cream, "00731": oat, "0012345678905": goat}.items():
        assert roster.meant(typed).label == meant
    assert roster.meant("oat") is None
