import pytest

from tests.index.fake_index import index, other_index  # noqa: F401
from tests.plan.conftest import fix, quarrel, rules  # noqa: F401

ROW = """
[[build]]
variants = ["{label}"]
read = "document"
source = "https://example.invalid"
index = "{url}"
"""


@pytest.fixture
def broken(env, quarrel):  # noqa: F811
    env.add("alpha", "1.0", ["beta"], {"alpha/__init__.py": ""})
    env.add("beta", "2.0", files={"beta/__init__.py": "", "beta/new.py": ""})
    return env


@pytest.fixture
def vendor(index, other_index, rules):  # noqa: F811
    """The index of gamma 1.0+cu126, which the matrix knows. The usual index has gamma 1.0."""
    index.add("gamma", "1.0")
    other_index.add("gamma", "1.0+cu126")
    url = other_index.url.replace("/simple", "/cu126/simple")
    (rules / "facts/gamma").mkdir(parents=True)
    (rules / "facts/gamma/indexes.toml").write_text(ROW.format(label="cu126", url=url))
    return url


@pytest.fixture
def compat_fix(run_compat, rules):  # noqa: F811
    """Run `compat fix`, which has to end with that status."""

    def run(*arguments, status=0, **details):
        done = run_compat("fix", "--matrix", rules, *arguments, **details)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
