"""What the model is told besides the conversation."""

from pathlib import PurePath

from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import BriefingStatus, GetBriefing, TrustFolder
from tether_tui.core.text import one_line
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
lazy from tether_tui.ui.screens.question import QuestionPanel

_SWITCHES = {"on": True, "yes": True, "off": False, "no": False}


@action("Models and tools", "Set the system prompt, and see the preamble before it", argument="text")
async def system(chat: ChatScreen, text: str) -> None:
    written: str | None = text
    if not text:
        explanation = _explanation(await chat.session.call(GetBriefing(chat.session.id)))
        written = await chat.ask(QuestionPanel("System prompt", explanation, chat.state.options.system or ""))
    if written is not None:
        await chat.session.configure(system=written or None)
        chat.tell("The system prompt is set." if written else "There is no system prompt now.")


@action("Models and tools", "Tell the model the date and where it is, or stop", argument="on or off")
async def preamble(chat: ChatScreen, word: str) -> None:
    is_on = _switched(word, default=not chat.state.options.preamble)
    await chat.session.configure(preamble=is_on)
    chat.tell("The preamble is on. /system shows it." if is_on else "The preamble is off.")


@action("Models and tools", "Send this folder's AGENTS.md or CLAUDE.md from now on", argument="no")
async def trust(chat: ChatScreen, word: str) -> None:
    is_trusted = _switched(word, default=True)
    await chat.session.call(TrustFolder(chat.session.id, is_trusted))
    chat.composer.trust_offer.briefing = briefing = await chat.session.call(GetBriefing(chat.session.id))
    name = PurePath(briefing.instructions_file).name
    chat.tell(
        f"{name} goes with your next message." if is_trusted else f"{name} stays unsent. /trust changes that."
    )


@action("Models and tools", "Switch the provider's own web search", argument="on or off")
async def web(chat: ChatScreen, word: str) -> None:
    is_on = _switched(word, default=not chat.state.options.web_search)
    await chat.session.configure(web_search=is_on)
    chat.tell(f"Web search is {'on' if is_on else 'off'}.")


def _switched(word: str, *, default: bool) -> bool:
    if word and word.lower() not in _SWITCHES:
        raise UsageError(f"{one_line(word, 40)!r} is not on, off, yes or no.")
    return _SWITCHES.get(word.lower(), default)


def _explanation(briefing: BriefingStatus) -> str:
    lines = ["For this conversation. Leave it empty for none."]
    if briefing.preamble:
        lines.append(f"Sent before it (/preamble switches this off): {one_line(briefing.preamble, 400)}")
    return "\n".join(lines)
