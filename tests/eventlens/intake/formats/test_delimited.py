"""CSV in the forms in which people save it."""

import pytest

from eventlens.intake import IntakeError

CLEAN = "sequence,time,marker\n007,1.5,Café\n007,2.25,NA\n1E3,3,Zoë\n"
ROWS = [["007", 1.5, "Café"], ["007", 2.25, "NA"], ["1E3", 3, "Zoë"]]
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a byte-order mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "bars": CLEAN.replace(",", "|"),
    "carets": CLEAN.replace(",", "^"),
    "each line in one cell": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "ids kept as text for Excel": CLEAN.replace("007", '="007"'),
    "a database's console": CLEAN.replace("marker\n", "marker\n---,---,---\n") + "(3 rows)\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": "Alerts, by incident\nExported 2025-03-02\n\n" + CLEAN,
    "padded title rows": "Alerts,,\n,,\n" + CLEAN,
    "empty and totals rows": CLEAN.replace("NA\n", "NA\n\n,,\n") + "Total,6.75,\n",
    "header spelling": CLEAN.replace("sequence,time,marker", " Sequence ID ,TIME (s),Marker"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "pasted together": CLEAN.replace("NA\n", "NA\nsequence,time,marker\n"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
}


def log_at(*times):
    return "sequence\ttime\tmarker\n" + "".join(f"s\t{time}\tm\n" for time in times)


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_clean_table(imports, form):
    assert imports(FORMS[form]).table.to_numpy().tolist() == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_name_that_looks_like_noise_keeps_its_encoding(imports, encoding):
    assert imports("sequence,time,marker\n1,1,aXé\n".encode(encoding)).table["marker"][0] == "aXé"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "Señor Niño|20°C|Blåbær"),
        ("cp1252", "£10 gift card"),
        ("cp1250", "Łódź|Kraków|Masło"),
        ("cp1251", "Москва|Зелёный чай"),
        ("cp1253", "Αθήνα|Καφές"),
        ("cp932", "温度低下|ポンプ停止"),
        ("gb18030", "温度过高|水泵停止"),
        ("cp949", "온도 상승|펌프 정지"),
    ],
)
def test_the_encoding_is_found_among_many_numbers(imports, encoding, names):
    names = names.split("|") * 30
    lines = "".join(f"{n % 7},{n},{name}\n" for n, name in enumerate(names))
    imported = imports(f"sequence,time,marker\n{lines}".encode(encoding))
    assert list(imported.table["marker"]) == names


def test_another_encoding_can_be_named(imports):
    content = "sequence,time,marker\n1,1,Москва\n".encode("koi8-r")
    assert imports(content, encoding="koi8-r").table["marker"][0] == "Москва"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sequence,time,marker\n", "no rows"),
        ("sequence,time,colour\n1,2,red\n", "marker.*“colour”.*--marker"),
        ("sequence,time,time,marker\n1,2,3,a\n", "two columns called “time”"),
        ('sequence,time,marker\n1,2,"a\n1,3,b\n1,4,c\n', "quotation mark on line 2"),
        (log_at("soon", "later", "2024-01-01"), "2 of 3 rows.*unreadable time.*“soon”"),
        (b"\x1f\x8b\x08 cut short", "cannot be read"),
    ],
)
def test_refusals_name_their_cause(imports, content, message):
    with pytest.raises(IntakeError, match=message):
        imports(content)


def test_a_header_in_angle_brackets_is_no_xml(imports):
    assert len(imports("<TIME>\t<EVENT>\n1\ta\n").table) == 1


@pytest.mark.parametrize(
    "header",
    ["Level,Date and Time,Source,Event ID,Task", "Ebene,Datum und Uhrzeit,Quelle,Ereignis-ID,A"],
)
def test_event_viewer_writes_no_header_for_the_message(imports, header):
    table = imports(f'{header}\nError,3/14/2025 9:15:07 AM,Disk,7,None,"Bad\nblock"\n').table
    assert table[["marker", "Message"]].to_numpy().tolist() == [["Disk · 7", "Bad\nblock"]]


@pytest.mark.parametrize("time", ["14/03/2025 19:05", "Mar 14 2025 7:05 PM", "14 March 2025", ""])
def test_a_row_of_known_words_is_no_header(imports, time):
    rows = ["T1,13/03/2025,opened,agent,phone", f"T2,{time},created,customer,email"]
    text = "\n".join(["Ref,When,What,Who,Channel", *rows, rows[0], rows[0]])
    assert imports(text, sequence="Ref", time="When", marker="What").report.rows == 4


def test_a_web_servers_log(imports):
    text = "#Version: 1.0\n#Fields: date time url user\n2024-03-13 14:05:09 /a u"
    assert imports(text).table["time"].eq("2024-03-13 14:05:09").all()
