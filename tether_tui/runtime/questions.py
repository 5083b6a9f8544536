"""The questions of one conversation that are waiting for the user."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict

from tether_tui.core.errors import NotFoundError
from tether_tui.core.events import ApprovalRequested, Event, QuestionAsked, QuestionClosed
from tether_tui.core.messages import Message
from tether_tui.core.questions import Approval, Form, FormAnswer, Question, Verdict
from tether_tui.stream.lane import Lane

_WHEN_NOBODY_IS_THERE: dict[type[Question], object] = {
    Approval: Verdict("deny", "Nobody is there to approve it."),
    Form: FormAnswer("decline"),
}


class Questions:
    def __init__(self, put: Callable[[Event], None], *, can_ask: bool) -> None:
        self._put = put
        self._can_ask = can_ask
        self._waiting: dict[tuple[type[Question], str], asyncio.Future[object]] = {}
        self._shared: dict[tuple[str, ...], tuple[Verdict, set[str]]] = {}  # with the runs that have used it

    async def ask(self, lane: Lane, path: list[Message], question: Question) -> Any:
        """With its first two arguments given, this is a turn's `Ask`."""
        if not self._can_ask:
            return _WHEN_NOBODY_IS_THERE[type(question)]
        if isinstance(question, Form):
            self._put(QuestionAsked(question))
            try:
                return await self._answer_to(question)
            finally:
                self._put(QuestionClosed(question.id))
        # In a comparison, one answer serves each run that makes the same call, once.
        subject = _subject(question, path)
        verdict, served = self._shared.get(subject, (None, set()))
        if verdict is None or lane.run is None or lane.run in served:
            lane.put(ApprovalRequested(**asdict(question)))  # the call's next event closes it
            verdict, served = await self._answer_to(question), set()
        if lane.run:
            self._shared[subject] = verdict, served | {lane.run}
        return verdict

    def answer(self, kind: type[Question], question_id: str, answer: object) -> None:
        waiting = self._waiting.get((kind, question_id))
        if waiting is None or waiting.done():
            raise NotFoundError("That question is not waiting for an answer.")
        waiting.set_result(answer)

    def deny_approvals(self, reason: str) -> None:
        for (kind, _), waiting in self._waiting.items():
            if kind is Approval and not waiting.done():
                waiting.set_result(Verdict("deny", reason))

    def end_turn(self) -> None:
        self._shared.clear()

    async def _answer_to(self, question: Question) -> Any:
        key = type(question), question.id
        self._waiting[key] = asyncio.get_running_loop().create_future()
        try:
            return await self._waiting[key]
        finally:
            del self._waiting[key]


def _subject(question: Approval, path: list[Message]) -> tuple[str, ...]:
    """What makes two approvals the same. Models write the same arguments in different orders."""
    calls = (call for call in path[-1].calls if call.id == question.call)
    arguments = (json.dumps(json.loads(call.arguments), sort_keys=True) for call in calls)
    return question.name, question.title, question.preview, *arguments
