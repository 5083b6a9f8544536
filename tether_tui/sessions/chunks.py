"""A finished reply's chunks, packed into one small row.

While a reply arrives, each chunk is a row of the log, which costs some thirty times its text. Once the
reply is saved whole, it is enough to keep where it was cut, and when.
"""

import zlib
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal

import msgspec
from msgspec import Struct

from tether_tui.core.messages import Message
from tether_tui.sessions.entries import AssistantChunk

ChunkTopic = Literal["text", "thinking"]
LoggedChunk = tuple[int, float, AssistantChunk]  # with its seq and its time


class _Packed(Struct, array_like=True):
    seq_steps: list[int]
    times: list[float]
    channels: list[ChunkTopic]
    lengths: list[int]
    texts: dict[ChunkTopic, str]  # only where the chunks do not add up to the reply's own text


def pack(chunks: Sequence[LoggedChunk], reply: Message) -> bytes:
    seqs, times, entries = zip(*chunks, strict=True)
    texts = {
        channel: joined
        for channel, text in _texts(reply).items()
        if (joined := "".join(chunk.content for chunk in entries if chunk.channel == channel)) != text
    }
    packed = _Packed(
        seq_steps=[later - earlier for earlier, later in pairwise((0, *seqs))],
        times=list(times),
        channels=[chunk.channel for chunk in entries],
        lengths=[len(chunk.content) for chunk in entries],
        texts=texts,
    )
    return zlib.compress(msgspec.msgpack.encode(packed))


def unpack(data: bytes, reply: Message) -> list[LoggedChunk]:
    """Raises ValueError if `data` is damaged."""
    try:
        packed = msgspec.msgpack.decode(zlib.decompress(data), type=_Packed)
    except (zlib.error, msgspec.DecodeError, TypeError) as error:
        raise ValueError(error) from None
    texts = _texts(reply) | packed.texts
    used = dict.fromkeys(texts, 0)
    chunks = []
    columns = (accumulate(packed.seq_steps), packed.times, packed.channels, packed.lengths)
    for seq, at, channel, length in zip(*columns, strict=True):
        start, used[channel] = used[channel], used[channel] + length
        chunks.append((seq, at, AssistantChunk(reply.id, channel, texts[channel][start : start + length])))
    return chunks


def _texts(reply: Message) -> dict[ChunkTopic, str]:
    return {"text": reply.text, "thinking": reply.thinking}
