"""From the neutral form to the entries of a log."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import assert_never

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.messages import Attachment, Citation, FinishReason, ToolCall, ToolResult
from tether_tui.core.text import one_line
from tether_tui.sessions.archive import Restorable
from tether_tui.sessions.catalogue import Listing
from tether_tui.sessions.entries import AssistantMessage, Entry, SummaryMessage, ToolResultEntry, UserMessage
from tether_tui.sessions.importers.chat import (
    ForeignCall,
    ForeignChat,
    ForeignNode,
    ForeignPart,
    ForeignThinking,
    Hidden,
    Missing,
    Result,
    Speaker,
)

HIDDEN = "hidden note"
_TITLE_LENGTH = 60
_POOR_TITLE = re.compile(r"/[\w-]+\Z|\[Not imported")  # a bare command, or a placeholder


@dataclass(slots=True, eq=False)
class _PendingMessage:
    """A message being put together. Several records can make one, and one record can make several."""

    speaker: Speaker
    parent: _PendingMessage | None
    node: ForeignNode  # the last that added to it
    id: str
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    files: list[Attachment] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    calls: dict[str, ToolCall] = field(default_factory=dict)
    results: dict[str, ToolResult] = field(default_factory=dict)
    is_closed: bool = False  # another message follows it, or branches part after it


def assemble(chat: ForeignChat, left_out: Counter[str]) -> Restorable:
    """Counts in `left_out`, by kind, whatever cannot be carried."""
    tree = _Tree(chat, left_out)
    entries = [
        (entry, draft.node.time or chat.created) for draft in tree.drafts for entry in tree.entries(draft)
    ]
    times = [at for _, at in entries if at] or [0]
    head = tree.reached.get(chat.current) or (tree.drafts[-1] if tree.drafts else None)
    prompts = (
        text
        for draft in tree.drafts
        if draft.speaker == "user"
        for text in draft.texts
        if not _POOR_TITLE.match(text)
    )
    listing = Listing(
        id=_short_id(chat.id),
        title=one_line(chat.title) or one_line(next(prompts, ""), _TITLE_LENGTH) or "Untitled",
        created=chat.created or min(times),
        updated=max(chat.updated, *times),
        head=head.id if head else None,
        options=jsontext.dump({"system": "\n\n".join(tree.system)} if tree.system else {}),
        folder=chat.folder,
        pinned=chat.is_pinned,
        one_shot=chat.is_minor,
    )
    return Restorable(listing, entries)


class _Tree:
    def __init__(self, chat: ForeignChat, left_out: Counter[str]) -> None:
        self.drafts: list[_PendingMessage] = []
        self.system: dict[str, None] = {}
        self.reached: dict[str | None, _PendingMessage | None] = {}  # the last message at or above each node
        self._source = chat.source
        self._left_out = left_out
        self._callers: dict[str, _PendingMessage] = {}
        self._parents = {node.id: node.parent for node in chat.nodes}
        children = Counter(self._parents.values())
        for node in _parents_first(chat.nodes):
            draft = self.reached.get(node.parent)
            for position, part in enumerate(node.parts):
                draft = self._add(draft, node, position, part)
            if draft and children[node.id] > 1:
                draft.is_closed = True
            self.reached[node.id] = draft

    def entries(self, draft: _PendingMessage) -> Iterator[Entry]:
        node, parent = draft.node, draft.parent.id if draft.parent else None
        text, files, calls = "\n\n".join(draft.texts), tuple(draft.files), tuple(draft.calls.values())
        if draft.speaker == "assistant":
            finish: FinishReason = node.finish or ("tool_calls" if calls else "stop")
            yield AssistantMessage(
                id=draft.id,
                role="assistant",
                text=text,
                parent=parent,
                thinking="\n\n".join(draft.thoughts),
                attachments=files,
                calls=calls,
                citations=tuple(dict.fromkeys(draft.citations)),
                model=f"{self._source}/{node.model or 'unknown'}",
                finish=finish,
                source_event_seqs=(),
            )
        elif draft.speaker == "summary":
            covered = self.reached.get(self._parents.get(node.first_kept or node.id))
            yield SummaryMessage(draft.id, "summary", text, parent, covers=covered.id if covered else None)
        else:
            yield UserMessage(draft.id, "user", text, parent, attachments=files, calls=calls)
        for call_id, result in draft.results.items():
            yield ToolResultEntry(draft.id, call_id, result)

    def _add(
        self, last: _PendingMessage | None, node: ForeignNode, position: int, part: ForeignPart
    ) -> _PendingMessage | None:
        """Returns the message that the next part follows or joins."""
        if isinstance(part, Hidden):
            self._left_out[HIDDEN] += 1
            return last
        if isinstance(part, Result):
            return self._add_result(last, node, position, part)
        if isinstance(part, Missing):
            part = self._placeholder(part)
        words = part.text if isinstance(part, ForeignThinking) else part
        if isinstance(words, str) and (not words or words.isspace()):
            return last
        if node.speaker == "system":
            if isinstance(part, str):
                self.system[part] = None
            return last
        draft = self._draft_for(last, node, position, part)
        match part:
            case str():
                draft.texts.append(part)
            case ForeignThinking(text):
                draft.thoughts.append(text.strip())
            case Attachment():
                draft.files.append(part)
            case Citation():
                draft.citations.append(part)
            case ForeignCall(call_id, name, arguments):
                call_id = call_id if call_id and call_id not in draft.calls else f"call_{len(draft.calls)}_"
                draft.calls[call_id] = ToolCall(call_id, name or "tool", _as_object(arguments))
                self._callers[call_id] = draft
            case _:
                assert_never(part)
        return draft

    def _draft_for(
        self, last: _PendingMessage | None, node: ForeignNode, position: int, part: ForeignPart
    ) -> _PendingMessage:
        if last and last.node is node and _has_room(last, node, part):
            return last
        # Named after its last record, a reply that has grown since an earlier import counts as new.
        is_first_of_node = not (last and last.node is node)
        name = _short_id(node.id if is_first_of_node else f"{node.id} {position}")
        if last and is_first_of_node and _has_room(last, node, part):
            last.node, last.id = node, name
            return last
        if last:
            last.is_closed = True
        self.drafts.append(_PendingMessage(node.speaker, last, node, name))
        return self.drafts[-1]

    def _add_result(
        self, last: _PendingMessage | None, node: ForeignNode, position: int, result: Result
    ) -> _PendingMessage | None:
        waiting = [call for call in last.calls if call not in last.results] if last else []
        call_id = result.call_id or next(iter(waiting), "")
        caller = last if call_id in waiting else self._callers.get(call_id)
        if caller is None or call_id in caller.results:
            if not result.content:
                return last
            as_reply = node if node.speaker == "assistant" else replace(node, speaker="assistant")
            caller = last = self._add(last, as_reply, position, ForeignCall(call_id, result.tool, {}))
            assert caller is not None
            call_id = next(reversed(caller.calls))
        content = "\n".join(filter(None, map(self._as_output, result.content)))
        images = tuple(part for part in result.content if isinstance(part, Attachment) and part.is_image)
        caller.results[call_id] = ToolResult(
            content, "error" if result.is_error else "ok", attachments=images
        )
        return last

    def _as_output(self, part: ForeignPart) -> str:
        match part:
            case str():
                return part
            case Citation(url, title):
                return f"{title} {url or ''}".strip()
            case Attachment() if part.is_image:
                return f"[{part.name}]"
            case Missing():
                return self._placeholder(part)
        return self._placeholder(
            Missing("tool attachment", part.name if isinstance(part, Attachment) else "")
        )

    def _placeholder(self, missing: Missing) -> str:
        self._left_out[missing.kind] += 1
        return f"[Not imported: {missing.kind} {one_line(missing.name)}".rstrip() + "]"


def _has_room(draft: _PendingMessage, node: ForeignNode, part: ForeignPart) -> bool:
    """Whether `part` joins this message. A reply ends once its calls have results."""
    if draft.speaker != node.speaker:
        return False
    if draft.node is node:
        return not draft.results
    if node.speaker != "assistant":
        return False
    if node.reply and node.reply == draft.node.reply:
        return True
    if draft.is_closed or draft.results:
        return False
    return isinstance(part, ForeignCall) or not (draft.texts or draft.calls or draft.files)


def _parents_first(nodes: list[ForeignNode]) -> Iterator[ForeignNode]:
    """Each node once, in the order given, except that it waits for its parent."""
    names = {node.id for node in nodes}
    seen: set[str] = set()
    waiting: dict[str | None, list[ForeignNode]] = defaultdict(list)
    for breaks_circles in (False, True):
        for first in nodes:
            if first.parent in names and first.parent not in seen and not breaks_circles:
                waiting[first.parent].append(first)
                continue
            ready = [first]
            while ready:
                if (node := ready.pop()).id not in seen:
                    seen.add(node.id)
                    yield node
                    ready += reversed(waiting.pop(node.id, ()))
        if not waiting:
            return


def _as_object(arguments: object) -> str:
    """Every wire wants a call's arguments as a JSON object."""
    text = arguments if isinstance(arguments, str) else jsontext.dump({} if arguments is None else arguments)
    try:
        if isinstance(jsontext.parse(text or "{}"), dict):
            return text or "{}"
    except ValueError:
        pass
    return jsontext.dump({"input": text})


def _short_id(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]
