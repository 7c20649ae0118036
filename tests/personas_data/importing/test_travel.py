import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tourbench.errors import EndpointError, InputError
from tourbench.personas_data.city import read_city
from tourbench.personas_data.importing import Choices, import_city, osrm, write_city


def travel(places=3, **choices):
    """The legs of places P0, P1..., a thousandth of a degree of longitude apart, as saved."""
    rows = "".join(f"P{at},55,{12 + at / 1000}\n" for at in range(places))
    Path("town.csv").write_text(f"name,lat,lon\n{rows}")
    write_city(import_city(Path("town.csv"), Choices(currency="EUR", **choices)), Path("out.json"))
    return read_city(Path("out.json")).travel


def from_file(text):
    Path("legs.csv").write_text(text, encoding="utf-8")
    return travel(travel=Path("legs.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "From;To;Minutes\np1;p2;7,5\nP0;P1;5\nP0;P2;9\nP2;P0;11\nHotel;P0;3\n",
        "P0,P1,P2,Place\n0,5,9,P0\n5,0,7.5,P1\n11,7.5,0,P2\n",
        "Minutes on foot\n,P2,P0,P1\nP0,9,0,5\nP1,7.5,,\nP2,-,11,\n",
    ],
)
def test_legs_come_from_a_list_or_a_grid_and_one_way_stands_for_both(text):
    assert from_file(text).minutes == ((0, 5, 9), (5, 0, 7.5), (11, 7.5, 0))


def test_a_list_may_give_fares():
    legs = from_file("from,to,minutes,fare\nP0,P1,5,0\nP0,P2,9,€2.50\nP1,P2,7,free\n")
    assert legs.cost == ((0, 0, 2.5), (0, 0, 0), (2.5, 0, 0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from,to,minutes\nP0,P1,5\nP0,P2,5", "no time between 'P1' .* and 'P2'"),
        ("from,to,minutes\nP0,P1,5\nP0,P1,6", "line 3: .* is given twice"),
        ("from,to,minutes\nP0,P1,-5", "line 2: minutes"),
        ("from,to,seconds\nP0,P1,300", "needs the columns from, to and minutes"),
        ("from,to,minutes,fare\nP0,P1,5,", "line 2: fare: is empty"),
        ("from,to,minutes,fare\nP0,P1,5,$2", "line 2: fare: .* currency"),
    ],
)
def test_a_gap_or_a_fault_in_the_legs_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        from_file(text)


class TableService(BaseHTTPRequestHandler):
    """OSRM's table service with its default limit. A step east takes 59 s, and west 119 s."""

    def do_GET(self):
        url = urlsplit(self.path)
        service, _, points = url.path.rpartition("/")
        steps = [round((float(point.split(",")[0]) - 12) * 1000) for point in points.split(";")]
        query = parse_qs(url.query)
        sources, targets = (
            [steps[int(at)] for at in query[side][0].split(";")]
            for side in ("sources", "destinations")
        )
        seconds = [[max(0, 60 * (b - a) - 1, 120 * (a - b) - 1) for b in targets] for a in sources]
        status, body = 200, {"code": "Ok", "durations": seconds}
        if len(steps) > 100 or service != "/table/v1/foot":
            status, body = 400, {"code": "TooBig"}
        if self.server.script:
            status, body = self.server.script.pop(0)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(osrm, "PAUSE_SECONDS", 0)
    with HTTPServer(("127.0.0.1", 0), TableService) as server:
        server.script, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_table_over_the_servers_limit_is_fetched_in_blocks_past_a_busy_moment(server):
    server.script = [(429, {}), (503, {})]
    expected = tuple(tuple(max(b - a, 2 * (a - b)) for b in range(120)) for a in range(120))
    assert travel(120, osrm=server.url).minutes == expected


def test_a_leg_with_no_route_takes_all_day(server):
    server.script = [(200, {"code": "Ok", "durations": [[0, None], [61, 0]]})]
    assert travel(2, osrm=server.url).minutes == ((0, 1440), (2, 0))


def test_a_server_whose_map_is_of_somewhere_else_is_noticed(server):
    far = [{"distance": 3}, {"distance": 800_000}]
    server.script = [(200, {"code": "Ok", "durations": [[0, 0], [0, 0]], "sources": far})]
    with pytest.raises(InputError, match="'P1' is 800 km from"):
        travel(2, osrm=server.url)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([(400, {"code": "TooBig", "message": "Too many"})], "refused: TooBig: Too many"),
        ([(200, {"code": "Ok", "durations": [[0]]})], "wrong size"),
        ([(404, "<html>")], "404, and not as OSRM does"),
        ([(500, {})] * osrm.TRIES, "HTTP status 500"),
    ],
)
def test_a_servers_fault_is_named(server, script, cause):
    server.script = list(script)
    with pytest.raises(EndpointError, match=cause):
        travel(osrm=server.url)


@pytest.mark.parametrize("form", ["{}", "ftp://{}", "http://me:secret@{}", "http://{}?key=secret"])
def test_an_address_that_is_more_or_less_than_a_server_is_refused_unrepeated(server, form):
    with pytest.raises(InputError, match="address alone") as refusal:
        travel(osrm=form.format(f"127.0.0.1:{server.server_port}"))
    assert "secret" not in str(refusal.value)
