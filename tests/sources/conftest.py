import pytest

from tether_tui.config.paths import Paths
from tether_tui.sources.attacher import Attacher


@pytest.fixture
def attacher(folder, home):
    return Attacher(folder, Paths.under(home))


@pytest.fixture
def write(folder):
    def files(contents):
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return files


@pytest.fixture
def attach(attacher, write):
    async def one(name, content):
        write({name: content})
        (attachment,) = await attacher.read(name)
        return attachment

    return one
