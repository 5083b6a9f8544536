"""The `@name` words of a message. Only `dropped_files` looks at the disk.

Only an `@` that the user typed attaches anything. While a message is being written, every other `@` is held
as a character of its own, so it stays what it is through any edit, cut or undo. Such text is "marked". It is
drawn with `@`, and it leaves as a `Prompt`: plain text, and the mentions that were typed.
"""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tether_tui.core.conversation import Prompt, Readings
from tether_tui.core.messages import Attachment, Message

_INERT = "\ufdd0"  # a noncharacter, which Unicode sets aside for use inside a program
# An @ inside a word belongs to an address. Chinese and Japanese put no spaces between words.
_GAP = r"\s(\[,;\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"
_BARE_NAME = rf"(?:\\ |(?![,;，、][@{_INERT}])\S){{1,4096}}"  # It ends where the next one of a list starts.
_AFTER_A_GAP = rf'(?<![^{_GAP}]@)(?:"([^"\n]+)"(:[\d-]+)?|({_BARE_NAME}))'
_AFTER_A_QUOTE = rf"""(?<=["'“‘]@)(?<![^{_GAP}].@)([^\s"'”’]{{1,4096}})"""
_MENTION = f"@(?:{_AFTER_A_GAP}|{_AFTER_A_QUOTE})"  # compiling it now would slow start-up
_ITS_WORD = r"(?=(\S{0,200}))"  # what follows an @
# What code puts in quotes: an address, or a package such as "@types/node" or "@/lib/api".
_NOT_A_FILE = re.compile(r"://|/[^/.]*\Z")
_CODE = re.compile(r"^ {0,3}(```|~~~)[^`\n]*\n.*?(?:^ {0,3}\1|\Z)|`[^`\n]+`", re.MULTILINE | re.DOTALL)
_END_OF_CLAUSE = re.compile(r"[，。；：！？、）]|['’]s\b")
_PUNCTUATION = ".,;:!?'\"…"
_BRACKETS = {")": "(", "]": "["}
_LONGEST_DROP = 8192


def mentions_in(text: str) -> list[Readings]:
    """For each `@word` outside code, what it may name: the whole word, then the word without punctuation."""
    if "@" not in text:
        return []
    found = re.findall(_MENTION, _CODE.sub(" ", text))
    readings = (
        (spelt_out + lines,) if spelt_out else _readings(bare or quoted)
        for spelt_out, lines, bare, quoted in found
        if not _NOT_A_FILE.search(quoted.rstrip(_PUNCTUATION))
    )
    return list(dict.fromkeys(tuple(map(unmarked, one)) for one in readings if one))


def fences_in(text: str) -> str:
    """The lines that open or close a block of code, which decide whether an `@` after the text is in one."""
    return "".join(re.findall(r"(?m)^ {0,3}(?:```|~~~).*\n?", text))


def marked(text: str, typed: Iterable[Readings] = ()) -> str:
    """The text with every `@` made inert, except those that begin one of the `typed` mentions."""
    inert = text.replace("@", _INERT)
    if not (names := {name for readings in typed for name in readings}):
        return inert
    live = [found.start() for found in re.finditer(_MENTION, text) if names & _names_in(found[0])]
    return "@".join(inert[after + 1 : end] for after, end in zip([-1, *live], [*live, None], strict=True))


def unmarked(text: str) -> str:
    return text.replace(_INERT, "@")


def as_prompt(marked_text: str) -> Prompt:
    return Prompt(unmarked(marked_text), mentions=tuple(mentions_in(marked_text)))


def rewritten(before: Prompt, text: str) -> Prompt:
    """What an editor or a command made of `before`. A name that is new in it counts as typed.

    A pasted word that has only been lengthened or shortened is not new.
    """
    if text == before.text:
        return before
    pasted = Counter(map(unmarked, re.findall(_INERT + _ITS_WORD, marked(before.text, before.mentions))))
    changed = pasted - Counter(re.findall("@" + _ITS_WORD, text))

    def sign(found: re.Match[str]) -> str:
        word = found[1]
        is_pasted = word in pasted or any(word.startswith(old) or old.startswith(word) for old in changed)
        return _INERT if is_pasted else "@"

    new = set(mentions_in(re.sub("@" + _ITS_WORD, sign, text)))
    typed = {name for readings in before.mentions for name in readings}
    return Prompt(text, mentions=tuple(one for one in mentions_in(text) if one in new or typed & {*one}))


def mention(source: str) -> str:
    """In quotes, unless it would be read back whole without them."""
    is_whole = "`" not in source and [readings[0] for readings in mentions_in(f"@{source} ")] == [source]
    return f"@{source}" if is_whole else f'@"{source}"'


def without_mention(text: str, name: str) -> str:
    """The text with `name` as a plain word wherever it was mentioned."""
    return re.sub(_MENTION, lambda found: found[0][1:] if name in _names_in(found[0]) else found[0], text)


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def still_attached(original: Message, edited: Prompt) -> tuple[Attachment, ...]:
    """What an edited message keeps: not a file whose `@name` was deleted, nor one that was read afresh."""
    deleted = _names_in(original.text) - _names_in(edited.text)
    gone = deleted | {one.mention or one.name for one in edited.attachments}
    return tuple(one for one in original.attachments if (one.mention or one.name) not in gone)


def dropped_files(pasted: str) -> list[str]:
    """The paths in a paste, if it is what a terminal types when files or folders are dropped on it."""
    if len(pasted) > _LONGEST_DROP:
        return []
    try:
        words = shlex.split(pasted)
    except ValueError:
        words = []
    for candidates in (words, [pasted.strip().strip('"')]):
        names = [unquote(urlsplit(word).path) if word.startswith("file:///") else word for word in candidates]
        if names and all(map(_could_be_dropped, names)):
            return names
    return []


def _could_be_dropped(name: str) -> bool:
    """A pasted `/` or `/tmp` is far more likely to be a word than a folder to send."""
    path = Path(name)
    return path.is_absolute() and (os.path.isfile(name) or (len(path.parts) > 2 and os.path.isdir(name)))  # noqa: PTH112, PTH113


def _names_in(text: str) -> set[str]:
    return {name for readings in mentions_in(text) for name in readings}


def _readings(word: str) -> Readings:
    word = word.replace("\\ ", " ")  # as a shell writes a space
    trimmed = _END_OF_CLAUSE.split(word, 1)[0].rstrip(_PUNCTUATION)
    while (opener := _BRACKETS.get(trimmed[-1:])) and trimmed.count(opener) < trimmed.count(trimmed[-1]):
        trimmed = trimmed[:-1].rstrip(_PUNCTUATION)
    if not trimmed:  # "@..." is only punctuation, and "@." would send the whole folder by a slip.
        return ()
    return (trimmed,) if is_url(word) or word == trimmed else (word, trimmed)
