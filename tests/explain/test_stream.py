import random
import tracemalloc
from itertools import chain
from pathlib import Path

import pytest

from compat.model.errors import CompatError
from compat.tracebacks.stream import KEPT_WHOLE, excerpt, read_log

LOGS = [path.read_text() for path in sorted((Path(__file__).parent / "logs").iterdir())]
ERROR = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"


def steps(count):
    return (f"step {step}: loss 0.{step}, error rate 0.1\n" * 1000 for step in range(count))


def test_a_short_log_is_kept_whole():
    text = "".join(steps(KEPT_WHOLE // 40_000))
    assert excerpt("log", [text]).text == text


def test_memory_does_not_grow_with_the_log():
    tracemalloc.start()
    kept = excerpt("log", ("x" * 2**20 for _ in range(20)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(kept.text) < 2 * KEPT_WHOLE
    assert peak < 5 * 2**20


def test_an_error_in_the_middle_is_kept_with_its_frames(traceback, blamed):
    error = traceback("~/alpha/a.py:run:launch()", error=ERROR)
    assert blamed("".join(chain(steps(20), [error], steps(20)))) == ["alpha", "gpu"]


def test_an_error_inside_one_long_line(blamed):
    assert blamed("x " * 400_000 + ERROR.strip() + " y" * 400_000, "alpha==1") == ["alpha", "gpu"]


def test_dropping_errors_is_admitted():
    words = ("".join(random.Random(n).choices("abcdef", k=2000)) for n in range(1000))
    assert excerpt("log", (f"error {word}\n" for word in words)).dropped_errors


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("length", [1, 20])
def test_encodings(encoding, length, tmp_path):
    (tmp_path / "log").write_text("caf\xe9\n" + "".join(steps(length)) + ERROR, encoding=encoding)
    assert read_log(str(tmp_path / "log")).text.rstrip().endswith(ERROR.strip())


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "log").write_bytes(bytes(range(256)) * 40)
    with pytest.raises(CompatError, match="binary"):
        read_log(str(tmp_path / "log"))


def test_damaged_logs_are_answered(explained):
    chance = random.Random(8)
    pieces = [piece for log in LOGS for piece in log.split(" ")]
    pieces += ["\n", "\n\n", "\x1b[", "```", '"', "'", "(", "{any}", "Error:", "\\", "\ud800"] * 9
    for _ in range(25):
        start = chance.randrange(len(pieces))
        words = [*pieces[start : start + 40], *chance.choices(pieces, k=20), "KeyError: 1"]
        explanation = explained(" ".join(words))
        assert bool(explanation.findings) != bool(explanation.diagnosis.verdict)
