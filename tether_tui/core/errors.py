"""Failures, each worded for the person who will read it."""

from typing import Literal

from msgspec import Struct

FailureKind = Literal[
    "auth", "connection", "context", "internal", "limit", "overflow", "protocol",
    "provider", "rate_limit", "schema", "script", "storage", "timeout", "usage",
]  # fmt: skip

# What a server may refuse in a request that is still worth making without it.
Feature = Literal[
    "tools", "thinking", "adaptive_thinking", "summaries", "sampling", "usage", "schema", "estimated_context"
]  # fmt: skip


class Failure(Struct, frozen=True, omit_defaults=True):
    kind: FailureKind
    message: str
    hint: str = ""
    retryable: bool = False
    retry_after: float | None = None
    refused: Feature | None = None

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}".rstrip()


class TetherError(Exception):
    """An expected failure. It is shown as its message, never as a traceback."""

    def __init__(self, kind: FailureKind, message: str, hint: str = "") -> None:
        self.failure = Failure(kind, message, hint)
        super().__init__(str(self.failure))


class UsageError(TetherError):
    """A command, flag or file that has to be put right by whoever gave it."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__("usage", message, hint)


class NotFoundError(UsageError):
    """A conversation or message that does not exist."""


def root_cause(error: BaseException) -> BaseException:
    return root_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def failure_of(error: BaseException) -> Failure:
    """Describes any exception without its traceback, whose variables may hold a key."""
    error = root_cause(error)
    if isinstance(error, TetherError):
        return error.failure
    message = f"{type(error).__name__}: {error}"
    return Failure("internal", message, "This is a bug in Tether. Please report it.")
