"""What the line chat says and fetches before its first prompt."""

import asyncio
from typing import get_args

from tether_tui.cli.completion import model_names
from tether_tui.cli.linechat.session import LineSession
from tether_tui.cli.turns import ensure_model
from tether_tui.core import protocol
from tether_tui.core.conversation import Prompt
from tether_tui.core.messages import Message
from tether_tui.core.request import Effort
from tether_tui.core.text import one_line


async def greet(session: LineSession, first: Prompt) -> None:
    view = session.view
    model = await ensure_model(session.runtime, session.state)
    view.say(f"Tether, with {model}. /help lists the commands, and Ctrl+C stops a reply.", "muted")
    briefing = await session.runtime.call(protocol.GetBriefing(session.state.id))
    if briefing.instructions_file and briefing.is_trusted is None:
        view.say(f"/trust sends {one_line(briefing.instructions_file)} to the model.", "muted")
    session.recall()
    if first.text:
        view.show_message(Message("", "user", first.text))
        session.attachments = first.attachments
    else:
        session.attach(first.attachments)


async def gather_choices(session: LineSession) -> None:
    """For completion. It asks no provider: `/models` does, and adds what it finds."""
    choices, call, launch = session.choices, session.runtime.call, session.invocation.launch
    choices["effort"] = dict.fromkeys(get_args(Effort), "")
    choices["profile"] = dict.fromkeys(await call(protocol.ListProfiles()), "")
    choices["resume"] = {one.id: one_line(one.title) for one in await call(protocol.ListConversations())}
    if not launch.base_url:
        choices["model"] = dict.fromkeys(await asyncio.to_thread(model_names, launch.paths), "")
