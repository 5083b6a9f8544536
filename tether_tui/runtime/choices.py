"""Which model and options a conversation starts with."""

from pathlib import Path

from msgspec.structs import replace

from tether_tui.agent.turn import Services
from tether_tui.config.memory import Memory
from tether_tui.config.providers import CUSTOM, Provider
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.protocol import Welcome
from tether_tui.core.request import TOUR, Options
from tether_tui.llm.names import find_by_name
from tether_tui.runtime.launch import Launch
lazy from tether_tui.llm.replay import ReplayClient
lazy from tether_tui.llm.script import load_script

_SCRIPTED = "replay/"
_RECENT = 5


class Choices:
    """From weakest to strongest: the last model used, the config, the conversation's own, the flags."""

    def __init__(self, launch: Launch, services: Services) -> None:
        self._launch = launch
        self._catalog = services.catalog
        self._memory = Memory(launch.paths, writes=launch.save)
        settings = services.settings
        configured = Options(model=settings.model, system=settings.system, preamble=settings.preamble)
        if settings.profile:
            configured = configured.overlaid(settings.profile_named(settings.profile))
        flagged = settings.profile_named(launch.profile) if launch.profile else Options()
        if launch.base_url or launch.replies:  # they name the server, so another's model does not apply
            configured = replace(configured, model=None)
            flagged = replace(flagged, model=None)
        flagged = flagged.overlaid(launch.options)
        if launch.replies:
            model = f"{_SCRIPTED}{Path(launch.replies).stem}"
            self._load_script(launch.replies, model)
            flagged = replace(flagged, model=model)
        self.flagged = self._with_known_provider(flagged)
        self._configured = self._with_known_provider(
            replace(configured, model=None) if flagged.model else configured
        )

    async def starting_options(self, stored: Options) -> Options:
        self.flagged = await self.with_full_name(self.flagged)
        self._configured = await self.with_full_name(self._configured)
        return self.options_for(stored)

    async def with_full_name(self, options: Options) -> Options:
        """A part of a model's name will do, if only one model has it."""
        if options.model and options.model != TOUR and not self._catalog.is_full_name(options.model):
            options = replace(options, model=await find_by_name(self._catalog, options.model))
        return self.resolved(options)

    def options_for(self, stored: Options) -> Options:
        last_used = self._usable(Options(model=self._memory.recall("model")))
        # Otherwise it keeps a model that is out of reach: its history must not go elsewhere unasked.
        if self._launch.base_url or (stored.model or "").startswith(_SCRIPTED):
            stored = self._usable(stored)
        return last_used.overlaid(self._configured).overlaid(stored).overlaid(self.flagged)

    def resolved(self, options: Options) -> Options:
        if options.model == TOUR and TOUR not in self._catalog.scripted:
            self._load_script("tour", TOUR)
        return replace(options, model=self._catalog.resolve(options.model)) if options.model else options

    def remember(self, model: str | None) -> None:
        if model and model not in self._catalog.scripted and CUSTOM not in self._catalog.providers:
            self._memory.remember("model", model)
            self._memory.remember(
                "recent-models", "\n".join([*dict.fromkeys([model, *self.recent()])][:_RECENT])
            )

    def recent(self) -> tuple[str, ...]:
        """The models chosen lately, newest first."""
        return tuple((self._memory.recall("recent-models") or "").splitlines())

    async def find_model(self) -> Welcome:
        """A local model costs nothing, so it is chosen unasked. A paid one never is."""
        if server := self._catalog.providers.get(CUSTOM):
            return Welcome(await self._first_model_of(server))
        for provider in await self._catalog.survey(lambda provider: provider.is_local):
            if provider.models:
                return Welcome(provider.models[0].id)
        hosted = (one.name for one in self._catalog.providers.values() if not one.is_probed)
        return Welcome(can_choose=any(map(self._catalog.is_usable, hosted)))

    async def _first_model_of(self, server: Provider) -> str:
        try:
            models = await self._catalog.chat_models(server)
        except TetherError as error:
            failure = error.failure
            hint = failure.hint or "Check the address."
            if failure.kind in ("provider", "protocol"):  # it answers, so it may lack only the listing
                hint += " If the server lists no models, name one with --model."
            raise UsageError(failure.message, hint) from None
        if not models:
            raise UsageError(f"{server.origin} lists no chat model.", "Name one with --model.")
        return models[0].id

    def _with_known_provider(self, options: Options) -> Options:
        """Any other name is left for `starting_options`, which can ask the providers."""
        is_full = options.model == TOUR or self._catalog.is_full_name(options.model or "")
        return self.resolved(options) if is_full else options

    def _usable(self, options: Options) -> Options:
        if options.model and self._catalog.is_usable(options.model):
            return options
        return replace(options, model=None)

    def _load_script(self, name: str, model: str) -> None:
        self._catalog.scripted[model] = ReplayClient(load_script(name), self._launch.speed)
