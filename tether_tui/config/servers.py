"""The MCP servers that are set up, in `mcp.json` and in `config.toml`."""

import re
import shlex
from collections.abc import Mapping
from os.path import expanduser
from pathlib import Path
from typing import Any
lazy import shutil

import msgspec
from msgspec.structs import replace

from tether_tui.config.files import convert, read_json, read_text, write_private
from tether_tui.config.paths import Paths
from tether_tui.config.settings import McpServer, OAuthClient, Settings
from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError

# Other clients' words for the same things.
_SECTIONS = ("mcpServers", "servers")
_FIELDS = {"serverUrl": "url", "httpUrl": "url", "transport": "type", "transportType": "type"}
_TYPES = {"streamablehttp": "http", "remote": "http", "local": "stdio"}

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*|input:[^}]+)(?::-([^}]*))?\}")
_HOME = re.compile(r"(?:^|(?<==))~(?=/|$)")


def load_servers(
    paths: Paths, settings: Settings, environ: Mapping[str, str], folder: Path
) -> dict[str, McpServer | str]:
    """Each server with its variables filled in, or else what is wrong. One fault costs only one server."""
    variables = {"userHome": expanduser("~"), "workspaceFolder": str(folder), **environ}  # noqa: PTH111
    servers: dict[str, McpServer | str] = {}
    try:
        entries = _entries(_document(paths.mcp_servers), paths.mcp_servers)
    except UsageError as error:
        servers[paths.mcp_servers.name], entries = str(error), {}
    for name, entry in entries.items():
        try:
            servers[name] = _expanded(_parsed(entry, str(paths.mcp_servers)), variables, is_strict=True)
        except UsageError as error:
            servers[name] = str(error)
    # A table may hold a shell's own `${NAME}`, so there a variable that is not set is left as it is.
    return servers | {name: _expanded(one, variables, is_strict=False) for name, one in settings.mcp.items()}


def save_server(path: Path, name: str, server: McpServer | None) -> None:
    """None removes it. All else in the file is kept."""
    document = _document(path)
    entries = _entries(document, path)
    if server:
        entries[name] = msgspec.to_builtins(server)
    elif entries.pop(name, None) is None:
        raise UsageError(f"There is no server called {name} in {path}.")
    write_private(path, msgspec.json.format(jsontext.dump(document), indent=2) + "\n")


def _document(path: Path) -> dict[str, Any]:
    has_text = path.exists() and read_text(path).strip()
    return convert(read_json(path), dict[str, Any], str(path)) if has_text else {}


def _entries(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """The part of the document that holds the servers, not a copy of it."""
    holder = document["mcp"] if isinstance(document.get("mcp"), dict) else document
    section = next((name for name in _SECTIONS if name in holder), None)
    entries = holder[section] if section else None if document else holder.setdefault(_SECTIONS[0], {})
    if not isinstance(entries, dict):
        raise UsageError(f'{path} must hold {{"mcpServers": {{"NAME": {{…}}}}}}.')
    return entries


def _parsed(entry: object, place: str) -> McpServer:
    fields = _known_fields(entry, McpServer, place)
    if kind := re.sub(r"[-_]", "", str(fields.pop("type", "")).lower()):
        fields["type"] = _TYPES.get(kind, kind)
    if isinstance(entry, dict) and entry.get("enabled") is False:
        fields["disabled"] = True
    if "oauth" in fields:
        fields["oauth"] = _known_fields(fields["oauth"], OAuthClient, place)
    for name in ("env", "headers"):
        if isinstance(fields.get(name), dict):
            fields[name] = {key: _as_text(value) for key, value in fields[name].items() if value is not None}
    if isinstance(fields.get("args"), list):
        fields["args"] = list(map(_as_text, fields["args"]))
    return convert(fields, McpServer, place)


def _known_fields(entry: object, table: type[msgspec.Struct], place: str) -> dict[str, Any]:
    """Leaves out what only other clients read, such as `autoApprove`."""
    renamed = {
        _FIELDS.get(key) or re.sub(r"[A-Z]", r"_\g<0>", key).lower(): value
        for key, value in convert(entry, dict[str, Any], place).items()
    }
    return {key: value for key, value in renamed.items() if key in table.__struct_fields__ and value}


def _as_text(value: object) -> object:
    return jsontext.dump(value) if isinstance(value, int | float) else value


def _expanded(server: McpServer, variables: Mapping[str, str], *, is_strict: bool) -> McpServer:
    def value_of(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is not None:
            return variables.get(name) or default
        if is_strict and name not in variables:
            raise UsageError(f"{match[0]} is not set. Set that variable, or write its value in mcp.json.")
        return variables.get(name, match[0])

    def expand(text: str) -> str:
        return _VARIABLE.sub(value_of, _HOME.sub(lambda _: variables["userHome"], text))

    if server.disabled:
        return server
    env = {name: expand(value) for name, value in server.env.items()}
    variables = {**variables, **env}  # READMEs use a server's own variables in its arguments.
    command, args = server.command and expand(server.command), tuple(map(expand, server.args))
    if command and not args and " " in command and not shutil.which(command):  # a whole command line
        command, *words = _words(command)
        args = tuple(words)
    client_id, secret = server.oauth.client_id, server.oauth.client_secret
    return replace(
        server,
        command=command,
        args=args,
        env=env,
        cwd=server.cwd and expand(server.cwd),
        url=server.url and expand(server.url),
        headers={name: expand(value).strip() for name, value in server.headers.items()},
        oauth=replace(
            server.oauth, client_id=client_id and expand(client_id), client_secret=secret and expand(secret)
        ),
    )


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line) or [line]
    except ValueError:  # Starting it will fail, and name it.
        return [line]
