"""Who has agreed to what, in one conversation."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from tether_tui.core.errors import NotFoundError, TetherError
from tether_tui.core.messages import ToolCall, new_id
from tether_tui.core.protocol import Grant
from tether_tui.core.questions import Approval, Verdict
from tether_tui.sessions import grants
from tether_tui.sessions.database import Database
from tether_tui.tools.rules import Rule, is_covered, uncovered_commands
from tether_tui.tools.tool import Plan
from tether_tui.tools.toolbox import Toolbox
lazy from tether_tui.tools.prefixes import offered_prefixes


class _Permission(Struct, frozen=True):
    """Rules that are granted and withdrawn together. It is stored as JSON."""

    label: str
    rules: tuple[Rule, ...]

    @classmethod
    def of(cls, rule: Rule) -> _Permission:
        return cls(str(rule), (rule,))


_FOLDER_PERMISSIONS = (
    _Permission("reading this folder", (Rule("read_file"), Rule("list_files"), Rule("search_files"))),
    _Permission("editing in this folder", (Rule("write_file"), Rule("edit_file"))),
)


class Approvals:
    def __init__(self, toolbox: Toolbox, database: Database) -> None:
        self._toolbox = toolbox
        self._database = database
        self._granted: list[_Permission] = []  # for this conversation
        self._one_at_a_time = asyncio.Lock()  # an answer may settle the questions behind it

    @property
    def _folder(self) -> str:
        """A URI, since a folder's name can hold bytes that the database would refuse."""
        return self._toolbox.folder.as_uri()  # not at start-up: pathlib imports an HTTP client for this

    async def denial_reason(
        self, call: ToolCall, plan: Plan, ask: Callable[[Approval], Awaitable[Verdict]]
    ) -> str | None:
        """None if the call may run; otherwise what to tell the model."""
        async with self._one_at_a_time:
            rules = [rule for permission in (await self._standing()).values() for rule in permission.rules]
            if is_covered(call.name, plan, rules):
                return None
            if not self._toolbox.can_ask:
                return _unattended_denial(call, plan, rules)
            permission = _permission_for(call, plan)
            prefixes = offered_prefixes(uncovered_commands(call.name, plan, rules))
            covers = None if plan.is_sensitive else plan.covers or permission.label
            prefix = ", ".join(prefixes) or None
            verdict = await ask(
                Approval(
                    new_id(),
                    call.name,
                    plan.title,
                    plan.preview,
                    plan.form,
                    covers,
                    prefix,
                    plan.path,
                    call.id,
                )
            )
            if verdict.decision == "deny":
                return f"The user denied this call. {verdict.reason}".strip()
            if verdict.decision != "once" and not plan.is_sensitive:
                wider = [_Permission.of(Rule(call.name, one)) for one in prefixes if verdict.by_prefix]
                for granted in wider or [permission]:
                    await self._grant(granted, is_remembered=verdict.decision == "folder")
            return None

    async def grants(self) -> tuple[Grant, ...]:
        return tuple(await self._standing())

    async def withdraw(self, grant: Grant) -> None:
        """One from `--allow` or the config comes back when Tether is next started."""
        if (permission := (await self._standing()).get(grant)) is None:
            raise NotFoundError("There is no such grant.")
        match grant.lasts:
            case "conversation":
                self._granted.remove(permission)
            case "folder":
                await self._database.write(grants.withdraw, self._folder, _stored(permission))
            case "launch":
                self._toolbox.rules.remove(permission.rules[0])

    async def _grant(self, permission: _Permission, *, is_remembered: bool) -> None:
        if is_remembered:
            with suppress(TetherError):  # on a full disk, it holds for the conversation at least
                await self._database.write(grants.add, self._folder, _stored(permission))
                return
        self._granted.append(permission)

    async def _standing(self) -> dict[Grant, _Permission]:
        """Read afresh for each call, so that withdrawing a grant in one window holds in the others."""
        return (
            {Grant(one.label, "conversation"): one for one in self._granted}
            | {Grant(one.label, "folder"): one for one in await self._remembered()}
            | {Grant(str(rule), "launch"): _Permission.of(rule) for rule in self._toolbox.rules}
        )

    async def _remembered(self) -> list[_Permission]:
        """A script gets only what its own flags allow."""
        permissions = []
        if self._toolbox.can_ask:
            for stored in await self._database.read(grants.of_folder, self._folder):
                with suppress(msgspec.DecodeError):  # a damaged grant allows nothing
                    permissions.append(msgspec.json.decode(stored, type=_Permission))
        return permissions


def _permission_for(call: ToolCall, plan: Plan) -> _Permission:
    """What "allow for this conversation" grants."""
    if plan.scope:
        return _Permission(f"{call.name}, exactly: {plan.scope}", (Rule(call.name, scope=plan.scope),))
    rule = Rule(call.name)
    return next((one for one in _FOLDER_PERMISSIONS if rule in one.rules), _Permission.of(rule))


def _unattended_denial(call: ToolCall, plan: Plan, rules: list[Rule]) -> str:
    if plan.is_sensitive:
        return "This is protected, and nobody is there to approve the call."
    allowed = ", ".join(str(rule) for rule in rules if rule.applies_to(call.name))
    reason = f"No permission covers this call, and nobody is there to approve it. Allowed: {allowed}."
    if plan.form == "command" and not plan.commands:
        reason += " A prefix covers no substitution, redirection, assignment or file that may hold secrets."
    return reason


def _stored(permission: _Permission) -> str:
    return msgspec.json.encode(permission).decode()
