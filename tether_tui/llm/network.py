"""The network client: posts a request once, and turns the response into updates."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from itertools import chain

import httpx
import msgspec
from msgspec.structs import replace

from tether_tui.core.errors import Failure, TetherError
from tether_tui.core.inspection import HISTORY, KEPT_CHARACTERS, SentRequest, Trace
from tether_tui.core.request import Request
from tether_tui.core.text import duration
from tether_tui.core.updates import Counted, Finish, Opened, Update
from tether_tui.llm import failures
from tether_tui.llm.framing import Frame
from tether_tui.llm.http import ERROR_BODY_BYTES, Route, read_up_to, release
from tether_tui.llm.intake import Intake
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
        timeouts, gaps = self._route.timeouts, self._trace.gaps
        reader = _Reader(self._route, self._trace)
        response = failure = None
        patience = timeouts.first_token
        try:
            async with asyncio.timeout(patience):
                response = await self._route.send(path, body)
            if not response.is_success:
                yield self._finish(Finish("error", await _refusal(response)), request)
                return
            yield Opened(self._route.provider.name)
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
                with suppress(TimeoutError, httpx.HTTPError):
                    await intake.take(_LINGER_SECONDS)
        except httpx.HTTPError as error:
            failure = self._route.failure(error)
        except TimeoutError:
            message = f"The server said nothing for {duration(patience)}."
            hint = "Try again, or raise the limit under [timeouts] in config.toml."
            failure = Failure("timeout", message, hint, retryable=True)
        except TetherError as error:
            failure = error.failure
        finally:
            if response is not None:
                await release(response)
            request.cancellation.mark("socket closed")
        ending: list[Update] = [Finish("error", failure)] if response is None else reader.close(failure)
        for update in ending:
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
        self._trace.reads.append((len(data), data[:KEPT_CHARACTERS]))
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
        made = list(map(self.decoder.feed, frames))
        if frames:
            self._before_first_frame = None
            self._trace.frame_count += len(frames)
            for frame, updates in zip(frames[-HISTORY:], made[-HISTORY:], strict=True):
                self._trace.frames.append((frame.event, frame.data[:KEPT_CHARACTERS], updates))
        return list(chain.from_iterable(made))


async def _refusal(response: httpx.Response) -> Failure:
    body = b""
    with suppress(TimeoutError, httpx.HTTPError):  # the status alone is still worth reporting
        async with asyncio.timeout(_ERROR_BODY_SECONDS):
            body = await read_up_to(response, ERROR_BODY_BYTES)
    return failures.from_response(response.status_code, response.headers, body)
