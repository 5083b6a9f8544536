import asyncio

from tether_tui.ui.terminal.frames import Frames


async def test_requests_share_one_frame_and_none_is_drawn_after_a_stop():
    drawn = []
    frames = Frames(lambda: drawn.append(frames.is_pending))
    for is_urgent in (False, True, False):
        frames.request(is_urgent=is_urgent)
    while frames.is_pending:
        await asyncio.sleep(0)
    frames.request()
    frames.stop()
    frames.request(is_urgent=True)
    await asyncio.sleep(0.1)
    assert drawn == [False]
