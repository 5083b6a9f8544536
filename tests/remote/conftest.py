import asyncio

import httpx
import pytest

from tether_tui.remote.server import Server, listen

TOKEN = "the-token"
BEARER = {"authorization": f"Bearer {TOKEN}"}


@pytest.fixture
async def served(launch, stack):
    """A client that holds the token. `served.runtime` is what it talks to."""
    runtime, listener = await launch(), listen("127.0.0.1", 0)
    server = Server(runtime, TOKEN, (), stall_seconds=1)
    serving = asyncio.create_task(server.serve([listener]))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with httpx.AsyncClient(base_url=url, headers=BEARER, trust_env=False, timeout=60) as client:
        client.runtime, client.url, client.token, client.bearer = runtime, url, TOKEN, BEARER
        client.path = f"/conversations/{(await client.post('/conversations')).json()['id']}"
        yield client
    server.stop()
    await serving
