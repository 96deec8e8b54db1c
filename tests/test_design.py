"""Properties of the whole package."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

import compat
from compat.explain.pages import page_for

SOURCES = {path: path.read_text("utf-8") for path in Path(compat.__file__).parent.rglob("*.py")}
KINDS = "declared|files|gpu|host|index|input|installed|log|plan|settings|verify"


def test_no_two_types_share_a_name():
    classes = (n for text in SOURCES.values() for n in ast.parse(text).body)
    counts = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_code_has_a_page(matrix):
    from compat.evidence.calls.findings import _SLUGS as OF_CALLS
    from compat.evidence.imports.findings import _SLUGS as OF_IMPORTS

    spelled = re.findall(rf'"((?:{KINDS})/[a-z0-9-]+)"', "".join(SOURCES.values()))
    slugs = (*OF_IMPORTS.values(), *OF_CALLS.values(), "optional-bound")
    derived = [f"{owner}/{slug}" for owner in ("xarray", "code") for slug in slugs]
    of_models = ("missing-module", "missing-name", "protocol", "version", "weights-only")
    derived += (f"model/{slug}" for slug in of_models)
    assert len(spelled) > 30
    for code in (*spelled, *derived):
        assert page_for(code, matrix).why, code


def test_the_api_takes_one_string_for_a_list(tmp_path):
    (path := tmp_path / "r.txt").write_text("pandas==2.0.3\nnumpy==2.0.1\n")
    options = compat.TargetOptions(offline=True, python_version="3.11")
    (report,) = compat.check_all(path, options, ignore="pandas/*", code=str(tmp_path))
    assert [finding.code for finding in report.suppressed] == ["pandas/numpy2-abi"]
    assert str(tmp_path) in [item.subject for item in report.not_checked]


def test_a_bad_route_is_refused():
    with pytest.raises(compat.CompatError, match="--route newest: expected one of smallest, "):
        compat.fix(route="newest")
