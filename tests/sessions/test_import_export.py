import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tether_tui.core import events
from tether_tui.core.protocol import Open, SwitchBranch

HERE = Path(__file__).parent


def test_an_export_imports_back_whole_and_only_once(tether, home, tmp_path):
    home.mkdir()
    shutil.copy(HERE / "version-1.db", home / "tether.db")
    tether("export", "-o", exported := tmp_path / "out.json")
    assert "already exists" in tether("export", "--format", "markdown", "-o", exported).stderr
    assert tether("export", "-o", exported, "--force").returncode == 0
    elsewhere = ("--home", tmp_path / "elsewhere")
    assert "Imported 4 messages in 1 conversation" in tether(*elsewhere, "import", exported).stdout
    assert "nothing new" in tether(*elsewhere, "import", exported).stdout
    assert tether(*elsewhere, "export", "--format", "json").stdout == exported.read_text()
    assert tether(*elsewhere, "export").stdout.startswith(
        "# What is in notes.txt?\n\n## You\n\nWhat is in notes.txt?\n\n## Assistant"
    )


@pytest.mark.parametrize("form", ["json", "zip", "folder"])
async def test_chatgpts_export_comes_in_with_its_branches(tether, start_chat, tmp_path, form):
    data = b"\xef\xbb\xbf" + (HERE / "chatgpt.json").read_bytes()
    (folder := tmp_path / "export").mkdir()
    (folder / "conversations.json").write_bytes(data)
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("export/conversations-000.json", data)
    path = {"json": folder / "conversations.json", "zip": tmp_path / "export.zip", "folder": folder}[form]
    assert ["Imported 3 messages" in tether("import", path).stdout for _ in range(2)] == [True, False]
    chat = await start_chat(opening=Open())
    assert [(one.text, one.thinking) for one in chat.state.messages] == [
        ("[Not imported: image]\n\nWhat is this café?", ""),
        ("A café.", "Look closely."),
    ]
    await chat.do(SwitchBranch, chat.state.messages[1].id, 1)
    await chat.until(events.ConversationReset)
    assert chat.state.messages[1].text == "A second guess."
    assert (await chat.ask()).reason == "stop"


def test_one_bad_conversation_is_named_and_the_rest_are_imported(tether, tmp_path):
    (path := tmp_path / "mixed.json").write_text(
        json.dumps([{"mapping": 7}, *json.loads((HERE / "chatgpt.json").read_text())])
    )
    done = tether("import", path)
    assert (done.returncode, "conversation 1: " in done.stderr, "Imported 3" in done.stdout) == (
        2,
        True,
        True,
    )


def test_an_archive_that_claims_too_much_is_refused_without_unpacking(tether, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "bomb.zip", "w") as bundle:
        bundle.writestr("conversations.json", "[]")
        bundle.filelist[0].file_size = 3 * 10**9
    assert "more than the limit of 2 GB" in tether("import", path).stderr
