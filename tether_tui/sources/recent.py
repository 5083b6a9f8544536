"""The latest conversions, so that a document is converted once for its preview, its sending and its pages."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable

from msgspec.structs import replace

from tether_tui.core import limits
from tether_tui.sources.convert.exchange import Converted, Job

_KEPT_BYTES = 30 * limits.MB
_KEPT_COUNT = 200


class RecentConversions:
    """Keyed by content, so a file that has changed is never mistaken for its old self."""

    def __init__(self) -> None:
        self._results: OrderedDict[Job, Converted] = OrderedDict()
        self._lock = threading.Lock()

    def result_of(self, job: Job, convert: Callable[[Job], Converted]) -> Converted:
        key = replace(job, data=hashlib.sha256(job.data).digest())
        result = self._results.get(key) or convert(job)
        with self._lock:
            self._results[key] = result
            self._results.move_to_end(key)
            while len(self._results) > _KEPT_COUNT or self._size > _KEPT_BYTES:
                self._results.popitem(last=False)
        return result

    @property
    def _size(self) -> int:
        return sum(len(result.text) + len(result.image) for result in self._results.values())
