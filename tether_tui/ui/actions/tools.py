"""What the model may use."""

from tether_tui.core import protocol
from tether_tui.core.protocol import ToolStatus
from tether_tui.core.text import one_line
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.screens.picker import Picker
from tether_tui.ui.widgets.choices import Choice


@action("Models and tools", "Switch tools on and off, and see the MCP servers", command=True)
async def tools(chat: ChatScreen) -> None:
    current = None
    off = set(chat.state.options.tools_off)
    while True:
        statuses = await chat.session.call(protocol.ListTools())
        choices = [_tool_choice(status, off) for status in statuses]
        note = "\n".join(f"{status.name}: {status.problem}" for status in statuses if status.problem)
        picker = Picker("Tools", choices, current=current, aside="enter switches", note=note)
        if (chosen := await chat.ask(picker)) is None:
            return
        if current := chosen.value:
            off ^= {current}
            await chat.session.configure(tools_off=tuple(sorted(off)))


def _tool_choice(status: ToolStatus, off: set[str]) -> Choice[str]:
    if status.problem:
        return Choice("", f"✗ {status.name}", status.description, "not ready")
    detail = one_line(status.description)
    if status.name in off:
        return Choice(status.name, f"☐ {status.name}", detail, aside="off")
    return Choice(status.name, f"☑ {status.name}", detail, aside="allowed" if status.is_allowed else "asks")
