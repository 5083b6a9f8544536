"""Makes a tool's result fit for the model and the log alike: redacted, and within the limits."""

from msgspec.structs import replace

from tether_tui.core import limits
from tether_tui.core.messages import ToolResult
from tether_tui.core.text import encodable
from tether_tui.tools.secrets import Secrets


def fit_to_keep(result: ToolResult, secrets: Secrets) -> ToolResult:
    return replace(
        result,
        content=encodable(secrets.fit_for_model(result.content)),
        data=result.data and secrets.redact_json(result.data),
        changes=tuple(replace(one, diff=_start_of(one.diff, secrets)) for one in result.changes),
    )


def _start_of(diff: str, secrets: Secrets) -> str:
    """Whole lines only. `/diff` has the rest."""
    start = secrets.redact_start(diff, limits.TOOL_OUTPUT_CHARACTERS)
    return start if len(diff) <= limits.TOOL_OUTPUT_CHARACTERS else start.rpartition("\n")[0]
