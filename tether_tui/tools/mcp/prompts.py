"""The arguments of a server's prompt, from what is typed after its command."""

import shlex

from mcp import types

from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import new_id
from tether_tui.core.questions import Ask, Form
from tether_tui.core.servers import command_word


def command_for(server: str, prompt: types.Prompt) -> str:
    return f"{command_word(server)}:{command_word(prompt.name)}"


async def arguments_for(server: str, prompt: types.Prompt, typed: str, ask: Ask | None) -> dict[str, str]:
    wanted, command = prompt.arguments or [], command_for(server, prompt)
    if typed and not wanted:
        raise UsageError(f"/{command} takes nothing after it.")
    values = _typed_values(typed, [one.name for one in wanted])
    if not (missing := [one.name for one in wanted if one.required and one.name not in values]):
        return values
    if ask:
        form = Form(new_id(), f"/{command}", prompt.description or "", _schema(wanted, values))
        if (answer := await ask(form)).action == "accept":
            return {name: str(value) for name, value in answer.values.items()}
    raise UsageError(f"/{command} needs {' and '.join(missing)}, so nothing was sent.")


def _typed_values(typed: str, names: list[str]) -> dict[str, str]:
    """`name=value` goes to that argument. Other words go in order, and the last argument takes the rest."""
    if len(names) == 1:
        return {names[0]: typed.removeprefix(f"{names[0]}=")} if typed else {}
    try:
        words = shlex.split(typed)
    except ValueError:  # an apostrophe
        words = typed.split()
    pairs = [word.partition("=") for word in words]
    values = {name: value for name, equals, value in pairs if equals and name in names}
    loose = ["".join(pair) for pair in pairs if not (pair[1] and pair[0] in names)]
    free = [name for name in names if name not in values]
    if loose and not free:
        raise UsageError(
            f"There is no argument left for {loose[0]}.", "Put quotes around a value with spaces."
        )
    if len(loose) > len(free):
        loose[len(free) - 1 :] = [" ".join(loose[len(free) - 1 :])]
    return values | dict(zip(free, loose, strict=False))


def _schema(wanted: list[types.PromptArgument], given: dict[str, str]) -> str:
    properties = {
        one.name: {"type": "string", "description": one.description or "", "default": given.get(one.name, "")}
        for one in wanted
    }
    required = [one.name for one in wanted if one.required]
    return jsontext.dump({"type": "object", "properties": properties, "required": required})
