"""Failures, each worded for the person who will read it."""

from typing import Literal

from msgspec import Struct

FailureKind = Literal[
    "auth", "connection", "context", "internal", "limit", "overflow", "protocol",
    "provider", "rate_limit", "schema", "script", "storage", "timeout", "usage",
]  # fmt: skip

# What a model may lack, or its server refuse, in a request that is still worth making without it.
Feature = Literal[
    "tools",
    "tool_schema",  # of one tool
    "tool_patterns",  # in any tool's schema
    "images",
    "documents",
    "result_images",  # inside a tool's result: they follow it in a message of their own
    "web_search",
    "system",  # as a message of its own
    "user_after_tool",  # a user message straight after a tool's result
    "thinking",  # every setting for it
    "effort",  # the level that was asked for
    "adaptive_thinking",  # levels: it takes a budget of tokens, or only on and off
    "thinking_disabled",  # that word for off: it wants `between_tools`
    "summaries",  # of its thinking
    "stale_thinking",  # signed under another system prompt, other tools or another history
    "signatures",  # any that were made so far
    "sampling",  # both temperature and top_p
    "temperature",
    "top_p",
    "top_p_with_temperature",
    "sampling_while_thinking",
    "stop",
    "schema",
    "json_schema",  # it can promise only some JSON object
    "usage",
    "max_tokens",  # that name for the limit: it wants `max_completion_tokens`
    "default_limit",  # the output limit that Tether sends when the user sets none
    "estimated_context",
    "wire",  # it wants the other of OpenAI's two APIs
]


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
