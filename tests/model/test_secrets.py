import pytest

from compat.model.secrets import redact, shown_url


@pytest.mark.parametrize(
    "url",
    [
        "https://ann:SECRET@host.example/simple",
        "https://ann:SEC/RET@host.example/simple",
        "https://ann:SEC RET@host.example/simple",
        "https://ann:SEC@RET@host.example/simple",
        "https://ann:SEC#R?ET@host.example/simple",
        "https://SEC/RET@host.example/simple",
        "https://host.example/secret/simple/numpy/",
        "https://host.example/x7Kq2SECRETz9/team/numpy/",
        "https://host.example/t/secret/channel/numpy-1.0.conda",
        "https://host.example/numpy-1.0.zip?token=SECRET",
    ],
)
def test_no_credential_is_left(url):
    for shown in redact(f"cannot fetch {url} today"), shown_url(url):
        assert "host.example" in shown
        assert "sec" not in shown.lower() and "ret" not in shown.lower()


@pytest.mark.parametrize(
    "text",
    [
        "x @ git+https://host.example/Team/repo.git@v1.2",
        "--index-url https://download.pytorch.org/whl/cu118",
        "see https://host.example/get-started/locally/ or write to help@host.example",
        "http://localhost:8080/simple/numpy/ and a @ b",
        "file:///data/Xk3jd9QpLm2a/x.whl",
    ],
)
def test_what_is_no_credential_stays(text):
    assert redact(text) == text
