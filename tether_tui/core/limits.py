"""How much Tether takes from outside. Each limit is well above real use."""

from tether_tui.core.text import quantity

KB = 1000
MB = 1000 * KB

FRAME_BYTES = 32 * MB
REPLY_CHARACTERS = 32 * MB
ARGUMENT_CHARACTERS = 16 * MB
CALLS_PER_REPLY = 512
JSON_DEPTH = 100
ATTACHMENT_BYTES = 20 * MB
SETTINGS_FILE_BYTES = 64 * MB
IMPORT_BYTES = 2000 * MB
REMOTE_REQUEST_BYTES = 64 * MB
TOOL_FILE_BYTES = 20 * MB
TOOL_OUTPUT_CHARACTERS = 50 * KB


def too_large(subject: object, limit: int) -> str:
    return f"{subject} is larger than the limit of {quantity(limit, 'B')}."
