"""The app, with a great deal in it."""

from pathlib import Path

from textual.events import Paste, Resize
from textual.geometry import Size

from benchmarks.documents import document
from benchmarks.driver import User, app_on, local_runtime
from benchmarks.harness import benchmark, model_server, run_tether, timed, write_history
from tests.support.dialects import Say
from tether_tui.core.protocol import Open
from tether_tui.ui.actions import perform
from tether_tui.ui.app import TetherApp
from tether_tui.ui.screens.picker import Picker


@benchmark
async def long_conversation(folder: Path) -> None:
    """from the key until the screen is drawn"""
    for count in (1000, 10_000):
        home = folder / str(count)
        run_tether("--home", home, "import", write_history(folder / "in.json", 1, count))
        with model_server(Say()) as origin:
            async with local_runtime(home, origin) as runtime, app_on(runtime, home, Open()) as user:
                await _read_and_reply(user, f"{count:,} messages")


async def _read_and_reply(user: User, size: str) -> None:
    app, chat = user.app, user.chat
    async with timed(f"page up, {size}"):
        await user.press("pageup")
        await user.until(lambda: not chat.transcript.viewport.is_following)
    async with timed(f"resize, {size}"):
        app.post_message(Resize(Size(90, 30), Size(90, 30)))
        await user.until(lambda: chat.transcript.viewport.width == 87)
    async with timed(f"theme change, {size}"):
        perform(chat, "theme", "light")
        await user.until(lambda: app.theme == "light")
    async with timed(f"find, {size}"):
        perform(chat, "find", "背压")
        await user.until(lambda: chat.panel and "match" in chat.panel.heading.aside)
    await user.press("escape")
    async with timed(f"send, and get a short reply, {size}"):
        await user.ask()


@benchmark
async def lists(folder: Path) -> None:
    """from the key until the list is drawn"""
    for count in (1000, 10_000):
        home = folder / str(count)
        run_tether("--home", home, "import", write_history(folder / "in.json", count, 2))
        for number in range(count):
            (directory := home / f"part{number // 100}" / f"module{number}").mkdir(parents=True)
            for file in range(10):
                (directory / f"file{file}.py").touch()
        (home / ".gitignore").write_text("*.pyc\nbuild/\n.venv\nnode_modules/\n*.log\n")
        with model_server(Say()) as origin:
            async with local_runtime(home, origin) as runtime, app_on(runtime, home) as user:
                await _pick_and_complete(user, count)


async def _pick_and_complete(user: User, count: int) -> None:
    app, chat = user.app, user.chat
    async with timed(f"open the picker, {count:,} conversations"):
        await user.press("ctrl+s")
        await user.until(lambda: isinstance(chat.panel, Picker) and chat.panel.list.current)
    async with timed(f"filter it, {count:,} conversations"):
        await user.press("a")
        await user.until(lambda: True)
    await user.press("escape")
    for label, keys in (("first `@`", "@"), ("then a word", "mod77f3")):
        async with timed(f"{label}, {count * 10:,} files"):
            await user.press(*keys)
            await user.until(lambda: chat.composer.is_completing and not _is_searching(app))
    text = document("mixed", count * 100)
    async with timed(f"paste {count // 10} KB"):
        await app.on_event(Paste(text))
        await user.until(lambda: True)


def _is_searching(app: TetherApp) -> bool:
    return any(worker.group == "completion" and not worker.is_finished for worker in app.workers)
