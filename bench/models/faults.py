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
}

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum model length|max_model_len|too many tokens"
    r"|(prompt|input) (is )?too long|maximum number of tokens|sequence length is greater"
)
# Google says "exceeded your current quota" of per-minute limits too, so that phrase is not here.
_QUOTA = re.compile(
    r"insufficient[ _](quota|credit|balance|fund)|credit balance|billing[ _]hard[ _]limit"
    r"|limit: 0\b|per ?day|usage limits"
)
_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect)[ _]api[ _]key")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(unknown|invalid) model|model \S+ (not found|does not exist|is not found)"
)


class Failure(NamedTuple):
    kind: Kind
    message: str
    retry_after: float | None = None

    @property
    def passing(self) -> bool:
        """Whether the same request may well succeed later."""
        return self.kind in ("rate_limit", "server_error", "connection")

    @property
    def fatal(self) -> bool:
        """Whether every other request would fail too."""
        return self.kind in ("quota", "key", "unknown_model")


def diagnose(error: BaseException) -> Failure:
    """What went wrong, from the provider's own exception inside inspect's wrappers."""
    while _status(error) is None or hasattr(error, "provider_message"):
        if error.__cause__ is None or type(error).__name__.startswith("API"):
            break
        error = error.__cause__
    status, message = _status(error), str(error) or type(error).__name__
    kind = _kind(status, message.lower(), type(error).__name__)
    return Failure(kind, message, _retry_after(error))


def _status(error: BaseException) -> int | None:
    codes = (getattr(error, name, None) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int)), None)


def _kind(status: int | None, text: str, error_type: str) -> Kind:
    if status == 402 or _QUOTA.search(text):
        return "quota"
    if status == 429:
        return (
            "quota"
            if "exceeded your current quota" in text and "retry" not in text
            else "rate_limit"
        )
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if status in (401, 403) or _KEY.search(text):
        return "key"
    if status == 404 or _UNKNOWN_MODEL.search(text):
        return "unknown_model"
    if status is None:
        return (
            "connection" if re.search("Connect|Timeout|Disconnect", error_type) else "server_error"
        )
    return "server_error" if status >= 500 or status in (408, 409) else "bad_request"


def _retry_after(error: BaseException) -> float | None:
    """The `Retry-After` header, which holds seconds or a date."""
    value = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - dt.datetime.now(dt.UTC)).total_seconds())
    return None
