"""What `--send` and the line chat share: getting ready for a turn, and wording what it brings."""

from tether_tui.core import events
from tether_tui.core.conversation import ConversationState
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Configure, FindModel, Runtime
from tether_tui.core.request import Options
from tether_tui.core.text import one_line

_ENDINGS = {
    "length": "The reply stopped at the token limit.",
    "refusal": "The model refused to answer.",
    "step_limit": "The turn reached its limit of steps.",
    "truncated": "The reply was cut off.",
}


async def ensure_model(runtime: Runtime, state: ConversationState) -> str:
    """Returns the conversation's model, or the labels of those that it compares."""
    if state.runs:
        return ", ".join(run.label for run in state.runs)
    if state.options.model:
        return state.options.model
    if (model := (await runtime.call(FindModel())).model) is None:
        raise UsageError(
            "No model is named, and no local server is running.",
            "Name one with --model: `tether models` lists them.",
        )
    await runtime.call(Configure(state.id, state.options.overlaid(Options(model=model))))
    return model


def source_line(citation: events.CitationAdded) -> str:
    return one_line(f"Source: {citation.title} {citation.url or ''}", 2000)


def what_went_wrong(ending: events.TurnCompleted | events.RunCompleted) -> str:
    """Empty if the model finished, or the user stopped it."""
    if ending.reason in ("stop", "cancelled"):
        return ""
    return str(ending.error or _ENDINGS.get(ending.reason, f"The reply ended early: {ending.reason}."))


class OneAfterAnother:
    """Puts a comparison's envelopes in order for a reader who has one column.

    The first run passes as it arrives. Each of the others is held until those before it have ended.
    """

    def __init__(self) -> None:
        self._held: dict[str, list[events.Envelope]] = {}  # by run, in the order that they started

    def release(self, envelope: events.Envelope) -> list[events.Envelope]:
        """Takes one envelope, and returns those that can be shown now."""
        if isinstance(envelope.data, events.TurnCompleted):
            rest, self._held = self._held, {}
            return [*(one for held in rest.values() for one in held), envelope]
        if envelope.run is None:
            return [envelope]
        self._held.setdefault(envelope.run, []).append(envelope)
        released: list[events.Envelope] = []
        for run, held in list(self._held.items()):
            released += held
            if not any(isinstance(one.data, events.RunCompleted) for one in held):
                held.clear()
                break
            del self._held[run]
        return released
