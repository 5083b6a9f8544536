"""The network client: posts a request once, and turns the response into updates."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, closing, suppress
from typing import cast

import httpx
import msgspec
from msgspec.structs import replace

from tether_tui.core.errors import Failure, TetherError
from tether_tui.core.inspection import KEPT_CHARACTERS, SentRequest, Trace
from tether_tui.core.request import Request
from tether_tui.core.text import duration
from tether_tui.core.updates import Counted, Finish, Opened, Update
from tether_tui.llm import failures
from tether_tui.llm.framing import Frame
from tether_tui.llm.http import ERROR_BODY_BYTES, Route, read_up_to
from tether_tui.llm.patience import Patience
from tether_tui.llm.wires.wire import merged

# A response that ends this soon after its end marker leaves a connection that can be used again.
_LINGER_SECONDS = 0.05
_ERROR_BODY_SECONDS = 10


class NetworkClient:
    def __init__(self, route: Route, trace: Trace, redact: Callable[[str], str]) -> None:
        self._route = route
        self._trace = trace
        self._redact = redact

    async def __call__(self, request: Request) -> AsyncGenerator[Update]:
        path, body = await asyncio.to_thread(self._encode, request)
        reader, response, failure = _Reader(self._route, self._trace), None, None
        with closing(Patience(self._route.timeouts.first_token)) as patience:
            try:
                with patience:
                    response = await self._route.send(path, body)
                if not response.is_success:
                    yield self._finish(Finish("error", await _refusal(response)), request)
                    return
                yield Opened(self._route.provider.name)
                async with aclosing(cast(AsyncGenerator[bytes], response.aiter_bytes())) as reads:
                    is_flowing = False
                    while not reader.decoder.is_over:
                        with patience:
                            data = await anext(reads, None)
                        if data is None:
                            break
                        for update in reader.feed(data):
                            if not is_flowing and not isinstance(update, Counted):
                                is_flowing = True
                                patience.change_to(self._route.timeouts.silence)
                            self._trace.gaps.append(patience.waited)
                            patience.waited = 0
                            yield update
                    with suppress(TimeoutError, httpx.HTTPError):
                        await asyncio.wait_for(anext(reads, None), _LINGER_SECONDS)
            except httpx.HTTPError as error:
                failure = self._route.failure(error)
            except TimeoutError:
                hint = "Try again, or raise the limit under [timeouts] in config.toml."
                failure = Failure(
                    "timeout", f"The server said nothing for {duration(patience.seconds)}.", hint, True
                )
            except TetherError as error:
                failure = error.failure
            finally:
                if response is not None:
                    await response.aclose()
                request.cancellation.mark("socket closed")
        for update in [Finish("error", failure)] if response is None else reader.close(failure):
            yield self._finish(update, request) if isinstance(update, Finish) else update

    def _encode(self, request: Request) -> tuple[str, bytes]:
        path, fields = self._route.wire.encode(request)
        body = msgspec.json.encode(merged(fields, self._route.provider.body))
        self._trace.request = SentRequest(self._route.url(path), self._route.headers(masked=True), body)
        return path, body

    def _finish(self, finish: Finish, request: Request) -> Finish:
        if finish.error is None:
            return finish
        error = self._route.wire.reconsider(finish.error, request)
        return replace(finish, error=replace(error, message=self._redact(error.message)))


class _Reader:
    """Passes bytes through a wire's framer and decoder, and tells the trace what each made."""

    def __init__(self, route: Route, trace: Trace) -> None:
        self.decoder = type(route.wire).decoder()
        self._framer = type(route.wire).framer()
        self._trace = trace
        self._before_first_frame: bytes | None = b""

    def feed(self, data: bytes) -> list[Update]:
        self._trace.bytes += len(data)
        self._trace.read_count += 1
        self._trace.reads.append(data)
        if self._before_first_frame is not None:
            self._before_first_frame = (self._before_first_frame + data)[:ERROR_BODY_BYTES]
        return self._decode(self._framer.feed(data))

    def close(self, interruption: Failure | None) -> list[Update]:
        updates = self._decode(self._framer.close())
        body = (self._before_first_frame or b"").strip()
        if body and not interruption and not body.startswith((b":", b"data", b"event", b"id:", b'{"model')):
            interruption = failures.not_a_stream(body)
        return updates + self.decoder.close(interruption)

    def _decode(self, frames: list[Frame]) -> list[Update]:
        updates: list[Update] = []
        for frame in frames:
            self._before_first_frame = None
            made = self.decoder.feed(frame)
            self._trace.frame_count += 1
            self._trace.frames.append((frame.event, frame.data[:KEPT_CHARACTERS], made))
            updates += made
        return updates


async def _refusal(response: httpx.Response) -> Failure:
    body = b""
    with suppress(TimeoutError, httpx.HTTPError):  # the status alone is still worth reporting
        async with asyncio.timeout(_ERROR_BODY_SECONDS):
            body = await read_up_to(response, ERROR_BODY_BYTES)
    return failures.from_response(response.status_code, response.headers, body)
