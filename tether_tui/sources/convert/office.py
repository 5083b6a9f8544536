"""Tells Word, PowerPoint and Excel files apart, and checks that one is safe to unpack."""

from importlib import import_module
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from tether_tui.core import limits
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote
from tether_tui.sources.errors import SourceError
from tether_tui.sources.formats import OLD_OFFICE_SIGNATURE

_READERS = {"word": "word", "ppt": "slides", "xl": "workbook"}  # by the folder that holds the content
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


def convert(job: Job, progress: ProgressNote) -> Converted:
    if job.data.startswith(OLD_OFFICE_SIGNATURE):
        if _ENCRYPTED_STREAM in job.data:
            raise SourceError(f"{job.name} is encrypted.", "Save a copy without the password.")
        raise SourceError(f"{job.name} is in an old Office format.", "Save it as .docx, .pptx, .xlsx or PDF.")
    with ZipFile(BytesIO(job.data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            raise SourceError(limits.too_large(f"Unpacked, {job.name}", limits.UNPACKED_BYTES))
        folders = {name.partition("/")[0] for name in archive.namelist()}
        reader = next((module for folder, module in _READERS.items() if folder in folders), None)
        if reader is None or "[Content_Types].xml" not in folders:
            message = f"{job.name} is an archive, but not a Word, PowerPoint or Excel file."
            raise SourceError(message, "Unpack it, or save it as PDF.")
        # This reads in small pieces, so it also finds a member that is larger than it claims to be.
        if member := archive.testzip():
            raise BadZipFile(f"{member} does not unpack as it should")
    converted: Converted = import_module(f"{__package__}.{reader}").convert(job, progress)
    return converted
