"""Brings a server's questions to the person whose request it is working on."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp import types
from msgspec.structs import replace

from tether_tui.config.schemas import mismatch
from tether_tui.core import jsontext
from tether_tui.core.messages import new_id
from tether_tui.core.questions import Ask, Form, FormAnswer


class Callers:
    """Older versions of MCP do not say which request a question belongs to, so it goes to the latest."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._waiting: dict[asyncio.Future[None], Ask] = {}  # by a future that ends when the caller leaves

    def __bool__(self) -> bool:
        return bool(self._waiting)

    @contextmanager
    def joined_by(self, ask: Ask | None) -> Iterator[None]:
        left = asyncio.get_running_loop().create_future()
        if ask:
            self._waiting[left] = ask
        try:
            yield
        finally:
            self._waiting.pop(left, None)
            left.set_result(None)

    async def ask(self, form: Form) -> FormAnswer:
        """The form is withdrawn if its caller leaves."""
        if not self._waiting:
            return FormAnswer("decline")
        left, ask = next(reversed(self._waiting.items()))
        asking = asyncio.ensure_future(ask(form))
        try:
            either: list[asyncio.Future[Any]] = [asking, left]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else FormAnswer("cancel")
        finally:
            asking.cancel()

    async def elicit(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        if isinstance(params, types.ElicitRequestURLParams):
            answer = await self.ask(Form(new_id(), self._server, params.message, "{}", params.url))
            return types.ElicitResult(action=answer.action)
        schema = params.requested_schema
        form = Form(new_id(), self._server, params.message, jsontext.dump(schema))
        while (answer := await self.ask(form)).action == "accept":
            if not (problem := await asyncio.to_thread(mismatch, answer.values, schema, is_lenient=True)):
                return types.ElicitResult(action="accept", content=answer.values)
            form = replace(form, id=new_id(), message=f"{params.message}\nThat did not fit: {problem}.")
        return types.ElicitResult(action=answer.action)
