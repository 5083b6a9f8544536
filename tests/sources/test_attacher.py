import asyncio
import os
import re
import resource
import signal
import subprocess
import sys
from io import BytesIO

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support import documents
from tests.support.chat import eventually, is_running
from tests.support.terminal import PATIENCE
from tether_tui.config.paths import Paths
from tether_tui.core import limits
from tether_tui.core.conversation import Prompt
from tether_tui.core.messages import Message
from tether_tui.sources.attacher import Attacher
from tether_tui.sources.errors import SourceError
from tether_tui.sources.mentions import dropped_files, mention, mentions_in, still_attached

PROJECT = {
    ".gitignore": "build/\n*.pyc\n",
    "main.py": "one\ntwo\nthree\nfour\n",
    "my notes.md": "notes",
    "[id].tsx": "route",
    "src/a.py": "a",
    "src/a.pyc": "ignored",
    "src/.env": "SECRET=1",
    "src/.hidden": "hidden",
    "src/deep/b.py": "b",
    "src/deep/id_rsa": "SECRET",
    "src/logo.png": documents.image(),
    "src/blob": b"\0\1\2\3",
    "build/out.js": "built",
    "build/out.pyc": "ignored",
}


@pytest.fixture(autouse=True)
def _project(write):
    write(PROJECT)


def files_in(attachment):
    return re.findall(r'<file name="(.*)">', attachment.data.decode())


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("see @main.py.", ["main.py"]),
        ("(@main.py), @main.py's end, and @main.py:2-3?", ["main.py", "main.py:2-3"]),
        ('@"my notes.md" @"my notes.md":1 @[id].tsx', ["my notes.md", "my notes.md:1", "[id].tsx"]),
        ("@main.py,@[id].tsx;@src/、@*.py", ["main.py", "[id].tsx", "src/", "*.py"]),
        ('@main.py… but not "@types/node", @article{key,title} or @{"a":1}', ["main.py"]),
        ("@my\\ notes.md @main.{py,js} @*.{py,tsx}", ["my notes.md", "main.{py,js}", "*.{py,tsx}"]),
        ("""is "@main.py" like '@src/a.py:1', or “@[id].tsx”?""", ["main.py", "src/a.py:1", "[id].tsx"]),
        (""""@someone said" '@/lib/api' "@/" "@https://a.example/b.html" 'me'@main.py {"@id":"a/b.c"}""", []),
        ("thanks @maia, @mary, @sam, @bill and @bot", []),
        ("看看@main.py，好吗", ["main.py"]),
        ("@src/ and @*.py?", ["src/", "*.py"]),
        ("ask @someone, @john.doe, @who? or a@main.py @. @...", []),
        ('@pytest.fixture @app.route("/x") @wraps(*args) @example.com @me@fosstodon.org', []),
        ("`cat @main.py`\n```\n@main.py\n```\n~~~\n@nope.py", []),
    ],
)
async def test_mentions_are_told_from_prose(attacher, text, names):
    gathered = await attacher.gather(text)
    assert ([one.name for one in gathered.prompt.attachments], gathered.unresolved) == (names, ())
    assert gathered.prompt.text == text


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("@mian.py", "There is no file or folder mian.py. Did you mean main.py?"),
        ("@scr/deep/b.py:1-2,", "There is no file or folder scr/deep/b.py. Did you mean src/deep/b.py?"),
        ("@Main", "There is no file or folder Main. Did you mean main.py?"),
        ('"@mian.py"', "There is no file or folder mian.py. Did you mean main.py?"),
        ("@scr", "There is no file or folder scr. Did you mean src?"),
        ("@buld,", "There is no file or folder buld. Did you mean build?"),
        ("@report.docx", "There is no file or folder report.docx."),
        ("@lib.rs", "There is no file or folder lib.rs."),
        ("@nowhere/", "There is no file or folder nowhere/."),
        ("@*.go", "No file matches *.go."),
    ],
)
async def test_a_path_that_names_nothing_is_reported(attacher, word, reason):
    assert (await attacher.gather(f"explain {word}")).unresolved == (reason,)


@pytest.mark.parametrize(
    ("lines", "text"),
    [(":2-3", b"two\nthree\n"), (":2", b"two\n"), (":3-", b"three\nfour\n"), ("#L4-L99", b"four\n")],
)
async def test_a_range_gives_only_those_lines(attacher, lines, text):
    assert (await attacher.read(f"main.py{lines}"))[0].data == text


@pytest.mark.parametrize(
    ("lines", "words"), [("5-6", "has 4 lines"), ("3-2", "not a range"), ("0-2", "not a range")]
)
async def test_a_range_that_holds_nothing_is_refused(attacher, lines, words):
    with pytest.raises(SourceError, match=words):
        await attacher.read(f"main.py:{lines}")


async def test_a_folder_leaves_out_what_is_ignored_sensitive_linked_or_not_text(attacher, folder, write):
    write({"src/report.pdf": documents.pdf("Profit")})
    (folder / "src/link").symlink_to(folder / "src/.env")
    os.mkfifo(folder / "src/pipe")
    (bundle,) = await attacher.read("src")
    assert files_in(bundle) == ["src/.hidden", "src/a.py", "src/report.pdf", "src/deep/b.py"]
    assert b"SECRET" not in bundle.data and b"Profit" in bundle.data
    assert bundle.detail == "4 files; left out 2 sensitive, 2 unreadable, 1 linked, 1 image"


async def test_a_folder_outside_never_gives_up_keys(attacher, home, tmp_path):
    home.mkdir()
    (home / "keys.json").write_text("SECRET")
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("SECRET")
    assert b"SECRET" not in (await attacher.read(".."))[0].data
    with pytest.raises(SourceError, match="nothing that can be attached: 1 sensitive"):
        await attacher.read("../.ssh")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("*.py", ["main.py"]),
        ("**/*.py", ["main.py", "src/a.py", "src/deep/b.py"]),
        ("src/*/?.py", ["src/deep/b.py"]),
        ("src/a*", ["src/a.py"]),
        ("build/", ["build/out.js"]),
    ],
)
async def test_globs_match_as_in_a_shell_and_an_ignored_folder_can_be_named(attacher, source, names):
    assert files_in((await attacher.read(source))[0]) == names


async def test_attach_names_a_file_without_its_place_on_this_machine(attacher, folder):
    assert (await attacher.read(f"{folder}/main.py"))[0].name == "main.py"


async def test_a_glob_brings_its_images(attacher):
    assert [(one.name, one.is_image) for one in await attacher.read("src/*.png")] == [("src/logo.png", True)]


async def test_a_folder_past_a_limit_is_refused(attacher, monkeypatch):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", 50)
    with pytest.raises(SourceError, match="src is larger than the limit"):
        await attacher.read("src")
    monkeypatch.setattr(limits, "FOLDER_FILES", 3)
    with pytest.raises(SourceError, match="more than the limit of 3 files"):
        await attacher.read("src")


async def test_a_scripts_text_reaches_only_what_is_in_plain_sight(attacher, folder, tmp_path):
    (tmp_path / "outside.txt").write_text("SECRET")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    refused = "@src/.env @src/.hidden:1 @src/deep/id_rsa @../outside.txt @link.txt @../ @../*.txt"
    gathered = await attacher.gather(f"{refused} @src @src/", is_trusted=False)
    assert [files_in(one) for one in gathered.prompt.attachments] == [["src/a.py", "src/deep/b.py"]]
    assert len(gathered.unresolved) == len(refused.split())


async def test_piped_text_joins_the_words_and_anything_else_is_attached(attacher):
    assert (await attacher.gather("Fix:", piped="@main.py é".encode("utf-16"))).prompt == Prompt(
        "Fix:\n\n@main.py é"
    )
    (image,) = (await attacher.gather("What?", piped=documents.image())).prompt.attachments
    assert image.media_type == "image/png"


async def test_attach_reads_a_pipe_but_a_mention_does_not_wait_for_one(attacher, folder):
    os.mkfifo(folder / "pipe")
    with pytest.raises(SourceError, match="not a regular file"):
        await attacher.gather("@pipe")
    reading = asyncio.create_task(attacher.read("pipe"))
    await asyncio.to_thread((folder / "pipe").write_text, "flowed")
    assert (await reading)[0].data == b"flowed"


def test_a_reader_that_is_stuck_does_not_keep_the_program_from_ending(folder):
    os.mkfifo(folder / "pipe")
    program = """
import asyncio, pathlib
from tether_tui.sources.attacher import Attacher, Paths
async def main():
    reading = asyncio.create_task(Attacher(pathlib.Path.cwd(), Paths.under(None)).read("pipe"))
    await asyncio.wait([reading], timeout=0.2)
    assert not reading.done()
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, timeout=PATIENCE)


async def test_a_stop_ends_a_reader_that_is_frozen_in_mid_document(folder, home, write):
    write({"long.pdf": documents.pdf(*["words\n" * 60] * 3000)})
    frozen = []

    def freeze(step):
        if "page" in step and not frozen:
            frozen.extend(
                one for one in psutil.Process().children() if "tether_tui.sources.convert" in one.cmdline()
            )
            frozen[0].send_signal(signal.SIGSTOP)

    reading = asyncio.create_task(Attacher(folder, Paths.under(home), freeze).read("long.pdf"))
    await eventually(lambda: frozen)
    assert frozen[0].rlimit(resource.RLIMIT_DATA)[0] == limits.CONVERSION_MEMORY_BYTES
    reading.cancel()
    await eventually(lambda: not is_running(frozen[0].pid))
    assert reading.cancelled()


async def test_an_edit_keeps_only_the_files_that_are_still_named(attacher):
    sent = (await attacher.gather("@main.py, @src/*.png and @src/a.py", ["my notes.md"])).prompt
    original = Message("1", "user", sent.text, attachments=sent.attachments)
    kept = still_attached(original, Prompt("only @src/a.py now"))
    assert [one.name for one in kept] == ["my notes.md", "src/a.py"]


def test_a_drop_is_recognised_however_the_terminal_quotes_it(folder):
    path = folder / "my notes.md"
    for pasted in (f"'{path}' ", str(path), str(path).replace(" ", "\\ "), path.as_uri()):
        assert dropped_files(pasted) == [str(path)]
    assert dropped_files(f"{folder}/src '{path}'") == [f"{folder}/src", str(path)]
    assert dropped_files(f"look at {path}") == dropped_files("/") == dropped_files("/" + "x" * 5000) == []


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters='"'), min_size=1))
def test_the_mention_of_any_name_reads_back_as_that_name(name):
    assert [readings[0] for readings in mentions_in(f"see {mention(name)} now")] == [name]


@pytest.mark.parametrize(("stored", "typed"), [("cafe\u0301.md", "café.md"), ("~$a.txt", "~$a.txt")])
async def test_a_name_is_found_as_it_would_be_typed(attacher, folder, stored, typed):
    (folder / stored).write_text("found")
    assert (await attacher.gather(f"@{typed}")).prompt.attachments[0].data == b"found"


async def test_an_image_with_damaged_metadata_is_mended_and_one_cut_short_is_refused(attacher):
    Image.linear_gradient("L").save(file := BytesIO(), "PNG", dpi=(72, 72))
    png = bytearray(file.getvalue())
    with pytest.raises(SourceError, match="damaged"):
        await attacher.read_bytes(bytes(png[: len(png) // 2]), "a.png")
    png[png.index(b"pHYs") + 4] ^= 1
    mended = await attacher.read_bytes(bytes(png), "a.png")
    assert Image.open(BytesIO(mended.data)).getpixel((0, 255)) == (255, 255, 255)
