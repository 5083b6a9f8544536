"""What the model is told besides the conversation."""

from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.screens.question import Question


@action("Models and tools", "Set the system prompt", argument="text")
async def system(chat: ChatScreen, text: str) -> None:
    current = chat.state.options.system or ""
    question = Question("System prompt", "For this conversation. Leave it empty for none.", current)
    if (written := text or await chat.ask(question)) is not None:
        await chat.session.configure(system=written or None)
        chat.tell("The system prompt is set." if written else "There is no system prompt now.")
