"""Where Tether keeps things."""

from pathlib import Path

import platformdirs
from msgspec import Struct


class Paths(Struct, frozen=True):
    config: Path
    data: Path

    @classmethod
    def under(cls, home: Path | None) -> Paths:
        if home is not None:
            return cls(home.absolute(), home.absolute())
        folders = platformdirs.PlatformDirs("tether", appauthor=False)
        return cls(folders.user_config_path, folders.user_data_path)

    @property
    def settings(self) -> Path:
        return self.config / "config.toml"

    @property
    def themes(self) -> Path:
        return self.config / "themes"

    @property
    def prompts(self) -> Path:
        return self.config / "prompts"

    @property
    def mcp_servers(self) -> Path:
        return self.config / "mcp.json"

    @property
    def trusted_folders(self) -> Path:
        return self.data / "trusted-folders.json"

    @property
    def keys(self) -> Path:
        return self.data / "keys.json"

    @property
    def mcp_tokens(self) -> Path:
        return self.data / "mcp-tokens.db"

    @property
    def images(self) -> Path:
        return self.data / "images"

    @property
    def database(self) -> Path:
        return self.data / "tether.db"

    def remembered(self, name: str) -> Path:
        return self.data / f"last-{name}"

    @property
    def own(self) -> tuple[Path, ...]:
        """How the path of each of Tether's own files starts. `--home` may hold other files beside them."""
        config = (self.settings, self.themes, self.prompts, self.mcp_servers)
        data = (self.keys, self.database, self.trusted_folders, self.data / "locks", self.remembered(""))
        return (*config, *data, self.mcp_tokens)


def shipped(folder: str) -> Path:
    """`themes` or `replies`: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
