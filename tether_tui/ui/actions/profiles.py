"""Named sets of options."""

import shlex

from tether_tui.core import protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.ui.actions.models import adopt
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.picker import Picker
lazy from tether_tui.ui.screens.question import QuestionPanel


@action("Models and tools", "Use a profile from the config", argument="name")
async def profile(chat: ChatScreen, name: str) -> None:
    if not (profiles := await chat.session.call(protocol.ListProfiles())):
        raise UsageError("config.toml defines no profiles.", "/save-profile makes one.")
    if name not in profiles:
        choices = [
            Choice(key, key, options.model or one_line(options.system or ""))
            for key, options in profiles.items()
        ]
        if (chosen := await chat.ask(Picker("Profiles", choices, text=name))) is None:
            return
        name = chosen.value
    await adopt(chat, Options(chat.state.options.model).overlaid(profiles[name]))


@action(
    "Models and tools",
    "Save the model and system prompt as a profile",
    command="save-profile",
    argument="name",
)
async def save_profile(chat: ChatScreen, name: str) -> None:
    options = chat.state.options
    question = QuestionPanel(
        "Save as a profile", "Its name. The model, system prompt, effort and temperature go in config.toml."
    )
    if not (name := name or await chat.ask(question) or ""):
        return
    if name in await chat.session.call(protocol.ListProfiles()):
        choices = [Choice(False, "Keep it as it is"), Choice(True, "Replace it")]
        chosen = await chat.ask(Picker(f"There is a profile called {one_line(name)}", choices))
        if not (chosen and chosen.value):
            return
    saved = await chat.session.call(protocol.SaveProfile(name, options))
    caveat = (
        "" if saved.model or not options.model else " It names no model, since this one is not in the config."
    )
    chat.tell(f"Saved. /profile {name} or `tether -p {shlex.quote(name)}` uses it.{caveat}")
