import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tourbench.errors import InputError
from tourbench.tables import read_table

NEEDED = {"name": ["place"], "stay_minutes": []}


def table(text, name="t.csv", required=NEEDED, optional={}):  # noqa: B006
    Path(name).write_bytes(text.encode())
    return read_table(Path(name), required, optional)


def read(text, name="t.csv"):
    return [(row.text("name"), row.number("stay_minutes")) for row in table(text, name).rows]


@pytest.mark.parametrize(
    "text",
    [
        "name,stay_minutes\nZoo,1.5\nPier,20\n",
        "\ufeffname,stay_minutes\r\nZoo,1.5\r\nPier,20",
        "name;stay_minutes\rZoo;1,5\rPier;20\r",
        "sep=|\nname|stay_minutes\nZoo|1.5\nPier|20\n",
        " Place \tStay Minutes\nZoo\t1,5\nPier\t20\n",
        'stayMinutes, NAME\n"1,5", "Zoo"\n20, Pier\n',
        "Sights, by name, in town\nName;;\n;;\nname;stay_minutes;\n\nZoo;1,5;\n;;\nPier;20;\n",
        "name,stay_minutes\nZoo,1.5\nname,stay_minutes\nPier,20\n",
        "```csv\nname,stay_minutes\nZoo,1.5\nPier,20\n```\n",
        ",name,stay_minutes\n0,Zoo,1.5\n1,Pier,2e1\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text) == [("Zoo", 1.5), ("Pier", 20)]


def test_json_lines_and_a_json_list_read_as_a_csv_file_does():
    rows = [{"Name": "Zoo", "stay_minutes": 1.5}, {"name": "Pier", "Stay minutes": "20"}]
    expected = [("Zoo", 1.5), ("Pier", 20)]
    assert read(json.dumps(rows), "t.json") == expected
    assert read("\n\n".join(map(json.dumps, rows)), "t.jsonl") == expected


def test_a_field_inside_a_json_object_is_a_column():
    (row,) = table('{"geo": {"lat": 1.234}}', "t.jsonl", {"lat": ["geo.lat"]}).rows
    assert row.number("lat") == 1.234


def test_two_spellings_of_a_needed_key_in_one_object_are_refused():
    (row,) = table('{"_id": 1, "id": 2, "fixme": 3, "FIXME": 4}', "t.jsonl", {"id": []}).rows
    assert row.number("id") == 2
    with pytest.raises(InputError, match="line 1: the key 'ID' is given twice"):
        table('{"id": 1, "ID": 2}', "t.jsonl", {"id": []})


def test_a_row_knows_its_line_past_titles_and_cells_of_several_lines():
    rows = table('sep=,\nTitle\n\nname,stay_minutes\n"a\nb",1\nc,soon\n').rows
    assert [row.source for row in rows] == ["t.csv, line 5", "t.csv, line 7"]
    with pytest.raises(InputError, match="line 7: stay_minutes: 'soon' is not a number"):
        rows[1].number("stay_minutes")


def test_a_grid_with_no_known_heading_is_found_under_its_title():
    grid = table("Ratings\n;A;B\nAna;1,5;2,5\nBo;3,5;4,5\n", required={})
    assert grid.headings == ("column 1", "A", "B")
    assert [row.number("B") for row in grid.rows] == [2.5, 4.5]


def test_an_empty_cell_and_a_missing_column_hold_nothing():
    rows = table("name,stay_minutes\nZoo\nPier,N/A\n", optional={"price": []}).rows
    assert [(row.number("stay_minutes"), row.text("price")) for row in rows] == [(None, "")] * 2


@pytest.mark.parametrize(
    ("number", "beside", "expected"),
    [
        ("1,234", "2,5", 1.234),
        ("1,234", "2.5", 1234),
        ("1.234", "2,5", 1234),
        ("1.234", "2", 1.234),
    ],
)
def test_the_other_numbers_say_what_a_mark_before_three_digits_is(number, beside, expected):
    assert read(f"name;stay_minutes\na;{number}\nb;{beside}")[0] == ("a", expected)


def test_a_limit_says_what_a_mark_before_three_digits_is():
    (row,) = table("name;stay_minutes\na;55,676").rows
    assert row.number("stay_minutes", most=90) == 55.676
    with pytest.raises(InputError, match="beyond the limit of 50"):
        row.number("stay_minutes", most=50)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no rows"),
        ("name,stay_minutes\n", "no rows under its header"),
        ("title,stay_minutes\na,1", "no column is named 'name' or 'place'; its columns are title"),
        ("name,Name,stay_minutes\na,b,1", "line 1: 2 columns are named 'name'"),
        ("name,stay_minutes\nZoo,1,5", "line 2: 3 cells under 2 headings"),
        ('name,stay_minutes\n"Zoo,1\nPier,2', "line 2: check its double quotes"),
        ("name;stay_minutes\nZoo;1,234", "line 2: stay_minutes: '1,234' could be 1234 or 1.234"),
        ("name,stay_minutes\nZoo,1e999", "is not a number"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@given(
    st.lists(
        st.tuples(
            st.text('ab ,;|\t"\né', min_size=1).map("x{}x".format), st.integers(-(10**6), 10**6)
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
)
def test_what_a_csv_writer_wrote_is_read_back(rows, separator, mark):
    saved = io.StringIO()
    cells = [(name, f"{cents / 100:.2f}".replace(".", mark)) for name, cents in rows]
    csv.writer(saved, delimiter=separator).writerows([("Name", "Stay minutes"), *cells])
    assert read(saved.getvalue()) == [(name, cents / 100) for name, cents in rows]


@given(st.text('name,stay_minutes;"\n\r\t\0 1.5sep='))
def test_any_text_is_read_or_refused_and_never_crashes(text):
    try:
        rows = read(f"name,stay_minutes\n{text}")
    except InputError as error:
        assert str(error).startswith("t.csv")  # noqa: PT017
    else:
        assert rows
