"""However a table was saved, every command gives the clean file's answer or an error that names the cause."""

import csv
import gzip
import io
import unicodedata
import zipfile
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from tables import FILES, QUICK, QUICK_OPTIONS, cells, changed, parts, save, shoppers, text, with_cell

import nnkaggle
from nnkaggle.config.load import load_config
from nnkaggle.dataset import reader
from nnkaggle.dataset.reader import Reader, Wanted
from nnkaggle.dataset.table import Conventions
from nnkaggle.errors import DataError

CLEAN = parts(shoppers(), "Bought")
NUMBERS = "Fare Change Income"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def dated(pattern):
    return lambda table: changed(table, "Booked", lambda cell: date.fromisoformat(cell).strftime(pattern))


def grouped(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return lambda cell: f"{float(cell) if '.' in cell else int(cell):,}".translate(marks)


def inserted(table, line, at=4):
    lines = text(table).splitlines(keepends=True)
    return "".join([*lines[:at], line + "\n", *lines[at:]])


LAYOUTS = {
    "semicolons": lambda t: text(t, ";"),
    "tabs": lambda t: text(t, "\t"),
    "bars": lambda t: text(t, "|"),
    "byte order mark": lambda t: "\ufeff" + text(t, quoting=csv.QUOTE_ALL),
    "CR": lambda t: text(t, end="\r"),
    "CRLF": lambda t: text(t, end="\r\n"),
    "no last line end": lambda t: text(t).rstrip(),
    "title": lambda t: "Shoppers, as exported\n\n" + text(t),
    "export details": lambda t: "Exported by,Reports\nDate,2024-01-31\n,\n" + text(t),
    "details as wide as the table": lambda t: ",".join(f"note{i}" for i in range(t.shape[1])) + "\n" + text(t),
    "Excel's sep line": lambda t: "sep=;\n" + text(t, ";"),
    "blank rows": lambda t: inserted(t, "") + "\n  \n",
    "bare separators": lambda t: inserted(t, "," * (t.shape[1] - 1)),
    "separator ending each row": lambda t: text(t).replace("\n", ",\n"),
    "files joined with their headers": lambda t: text(t[:9]) + text(t[9:]),
    "spaces around names": lambda t: t.rename(columns=" {} ".format),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "zip": lambda t: zipped({"table.csv": text(t), "__MACOSX/._table.csv": "x"}),
}
SPELLINGS = {
    "decimal commas": lambda t: text(changed(t, NUMBERS, grouped("", ",")), ";"),
    "quoted decimal commas": lambda t: changed(t, NUMBERS, grouped("", ",")),
    "thousands commas": lambda t: changed(t, NUMBERS, grouped(",", ".")),
    "thousands points": lambda t: text(changed(t, NUMBERS, grouped(".", ",")), ";"),
    "thousands spaces": lambda t: text(changed(t, NUMBERS, grouped("\xa0", ",")), "\t"),
    "currency": lambda t: changed(t, "Fare Income", lambda cell: "$" + grouped(",", ".")(cell)),
    "negatives in brackets": lambda t: changed(t, "Change", lambda cell: f"({cell[1:]})" if "-" in cell else cell),
    "typeset minus": lambda t: changed(t, "Change", lambda cell: cell.replace("-", "−")),
    "NA for a number": lambda t: changed(t, "Age", lambda cell: cell or "NA"),
    "names in capitals": lambda t: t.rename(columns=str.upper),
    "capitalised values": lambda t: changed(t, "Sex", str.title),
    "one value in capitals": lambda t: with_cell(t, "Sex", t["Sex"].iloc[3].upper()),
    "spaces around values": lambda t: changed(t, "Sex Fare", " {} ".format),
    "1.0 for 1": lambda t: changed(t, "Deck Income", lambda cell: cell + ".0" * cell.isdecimal()),
    "decomposed accents": lambda t: changed(t, "Town", lambda cell: unicodedata.normalize("NFD", cell)),
    "TRUE": lambda t: changed(t, "Member", str.upper),
    "month first": dated("%m/%d/%Y"),
    "day first": dated("%d.%m.%Y"),
    "month names": dated("%d %b %Y"),
}
COLUMNS = {
    "columns reversed": lambda t: t[t.columns[::-1]],
    "an unknown column": lambda t: t.assign(Remarks='two\nlines, "quoted"'),
    "pandas' index": lambda t: t.to_csv(),
}


def probabilities(run, source=None, **options):
    return nnkaggle.predict(source, weights=run.weights, probabilities=True, **options).iloc[:, -1].to_numpy()


def trained(folder, config="config.yaml", out="run", **options):
    nnkaggle.init(folder, output=config, **options)
    return nnkaggle.train(config, settings=[*QUICK, *options.get("settings", ())], jobs=1, out=out)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    home = tmp_path_factory.mktemp("clean")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        run = trained(save(home / "data", CLEAN), home / "config.yaml", home / "run")
    chances = probabilities(run)
    assert len(set(chances)) == len(chances)
    score = nnkaggle.evaluate(home / "data/train.csv", weights=run.weights)
    return SimpleNamespace(run=run, config=home / "config.yaml", chances=chances, score=score, data=home / "data")


@pytest.mark.parametrize("way", [*LAYOUTS, *SPELLINGS, *COLUMNS])
def test_another_way_of_saving_gives_the_same_answer(way, clean):
    resave = (LAYOUTS | SPELLINGS | COLUMNS)[way]
    roles = FILES if way in LAYOUTS else ("train", "test")
    data = save("data", CLEAN | {role: resave(CLEAN[role]) for role in roles})

    nnkaggle.init(data, output="config.yaml")
    chosen, expected = (
        {name.lower(): type(spec) for name, spec in load_config(path).features.items()}
        for path in ("config.yaml", clean.config)
    )
    assert chosen == expected

    run = nnkaggle.train(clean.config, data, settings=QUICK, jobs=1)
    assert run.submission.read_bytes() == clean.run.submission.read_bytes()
    assert probabilities(run) == pytest.approx(clean.chances, abs=1e-6)
    assert probabilities(clean.run, data / "test.csv") == pytest.approx(clean.chances, abs=1e-6)
    score = nnkaggle.evaluate(data / "train.csv", weights=clean.run.weights)
    assert (score.score, score.training_rows) == (clean.score.score, len(CLEAN["train"]))
    assert nnkaggle.check(clean.run.submission, data / FILES["sample"], metric="accuracy").ok


# How to spoil a table, and what the message must hold.
FAULTS = {
    "not UTF-8": (lambda t: text(t).encode("cp1252"), ["not UTF-8", "dataset.encoding"]),
    "UTF-16": (lambda t: text(t).encode("utf-16"), ["not UTF-8", "dataset.encoding"]),
    "UTF-16 with no mark": (lambda t: text(t[["Id", "Sex"]]).encode("utf-16-le"), ["not UTF-8", "dataset.encoding"]),
    "a word in a number": (lambda t: with_cell(t, "Fare", "ca. 7.25"), ["line 5", "'Fare'", "'ca. 7.25'", "Correct"]),
    "a formula's error": (lambda t: with_cell(t, "Fare", "#DIV/0!"), ["line 5", "'Fare'", "'#DIV/0!'"]),
    "infinity": (lambda t: with_cell(t, "Fare", "inf"), ["line 5", "'Fare'", "'inf'"]),
    "past float32": (lambda t: with_cell(t, "Fare", "1e39"), ["line 5", "'Fare'"]),
    "two currencies": (
        lambda t: with_cell(with_cell(t, "Fare", "$5"), "Fare", "€5", 4),
        ["lines 5, 6", "'Fare'", "'$5'"],
    ),
    "no such day": (lambda t: with_cell(t, "Booked", "2011-02-30"), ["line 5", "'Booked'", "not a date"]),
    "day or month": (lambda t: dated("0%w/12/%Y")(t).replace("^00", "07", regex=True), ["'Booked'", "dataset.dates"]),
    "two columns of one name": (lambda t: t.rename(columns={"Age": "Fare"}), ["line 1", "2 columns", "'Fare'"]),
    "too few fields": (lambda t: inserted(t, "0999,male"), ["line 5", "too few"]),
    "too many fields": (lambda t: inserted(t, "0999" + ",1" * t.shape[1]), ["line 5", "too many"]),
    "cut short": (lambda t: text(t)[:-20], ["line", "too few|not closed"]),
    "an open quote": (lambda t: text(t).replace(",male,", ',"male,', 1), ["line", "not closed"]),
    "a totals row": (lambda t: text(t) + "Total" + ",1" * (t.shape[1] - 1), ["line", "totals row"]),
    "a totals row with no id": (lambda t: text(t) + ",1" * (t.shape[1] - 1), ["line", "totals row"]),
    "empty": (lambda t: "", ["is empty"]),
    "no rows": (lambda t: t[:0], ["no rows"]),
    "Parquet": (lambda t: b"PAR1\x15\x04\x15", ["Parquet", "CSV"]),
    "Excel": (lambda t: zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), ["Excel", "CSV"]),
    "old Excel": (lambda t: b"\xd0\xcf\x11\xe0\xa1\xb1", ["Excel", "CSV"]),
    "7-Zip": (lambda t: b"7z\xbc\xaf\x27\x1c", ["Unpack"]),
    "a gzip cut short": (lambda t: gzip.compress(text(t).encode())[:-40], ["cannot be unpacked"]),
    "a zip cut short": (lambda t: zipped({"a.csv": text(t)})[:-40], ["cannot be unpacked"]),
}
ONLY_IN = {
    "train": {
        "a blank target": (lambda t: with_cell(t, "Bought", ""), ["line 5", "'Bought'", "blank"]),
        "NA for a target": (lambda t: with_cell(t, "Bought", "NA"), ["line 5", "'Bought'", "blank"]),
        "an infinite target": (lambda t: with_cell(t, "Bought", "inf"), ["line 5", "'Bought'", "infinite"]),
        "a word for a target": (lambda t: with_cell(t, "Bought", "maybe"), ["line 5", "'Bought'"]),
    },
    "test": {"duplicate ids": (lambda t: with_cell(t, "Id", "0081"), ["lines 2 and 5", "'0081'", "duplicate"])},
}


@pytest.mark.parametrize(("role", "fault"), [(role, fault) for role in ONLY_IN for fault in [*FAULTS, *ONLY_IN[role]]])
def test_a_fault_is_named_by_every_command_and_spoils_nothing(role, fault, clean, cli):
    spoil, wanted = (FAULTS | ONLY_IN[role])[fault]
    path = save("data", CLEAN | {role: spoil(CLEAN[role])}) / FILES[role]
    kept = {file: file.read_bytes() for file in clean.run.folder.iterdir()}
    Path("earlier.csv").write_text("earlier")
    reading = ["evaluate"] if role == "train" else ["predict", "--output", "earlier.csv"]
    for command in (
        ["init", "data"],
        ["train", "--config", clean.config, "--data", "data", "--out", clean.run.folder, *QUICK_OPTIONS],
        [*reading, "--weights", clean.run.weights, "--input", path],
    ):
        message = cli(*command, status=1).stderr.partition("Error: ")[2]
        for words in (FILES[role], *wanted):
            assert any(choice in message for choice in words.split("|")), message
    assert {file: file.read_bytes() for file in clean.run.folder.iterdir()} == kept
    assert Path("earlier.csv").read_text() == "earlier"
    assert not Path("data.yaml").exists()


@pytest.mark.parametrize("fault", ["too few fields", "too many fields", "a totals row", "empty", "no rows", "Excel"])
def test_check_names_a_fault_in_either_file(fault, clean, cli):
    table = CLEAN["sample"]
    spoil, wanted = FAULTS[fault]
    bad = save(".", {"bad.csv": inserted(table, "0999") if fault == "too few fields" else spoil(table)}) / "bad.csv"
    for submission, sample in ((bad, clean.run.submission), (clean.run.submission, bad)):
        message = cli("check", submission, "--sample", sample, status=1).stderr
        assert all(words in message for words in ("bad.csv", *wanted)), message


def test_files_with_no_header_are_refused():
    save(
        "data",
        {role: text(table).partition("\n")[2] for role, table in parts(shoppers()[["Id", "Fare"]], "Fare").items()},
    )
    with pytest.raises(DataError, match="share no column. Each must be a table with a header row"):
        nnkaggle.init("data")


def test_a_missing_column_is_refused(clean):
    data = save("data", CLEAN | {"test": CLEAN["test"].rename(columns={"Fare": "Fares"})})
    with pytest.raises(DataError, match=r"test.csv has no column 'Fare'. Did you mean 'Fares'"):
        probabilities(clean.run, data / "test.csv")
    with pytest.raises(DataError, match=r"test.csv has no column 'Fare'"):
        nnkaggle.train(clean.config, data)


@pytest.mark.parametrize("blanks", [0, 19])
def test_a_column_in_other_words_is_refused_and_init_leaves_it_out(blanks, clean):
    test = changed(CLEAN["test"], "Sex", {"male": "M", "female": "W"}.get)
    test = pd.concat([test, changed(test[:1], "Id", "9{}".format)]) if blanks else test
    data = save("data", {"train": CLEAN["train"], "test": with_cell(test, "Sex", "", slice(blanks + (blanks > 0) * 2))})
    with pytest.raises(DataError, match="column 'Sex': most cells hold values that training never saw"):
        probabilities(clean.run, data / "test.csv")
    assert "test values do not occur in training" in nnkaggle.init(data).left_out["Sex"]


def test_a_new_blank_or_a_rare_new_value_gets_one_notice_a_column(clean):
    test = with_cell(with_cell(CLEAN["test"], "Fare", "", [3, 4]), "Town", "Oslo", [3, 4])
    answer = nnkaggle.predict(test, weights=clean.run.weights, probabilities=True)
    assert [notice.split("'")[1] for notice in answer.attrs["notices"]] == ["Fare", "Town"]
    chances = answer.iloc[:, -1].to_numpy()
    assert np.isfinite(chances).all()
    assert np.delete(chances, [3, 4]) == pytest.approx(np.delete(clean.chances, [3, 4]), abs=1e-6)


def test_one_row_or_shuffled_rows_get_the_same_answers(clean):
    for rows in ([7], np.random.default_rng(0).permutation(len(CLEAN["test"]))):
        save(".", {"rows.csv": CLEAN["test"].iloc[rows]})
        assert probabilities(clean.run, "rows.csv") == pytest.approx(clean.chances[rows], abs=1e-6)


def test_a_dataframe_with_types_gets_the_same_answers(clean):
    frame = pd.read_csv(clean.data / "test.csv", keep_default_na=False, na_values=[""], parse_dates=["Booked"])
    frame = frame.astype({"Sex": "category", "Age": "Int64", "Member": "boolean"}).set_index("Id")
    assert probabilities(clean.run, frame) == pytest.approx(clean.chances, abs=1e-6)


def test_the_word_that_pandas_turned_into_a_blank_is_recovered():
    run = trained(save("data", {role: table.replace("None", "Oslo") for role, table in CLEAN.items()}))
    frame = pd.read_csv("data/test.csv")
    assert frame["Town"].isna().any()
    assert probabilities(run, frame) == pytest.approx(probabilities(run), abs=1e-6)


@pytest.mark.parametrize("pair", [("aB", "Ab"), ("A1B2", "a1b2"), ("None", "NA"), ("NA", ""), ("1", "1,000")])
def test_these_values_are_two_categories(pair):
    table = shoppers()[["Id", "Bought"]].assign(Code=lambda t: [pair[int(label)] for label in t["Bought"]])
    run = trained(save("data", parts(table, "Bought")), settings=["features.Code=category"])
    assert cells(run.submission) == cells("data/sample_submission.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_key_reads_other_text(encoding, clean):
    data = save("data", {role: text(table).encode(encoding) for role, table in CLEAN.items()})
    assert probabilities(clean.run, data / "test.csv", encoding=encoding) == pytest.approx(clean.chances, abs=1e-6)
    assert probabilities(trained(data, settings=[f"dataset.encoding={encoding}"])) == pytest.approx(clean.chances)


def test_the_dates_key_settles_day_against_month(clean):
    early = CLEAN["test"]["Booked"].str[-2:].astype(int).to_numpy() <= 12
    for order, pattern in (("day_first", "%d/%m/%Y"), ("month_first", "%m/%d/%Y")):
        answer = probabilities(clean.run, dated(pattern)(CLEAN["test"][early]), dates=order)
        assert answer == pytest.approx(clean.chances[early], abs=1e-6)


@pytest.mark.parametrize("name", ["Shop.ZIP", "downloads/shop.zip"])
def test_kaggles_zip_with_packed_members(name, clean):
    train, test, sample = (text(table) for table in CLEAN.values())
    members = {
        "shop/Train.CSV.GZ": gzip.compress(train.encode()),
        "shop/test.csv.zip": zipped({"test.csv": test}),
        "shop/sampleSubmission.Csv": sample,
        "shop/../../description.txt": "Who bought?",
    }
    save(Path(name).parent, {Path(name).name: zipped(members), "notes.txt": "Mine"})
    run = trained(name.split("/")[0])
    assert run.submission.read_bytes() == clean.run.submission.read_bytes()
    assert not list(Path("..").rglob("description.txt"))


def column(content, **conventions):
    save(".", {"t.csv": content})
    return Reader("t.csv", Conventions(**conventions)).read(Wanted(parsed=["x"]))


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ('id,x\n1,"1,234"\n2,"1,234,567"\n', None, [1234, 1234567]),
        ('id,x\n1,"1,234"\n2,5\n', ".", [1234, 5]),
        ('id,x\n1,"1,234"\n2,5\n', ",", [1.234, 5]),
        ("id;x\n1;1.234\n2;1.234.567\n", None, [1234, 1234567]),
        ("id;x\n1;1.234\n2;5\n", ",", [1234, 5]),
        ("id;x\n1;1'234.5\n2;5-\n", None, [1234.5, -5]),
        ("id,x\n1,7.125\n2,0.5\n", ",", [7.125, 0.5]),  # a clean file, for a model trained on decimal commas
        ("id;x\n1;950\n2;12.500\n", None, [950, 12500]),
        ("id;x\n1;950\n2;12.501\n", None, [950, 12.501]),
        ("y;x\n0.5;0,5\n0.5;5.710\n", None, [0.5, 5710]),  # each column with its own mark
        ("y;x\n0,5;0.5\n0,5;0.25\n0,5;1.234\n", None, [0.5, 0.25, 1.234]),
        ("PAR1,x\n1,1E3\n2,１２\n", None, [1000, 12]),
    ],
)
def test_numbers(content, decimal, expected):
    assert column(content, decimal=decimal).numbers("x").tolist() == expected


def test_a_comma_that_may_be_either_mark_is_refused():
    with pytest.raises(DataError, match="line 2, column 'x': '1,234' may be thousands or a fraction"):
        column('id,x\n1,"1,234"\n2,5\n').numbers("x")


@pytest.mark.parametrize(
    "cell",
    [
        *("2011-01-20 15:04", "2011-01-20T15:04:00Z", "2011-01-20 16:04:00+01:00", "2011-01-20 15:04:00 UTC"),
        *("2011/1/20 15:04:00.000", "1/20/2011 3:04 PM", "1/20/11  3:04:00 pm", "20.01.2011, 15:04"),
        *("20-01-2011 15:04", "Jan 20, 2011 3:04 PM", "Thu, 20 Jan 2011 15:04:00 GMT", "20-Jan-11 15:04"),
        *("2011-01-20 15:04:00 EST", "2011年1月20日 15:04", "20. 1. 2011 15:04", "20JAN2011 15:04"),
    ],
)
def test_dates(cell):
    assert column(f'id,x\n1,"{cell}"\n').seconds("x").tolist() == [pd.Timestamp("2011-01-20 15:04Z").timestamp()]


def test_noon_and_midnight():
    assert column("id,x\n1,1/1/1970 12:01 AM\n2,1/1/1970 12:01 PM\n").seconds("x").tolist() == [60, 12 * 3600 + 60]


def test_a_row_of_units_is_not_taken_for_the_header():
    assert column("id,x\n,kg\n1,5\n2,6\n3,7\n").columns["x"][0] == "kg"


@pytest.mark.parametrize("characters", [1, 40, 10**6])
def test_blocks_agree_with_the_csv_module_wherever_they_are_cut(characters):
    rng = np.random.default_rng(0)
    words = ["a", "", "b,c", 'say "hi"', "two\nlines", '",', "é", ";", "x" * 20]
    table = pd.DataFrame({"id": np.arange(200).astype(str), "x": rng.choice(words, 200), "y": rng.choice(words, 200)})
    save(".", {"t.csv": table})
    blocks = list(Reader("t.csv").blocks(Wanted(text=list(table)), characters))
    for name in table:
        assert np.concatenate([block.columns[name] for block in blocks]).tolist() == table[name].tolist()
    lines = Path("t.csv").read_text(encoding="utf-8").split("\n")
    starts = np.concatenate([block.lines for block in blocks])
    assert [lines[start - 1].split(",")[0] for start in starts] == table["id"].tolist()


def test_a_column_that_turns_to_text_in_a_later_block_keeps_its_spelling(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CHARACTERS", 1)
    found = column("id,x\n" + "1,007\n" * 9_000 + "2,A\n").columns["x"]
    assert (found[0], found[-1]) == ("007", "A")


def test_a_long_cell_of_free_text():
    assert column(f'id,x\n1,"{"a, " * 100_000}\nb"\n2,c\n').columns["x"].tolist() == ["a, " * 100_000 + "\nb", "c"]
