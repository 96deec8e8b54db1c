"""The install commands in RUN are found as a shell would run them."""

import os

import pytest

from compat.model.errors import CompatError
from tests.recipes.conftest import SLIM


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RUN pip install -U --no-cache-dir --timeout 60 'a>=1' b[x]", ["a>=1 b[x]"]),
        ("RUN timeout -k 5 600 pip install a && sudo -n pip install b", ["a", "b"]),
        ("RUN cd venv && pip install a", ["a"]),
        ("RUN retry pip install a && echo pip install b", ["?"]),
        ("run pip3 install a \\  \n  # why\n\n  b; python -m pip install c", ["a b", "c"]),
        ("RUN pip install --no-build-isolation a --extra-index https://example.invalid", ["a"]),
        ('RUN ["pip", "install", "a==1"]', ["a==1"]),
        (
            "ARG V=1.2.3\nENV W=${V%.*} X=4\nRUN pip install a==$V b==$W c==${Y:-5}",
            ["a==1.2.3 b==1.2 c==5"],
        ),
        ("ENV P a b\nRUN pip install $P", ["a b"]),
        (
            "ARG C=11.8.0\nRUN pip install a==1+cu$(echo $C | cut -d. -f1,2 | tr -d .)",
            ["a==1+cu118"],
        ),
        ("ARG C=12.1\nRUN pip install a==1+cu${C//./}", ["a==1+cu121"]),
        ('ARG G=no\nRUN if [ "$G" = yes ]; then pip install a; else pip install b; fi', ["b"]),
        ("ARG G=cpu\nRUN case $G in cu*) pip install a;; *) pip install b;; esac", ["b"]),
        ('ARG G=\nRUN [ -z "$G" ] || pip install a', []),
        ("RUN for p in a b; do pip install $p; done", ["a", "b"]),
        ("RUN pip install a || pip install b", ["a"]),
        ("RUN apt-get update && sudo -H env X=1 pip install a > /dev/null 2>&1 b", ["a b"]),
        ("RUN bash -c 'cd /x && pip install a'", ["a"]),
        ("RUN <<EOF\nset -e\npip install a\npip install b\nEOF", ["a", "b"]),
        ("RUN <<EOF\n#!/usr/bin/env python\npip install a\nEOF", []),
        ("RUN cat <<EOF > r.txt && pip install -r r.txt\na==1\nb # c\nEOF", ["a==1 b"]),
        ("COPY <<EOF /r.txt\na==1\nEOF\nRUN pip install -r /r.txt", ["a==1"]),
        ("RUN echo a > r && echo b >> r && cat r | xargs pip install", ["a b"]),
        ("RUN get() { pip install $1; }; get a", ["a"]),
        ("RUN echo 'pip install a' && pip download b && pip list", []),
        ("ONBUILD RUN pip install a\nCMD pip install b", []),
        ("RUN pip\u00a0install \u201ca>=1\u201d", ["a>=1"]),
    ],
)
def test_a_command_is_read(asked, text, expected):
    assert asked(text) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ARG V\nRUN pip install a==$V", "a variable"),
        ("RUN pip install a==$(python -c 'print(1)')", "a command's output"),
        ("RUN if nvidia-smi; then pip install a; fi", "depends on a test, at line 2"),
        ("RUN pip install -r r.txt", "r.txt is not among the files here"),
        ("RUN git clone https://example.invalid/x && pip install -r x/r.txt", "from elsewhere"),
        ("COPY own.txt .\nRUN sed -i /a/d own.txt && pip install -r own.txt", "or changed"),
        ("RUN pip install dist/*.whl", "only known in the build"),
        ("RUN ./install.sh", "install.sh is not among"),
        ("RUN pip install a; fi (", "shell syntax"),
    ],
)
def test_what_cannot_be_told_is_named_at_its_line(read, write, text, reason):
    write("own.txt", "a")
    manifest = read(SLIM + text)
    (unknown,) = manifest.unknown
    assert not manifest.entries
    assert unknown.subject == f"Dockerfile:{2 + text.count(chr(10))}"
    assert reason in unknown.reason


def test_this_machines_variables_are_not_the_builds(asked, monkeypatch):
    monkeypatch.setenv("V", "1")
    assert asked("RUN pip install a==$V") == ["?"]


def test_each_word_has_its_own_line_and_column(read):
    entries = read(SLIM + "RUN echo é && pip install a \\\n    b").entries
    assert [(e.location.line, e.location.column) for e in entries] == [(2, 27), (3, 5)]


def test_another_escape_character(read):
    assert len(read("# escape=`\n" + SLIM + "RUN pip install a `\n b").entries) == 2


def test_a_script_of_the_project_is_followed(read, write):
    write("tools/deps.sh", 'set -e\npip install "a==$1"\n')
    (entry,) = read(SLIM + "COPY tools /t\nRUN bash /t/deps.sh 2").entries
    assert (str(entry), str(entry.location)) == ("a==2", f"tools{os.sep}deps.sh:2")


def test_a_script_that_never_ends_is_refused(read, write):
    write("a.sh", "sh /a.sh\n" * 9)
    with pytest.raises(CompatError, match="limit of 20,000 commands"):
        read(SLIM + "COPY a.sh /\nRUN sh /a.sh")
