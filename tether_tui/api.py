"""Tether's typed stream, for Python programs. These names are stable.

async with Chat("ollama/qwen3:8b") as chat:
    async for event in chat.send("Why is the sky blue?"):
        if isinstance(event, TextDelta):
            print(event.content, end="")
"""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace
from types import AsyncGeneratorType
from typing import Any, Self, cast

from tether_tui.core import protocol
from tether_tui.core.errors import Failure, TetherError, UsageError
from tether_tui.core.events import (
    CitationAdded,
    Event,
    MessageCompleted,
    MessageStarted,
    Notice,
    RequestRetrying,
    StructuredUpdated,
    TextDelta,
    ThinkingDelta,
    ToolCallFinished,
    ToolCallResult,
    TurnCompleted,
    TurnStarted,
)
from tether_tui.core.messages import Attachment, Message
from tether_tui.core.request import Options
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.sessions import tree
lazy from tether_tui.sources.attacher import Attacher
lazy from tether_tui.tools.functions import tool_from

__all__ = [
    "Attachment", "Chat", "CitationAdded", "Event", "Failure", "Launch", "Message", "MessageCompleted",
    "MessageStarted", "Notice", "Options", "RequestRetrying", "StructuredUpdated", "TetherError", "TextDelta",
    "ThinkingDelta", "ToolCallFinished", "ToolCallResult", "TurnCompleted", "TurnStarted", "UsageError",
]  # fmt: skip

type _Source = Attachment | str | os.PathLike[str]
type _Sources = _Source | Iterable[_Source]


class Chat:
    """One conversation. Use it in `async with`."""

    def __init__(
        self,
        model: str | None = None,
        *,
        system: str | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        launch: Launch | None = None,
        resume: str | None = None,
    ) -> None:
        """Each of `tools` is a function, which the model may call without anyone being asked.

        `launch` holds the command line's flags. Without one, a new conversation is not saved.
        `resume` is the id of a saved conversation, which goes on being saved.
        """
        launch = launch or Launch(save=resume is not None)
        if resume is not None and not launch.save:
            raise UsageError("save=False starts from nothing, so there is nothing to resume.")
        if functions := list(tools):
            launch = replace(launch, tools=(*launch.tools, *map(tool_from, functions)))
        options = launch.options.overlaid(Options(model, system))
        self.id = ""
        self._launch = launch
        self._runtime = LocalRuntime(replace(launch, options=options, is_attended=False))
        self._opening = protocol.New() if resume is None else protocol.Open(resume)
        self._answering = asyncio.Lock()
        self._unfinished: weakref.WeakSet[AsyncGeneratorType[Event, None]] = weakref.WeakSet()

    async def __aenter__(self) -> Self:
        try:
            self.id = (await self._runtime.call(self._opening)).id
        except BaseException:
            await self._runtime.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_abandoned_turns()
        async with self._answering:
            await self._runtime.__aexit__()

    def send(self, text: str, attachments: _Sources = ()) -> AsyncGenerator[Event]:
        """The events of one turn, from `TurnStarted` to `TurnCompleted`. Leaving the loop stops the reply.

        Each of `attachments` is an Attachment, or what `--attach` takes: a path, a glob or a URL.
        The server is read only as fast as the loop goes. If the turn fails, TetherError follows its events.
        """
        if not self.id:
            raise UsageError("This chat is not open.", "Use it in `async with`.")
        if isinstance(attachments, Attachment | str | os.PathLike):
            attachments = [attachments]
        events = self._turn(text, list(attachments))
        self._unfinished.add(cast("AsyncGeneratorType[Event, None]", events))
        return events

    async def ask(self, text: str, attachments: _Sources = ()) -> str:
        """The text of the turn's last reply."""
        replies = [
            one.text async for one in self.send(text, attachments) if isinstance(one, MessageCompleted)
        ]
        return replies[-1] if replies else ""

    async def messages(self) -> tuple[Message, ...]:
        """The conversation so far, oldest first."""
        conversation = await self._runtime.conversation(self.id)
        if not self._unfinished:  # a loop may have just been left, and its reply is then being stopped
            await conversation.until_idle()
        run = conversation.runs[0]
        return await conversation.database.read(
            tree.page, self.id, run.turn.head if run.turn else run.head, -1
        )

    async def _read(self, source: _Source) -> tuple[Attachment, ...]:
        if isinstance(source, Attachment):
            return (source,)
        return await Attacher(self._launch.folder, self._launch.paths).read(os.fspath(source))

    async def _turn(self, text: str, sources: list[_Source]) -> AsyncGenerator[Event]:
        await self._stop_abandoned_turns()
        async with self._answering:
            attachments = [one for source in sources for one in await self._read(source)]
            conversation = await self._runtime.conversation(self.id)
            try:
                async with aclosing(self._runtime.subscribe(self.id)) as envelopes:
                    await anext(envelopes)  # the reset: from here on, nothing is missed
                    await self._runtime.call(protocol.Send(self.id, text, tuple(attachments)))
                    has_started = False
                    async for envelope in envelopes:
                        event = envelope.data
                        if has_started := has_started or isinstance(event, TurnStarted):
                            yield event
                        if isinstance(event, TurnCompleted):
                            if error := event.error:
                                raise TetherError(error.kind, error.message, error.hint)
                            return
            finally:
                conversation.stop()
                await conversation.until_idle()

    async def _stop_abandoned_turns(self) -> None:
        """Python closes a generator when its loop is left, but not while a variable still holds it."""
        for events in list(self._unfinished):
            if not events.ag_running:
                await events.aclose()
