import pytest

import compat.api.fixing
from tests.index.fake_index import index  # noqa: F401

RULE = """
title = "{alpha} was built for an older {beta}"
severity = "error"
why = "It declares no cap."
sources = ["https://example.invalid"]
advice = ["rebuild alpha"]
[when.packages]
alpha = "<3"
beta = ">=2"
"""


@pytest.fixture
def rules(tmp_path):
    """A matrix folder in which alpha before 3 cannot work with beta 2 or later."""
    folder = tmp_path / "matrix"
    (folder / "rules/alpha").mkdir(parents=True)
    (folder / "rules/alpha/old-build.toml").write_text(RULE)
    return folder


@pytest.fixture
def quarrel(index):  # noqa: F811
    """The releases that the rule is about."""
    for version in ("1.0", "2.0", "3.0", "4.0"):
        index.add("alpha", version, ["beta"])
    for version in ("1.0", "1.1", "2.0"):
        index.add("beta", version)
    return index


@pytest.fixture
def fix(index, env, rules):  # noqa: F811
    def run(source=None, **options):
        python = {} if source or "python_version" in options else {"python": env.python}
        return compat.api.fixing.fix(source, matrix=[str(rules)], **python, **options)

    return run
