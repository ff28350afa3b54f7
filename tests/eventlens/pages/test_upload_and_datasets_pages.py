"""The Upload and Data sets pages, without a browser."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from eventlens.ui.text import plain

APP = Path(__file__).parents[3] / "app.py"
SHOP = "Wer,Date,Item\n1,2024-03-01,Tea\n1,2024-03-09,Postage\n2,2024-03-02,Mug\n"
LOG = "case,time,event,size\n" + "".join(
    f"{case},2024-03-0{day} 09:15:00,{event},{size}\n"
    for case, day, event, size in ("a1x5", "a3y5", "b3x9", "b4y9", "c4x2")
)

pytestmark = pytest.mark.slow


def visit(page, **address):
    app = AppTest.from_file(APP, default_timeout=60)
    app.query_params = address
    return app.switch_page(f"pages/{page}.py").run()


def control(app, kind, label):
    assert not app.exception
    return next(each for each in app.get(kind) if each.label in (label, plain(label)))


def upload(app, **files):
    named = [(f"{name}.csv", text.encode(), "text/csv") for name, text in files.items()]
    return app.file_uploader[-1].set_value(named).run()


def held(app):
    return [each.label for each in app.button if each.help == "Remove this file."]


def test_another_file_replaces_a_bad_one_and_joins_a_good_one(home):
    app = upload(visit("upload"), bad="a,b\n")
    assert app.error
    app = upload(app, first=LOG)
    assert not list(home.folder.rglob("bad.csv"))
    assert (held(app), list(app.error)) == ([plain("first.csv")], [])
    app = upload(app, second=LOG.replace("2024", "2025"))
    assert control(app, "metric", "Events").value == "10"
    control(app, "button", "first.csv").click().run()
    assert (held(app), control(app, "metric", "Events").value) == ([plain("second.csv")], "5")
    assert not list(home.folder.rglob("first.csv"))


def test_files_and_corrections_survive_a_visit_and_a_refresh(home):
    app = upload(visit("upload"), shop=SHOP)
    app.segmented_control[0].set_value("orders").run()
    control(app, "multiselect", "Customer").set_value(["Wer"]).run()
    address = dict(app.query_params)
    app.switch_page("pages/start.py").run().switch_page("pages/upload.py").run()
    assert control(app, "multiselect", "Customer").value == ["Wer"]

    app = visit("upload", **address)
    control(app, "button", "Save data set").click().run()
    [dataset] = home.datasets()
    assert (dataset.name, list(dataset.table()["item"])) == ("shop", ["Tea", "Postage", "Mug"])
    assert "no longer here" in visit("upload", **address).warning[0].value


def test_files_of_one_name_both_count_and_corrections_outlast_adding_and_removing(home):
    app = upload(visit("upload"), shop=SHOP)
    app.segmented_control[0].set_value("orders").run()
    control(app, "multiselect", "Customer").set_value(["Wer"]).run()
    control(app, "text_input", "Name").set_value("Mine").run()
    app = upload(app, shop=SHOP.replace("2024", "2025"))
    assert held(app) == [plain("shop.csv"), plain("shop.csv (2)")]
    assert control(app, "metric", "Lines").value == "6"
    control(app, "button", "shop.csv").click().run()
    assert list(app.dataframe[-1].value["customer_id"]) == ["1", "1", "2"]
    control(app, "button", "Save data set").click().run()
    [dataset] = home.datasets()
    assert (dataset.name, dataset.report.first_time) == ("Mine", "2025-03-01")


def test_two_filters_on_one_column_must_both_hold(home, imports):
    dataset = home.add_dataset("Log", imports(LOG))
    address = {"dataset": dataset.id, "tab": "Slice", "by": "sequence_id", "by1": "sequence_id"}
    app = visit("datasets", **address, values=["a", "b"], values1=["b", "c"])
    assert plain("It keeps 2 events, 1 sequence, 2 markers.") in [it.value for it in app.caption]
    app = visit("datasets", **address, values=["a"], values1=["c"])
    assert "No row is left" in app.error[0].value


def test_a_slices_suggested_name_holds_no_value_of_a_filter(home, imports):
    dataset = home.add_dataset("Log", imports(LOG))
    filters = {"by": "sequence_id", "values": ["b"], "by1": "size", "sign1": ">=", "bound1": "5"}
    app = visit("datasets", dataset=dataset.id, tab="Slice", **filters)
    assert control(app, "text_input", "New name").value == "Log: by sequence_id, by size"


def test_messages_are_shown_as_templates_unless_the_text_is_kept(home):
    lines = "".join(f"{n},Disk {n} is nearly full\n" for n in range(30))
    app = upload(visit("upload"), log=f"time,message\n{lines}")
    [shown] = [each.value for each in app.dataframe if "template" in each.value]
    assert shown.iloc[0].tolist()[:3] == [30, "Disk <*> is nearly full", "Disk 0 is nearly full"]
    control(app, "selectbox", "Messages").set_value("text").run()
    assert control(app, "metric", "Markers").value == "30"


def test_a_table_is_kept_only_if_it_fits_and_until_it_is_saved(home, imports):
    dataset = home.add_dataset("Log", imports(LOG))
    app = visit("datasets", dataset=dataset.id, tab="Add a table")
    app.file_uploader[0].set_value(("wrong.csv", b"id,name\nq,Q\n", "text/csv")).run()
    assert "holds none" in app.error[0].value
    assert not list(home.folder.rglob("*.csv"))
    app.file_uploader[0].set_value(("right.csv", b"id,name\nx,Open\n", "text/csv")).run()
    control(app, "button", "Save as a new data set").click().run()
    assert set(home.datasets()[0].table()["marker"]) == {"Open", "y"}
    assert not list(home.folder.rglob("*.csv"))


def test_a_question_is_answered_with_a_button():
    app = upload(visit("upload"), wide="state,belts,lottery\nOhio,1986,1974\nUtah,1986,\n")
    control(app, "button", "A row is a marker, and a column a sequence").click().run()
    assert [metric.value for metric in app.metric] == ["3", "2", "2"]


def test_each_system_has_its_own_questions_and_columns(home):
    tickets = "ticket,date,activity,team\na,01/03/2024,Open,red\na,02/03/2024,Close,blue\n"
    app = upload(visit("upload"), log=LOG, tickets=tickets)
    next(each for each in app.button if "first" in each.label.lower()).click().run()
    assert app.query_params["tickets.csv:date_order"] == "day-first"
    markers = [each for each in app.multiselect if each.label == "Marker"]
    assert [each.value for each in markers] == [["event"], ["activity"]]
    markers[1].set_value(["team"]).run()
    control(app, "selectbox", "Applies to").set_value("tickets.csv").run()
    control(app, "selectbox", "Dates").set_value("month-first").run()
    control(visit("upload", **app.query_params), "button", "Save data set").click().run()
    table = home.datasets()[0].table()
    assert list(table["marker"]) == [*"xyxyx", "red", "blue"]
    assert str(table["time"].iloc[-1].date()) == "2024-02-03"


def test_two_readings_of_the_columns_are_buttons_and_the_likelier_one_sticks():
    rows = (f"2025-03-{13 + it},sw-{it % 3},{('Link down', 'Fan off')[it % 2]}" for it in range(9))
    app = upload(visit("upload"), alarms="Wann,Wo,Was\n" + "\n".join(rows))
    control(app, "button", "An event log").click().run()
    control(app, "button", "“Was” is the marker, and “Wo” is the sequence").click().run()
    assert [metric.value for metric in app.run().metric] == ["9", "3", "2"]


def test_a_slice_keeps_its_typed_name_and_its_filters(home, imports):
    dataset = home.add_dataset("Log", imports(LOG))
    app = visit("datasets", dataset=dataset.id, tab="Slice")
    assert control(app, "button", "Save as a new data set").disabled
    control(app, "text_input", "New name").set_value("Mine").run()
    control(app, "selectbox", "Keep rows by").set_value("size").run()
    control(app, "selectbox", "Which").set_value(">=").run()
    control(app, "text_input", "Value").set_value("5").run()
    copied = plain("2024-03-02 09:15:00").replace("\\", "")
    control(app, "text_input", "From").set_value(copied).run()
    assert "cuts 1 of its 2 sequences" in app.warning[0].value

    app = visit("datasets", **app.query_params)
    control(app, "checkbox", "Keep whole sequences, by when they began").check().run()
    control(app, "button", "Save as a new data set").click().run()
    made = home.datasets()[0]
    assert (made.name, list(made.table()["sequence_id"])) == ("Mine", ["b", "b"])
    assert list(made.dropped()["line"]) == [2, 3, 6]


def test_a_deleted_data_set_comes_back_and_takes_no_other_with_it(home, imports):
    older, newer = (home.add_dataset(name, imports(LOG)) for name in ("Older", "Newer"))
    tabs = [visit("datasets", dataset=older.id, tab="Rename or delete") for _ in range(2)]
    for app in tabs:
        control(app, "button", "Yes, delete it").click().run()
    assert [each.id for each in home.datasets()] == [newer.id]
    control(tabs[1], "button", "Undo").click().run()
    assert len(home.datasets()) == 2
