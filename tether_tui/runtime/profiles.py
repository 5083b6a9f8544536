"""Saves a conversation's options as a profile, which can be used at once."""

import asyncio

from msgspec.structs import replace

from tether_tui.agent.turn import Services
from tether_tui.config.providers import CUSTOM
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.runtime.launch import Launch
lazy from tether_tui.config import profiles


async def save_profile(launch: Launch, services: Services, name: str, options: Options) -> Options:
    if not launch.save:
        raise UsageError("--no-save leaves nothing on disk, so the profile was not saved.")
    model = options.model or ""
    if model.startswith(f"{CUSTOM}/") or model in services.catalog.scripted:
        options = replace(options, model=None)  # the name means nothing without this launch's flags
    saved = await asyncio.to_thread(profiles.save_profile, launch.paths.settings, name, options)
    services.settings.profiles[name] = saved
    return saved
