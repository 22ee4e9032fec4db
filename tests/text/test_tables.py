"""Tables are read as their users save them."""

import bz2
import csv
import gzip
import io
import json
import lzma

import pytest

from starspy.config.schema import Options, Settings
from starspy.errors import InputError, SettingError
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.tables import database
from tests.helpers import write

pytestmark = pytest.mark.unsanitized

HEADER = ["id", "text", "label"]
ROWS = [
    ["007", 'My 5" screen, it broke; help', "hard ware"],
    ["8", "#first line\nsecond café", "100%"],
    ["2024-01-02", "NA", "NULL"],
]
LINES = [
    'My 5" screen, it broke; help\t__label__hard%20ware',
    "#first line second café\t__label__100%25",
    "NA\t__label__NULL",
]
COLUMNS = {"text_column": "text", "label_column": "label"}
EVENTS = {"user_column": "user", "item_column": "item"}


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_jsonl(rows=ROWS):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows)


def blocks(source, role="examples", settings=None, **options):
    settings = Settings(**{"bare_labels": True} | (settings or {}))
    return list(open_only_input(Wanted(source, role), settings, Options(**options)).blocks())


def lines(*arguments, **options):
    return b"".join(block.text for block in blocks(*arguments, **options)).decode().split("\n")[:-1]


def ids(source, **options):
    return [id for block in blocks(source, "queries", **options) for id in block.ids]


SAVED = {
    "plain.csv": as_csv(),
    "semicolons.csv": as_csv(delimiter=";"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "excel.CSV": "\ufeff" + as_csv(lineterminator="\r\n"),
    "mixed_ends.csv": as_csv().replace("\n", "\r\n", 1),
    "title.csv": "Tickets of May\n\n" + as_csv(),
    "padded_title.csv": "Tickets of May,,\n,,\n" + as_csv(),
    "separator_line.csv": "sep=;\n" + as_csv(delimiter=";"),
    "empty_rows.csv": as_csv([HEADER, [], ROWS[0], ["", "", ""], *ROWS[1:], [], []]),
    "spaces.csv": as_csv().replace("\n", "\n  \n", 1) + " \n",
    "capitals.csv": as_csv([["ID", " Text ", "LABEL"], *ROWS]),
    "padded_labels.csv": as_csv([HEADER, *([f" {id} ", text, f" {label} "] for id, text, label in ROWS)]),
    "joined.csv": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "index.csv": as_csv([["", *HEADER], *([number, *row] for number, row in enumerate(ROWS))]),
    "no_last_end.csv": as_csv().rstrip("\n"),
    "odd [1] 'name'*.csv": as_csv(),
    "tabs.tsv": as_csv(delimiter="\t"),
    "packed.csv.gz": gzip.compress(as_csv().encode()),
    "packed.csv.bz2": bz2.compress(as_csv().encode()),
    "packed.jsonl.xz": lzma.compress(as_jsonl().encode()),
    "records.jsonl": as_jsonl(),
    "windows.ndjson": "\ufeff" + as_jsonl().replace("\n", "\r\n\r\n"),
    "array.json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=2),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_table_gives_the_clean_result(tmp_path, name):
    path = write(tmp_path / name, SAVED[name])
    assert lines(path, **COLUMNS) == LINES
    assert ids(path, id_column="id", **COLUMNS) == ["007", "8", "2024-01-02"]


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.zst"])
def test_duckdb_s_own_formats_are_read(tmp_path, name):
    source = write(tmp_path / "source.csv", as_csv())
    database.connect(1).execute(f"COPY (FROM read_csv('{source}', all_varchar = true)) TO '{tmp_path / name}'")
    assert lines(tmp_path / name, **COLUMNS) == LINES


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_is_a_table(library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    assert lines(make(dict(zip(HEADER, map(list, zip(*ROWS, strict=True)), strict=True))), **COLUMNS) == LINES
    frame = make({"text": ["a", "b", None], "label": [["x, y", "z"], [], ["z"]], "id": [7.0, None, 8.5]})
    assert lines(frame, **COLUMNS) == ["a\t__label__x,%20y __label__z", "", ""]
    assert ids(frame, id_column="id", **COLUMNS) == ["7", "", "8.5"]


def test_a_glob_reads_its_files_in_order_each_in_its_own_dialect(tmp_path):
    write(tmp_path / "2.csv", as_csv([HEADER[::-1], *(row[::-1] for row in ROWS[1:])], delimiter=";"))
    write(tmp_path / "1.csv", as_csv([HEADER, ROWS[0]]))
    assert lines(str(tmp_path / "*.csv"), **COLUMNS) == LINES
    with pytest.raises(InputError, match="no file matches"):
        lines(str(tmp_path / "*.tsv"), **COLUMNS)


@pytest.mark.parametrize(("ending", "mark"), [("csv", ","), ("tsv", "\t")])
def test_quotes_that_first_come_late_are_still_quotes(tmp_path, ending, mark):
    path = write(tmp_path / f"a.{ending}", ("text,label\n" + "a,b\n" * 30_000 + '"c\nd",e\n').replace(",", mark))
    assert lines(path, **COLUMNS)[-1] == "c d\t__label__e"


def test_rows_keep_their_numbers_past_empty_ones(tmp_path):
    found = blocks(write(tmp_path / "a.csv", "text,x\na,1\n,\n,\nb,2\n,\n"), "queries", text_column="text")
    assert [(block.first_line, block.rows.skipped) for block in found] == [(1, 0), (4, 2)]
    assert lines(write(tmp_path / "a.csv", 'text\na\n""\n\nb\n'), "queries", text_column="text") == ["a", "", "b"]


def test_only_the_named_columns_of_a_frame_matter():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"text": ["a", "b"], "Text": ["c", "d"], "label": [True, False], "z": pd.cut([1, 2], 2)})
    assert lines(frame, text_column="Text", label_column="label") == ["c\t__label__True", "d\t__label__False"]
    assert lines(frame.assign(label=[{"x"}, ("y",)]), **COLUMNS) == ["a\t__label__x", "b\t__label__y"]


def test_a_table_of_events_must_have_the_model_s_users(tmp_path):
    settings = {"columns": EVENTS}
    with pytest.raises(InputError, match="no column 'user'"):
        lines(write(tmp_path / "a.csv", ["customer,item", "a,b"]), "queries", settings)
    assert lines(write(tmp_path / "a.csv", ["item", "b"]), "queries", settings) == ["__label__b"]


def test_one_column_is_not_cut_at_its_semicolons(tmp_path):
    path = write(tmp_path / "a.csv", 'text\n"hi, there"\ntext\nd; e\n')
    assert lines(path, "queries", text_column="text") == ["hi, there", "text", "d; e"]


def test_a_tab_separated_file_need_not_quote(tmp_path):
    path = write(tmp_path / "a.tsv", 'text\tlabel\n"Hello" he said\ta\n"b\tc\n')
    assert lines(path, **COLUMNS) == ['"Hello" he said\t__label__a', '"b\t__label__c']


@pytest.mark.parametrize(
    ("cell", "separator", "labels"),
    [
        ("a; b;;a", ";", "a b"),
        ("a;b", None, "a;b"),
        ('["a", "b c"]', None, "a b%20c"),
        ("['a', \"b's\"]", ";", "a b's"),
        ("['a' 'b']", None, "a b"),
        ("[urgent]", None, "[urgent]"),
        ("[2, 10]", None, "2 10"),
        ("('a',)", None, "a"),
        ("[0, 10)", None, "[0,%2010)"),
        ("__label__a", None, "__label__a"),
    ],
)
def test_a_cell_may_hold_several_labels(tmp_path, cell, separator, labels):
    path = write(tmp_path / "a.csv", as_csv([["text", "label"], ["t", cell]]))
    assert lines(path, label_sep=separator, **COLUMNS) == ["t\t" + " ".join(f"__label__{it}" for it in labels.split())]


def test_json_lists_and_numbers_are_labels(tmp_path):
    path = write(
        tmp_path / "a.jsonl", ['{"text": ["a", "b"], "label": [1, "x"]}', '{"label": 2, "text": 3}', '{"text": "c"}']
    )
    assert lines(path, **COLUMNS) == ["a b\t__label__1 __label__x", "3\t__label__2", ""]


def test_text_is_never_taken_for_a_label_or_a_weight(tmp_path):
    path = write(tmp_path / "a.csv", "text,label\n__label__x __weight__:oops,y\n")
    assert lines(path, **COLUMNS) == ["_ _label__x _ _weight__:oops\t__label__y"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("a.csv", as_csv()), ("a.jsonl", as_jsonl().replace("\\u00e9", "é"))])
def test_another_encoding_must_be_named(tmp_path, encoding, name, text):
    path = write(tmp_path / name, text.encode(encoding))
    with pytest.raises(InputError, match="is not UTF-8 text; give its -encoding"):
        lines(path, **COLUMNS)
    assert lines(path, encoding=encoding, **COLUMNS) == LINES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "id,txt,label\n1,a,b\n",
            "no column 'text' for -textColumn, but only 'id', 'txt', 'label'; did you mean txt",
        ),
        ("a.csv", "text,label\nhi,a\nb, c,b\nd,e\n", "line 3: the row has 3 cells, but the header has 2"),
        ("a.csv", "text,label\nhi,a\nb, c,b\n", "line 3: the row has 3 cells"),
        ("a.csv", "text,label\n" + "a,b\n" * 30_000 + "a,b,c\n", "line 30002 has 3 cells, not 2"),
        ("a.csv", 'text,label\n"open,a\nb,b\n', "quote"),
        ("a.csv", "text,Text ,text,label\na,b,c,d\n", "2 columns named 'text'"),
        ("a.tsv", 'text\tlabel\n"lost\ta\nb\tb\n5"\tc\nd\td\n', "seems to run over other rows"),
        ("a.csv", "", "a.csv is empty"),
        ("a.csv.gz", gzip.compress(as_csv().encode())[:-9], "cut-off or damaged"),
        ("a.jsonl", as_jsonl() + '{"text": \n', "a.jsonl cannot be read as JSON Lines: Malformed JSON"),
        ("a.parquet", "text,label\na,b\n", "a.parquet cannot be read as Parquet"),
        ("a.csv", b"PK\x03\x04" + bytes(30), "zip archive"),
    ],
    ids=range(12),
)
def test_a_bad_table_gets_its_cause_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        lines(write(tmp_path / name, content), **COLUMNS)
    assert "/dev/fd" not in str(caught.value)


def test_a_name_decides_only_if_columns_are_named(tmp_path):
    assert lines(write(tmp_path / "a.csv", "text,label\na,b\n")) == ["text,label", "a,b"]
    path = write(tmp_path / "a.txt", "text,label\na,b\n")
    assert lines(path, table="csv", **COLUMNS) == ["a\t__label__b"]
    assert lines(path, settings={"columns": COLUMNS}) == ["text,label", "a,b"]
    with pytest.raises(SettingError, match=r"-textColumn is for tables.*-table csv"):
        lines(path, **COLUMNS)


def test_events_are_gathered_by_user_in_order_of_time(tmp_path):
    rows = [
        "user,item,when",
        "b,x,2024-03-01",
        "007,whole milk,9",
        "b,y,2024-01-01 23:00:00-05:00",
        ",x,1",
        "b,w,2 Jan 2024",
    ]
    path = write(tmp_path / "a.csv", [*rows, "007,x,10", "7,x,1", "b,y,2025-01-01", "7,,1", "7,z,"])
    [block] = blocks(path, "queries", time_column="when", **EVENTS)
    assert block.text.decode().replace("__label__", "") == "w y x\nwhole%20milk x\nz x\n"
    assert (block.ids, block.rows.skipped) == (["b", "007", "7"], 2)
    assert lines(path, **EVENTS)[0] == "__label__x __label__y __label__w"


def test_events_keep_their_order_across_batches_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr("starspy.text.tables.events.BATCH_EVENTS", 50)
    monkeypatch.setattr("starspy.text.tables.events.BLOCK_EVENTS", 20)
    events, expected = [(f"u{number * 7 % 31}", f"i{number * 5 % 43}") for number in range(900)], {}
    for user, item in events:
        expected.setdefault(user, {})[f"__label__{item}"] = None
    for part in range(3):
        write(tmp_path / f"{part}.csv", as_csv([["user", "item"], *events[300 * part : 300 * part + 300]]))
    assert lines(str(tmp_path / "?.csv"), **EVENTS) == [" ".join(items) for items in expected.values()]
    assert ids(str(tmp_path / "?.csv"), **EVENTS) == list(expected)


@pytest.mark.parametrize("time", ["01/02/24", "01/02/2024", "soon"])
def test_an_ambiguous_date_is_refused(tmp_path, time):
    with pytest.raises(InputError, match=f"the value {time} of -timeColumn is no number"):
        lines(write(tmp_path / "a.csv", ["user,item,when", f"a,b,{time}"]), time_column="when", **EVENTS)


def test_a_document_is_cut_into_parts_that_predict_one_another(tmp_path):
    path = write(tmp_path / "a.csv", ["title,body", "T,One. Two? Three", ",a b c", ",你好世界", ",word"])
    found = lines(path, settings={"file_format": "labelDoc", "train_mode": 2}, text_column="title,body")
    assert found == ["T\tOne. \tTwo? \tThree", "a b\tc", "你 好\t世 界", "word"]


@pytest.mark.parametrize("spills", [False, True])
def test_duckdb_cannot_fetch_extensions(tmp_path, spills):
    connection = database.connect(1, str(tmp_path) if spills else "")
    names = "'autoinstall_known_extensions', 'autoload_known_extensions'"
    assert (
        connection.execute(f"SELECT value FROM duckdb_settings() WHERE name IN ({names})").fetchall()
        == [("false",)] * 2
    )
