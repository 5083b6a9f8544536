import datetime
import io
import json
import struct
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from PIL import Image
from pptx import Presentation

from tests.support import documents
from tether_tui.core import limits
from tether_tui.core.messages import Attachment
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.errors import SourceError
from tether_tui.sources.formats import OLD_OFFICE_SIGNATURE, Format
from tether_tui.sources.readers import DocumentReader, text_of, with_pdf_text

FRENCH = "Le garçon a mangé à l’hôtel, où c’était très bon.\n"
PAGE = "<html><head><title>A &amp; B</title><script>track()</script></head><body><nav>Menu</nav><form><h1>Hello</h1><p>x &amp; y</p></form></body></html>"


async def test_a_pdf_carries_its_text_for_models_that_take_no_pdfs(attach):
    pdf = await attach("a.pdf", data := documents.pdf("One", "", "Three"))
    assert (pdf.media_type, pdf.data, pdf.detail) == ("application/pdf", data, "3 pages, 1 scanned or blank")
    assert pdf.text == "[Page 1]\nOne\n\n[Page 2]\n(no text)\n\n[Page 3]\nThree"
    assert await with_pdf_text([Attachment("a.pdf", "application/pdf", len(data), data)]) == (pdf,)


async def test_a_pdf_with_more_pages_than_providers_take_goes_as_text(attach):
    pdf = await attach("a.pdf", documents.pdf(*(f"p{number}" for number in range(101))))
    assert pdf.is_text and pdf.data.endswith(b"[Page 101]\np100")


async def test_a_document_is_converted_again_only_if_it_has_changed(attach):
    steps = []
    await attach("twice.pdf", documents.pdf("Old"))
    with closing(DocumentReader(threading.Event(), steps.append)) as reader:
        texts = [reader.text(documents.pdf(word), "twice.pdf", Format.PDF).text for word in ("Old", "New")]
    assert texts == ["[Page 1]\nOld", "[Page 1]\nNew"]
    assert steps.count("twice.pdf: page 1 of 1") == 1


async def test_a_scanned_pdf_says_so(attach):
    scan = await attach("scan.pdf", documents.pdf(""))
    assert (scan.text, scan.detail) == ("", "1 page, scanned")
    with pytest.raises(SourceError, match=r"scan\.pdf is scanned"):
        text_of(scan.data, "scan.pdf", threading.Event())


async def test_word_keeps_its_tables(attach):
    row = "<w:tr><w:tc>{}</w:tc><w:tc>{}</w:tc></w:tr>".format
    rows = row(*map(documents.paragraph, ("Item", "Price"))) + row(*map(documents.paragraph, ("Tea", "3 €")))
    word = await attach("no-extension", documents.docx(f"{documents.paragraph('Menu')}<w:tbl>{rows}</w:tbl>"))
    assert word.data.decode() == "Menu\n\n| Item | Price |\n| --- | --- |\n| Tea | 3 € |"


async def test_powerpoint_gives_grouped_shapes_and_notes(attach):
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.notes_slide.notes_text_frame.text = "Smile"
    assert (await attach("a.pptx", documents.saved(deck))).data == b"[Slide 1]\nPlan\nGrouped\nNotes: Smile"


async def test_excel_gives_every_sheet_and_formulas_that_have_no_result(attach):
    book = Workbook()
    book.active.append(["a,b", None, 0.1 + 0.2, datetime.datetime(2024, 2, 1), "=C1*2", 0])
    book.create_sheet("Far")["B900"] = "end"
    text = (await attach("a.xlsx", documents.saved(book))).data.decode()
    assert text == '[Sheet: Sheet]\n"a,b",,0.3,2024-02-01,=C1*2,0\n\n[Sheet: Far]\n,end'


async def test_a_notebook_gives_code_and_output_but_not_the_bytes_of_pictures(attach):
    outputs = [
        {"text": ["2\n"]},
        {"data": {"image/png": "AAAA" * 999}},
        {"traceback": ["\x1b[31mBoom\x1b[0m"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": "# Hi"},
        {"cell_type": "code", "source": ["1+", "1"], "outputs": outputs},
    ]
    notebook = "\ufeff" + json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}})
    text = (await attach("a.ipynb", notebook)).data.decode()
    assert text == "# Hi\n\n```python\n1+1\n```\n\nOutput:\n```\n2\n[image]\nBoom\n```"


async def test_html_is_a_page_when_attached_and_source_when_it_is_worked_on(attach, attacher):
    assert (await attach("a.html", PAGE)).data == b"Title: A & B\n\n# Hello\n\nx & y"
    assert (await attacher.read("a.html:1-"))[0].data.decode() == PAGE + "\n"
    assert text_of(PAGE.encode(), "a.html", threading.Event()) == PAGE
    assert (await attach("b.html", "<script>go()</script>")).data == b"<script>go()</script>"


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        (FRENCH, "utf-8-sig", ""),
        (FRENCH, "utf-16", "UTF-16-LE"),
        ("\ufeff" + FRENCH, "utf-16-be", "UTF-16-BE"),
        ("plain words\n", "utf-16-le", "UTF-16-LE"),
        (FRENCH, "cp1252", "Windows-1252"),
        ("x" * 300_000 + "\n" + FRENCH, "cp1252", "Windows-1252"),
        ("Привет, как у тебя дела сегодня?\n", "cp1251", "Windows-1251"),
        ("名前と住所を書いてください。\n", "shift_jis", "CP932"),
    ],
    ids=lambda value: value[:12],
)
async def test_text_is_decoded_labelled_and_written_back_as_it_was(attach, text, encoding, label):
    attached = await attach("a.txt", data := text.replace("\n", "\r\n").encode(encoding))
    assert (attached.data.decode(), attached.detail) == (text.removeprefix("\ufeff"), label)
    decoded = decode_text(data, "a.txt")
    assert decoded.encode(decoded.text + "!") == (text.replace("\n", "\r\n") + "!").encode(encoding)


def test_an_edit_that_the_encoding_cannot_hold_is_refused():
    with pytest.raises(SourceError, match="a is in Windows-1252, and cannot hold '→'"):
        decode_text(FRENCH.encode("cp1252"), "a").encode("→")


@given(st.binary(max_size=60) | st.text().map(lambda text: text.encode("utf-16")))
def test_any_bytes_are_refused_or_written_back_exactly(data):
    try:
        decoded = decode_text(data, "a")
        assert decoded.encode(decoded.text) == data
    except SourceError as error:
        assert str(error).startswith("a ")


async def test_an_image_that_fits_is_untouched(attach):
    attached = await attach("a.dat", data := documents.image(format="JPEG"))
    assert (attached.media_type, attached.data, attached.detail) == ("image/jpeg", data, "8×6")


async def test_an_image_is_made_to_fit_every_provider(attach):
    turned = Image.Exif()
    turned[0x0112] = 6
    cases = {
        "wide.png": (documents.image((9000, 900)), "PNG", (2000, 200)),
        "photo.jpg": (documents.image((4000, 400), "JPEG", exif=turned), "JPEG", (200, 2000)),
        "heavy.png": (documents.noise(1200), "JPEG", (1200, 1200)),
        "old.bmp": (documents.image(format="BMP"), "PNG", (8, 6)),
    }
    for name, (data, format, size) in cases.items():
        attached = await attach(name, data)
        result = Image.open(io.BytesIO(attached.data))
        assert (result.format, result.size, attached.media_type) == (format, size, f"image/{format.lower()}")
        assert attached.size == len(attached.data) <= limits.IMAGE_BYTES


def _claiming_to_be_small(archive):
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", 500) + archive[at + 4 :]


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("a.pdf", documents.encrypted_pdf, "a.pdf is encrypted"),
        ("a.pdf", lambda: b"%PDF-1.7 and no more", "a.pdf is damaged"),
        ("a.docx", lambda: OLD_OFFICE_SIGNATURE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("a.doc", lambda: OLD_OFFICE_SIGNATURE, "old Office format"),
        ("a.docx", lambda: documents.docx("")[:-30], "a.docx is damaged"),
        ("a.docx", lambda: documents.docx(""), "has no text"),
        ("a.docx", lambda: documents.docx("", 201), "Unpacked, a.docx is larger than the limit of 200 MB"),
        ("a.docx", lambda: _claiming_to_be_small(documents.docx("", 5)), "does not unpack as it should"),
        ("a.docx", lambda: documents.docx("", 51), "markup of a.docx is larger than the limit of 50 MB"),
        ("a.ipynb", lambda: b"{", "a.ipynb is damaged"),
        ("a.png", lambda: b"\x89PNG\r\n\x1a\nno", "damaged image"),
        ("a.bin", lambda: bytes(range(256)), "a.bin is not a text file"),
        ("a.txt", lambda: b"x" * (limits.ATTACHMENT_BYTES + 1), "larger than the limit of 20 MB"),
    ],
)
async def test_what_cannot_be_read_is_refused_with_the_reason(attach, name, make, words):
    with pytest.raises(SourceError, match=words):
        await attach(name, make())


async def test_a_module_in_the_working_folder_is_not_run_in_place_of_a_reader(attach, folder, monkeypatch):
    (folder / "mammoth.py").write_text("raise SystemExit")
    monkeypatch.chdir(folder)
    assert (await attach("a.docx", documents.docx(documents.paragraph("Safe")))).data == b"Safe"
