"""Adding to and taking from what a message brings along."""

from tether_tui.config.files import suggestion
from tether_tui.core.errors import UsageError
from tether_tui.core.text import one_line
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.picker import Picker


@action("Writing", "Attach the image on the clipboard, or paste its text", spare=("ctrl+v",))
async def paste_clipboard(chat: ChatScreen) -> None:
    chat.focus_composer()
    await chat.composer.attachments.paste_clipboard()


@action("Writing", "Remove an attachment from the draft", spare=("alt+x",), argument="name")
async def detach(chat: ChatScreen, name: str) -> None:
    attachments = chat.composer.attachments
    items = attachments.items()
    names = [item.name for item in items]
    if not items:
        raise UsageError("The draft has no attachments.")
    if name and name not in names:
        raise UsageError(f"Nothing called {name} is attached.", suggestion(name, names))
    if name or len(items) == 1:
        attachments.remove(name or names[0])
        return
    choices = [
        Choice(item.name, one_line(item.name), one_line(item.problem or item.detail)) for item in items
    ]
    if chosen := await chat.ask(Picker("Remove an attachment", choices)):
        attachments.remove(chosen.value)
