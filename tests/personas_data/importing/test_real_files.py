"""Wikivoyage's listings and OpenStreetMap's Copenhagen, from the file to a scored meeting."""

import json
from pathlib import Path

import pytest

from tourbench.app.cli import main
from tourbench.personas_data.city import read_city
from tourbench.personas_data.importing.coverage import tally

from support import reference_data

COPENHAGEN = ("--currency", "DKK", "--budget", "700")


@pytest.mark.parametrize(
    ("file", "options", "prices", "hours"),
    [
        ("wikivoyage/edinburgh.jsonl", (), 22, 22),
        ("wikivoyage/glasgow.jsonl", (), 25, 17),
        ("wikivoyage/london.jsonl", (), 8, 18),
        ("wikivoyage/paris.jsonl", (), 13, 73),
        ("wikivoyage/san_francisco.jsonl", (), 58, 199),
        ("wikivoyage/san_francisco_2014.csv", (), 92, 458),
        ("osm/copenhagen_tourism.geojson", COPENHAGEN, 8, 22),
        ("osm/copenhagen_restaurants.geojson", (*COPENHAGEN, "--assume-price=food=150"), 1, 513),
    ],
)
def test_a_real_file_imports_and_a_meeting_runs_on_it(file, options, prices, hours):
    source = str(reference_data("places", file))
    assert main(["data", "import", source, "--out", "city.json", *options]) == 0
    city = read_city(Path("city.json"))
    assert (tally(city, "cost")["read"], tally(city, "opening_hours")["read"]) == (prices, hours)

    one_group = ["--groups", "1", "--condition", "any", "--places", "12"]
    assert main(["data", "generate", "--city", "city.json", *one_group, "--out", "set.jsonl"]) == 0
    meeting = ["--model", "scripted/negotiator", "--scenarios", "set.jsonl", "--out", "run"]
    assert main(["run", *meeting]) == 0
    row = json.loads(Path("run/meetings.jsonl").read_text("utf-8"))
    assert row["completed"]
    assert row["score"] > 0
    assert set(row["stops"]) <= {place.id for place in city.usable().values()}
