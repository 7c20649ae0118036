"""Telling an endpoint's failures apart, so that each gets the right remedy."""

import datetime as dt
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

Kind = Literal[
    "overflow",
    "quota",
    "key",
    "unknown_model",
    "rate_limit",
    "server_error",
    "connection",
    "bad_request",
    "bad_reply",
]

ADVICE: dict[Kind, str] = {
    "overflow": "the request is longer than the model's window",
    "quota": "the account's quota or credit is used up",
    "key": "the API key was refused",
    "unknown_model": "the endpoint does not know this model or this address",
    "rate_limit": "the endpoint kept limiting the rate of requests",
    "server_error": "the endpoint kept failing",
    "connection": "the endpoint could not be reached",
    "bad_request": "the endpoint refused the request",
    "bad_reply": "what came back was not a model's reply; check the base URL",
}

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum model length|max_model_len"
    r"|(prompt|input) (is )?too long|maximum number of tokens|too many tokens(?!, please wait)"
    r"|max_new_tokens` must be <=|sequence length is greater"
)
_QUOTA = re.compile(
    r"insufficient[ _](quota|credit|balance|fund)|credit balance|billing[ _]hard[ _]limit"
    r"|usage limits|quota.*limit: 0\b",
    re.DOTALL,
)
# Google says "exceeded your current quota" of per-minute limits too, but then says when to retry.
_LASTING_LIMIT = re.compile(r"per ?day|exceeded your current quota(?!.*retry)", re.DOTALL)
_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect)[ _]api[ _]key")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(unknown|invalid) model|model \S+ (not found|does not exist|is not found)"
)
# A field with its value is a copy of the request, not a complaint about the field.
_ECHOED_FIELD = re.compile(r"""["']\w+\\*["']: ?[\d{\[]|role\W{3,7}system|reasoning_effort\W+:""")
_WORD = re.compile(r"\\+n|(\w+)")
ECHO_WORDS = 4


class Failure(NamedTuple):
    kind: Kind
    message: str
    complaint: str = ""
    """The message in lower case, without what it repeats of the request."""
    retry_after: float | None = None

    @property
    def passing(self) -> bool:
        """Whether the same request may well succeed later."""
        return self.kind in ("rate_limit", "server_error", "connection", "bad_reply")

    @property
    def fatal(self) -> bool:
        """Whether every other request would fail too."""
        return self.kind in ("quota", "key", "unknown_model")


def diagnose(error: BaseException, sent: str) -> Failure:
    """What went wrong, from a provider's exception. `sent` is the text of the request."""
    status, error_type = _status(error), type(error).__name__
    message = str(error) if status else f"{error_type}: {error}"
    # The SDKs leave the body's error code, such as insufficient_quota, out of their message.
    said = f"{message} {getattr(error, 'body', None) or ''}"
    complaint = _without_echo(said.lower(), sent.lower())
    return Failure(_kind(status, complaint, error_type), message, complaint, _retry_after(error))


def _without_echo(message: str, sent: str) -> str:
    """Some servers quote the request, in which a seat may well have spoken of a credit balance."""
    words = [word for word in _WORD.finditer(message) if word[1]]
    ours = [word for word in _WORD.findall(sent) if word]
    runs = {tuple(ours[at : at + ECHO_WORDS]) for at in range(len(ours))}
    letters = list(message)
    for at in range(len(words) - ECHO_WORDS + 1):
        run = words[at : at + ECHO_WORDS]
        if tuple(word[1] for word in run) in runs:
            start, end = run[0].start(), run[-1].end()
            letters[start:end] = " " * (end - start)
    return _ECHOED_FIELD.sub(" ", "".join(letters))


def _status(error: BaseException) -> int | None:
    codes = (getattr(error, name, None) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int)), None)


def _kind(status: int | None, text: str, error_type: str) -> Kind:
    if status == 402 or _QUOTA.search(text):
        return "quota"
    if status == 429 and "request too large" in text:  # over a minute's allowance by itself
        return "overflow"
    if status == 429:
        return "quota" if _LASTING_LIMIT.search(text) else "rate_limit"
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if status in (401, 403) or _KEY.search(text):
        return "key"
    if status == 404 or _UNKNOWN_MODEL.search(text):
        return "unknown_model"
    if status is None and re.search("Connect|Timeout|Disconnect|Protocol|ReadError", error_type):
        return "connection"
    if status is None or status < 400:
        return "bad_reply"
    return "server_error" if status >= 500 or status in (408, 409) else "bad_request"


def _retry_after(error: BaseException) -> float | None:
    """The `Retry-After` header, which holds seconds or a date."""
    value = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - dt.datetime.now(dt.UTC)).total_seconds())
    return None
