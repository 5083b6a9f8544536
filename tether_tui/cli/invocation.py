"""What the flags ask for, as every subcommand gets it."""

import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tether_tui.config.files import suggestion
from tether_tui.config.themes import Theme, load_theme, theme_files
from tether_tui.core import event_loop, limits
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import New, Open
from tether_tui.runtime import Launch, LocalRuntime
lazy from tether_tui.config.templates import Template
lazy from tether_tui.sources.attacher import Attacher


@dataclass(frozen=True)
class Invocation:
    launch: Launch
    opening: New | Open
    sources: tuple[str, ...] = ()  # to attach
    template: Template | None = None
    compared: tuple[str, ...] = ()  # models
    is_plain: bool = False
    is_inline: bool = False
    theme: str | None = None

    def run[T](self, work: Callable[[LocalRuntime], Awaitable[T]]) -> T:
        async def within_runtime() -> T:
            async with LocalRuntime(self.launch) as runtime:
                await runtime.recover()
                return await work(runtime)

        return event_loop.run(within_runtime())

    def prompt_for(self, words: str) -> str:
        return self.template.filled(words) if self.template else words

    def attacher(self, on_progress: Callable[[str], None] | None = None) -> Attacher:
        return Attacher(self.launch.folder, self.launch.paths, on_progress)

    def scrollback_theme(self) -> Theme:
        """The background there is the terminal's, so the colours are too, unless `--theme` names others."""
        files = theme_files(self.launch.paths.themes)
        name = "terminal" if self.theme is None or self.theme.lower() == "auto" else self.theme.lower()
        if name not in files:
            raise UsageError(f"There is no theme called {name}.", suggestion(name, files))
        return load_theme(files[name])


def piped_input() -> bytes:
    """One byte more than the limit is enough for it to be refused."""
    if sys.stdin.isatty():
        return b""
    return sys.stdin.buffer.read(limits.ATTACHMENT_BYTES + 1)
