"""API keys: where each comes from, and keeping them out of everything else."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from tether_tui.config.files import convert, read_json, write_private
from tether_tui.config.providers import Provider, SavedServer
from tether_tui.core import jsontext
from tether_tui.core.errors import TetherError
from tether_tui.core.text import one_line

_SHORTEST_SECRET = 8  # placeholders such as "none" must not be struck from ordinary text
_COMMAND_SECONDS = 60


class _SavedKey(Struct, omit_defaults=True):
    origin: str  # a saved key never follows its provider's name to another server
    key: str
    server: SavedServer | None = None


def saved_servers(path: Path) -> dict[str, SavedServer]:
    return {name: saved.server for name, saved in _read(path).items() if saved.server}


class Keyring:
    def __init__(self, path: Path, environ: Mapping[str, str], providers: Mapping[str, Provider]) -> None:
        self._path = path
        self._environ = environ
        self._saved = _read(path)
        self._from_commands: dict[str, str] = {}
        # A password manager would otherwise prompt once for each request that is waiting.
        self._running: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.variables = {name for provider in providers.values() for name in provider.key_env}
        self._secrets = {environ.get(name, "").strip() for name in self.variables}
        self._secrets |= {saved.key for saved in self._saved.values()}
        self._secrets |= {secret for provider in providers.values() for secret in provider.secrets}

    def source(self, provider: Provider) -> str:
        """Where the provider's key comes from, or "" if it has none."""
        if provider.key_command:
            return "key_command"
        saved = self._saved.get(provider.name)
        if saved and saved.key and saved.origin == provider.origin:
            return "/login"
        return next((name for name in provider.key_env if self._environ.get(name, "").strip()), "")

    async def key(self, provider: Provider) -> str:
        match self.source(provider):
            case "key_command":
                key = await self._from_command(provider)
            case "/login":
                key = self._saved[provider.name].key
            case variable:
                key = self._environ.get(variable, "")
        return self.admit(provider, key)

    def admit(self, provider: Provider, written: str) -> str:
        """A key as it goes into a header. From now on it is redacted."""
        key = written.strip()
        self._secrets.add(key)
        if not (key.isascii() and key.isprintable()):
            message = f"The key for {provider.name} has a character that no key has."
            raise TetherError("auth", message, "Copy it again.")
        return key

    def forget_token(self, provider: Provider) -> bool:
        """Has the key_command run again for the next request. False if the key came from elsewhere."""
        self._from_commands.pop(provider.name, None)
        return bool(provider.key_command)

    def added_server(self, name: str) -> SavedServer | None:
        return self._saved[name].server if name in self._saved else None

    def save(self, provider: Provider, key: str, server: SavedServer | None, *, to_disk: bool) -> None:
        self._saved |= {**_read(self._path), provider.name: _SavedKey(provider.origin, key, server)}
        if to_disk:
            write_private(self._path, jsontext.dump(self._saved))

    def hide(self, secret: str) -> None:
        """From now on it is redacted as a key is."""
        self._secrets.add(secret)

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):  # one may be a part of another
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[key]")
        return text

    async def _from_command(self, provider: Provider) -> str:
        async with self._running[provider.name]:
            if provider.name not in self._from_commands:
                self._from_commands[provider.name] = await _run_key_command(provider)
        return self._from_commands[provider.name]


def _read(path: Path) -> dict[str, _SavedKey]:
    return convert(read_json(path), dict[str, _SavedKey], str(path)) if path.exists() else {}


async def _run_key_command(provider: Provider) -> str:
    command = provider.key_command or ""
    process = await asyncio.create_subprocess_shell(command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    try:
        printed, complaint = await asyncio.wait_for(process.communicate(), _COMMAND_SECONDS)
    except TimeoutError:
        printed, complaint = b"", b"it did not finish"
    finally:
        if process.returncode is None:
            process.kill()
    lines = printed.decode(errors="replace").strip().splitlines()
    if process.returncode != 0 or not lines:
        silence = f"it exited with {process.returncode}" if process.returncode else "it printed no key"
        reason = one_line(complaint.decode(errors="replace")) or silence
        raise TetherError("auth", f"The key_command of {provider.name} failed: {reason}")
    return lines[0]
