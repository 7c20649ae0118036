"""A request's text, from which each rule takes the words that it understands."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import TypeVar

Value = TypeVar("Value", bound=Hashable)

_WORDS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: at for at, word in enumerate(_WORDS, 1)}
_VALUES |= {word: 10 * at for at, word in enumerate(_TENS, 2)}

NUMBER = (
    rf"(?:(?<![\d.,$])\d{{1,9}}(?![.,]?\d)"
    rf"|(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_WORDS[:9])})\b)?"
    rf"|{'|'.join(reversed(_WORDS))})"
)
"""A whole number, in digits or in words up to ninety-nine."""
TAKEN = "\0"


class Wording:
    def __init__(self, text: str) -> None:
        plain = unicodedata.normalize("NFKC", text).replace("’", "'").replace(TAKEN, " ")
        self.text = " ".join(re.sub("[\u2010-\u2015]", "-", plain).split())
        self.doubts: list[str] = []

    def find(self, pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(pattern, self.text, re.IGNORECASE))

    def take(self, pattern: str) -> list[re.Match[str]]:
        """The matches, which no later rule sees. Positions in the text stay as they are."""
        found = self.find(pattern)
        for match in found:
            self.remove(*match.span())
        return found

    def remove(self, start: int, end: int) -> None:
        self.text = self.text[:start] + TAKEN * (end - start) + self.text[end:]

    def doubt(self, cause: str) -> None:
        if cause not in self.doubts:
            self.doubts.append(cause)

    def single(self, values: Iterable[Value], what: str) -> Value | None:
        """The one value that all mentions agree on."""
        distinct = list(dict.fromkeys(values))
        if len(distinct) > 1:
            self.doubt(f"give one {what}, not both {distinct[0]} and {distinct[1]}")
        return distinct[0] if distinct else None


def number(text: str) -> int:
    """Of a match for `NUMBER`. "A" is one."""
    words = re.split("[- ]", text.casefold())
    return int(text) if text.isdecimal() else sum(_VALUES.get(word, 1) for word in words)
