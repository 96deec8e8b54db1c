from tests.index.fake_index import index  # noqa: F401
from tests.plan.conftest import fix, quarrel, rules  # noqa: F401
