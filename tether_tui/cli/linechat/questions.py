"""Puts the runtime's questions to the user, a line at a time."""

from contextlib import suppress
from typing import Any, assert_never

from msgspec.structs import replace

from tether_tui.cli.linechat.readers import LineReader
from tether_tui.cli.linechat.session import Session
from tether_tui.core import jsontext, protocol
from tether_tui.core.questions import Approval, Form, Question, Trust
from tether_tui.core.text import one_line

_YES = ("y", "yes")
_NO = ("n", "no")


async def ask(question: Question, session: Session, reader: LineReader) -> protocol.Command[None] | None:
    """Returns the command that answers it, or None if the user would rather stop."""
    match question:
        case Approval():
            return await _approval(question, session, reader)
        case Trust():
            session.view.say(f"{one_line(question.folder)} has {one_line(question.subject)}.", "warning")
            answer = await _read("Type yes to trust this folder: ", session, reader)
            if answer is None:
                return None
            return protocol.AnswerTrust(session.state.id, question.id, answer.lower() in _YES)
        case Form():
            return await _form(question, session, reader)
        case _:
            assert_never(question)


async def _approval(approval: Approval, session: Session, reader: LineReader) -> protocol.Approve | None:
    session.view.show_approval(approval)
    once = protocol.Approve(session.state.id, approval.id, "once")
    grants: dict[str, tuple[str, protocol.Approve]] = {}
    if approval.covers:
        grants["always"] = (f"{approval.covers} in this conversation", replace(once, decision="conversation"))
        grants["folder"] = ("it in this folder from now on", replace(once, decision="folder"))
    if approval.prefix:
        grants["similar"] = (approval.prefix, replace(once, decision="conversation", by_prefix=True))
    if grants:
        offers = "; ".join(f"{word} for {one_line(what)}" for word, (what, _) in grants.items())
        session.view.say(f"To allow more, type {offers}.", "muted")
    answer = await _read("Type yes to allow it, or anything else to deny it: ", session, reader)
    if answer is None and reader.is_interactive:
        return None
    word = (answer or "no").lower()
    if word in _YES:
        return once
    if word in grants:
        return grants[word][1]
    return replace(once, decision="deny", reason="" if word in _NO else answer or "")


async def _form(form: Form, session: Session, reader: LineReader) -> protocol.AnswerForm | None:
    session.view.say(f"{one_line(form.asker)} asks: {form.message}", "warning")
    if (
        answer := await _read("Type yes to answer it, or anything else to decline: ", session, reader)
    ) is None:
        return None
    if answer.lower() not in _YES:
        return protocol.AnswerForm(session.state.id, form.id, "decline")
    values = {}
    for name, field in jsontext.parse(form.schema).get("properties", {}).items():
        choices = "yes, no" if field.get("type") == "boolean" else ", ".join(map(str, field.get("enum", ())))
        label = one_line(str(field.get("title", name)) + (f" ({choices})" if choices else ""))
        if (typed := await _read(f"{label}: ", session, reader)) is None:
            return None
        if typed or "default" in field:
            values[name] = _value(typed, field.get("type")) if typed else field["default"]
    return protocol.AnswerForm(session.state.id, form.id, "accept", values)


def _value(typed: str, kind: object) -> Any:
    """What does not read as its type is passed on as text, for the form's own check to refuse."""
    if kind == "boolean" and typed.lower() in (*_YES, *_NO):
        return typed.lower() in _YES
    if kind == "array":
        return [item.strip() for item in typed.split(",")]
    with suppress(ValueError):
        return typed if kind == "string" else jsontext.parse(typed)
    return typed


async def _read(label: str, session: Session, reader: LineReader) -> str | None:
    await session.view.settle()
    answer = await reader.read_answer(label)
    return answer and answer.strip()
