"""The `logs.db` of llm. Newer versions keep threads of messages, and older ones keep responses."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any

from tether_tui.core import jsontext
from tether_tui.sessions.importers import content
from tether_tui.sessions.importers.chat import (
    ForeignCall,
    ForeignChat,
    ForeignNode,
    ForeignPart,
    ForeignThinking,
    Missing,
    Result,
    seconds,
    speaker_of,
)

_LogsRow = dict[str, Any]


def recognises(path: Path) -> bool:
    with closing(_Logs(path)) as logs:
        return "_llm_migrations" in logs.tables


def read(path: Path) -> Iterator[ForeignChat]:
    with closing(_Logs(path)) as logs:
        for name in logs.grouped("responses", "conversation_id") | logs.grouped("threads", "id"):
            nodes = list(_exchanges(logs, logs.linked("responses", "conversation_id", name)))
            threads = logs.linked("threads", "id", name)
            tip = threads[0]["tip_message_hash"] if threads else None
            nodes += _thread(
                logs, tip, logs.linked("turns", "thread_id", name), nodes[-1].id if nodes else None
            )
            titles = (row["name"] for row in (*logs.linked("conversations", "id", name), *threads))
            yield ForeignChat("llm", name, nodes, next(titles, "") or "", current=tip)


class _Logs:
    """Each version of llm has added tables and columns, so any may be missing."""

    def __init__(self, path: Path) -> None:
        # Even opened read-only, a database in WAL mode would get two new files beside it.
        mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
        self._db: Connection = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
        self._db.row_factory = Row
        self._indexes: dict[tuple[str, str], dict[str, list[int]]] = {}
        self.tables = {
            name for (name,) in self._db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }

    def close(self) -> None:
        self._db.close()

    def grouped(self, table: str, column: str) -> dict[str, list[int]]:
        """The rowids for each value of a column. llm has no index on most of those that link its tables."""
        if (table, column) not in self._indexes:
            groups = self._indexes[table, column] = defaultdict(list)
            if table in self.tables:
                for rowid, value in self._db.execute(f"SELECT rowid, {column} FROM {table} ORDER BY rowid"):
                    groups[str(value or rowid)].append(rowid)
        return self._indexes[table, column]

    def linked(self, table: str, column: str, value: object) -> list[_LogsRow]:
        """The rows with this value. A column that they lack reads as None."""
        query = f"SELECT * FROM {table} WHERE rowid = ?"
        rowids = self.grouped(table, column).get(str(value), ())
        return [defaultdict(lambda: None, self._db.execute(query, (rowid,)).fetchone()) for rowid in rowids]

    def fragment(self, fragment_id: object) -> str:
        return "".join(row["content"] or "" for row in self.linked("fragments", "id", fragment_id))

    def attachments(self, attachment_id: object) -> Iterator[ForeignPart]:
        """One that llm knows only by its path or URL is not read or fetched."""
        for row in self.linked("attachments", "id", attachment_id):
            kind = "image" if str(row["type"]).startswith("image/") else "file"
            yield content.binary_file(row["path"] or row["url"] or "", row["content"], kind)


def _thread(
    logs: _Logs, tip: str | None, turns: list[_LogsRow], last_response: str | None
) -> list[ForeignNode]:
    """Threads share messages, so a thread is whatever leads to its tip, or to the end of one of its turns.

    One that goes on from `last_response` starts with a copy of the older conversation, which is skipped.
    """
    first_new = turns[0]["parent_message_hash"] if turns and last_response else None
    own_turns = {turn["tip_message_hash"]: turn for turn in turns}
    nodes: dict[str, ForeignNode] = {}
    for name in [*own_turns, tip]:
        turn: _LogsRow = {}
        while name and name not in nodes and (found := logs.linked("messages", "hash", name)):
            turn = own_turns.get(name) or next(iter(logs.linked("turns", "tip_message_hash", name)), turn)
            rows = sorted(logs.linked("parts", "message_hash", name), key=lambda row: row["position"])
            node = nodes[name] = ForeignNode(
                id=name,
                parent=last_response if name == first_new else found[0]["parent_hash"],
                speaker=speaker_of(found[0]["role"]),
                parts=[part for row in rows for part in _parts(logs, row)],
                time=seconds(turn.get("datetime_utc")),
                model=turn.get("resolved_model") or turn.get("model") or "",
            )
            name = node.parent
    return sorted(nodes.values(), key=lambda node: node.time)


def _parts(logs: _Logs, row: _LogsRow) -> Iterator[ForeignPart]:
    payload = jsontext.parse(row["payload"] or "{}")
    pieces = (one.get("literal") or logs.fragment(one.get("fragment")) for one in payload.get("text_ref", ()))
    text, call_id = row["text"] or "".join(pieces), payload.get("tool_call_id") or ""
    match row["type"]:
        case "reasoning":
            yield ForeignThinking(text)
        case "tool_call":
            yield ForeignCall(call_id, payload["name"], payload.get("arguments"))
        case "tool_result":
            files = (file for one in payload.get("attachments", ()) for file in logs.attachments(one["id"]))
            output = [*content.parts_of(payload.get("output")), *files]
            yield Result(call_id, output, bool(payload.get("exception")), payload["name"])
        case "attachment":
            yield from logs.attachments(payload.get("attachment", {}).get("id"))
        case "text":
            yield text
        case kind:
            yield Missing("unknown part", kind)


def _exchanges(logs: _Logs, responses: list[_LogsRow]) -> Iterator[ForeignNode]:
    parent = None
    for response in responses:
        name, at = str(response["id"]), seconds(response["datetime_utc"])
        linked = partial(logs.linked, column="response_id", value=name)
        system: list[ForeignPart] = [logs.fragment(row["fragment_id"]) for row in linked("system_fragments")]
        yield ForeignNode(f"{name} system", parent, "system", [*system, response["system"] or ""])
        prompt: list[ForeignPart] = [
            Result(row["tool_call_id"] or "", [row["output"] or ""], bool(row["exception"]), row["name"])
            for row in linked("tool_results")
        ]
        prompt += [logs.fragment(row["fragment_id"]) for row in linked("prompt_fragments")]
        prompt += [
            file for row in linked("prompt_attachments") for file in logs.attachments(row["attachment_id"])
        ]
        yield ForeignNode(f"{name} prompt", f"{name} system", "user", [*prompt, response["prompt"] or ""], at)
        reply: list[ForeignPart] = [ForeignThinking(response["reasoning"] or ""), response["response"] or ""]
        reply += [
            ForeignCall(row["tool_call_id"] or "", row["name"], row["arguments"])
            for row in linked("tool_calls")
        ]
        model = response["resolved_model"] or response["model"] or ""
        yield ForeignNode(name, f"{name} prompt", "assistant", reply, at, model)
        parent = name
