import os

import pytest
from hypothesis import HealthCheck, settings

# The long profile is for a run by hand: `make fuzz`.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=int(os.environ.get("FUZZ_EXAMPLES", "3000")), **_COMMON)
settings.load_profile(os.environ.get("FUZZ", "quick"))

pytest_plugins = ["tests.support.fixtures"]


@pytest.fixture(autouse=True)
def _formatting_never_fails(request, monkeypatch):
    """The app would show the text as it was written, and most tests would not notice."""

    def raise_it(error):
        raise error

    if not request.node.get_closest_marker("breaks_formatting"):
        monkeypatch.setattr("tether_tui.render.unformatted.apology", raise_it)


@pytest.fixture(autouse=True)
def _same_on_every_machine(monkeypatch):
    for name in ("NO_COLOR", "TMUX", "SSH_CONNECTION", "SSH_TTY", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
