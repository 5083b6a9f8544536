"""Named sets of options."""

from tether_tui.core import protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.ui.actions.models import adopt
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.screens.picker import Picker
from tether_tui.ui.widgets.choices import Choice


@action("Models and tools", "Use a profile from the config", argument="name")
async def profile(chat: ChatScreen, name: str) -> None:
    if not (profiles := await chat.session.call(protocol.ListProfiles())):
        raise UsageError("config.toml defines no profiles.")
    if name not in profiles:
        choices = [
            Choice(key, key, options.model or one_line(options.system or ""))
            for key, options in profiles.items()
        ]
        if (chosen := await chat.ask(Picker("Profiles", choices, text=name))) is None:
            return
        name = chosen.value
    await adopt(chat, Options(chat.state.options.model).overlaid(profiles[name]))
