"""Asking several models at once, and keeping one answer."""

import re
from typing import get_args

from textual.actions import SkipAction

from tether_tui.core import protocol
from tether_tui.core.conversation import MOST_COMPARED
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Effort
from tether_tui.ui.actions.models import pick_model
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.keymap import Scope
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.comparison.columns import Comparison
lazy from tether_tui.ui.screens.picker import Picker

_DONE = ""  # the choice that ends the picking; no model has this name


@action("Comparing", "Ask two to four models at once; after an answer, ask others too", argument="a,b")
async def compare(chat: ChatScreen, names: str) -> None:
    state = chat.state
    is_after_an_answer = not state.runs and any(message.role == "assistant" for message in state.recent(1))
    models = re.findall(r"[^,\s]+", names) or await _pick_models(chat, int(is_after_an_answer))
    if models:
        await chat.session.call(protocol.Compare(chat.session.id, tuple(models), again=is_after_an_answer))


async def _pick_models(chat: ChatScreen, columns_taken: int) -> list[str]:
    """Empty if the user gives up."""
    profiles = await chat.session.call(protocol.ListProfiles())
    picked: list[str] = []
    while (count := columns_taken + len(picked)) < MOST_COMPARED:
        done = [Choice(_DONE, "Compare these", ", ".join(picked))] if count >= 2 else []
        extras = [*done, *(Choice(name, name, "profile") for name in profiles)]
        model = await pick_model(chat, f"Compare: the model for column {count + 1}", first=extras)
        if model in picked or (columns_taken and model and model == chat.state.options.model):
            model = await _varied(chat, model)
        if model is None:
            return []
        if model == _DONE:
            break
        picked.append(model)
    # Among other names, the first mention of the model that has answered stands for that answer.
    answered = chat.state.recent(1)[0].model if columns_taken else ""
    return [answered, *picked] if answered in picked else picked


async def _varied(chat: ChatScreen, model: str) -> str | None:
    choices = [Choice(f"{model}@{effort}", effort) for effort in get_args(Effort)]
    chosen = await chat.ask(Picker(f"{model} again, with the effort", [Choice(model, "the same"), *choices]))
    return chosen.value if chosen else None


def _comparison(chat: ChatScreen) -> Comparison:
    if chat.comparison is None:
        raise UsageError("No models are being compared.", "/compare starts a comparison.")
    return chat.comparison


@action("Comparing", "Choose the next column", spare=("tab", "alt+c"))
def next_column(chat: ChatScreen) -> None:
    if chat.comparison is None:
        raise SkipAction
    chat.comparison.choose_next(1)


@action(
    "Comparing", "Keep the chosen answer, and go on with its model", spare=("alt+k", "f9"), argument="1 to 4"
)
async def keep(chat: ChatScreen, number: str) -> None:
    comparison = _comparison(chat)
    runs = {str(place): run for place, run in enumerate(comparison.columns, 1)}
    if number and number not in runs:
        raise UsageError(f"There is no column {number}.", f"Give a number from 1 to {len(runs)}.")
    has_answers = any(run.messages or run.is_busy for run in chat.state.runs)
    await chat.session.call(protocol.Keep(chat.session.id, runs.get(number, comparison.chosen_run)))
    if has_answers:
        chat.tell("The other answers stay as branches. /columns shows them side by side again.")


@action("Comparing", "Stop the chosen column alone", spare=("ctrl+x",))
async def stop_column(chat: ChatScreen) -> None:
    await chat.session.call(protocol.Cancel(chat.session.id, chat.key_age, _comparison(chat).chosen_run))


@action("Comparing", "Show the latest answers that have alternatives side by side", command=True)
async def columns(chat: ChatScreen) -> None:
    await chat.session.call(protocol.ShowComparison(chat.session.id))


@action("Browsing", "Show its branches side by side", spare=("s",), scope=Scope.BROWSING)
async def columns_of_marked(chat: ChatScreen) -> None:
    transcript = chat.transcript
    if transcript.cursor and (message := transcript.viewport.message(transcript.cursor.entry)):
        await chat.session.call(protocol.ShowComparison(chat.session.id, message.id))
