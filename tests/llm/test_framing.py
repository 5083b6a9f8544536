import pytest

from tether_tui.core.errors import TetherError
from tether_tui.llm.framing import Frame, NdjsonParser, SseParser

STREAM = b': keepalive\nevent: delta\ndata: {"text":\ndata: "hello"}\n\ndata: second\n\ndata: incomplete'


def frames_of(parser, *reads):
    return [frame for data in reads for frame in parser.feed(data)] + parser.close()


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
def test_every_split_gives_the_same_two_frames(newline, bom):
    data = bom + STREAM.replace(b"\n", newline)
    splits = [(data[:at], data[at:]) for at in range(len(data) + 1)] + [[bytes([byte]) for byte in data]]
    for reads in splits:
        assert frames_of(SseParser(), *reads) == [Frame('{"text":\n"hello"}', "delta"), Frame("second")]


def test_only_one_space_is_optional_and_only_cr_and_lf_end_a_line():
    data = "\ufeffdata:a\u2028b\x0c你\n\ndata:  c\n\n".encode()
    assert frames_of(SseParser(), *(bytes([byte]) for byte in data)) == [Frame("a\u2028b\x0c你"), Frame(" c")]


@pytest.mark.parametrize("read", [b"data: " + b"x" * 60, b"data: xxxxxxxxxx\n"])
def test_a_frame_past_the_limit_is_refused_before_it_ends(read):
    with pytest.raises(TetherError, match="larger than"):
        frames_of(SseParser(limit=100), *[read] * 10)


def test_the_last_line_of_ndjson_needs_no_newline_unless_it_was_cut():
    assert frames_of(NdjsonParser(), b'{"a":1}\r\n\n{"b":{}}') == [Frame('{"a":1}'), Frame('{"b":{}}')]
    assert frames_of(NdjsonParser(), b'{"a":1}\n{"b":{}') == [Frame('{"a":1}')]
