"""What `tourbench run` makes of an endpoint that fails."""

import json
from base64 import b64encode
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from tourbench.app.cli import main

from support import BEST, Http, allowed_in, completion, harbour_data

KEY = "sk-loopback-secret"
FATAL = {
    "API key was refused": Http(401, {"error": {"message": "Who are you?"}}),
    "does not know this model": Http(404, {"error": {"message": "The model `m` does not exist."}}),
    "quota or credit is used up": Http(429, {"error": {"code": "insufficient_quota"}}),
}


@pytest.fixture
def run(endpoint, capsys):
    def run(meetings, *flags):
        days = [harbour_data() | {"id": f"d{at}", "title": f"Day {at}."} for at in range(meetings)]
        Path("days.jsonl").write_text("\n".join(map(json.dumps, days)))
        where = ["--scenarios", "days.jsonl", "--out", "out"]
        status = main(["run", "--model", endpoint.model, *where, *flags])
        return status, " ".join("".join(capsys.readouterr()).split())

    return run


@pytest.mark.parametrize("cause", FATAL)
def test_the_check_before_a_run_finds_a_fatal_fault_in_one_cheap_call(endpoint, run, cause):
    endpoint.respond = lambda request: FATAL[cause]
    status, said = run(3)
    (check,) = endpoint.requests
    assert (status, check["max_tokens"]) == (1, 16)
    assert len(json.dumps(check)) < 200
    assert cause in said
    assert "0 of 3 scored" in said


@pytest.mark.parametrize("cause", FATAL)
def test_a_fatal_fault_in_mid_run_stops_it_and_no_reply_is_bought_twice(endpoint, run, cause):
    endpoint.respond = lambda request: FATAL[cause] if len(endpoint.requests) > 4 else None
    status, said = run(4, "--max-connections", "1")
    assert status == 1
    assert cause in said
    assert len(endpoint.requests) <= 4 + 2
    endpoint.respond = lambda request: None
    endpoint.requests.clear()
    status, said = run(4)
    assert (status, len(endpoint.requests)) == (0, 1 + 4 * 6 - 3)
    assert "4 of 4 scored" in said


def test_nine_meetings_in_ten_failing_show_as_one_scored(endpoint, run):
    def respond(request):
        spared = not allowed_in(request) or "Day 7." in request["messages"][0]["content"]
        return None if spared else Http(500, {"error": {"message": "Oops"}})

    endpoint.respond = respond
    status, said = run(10)
    rows = map(json.loads, Path("out/meetings.jsonl").read_text().splitlines())
    assert (status, [row["score"] for row in rows]) == (1, [None] * 7 + [100, None, None])
    assert all(words in said for words in ("1 of 10 scored", "incomplete", "kept failing"))


@pytest.mark.parametrize("window", [1000, 10**6])
def test_silent_truncation_is_flagged_with_the_setting_to_raise(endpoint, run, window):
    def respond(request):
        action = "accept" if "accept" in allowed_in(request) else "propose"
        reply = json.dumps({"action": action, "message": "Words. " * 60, "stops": BEST})
        return completion(reply, prompt_tokens=min(window, len(str(request["messages"])) // 4))

    endpoint.respond = respond
    _, said = run(1, "--max-turns", "12")
    row = json.loads(Path("out/meetings.jsonl").read_text())
    assert row["prompt_truncated"] == ("--ctx-size" in said) == (window == 1000)


@pytest.mark.parametrize(
    ("status", "code"), [(400, None), (400, "context_length_exceeded"), (401, None), (200, None)]
)
def test_a_key_or_password_that_the_server_repeats_is_stored_nowhere(endpoint, run, status, code):
    address = endpoint.url.replace("://", "://ana:open%20sesame@")
    secrets = [KEY, "sesame", b64encode(b"ana:open sesame").decode()]
    words = f"Bearer {KEY}, Basic {secrets[2]}, open sesame, at {address}"
    failure = Http(status, {"error": {"message": words, "code": code}})
    endpoint.respond = lambda request: failure if allowed_in(request) else None
    _, said = run(1, "--base-url", address)
    (log,) = Path("out/logs").glob("*.eval")
    stored = [said, read_eval_log(log, resolve_attachments=True).model_dump_json()]
    stored += [f.read_text() for f in Path("out").rglob("*.*") if f.suffix not in (".eval", ".png")]
    assert "[secret]" in stored[1] or status == 200
    assert [secret for secret in secrets for text in stored if secret in text] == []
