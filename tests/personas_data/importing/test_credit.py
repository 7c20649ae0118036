import json
from pathlib import Path

import pytest

from tourbench.app.cli import main

TAGS = {"tourism": "museum", "fee": "no", "opening_hours": "24/7"}


@pytest.mark.parametrize(
    ("flags", "credit"),
    [([], "OpenStreetMap contributors"), (["--credit", "The town archive"], "The town archive")],
)
def test_a_catalogue_keeps_the_credit_for_its_places(flags, credit):
    point = {"type": "Point", "coordinates": [12.5, 55.6]}
    features = [
        {"type": "Feature", "geometry": point, "properties": TAGS | {"name": n}} for n in "AB"
    ]
    Path("town.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    assert main(["data", "import", "town.geojson", "--currency", "EUR", *flags]) == 0
    assert credit in json.loads(Path("town.city.json").read_text())["metadata"]["credit"]
