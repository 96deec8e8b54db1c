import codecs
import gzip
import io
import random
import zipfile

import pytest

from compat.inputs.formats.lines import logical_lines
from compat.model.errors import CompatError
from compat.text import read_document

TEXT = "# café\nnumpy==1.26.4\n"


@pytest.fixture
def decode(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data)
        return read_document(str(tmp_path / name))

    return read


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("cp1252"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\r\n").encode(),
    ],
)
def test_every_saved_form_reads_alike_and_is_written_back_unchanged(decode, data):
    document = decode("r.txt", data)
    assert document.text == TEXT
    assert document.with_raw(document.raw) == data


def test_what_powershell_appends_to_a_utf8_file_is_refused_with_its_cause(decode):
    data = b"numpy==1.26.4\n" + "pandas==2.0.3\r\n".encode("utf-16-le")
    with pytest.raises(CompatError, match="mixes UTF-8 with UTF-16"):
        decode("r.txt", data)


@pytest.mark.parametrize(
    ("comment", "codec"),
    [
        ("числа", "koi8-r"),
        ("数値計算の表", "cp932"),
        ("表", "cp932"),
        ("功能", "big5"),
        ("수치", "cp949"),
    ],
)
def test_a_comment_in_any_code_page_leaves_the_next_line_alone(decode, comment, codec):
    """In cp932 and Big5 the last byte of several characters is a backslash."""
    data = f"pandas==2.0.3  # {comment}\r\n# {comment}\r\nnumpy==2.0.1\r\n".encode(codec)
    document = decode("r.txt", data)
    assert list(logical_lines(document)) == [(1, "pandas==2.0.3"), (3, "numpy==2.0.1")]
    assert document.with_raw(document.raw) == data


def _zip():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("requirements.txt", TEXT)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [_zip(), gzip.compress(TEXT.encode(), mtime=0), bytes(100), random.Random(0).randbytes(5000)],
)
def test_a_binary_file_is_refused(decode, data):
    with pytest.raises(CompatError, match="binary"):
        decode("r.txt", data)


def test_a_file_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "r.txt").write_text("x" * 11)
    assert read_document(str(path), limit=11).text == "x" * 11
    with pytest.raises(CompatError, match="larger than the limit"):
        read_document(str(path), limit=10)
