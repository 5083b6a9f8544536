"""Puts the runtime's questions to the user, a line at a time."""

from msgspec.structs import replace

from tether_tui.cli.linechat.readers import LineReader
from tether_tui.cli.linechat.session import LineSession
from tether_tui.core import jsontext, protocol
from tether_tui.core.forms import Field, fields_of
from tether_tui.core.questions import Approval, Form, Question
from tether_tui.core.text import one_line

_YES = ("y", "yes")
_NO = ("n", "no")


async def ask(question: Question, session: LineSession, reader: LineReader) -> protocol.Command[None] | None:
    """Returns the command that answers it, or None if the user would rather stop."""
    if isinstance(question, Approval):
        return await _approval(question, session, reader)
    return await _form(question, session, reader)


async def _approval(approval: Approval, session: LineSession, reader: LineReader) -> protocol.Approve | None:
    session.view.show_approval(approval)
    once = protocol.Approve(session.state.id, approval.id, "once")
    grants: dict[str, tuple[str, protocol.Approve]] = {}
    if approval.covers:
        grants["always"] = (
            f"{approval.covers}, for this conversation",
            replace(once, decision="conversation"),
        )
        grants["folder"] = ("the same whenever you work in this folder", replace(once, decision="folder"))
    if approval.prefix:
        similar = replace(once, decision="conversation", by_prefix=True)
        grants["similar"] = (f"{approval.prefix}, for this conversation", similar)
    if grants:
        offers = "\n".join(f"  {word:<8} allows {one_line(what)}" for word, (what, _) in grants.items())
        session.view.say(f"Other answers:\n{offers}", "muted")
    answer = await _read("Type yes to allow it, or anything else to deny it: ", session, reader)
    if answer is None and reader.is_interactive:
        return None
    word = (answer or "no").lower()
    if word in _YES:
        return once
    if word in grants:
        return grants[word][1]
    return replace(once, decision="deny", reason="" if word in _NO else answer or "")


async def _form(form: Form, session: LineSession, reader: LineReader) -> protocol.AnswerForm | None:
    session.view.say(f"{one_line(form.asker)} asks: {form.message}", "warning")
    if form.link:
        session.view.say(form.link)
    if (answer := await _read("Type yes to go on, or anything else to decline: ", session, reader)) is None:
        return None
    if answer.lower() not in _YES:
        return protocol.AnswerForm(session.state.id, form.id, "decline")
    values = {}
    for field in fields_of(form):
        if (typed := await _read(_label(field), session, reader)) is None:
            return None
        if (value := field.value_of(typed) if typed else field.default) is not None:
            values[field.name] = value
    return protocol.AnswerForm(session.state.id, form.id, "accept", values)


def _label(field: Field) -> str:
    choices = "yes, no" if field.kind == "boolean" else ", ".join(field.choices.values())
    default = "" if field.default is None else f"Enter keeps {one_line(jsontext.dump(field.default))}"
    notes = "; ".join(filter(None, [field.description, choices, default]))
    return f"{field.title} ({notes}): " if notes else f"{field.title}: "


async def _read(label: str, session: LineSession, reader: LineReader) -> str | None:
    await session.view.settle()
    answer = await reader.read_answer(label)
    return answer and answer.strip()
