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
SOURCE_FILE_BYTES = 100 * MB  # a document or an image, before it is turned into text or scaled down
UNPACKED_BYTES = 200 * MB
WORD_MARKUP_BYTES = 50 * MB  # more would pass the limit on memory, but only after a long wait
CONVERSION_MEMORY_BYTES = 1000 * MB
CONVERSION_SECONDS = 120
FOLDER_FILES = 10_000
IMAGE_BYTES = 3700 * KB  # 5 MB in base64, the tightest limit among the providers
IMAGE_SIDE_PIXELS = 2000
IMAGES_PER_GLOB = 20
NATIVE_PDF_PAGES = 100
DOWNLOAD_BYTES = 20 * MB
DOWNLOAD_SECONDS = 30
REDIRECTS = 10
INSTRUCTIONS_BYTES = 200 * KB
SETTINGS_FILE_BYTES = 64 * MB
IMPORT_BYTES = 2000 * MB
REMOTE_REQUEST_BYTES = 64 * MB
TOOL_FILE_BYTES = 20 * MB
TOOL_OUTPUT_CHARACTERS = 50 * KB


def too_large(subject: object, limit: int) -> str:
    return f"{subject} is larger than the limit of {quantity(limit, 'B')}."
