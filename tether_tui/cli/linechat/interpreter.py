"""Works out what a line means: a command, a template or a message."""

from tether_tui.cli.linechat.commands import COMMANDS, TurnCommand
from tether_tui.cli.linechat.session import LineSession
from tether_tui.config.templates import load_template, template_files
from tether_tui.core import protocol, slash
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.core.servers import may_be_resource
from tether_tui.sources.mentions import mentions_in, unmarked, without_mention


class Interpreter:
    def __init__(self, session: LineSession, *, can_confirm: bool) -> None:
        self._session = session
        self._can_confirm = can_confirm
        self._held = ""  # a message that was not sent, because an `@word` in it attached nothing

    async def interpret(self, line: str) -> TurnCommand:
        """Carries out a command, or returns what starts the turn. The line is marked text."""
        if not (typed := slash.parse_command(line)):
            return await self._message(slash.unescaped(line))
        argument = unmarked(typed.argument)
        if typed.is_server_prompt:
            session = self._session
            made = await session.runtime.call(protocol.GetPrompt(session.state.id, typed.name, argument))
            return protocol.Send(session.state.id, made.text, session.attachments + made.attachments)
        if command := slash.look_up(typed.name, COMMANDS):
            if typed.argument and not command.argument:
                raise UsageError(f"/{typed.name} takes nothing after it.")
            return await command.handler(self._session, argument)
        files = template_files(self._session.invocation.launch.paths.prompts)
        if typed.name not in files:
            raise slash.unknown_command(typed.name, [*COMMANDS, *files])
        template = load_template(files[typed.name])
        return await self._message(template.filled(typed.argument), template.options_if_any)

    async def _message(self, text: str, options: Options | None = None) -> protocol.Send:
        attachments = self._session.attachments
        if "@" in text:
            rest = text
            for name in (readings[-1] for readings in mentions_in(text) if may_be_resource(readings[-1])):
                if found := await self._session.runtime.call(
                    protocol.ReadResource(self._session.state.id, name)
                ):
                    attachments, rest = attachments + found, without_mention(rest, name)
            # What comes from a pipe may have come from anywhere, as under --send.
            gathered = await self._session.invocation.attacher().gather(rest, is_trusted=self._can_confirm)
            attachments += gathered.prompt.attachments
            reasons = "\n".join(gathered.unresolved)
            if reasons and self._can_confirm and text != self._held:
                self._held = text
                raise UsageError(reasons, "Enter sends the message as it is.")
            if reasons and not self._can_confirm:
                self._session.view.say(reasons, "warning")
        return protocol.Send(self._session.state.id, unmarked(text), attachments, options)
