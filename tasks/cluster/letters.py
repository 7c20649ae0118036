"""What passes between a run and its workers, through queues on the scheduler."""

from typing import Any, NamedTuple, Self

HALT = -1
"""The number of the answer that nobody asked for, whose value is why the run has stopped."""


class Letter(NamedTuple):
    """From a worker: a call of one of `Hand`'s methods."""

    method: str
    arguments: tuple[Any, ...] = ()
    number: int | None = None
    """Set if an answer is wanted."""


class Raised(NamedTuple):
    """An exception, in a form that pickles whatever its constructor takes."""

    kind: type[BaseException]
    args: tuple[Any, ...]
    state: dict[str, Any]

    @classmethod
    def of(cls, error: BaseException) -> Self:
        return cls(type(error), error.args, vars(error))

    def error(self) -> BaseException:
        error = self.kind.__new__(self.kind)
        error.args = self.args
        vars(error).update(self.state)
        return error


class Answer(NamedTuple):
    number: int
    value: Any
    """The method's result, or what it `Raised`."""
