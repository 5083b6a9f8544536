from itertools import pairwise

import h11
from hypothesis import given
from hypothesis import strategies as st

from tether_tui.llm.chunks import ChunkJoiner

HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
CONTENTS = st.lists(st.sampled_from([b"a", b"\r\n", b"0", b"\r\n1\r\n", b"x" * 20]), min_size=1, max_size=4)
SIZE_LINES = st.sampled_from([b"%x", b"%X", b"%04x", b"%012x", b"%x;name=value"])
ENDINGS = st.sampled_from([b"0\r\n\r\n", b"0\r\nTrailer: a\r\n\r\n", b"", b"9\r\ncut", b"nonsense\r\n"])


def as_h11_reads(reads):
    connection = h11.Connection(h11.CLIENT)
    connection.send(h11.Request(method="GET", target="/", headers=[("host", "a")]))
    body = b""
    for data in [*filter(None, reads), b""]:
        connection.receive_data(data)
        try:
            while (event := connection.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.EndOfMessage):
                    return body, "whole"
                body += getattr(event, "data", b"")
        except h11.RemoteProtocolError:
            return body, "broken"
    raise AssertionError("h11 wants more after the end")


@given(
    st.lists(st.tuples(SIZE_LINES, CONTENTS.map(b"".join)), max_size=6),
    ENDINGS,
    st.sets(st.integers(40, 200)),
)
def test_h11_reads_the_same_body_and_ending_however_the_bytes_arrive(chunks, ending, cuts):
    response = HEAD + b"".join(line % len(data) + b"\r\n" + data + b"\r\n" for line, data in chunks) + ending
    reads = [response[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert as_h11_reads(list(map(ChunkJoiner().feed, reads))) == as_h11_reads(reads)


def test_chunks_that_arrive_together_become_one_and_none_is_held_back():
    assert ChunkJoiner().feed(HEAD + b"1\r\na\r\n2\r\nbc\r\n3\r\nd") == HEAD + b"4\r\nabcd\r\n"


def test_a_body_that_only_looks_chunked_is_left_alone():
    response = b"HTTP/1.1 200 OK\r\ncontent-length: 12\r\n\r\n1\r\na\r\n1\r\nb\r\n"
    assert ChunkJoiner().feed(response) == response
