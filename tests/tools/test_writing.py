import asyncio
import os
import resource
import threading

import pytest

from tests.support import documents
from tether_tui.tools import files


async def test_an_edit_keeps_the_files_line_ends_mark_and_mode(use, folder):
    (path := folder / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    path.chmod(0o750)
    assert (await use("edit_file", path="a", old_text="one\ntwo", new_text="1\n2")).outcome == "ok"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"\xef\xbb\xbf1\r\n2\r\n", 0o750)


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"\xef\xbb\xbfone\r\ntwo\r\n", "one\n2\n", b"\xef\xbb\xbfone\r\n2\r\n"),
        (b"\xef\xbb\xbfone\n", "\ufeff1\n", b"\xef\xbb\xbf1\n"),
        (b"a\r\nb\nc\r\nd\r\n", "a\nb\nnew\nd\nend", b"a\r\nb\nnew\r\nd\r\nend"),
        (b"one\rtwo\r", "one\n2\n", b"one\r2\r"),
        (b"one\n", "one\r\n", b"one\r\n"),
        ("\ufeffé\r\n".encode("utf-16-be"), "è\n", "\ufeffè\r\n".encode("utf-16-be")),
    ],
)
async def test_writing_keeps_the_files_encoding_mark_and_line_ends(use, folder, before, content, after):
    (path := folder / "a").write_bytes(before)
    assert (await use("write_file", path="a", content=content)).outcome == "ok"
    assert path.read_bytes() == after


@pytest.mark.parametrize("content", ["", "short", "much longer than it was"])
async def test_writing_keeps_hard_links(use, folder, content):
    (folder / "a").write_text("the old text")
    (folder / "b").hardlink_to(folder / "a")
    await use("write_file", path="a", content=content)
    assert (folder / "b").read_text() == content and (folder / "a").samefile(folder / "b")


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_file_is_left_whole_when_there_is_no_room(folder, is_linked):
    (path := folder / "a").write_bytes(b"old")
    if is_linked:
        (folder / "b").hardlink_to(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            files.put(path, b"new" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == b"old" and len(list(folder.iterdir())) == 1 + is_linked


@pytest.mark.parametrize(
    ("name", "more"),
    [("read_file", {}), ("write_file", {"content": "x"}), ("edit_file", {"old_text": "a", "new_text": "b"})],
)
async def test_a_pipe_is_refused_without_waiting_for_it(use, folder, name, more):
    os.mkfifo(folder / "pipe")
    assert (await use(name, path="pipe", **more)).content == "pipe is not a regular file."


async def test_an_edit_that_would_pass_the_limit_is_refused_before_it_is_made(use, folder):
    (folder / "a").write_text("x" * 100_000)
    result = await use("edit_file", path="a", old_text="x", new_text="y" * 100_000, replace_all=True)
    assert result.content == "The edited file is larger than the limit of 20 MB."


async def test_a_stop_reports_a_write_that_finishes_and_does_not_wait_for_one_that_hangs(monkeypatch):
    async def stop_while_writing(finishes):
        begun, released = threading.Event(), threading.Event()
        task = asyncio.create_task(files.finish_if_begun(lambda: begun.set() or released.wait()))
        await asyncio.to_thread(begun.wait)
        task.cancel()
        if finishes:
            released.set()
        await asyncio.wait([task])
        released.set()
        return task

    assert (await stop_while_writing(finishes=False)).cancelled()
    monkeypatch.setattr(files, "_FINISHING_SECONDS", 60)
    assert (await stop_while_writing(finishes=True)).result() is True


async def test_an_edit_can_span_mixed_line_ends_and_keeps_each(use, folder):
    (path := folder / "a").write_bytes(b"a\r\nb\nc\r\nd\r\n50%\r100%\n")
    assert (await use("edit_file", path="a", old_text="a\nb\nc", new_text="A\nb\nc")).outcome == "ok"
    assert path.read_bytes() == b"A\r\nb\nc\r\nd\r\n50%\r100%\n"


async def test_text_that_differs_only_in_its_line_ends_occurs_twice(use, folder):
    (folder / "a").write_bytes(b"a\r\nb\r\na\nb\n")
    assert "2 times" in (await use("edit_file", path="a", old_text="a\nb", new_text="x")).content


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("a.ipynb", b'{"cells": [{"source": ["x = 1"]}]}'),
        ("a.pdf", documents.pdf("x = 1")),
        ("a.log", "café\nthé\nx = 1 ".encode() + b"\xff\n"),
    ],
)
async def test_a_file_that_is_not_the_text_it_shows_is_not_replaced_by_text(use, folder, name, before):
    (folder / name).write_bytes(before)
    assert (await use("write_file", path=name, content="x = 2")).outcome == "error"
    assert (await use("edit_file", path=name, old_text="x = 1", new_text='x = "2"')).outcome == "error"
    assert (folder / name).read_bytes() == before


async def test_a_notebook_can_be_edited_as_json(use, folder):
    (folder / "a.ipynb").write_text('{"cells": [{"source": ["x = 1"]}]}')
    assert (await use("edit_file", path="a.ipynb", old_text="x = 1", new_text="x = 2")).outcome == "ok"


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("new/", "new/ names a folder."),
        ("a/b", "Cannot write a/b: Not a directory."),
        ("~$a", "Created ~$a."),
    ],
)
async def test_an_odd_path_is_written_or_refused_in_plain_words(use, folder, path, said):
    (folder / "a").touch()
    assert (await use("write_file", path=path, content="x")).content.startswith(said)
