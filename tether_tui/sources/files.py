"""One file, or some of its lines, as an attachment."""

from tether_tui.config.files import read_bytes
from tether_tui.core import limits
from tether_tui.core.messages import Attachment
from tether_tui.core.text import counted
from tether_tui.sources.disk import read_regular_file
from tether_tui.sources.errors import NoTextError, SourceError
from tether_tui.sources.formats import Format, format_of
from tether_tui.sources.readers import DocumentReader, details, format_as_source, text_attachment
from tether_tui.sources.targets import File, Lines


def read_file(file: File, reader: DocumentReader, *, may_be_a_pipe: bool) -> Attachment:
    """`--attach <(git diff)` names a pipe on purpose. An `@word` that names one would only hang."""
    if may_be_a_pipe and file.path.is_fifo():
        data = read_bytes(file.path, limits.ATTACHMENT_BYTES)
    else:
        data = read_regular_file(file.path, file.name, limits.SOURCE_FILE_BYTES)
    if file.lines:
        converted = reader.text(data, file.path.name, format_as_source(data, file.path.name))
        text, detail = _some_lines(converted.text, file.lines, file.name)
        return text_attachment(file.name, text, details(detail, converted.detail))
    format = format_of(data, file.name)
    try:
        return reader.attachment(data, file.name, format)
    except NoTextError:
        if format is not Format.HTML:
            raise
        return reader.attachment(data, file.name, Format.TEXT)  # A page of only scripts is meant as code.


def _some_lines(text: str, wanted: Lines, name: str) -> tuple[str, str]:
    lines = text.removesuffix("\n").split("\n")
    if wanted.first < 1 or (wanted.last is not None and wanted.last < wanted.first):
        raise SourceError(f"{name} is not a range of lines.", "Count from 1, and put the lower number first.")
    if wanted.first > len(lines):
        raise SourceError(f"{name} is past the end of the file, which has {counted(len(lines), 'line')}.")
    chosen = lines[wanted.first - 1 : wanted.last]
    return "\n".join(chosen) + "\n", f"{len(chosen):,} of {counted(len(lines), 'line')}"
