"""The network client: posts a request once, and turns the response into updates."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from pathlib import Path

import httpx
from msgspec.structs import replace

from tether_tui.core.errors import Failure, TetherError
from tether_tui.core.inspection import SentRequest, Trace
from tether_tui.core.messages import Attachment
from tether_tui.core.request import Request
from tether_tui.core.text import duration
from tether_tui.core.updates import Counted, Finish, Opened, Text, Update
from tether_tui.llm import failures
from tether_tui.llm.intake import Intake
from tether_tui.llm.prices import Prices
from tether_tui.llm.reader import ResponseReader
from tether_tui.llm.route import ERROR_BODY_BYTES, Route, read_up_to, release

# A response that ends this soon after its end marker leaves a connection that can be used again.
_LINGER_SECONDS = 0.05
_ERROR_BODY_SECONDS = 10


class NetworkClient:
    def __init__(
        self,
        route: Route,
        trace: Trace,
        redact: Callable[[str], str],
        save_image: Callable[[Attachment], Path],
        prices: Prices | None,
    ) -> None:
        self._route = route
        self._trace = trace
        self._redact = redact
        self._save_image = save_image
        self._prices = prices

    async def __call__(self, request: Request) -> AsyncGenerator[Update]:
        route = self._route.on_wire(request.model.wire)
        path, body = await asyncio.to_thread(route.encode, request)
        self._trace.request = SentRequest(route.url(path), route.headers(request, masked=True), body)
        timeouts, gaps = route.timeouts, self._trace.gaps
        reader = ResponseReader(route.wire, self._trace)
        response = failure = None
        patience = timeouts.first_token
        try:
            async with asyncio.timeout(patience):
                response = await route.send(path, body, request)
            if not response.is_success:
                yield self._finish(Finish("error", await _refusal(response, request)), request)
                return
            if self._prices:
                self._prices.start_loading()  # while the reply streams, and not before it is asked for
            yield Opened(route.provider.name)
            async with Intake(response) as intake:
                waiting_since = time.monotonic()
                while not reader.decoder.is_over and (data := await intake.take(patience)):
                    waited = time.monotonic() - waiting_since
                    if updates := reader.feed(data):
                        gaps.append(waited)
                        if not isinstance(updates[-1], Counted):
                            patience = timeouts.silence
                        for update in updates:
                            yield update
                        waiting_since = time.monotonic()
                    if reader.decoder.images:
                        yield await self._saved(reader.decoder.images)
                with suppress(TimeoutError, httpx.HTTPError):
                    await intake.take(_LINGER_SECONDS)
        except httpx.HTTPError as error:
            failure = route.failure(error)
        except TimeoutError:
            message = f"The server said nothing for {duration(patience)}."
            hint = "Try again, or raise the limit under [timeouts] in config.toml."
            failure = Failure("timeout", message, hint, retryable=True)
        except TetherError as error:
            reader.decoder.fail(failure := error.failure)
        finally:
            if response is not None:
                await release(response)
            request.cancellation.mark("socket closed")
        *last, finish = [Finish("error", failure)] if response is None else reader.close(failure)
        for update in last:
            yield update
        if reader.decoder.images:
            yield await self._saved(reader.decoder.images)
        if self._prices and response is not None:
            await self._prices.load()
        assert isinstance(finish, Finish)
        yield self._finish(finish, request)

    async def _saved(self, images: list[Attachment]) -> Text:
        taken, images[:] = list(images), []
        paths = [await asyncio.to_thread(self._save_image, image) for image in taken]
        return Text("".join(f"\n\nImage saved as `{path}`" for path in paths) + "\n\n")

    def _finish(self, finish: Finish, request: Request) -> Finish:
        if finish.error is None:
            return finish
        error = self._route.on_wire(request.model.wire).wire.reconsider(finish.error, request)
        return replace(finish, error=replace(error, message=self._redact(error.message)))


async def _refusal(response: httpx.Response, request: Request) -> Failure:
    body = b""
    with suppress(TimeoutError, httpx.HTTPError):  # the status alone is still worth reporting
        async with asyncio.timeout(_ERROR_BODY_SECONDS):
            body = await read_up_to(response, ERROR_BODY_BYTES)
    return failures.from_response(response.status_code, response.headers, body, request)
