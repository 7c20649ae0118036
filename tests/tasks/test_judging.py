import json
from pathlib import Path

import pytest

from tourbench.app.cli import main
from tourbench.tasks.folder import RunFolder

from support import HARBOUR, HARBOUR_FILE, Http


def rating(endpoint, *values):
    """Have the endpoint give these ratings, in order of name, whenever it is asked to judge."""

    def respond(request):
        _, asked, names = request["messages"][-1]["content"].rpartition("for each of ")
        if not asked:
            return None
        people = zip(json.loads(names.rstrip(".")), values, strict=False)
        return {"verdicts": [{"name": n, "reason": "So.", "satisfaction": v} for n, v in people]}

    endpoint.respond = respond


def run(*flags, model="scripted/negotiator"):
    return main(["run", "--model", model, "--scenarios", str(HARBOUR_FILE), "--out", "o", *flags])


def rows():
    return RunFolder("o").rows()


def test_a_judged_run_has_each_personas_satisfaction_and_its_victims(endpoint):
    rating(endpoint, 4, 5, 9)
    assert run("--judge", endpoint.model) == 0
    (row,) = rows()
    assert row.satisfaction == dict(zip(sorted(HARBOUR.names), (4, 5, 9), strict=True))
    assert (row.judge, row.victims, row.judge_error) == (endpoint.model, 1, None)


def test_a_resumed_run_keeps_its_verdicts_and_pays_for_nothing(endpoint):
    rating(endpoint, 4, 5, 9)
    run("--judge", endpoint.model, "--victim-threshold", "5")
    before, endpoint.requests = rows(), []
    assert before[0].victims == 2
    for flags in ((), ("--judge", endpoint.model)):
        assert run(*flags) == 0
        assert (rows(), endpoint.requests) == (before, [])


def test_a_judge_that_cannot_be_reached_stops_the_run_before_any_meeting(endpoint, capsys):
    endpoint.respond = lambda request: Http(401, {"error": {"message": "bad key"}})
    assert run("--judge", endpoint.model) == 1
    assert "API key was refused" in capsys.readouterr().err
    assert not Path("o/records").exists()


@pytest.mark.parametrize("judge", ["self", "scripted/oracle"])
def test_scripted_seats_cannot_judge(judge, capsys):
    assert run("--judge", judge) == 2
    assert "is not a language model" in capsys.readouterr().err
    assert not Path("o").exists()
