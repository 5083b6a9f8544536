"""Who has agreed to what, in one conversation."""

import asyncio
from collections.abc import Callable

from tether_tui.core.errors import NotFoundError
from tether_tui.core.events import ApprovalRequested
from tether_tui.core.messages import ToolCall
from tether_tui.core.protocol import Approve
from tether_tui.tools.rules import is_covered
from tether_tui.tools.tool import Plan
from tether_tui.tools.toolbox import Toolbox


class Approvals:
    def __init__(self, toolbox: Toolbox, ask: Callable[[ApprovalRequested], None]) -> None:
        self._toolbox = toolbox
        self._ask = ask
        self._granted: set[tuple[str, str]] = set()
        self._waiting: dict[str, asyncio.Future[Approve]] = {}
        self._one_at_a_time = asyncio.Lock()  # an answer may settle the questions behind it

    async def denial_reason(self, call: ToolCall, plan: Plan) -> str | None:
        """None if the call may run; otherwise what to tell the model."""
        async with self._one_at_a_time:
            grant = (call.name, plan.scope)
            if is_covered(call.name, plan, self._toolbox.rules) or (
                not plan.is_sensitive and grant in self._granted
            ):
                return None
            if not self._toolbox.can_ask:
                return "This file is protected, and nobody is there to approve the call."
            answer = await self._put_question(call, plan)
            if answer.decision == "deny":
                return f"The user denied this call. {answer.reason}".strip()
            if answer.decision == "conversation" and not plan.is_sensitive:
                self._granted.add(grant)
            return None

    def answer(self, answer: Approve) -> None:
        question = self._waiting.get(answer.id)
        if question is None or question.done():
            raise NotFoundError("That call is not waiting for approval.")
        question.set_result(answer)

    async def _put_question(self, call: ToolCall, plan: Plan) -> Approve:
        subject = "this command" if plan.scope else call.name
        covers = None if plan.is_sensitive else subject
        self._waiting[call.id] = asyncio.get_running_loop().create_future()
        self._ask(ApprovalRequested(call.id, call.name, plan.title, plan.preview, plan.form, covers))
        try:
            return await self._waiting[call.id]
        finally:
            del self._waiting[call.id]
