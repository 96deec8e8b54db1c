"""Calls whose arguments another distribution does not take."""


def test_each_way_not_to_fit(install, verdicts):
    install("lib", "def send(url, method, *, timeout=1): pass")
    found = verdicts(
        fails=[
            "import lib\nlib.send('u', 'GET', proxies=None)",
            "import lib\nlib.send('u')",
            "import lib\nlib.send('u', 'GET', 5)",
            "import lib\nlib.send('u', 'GET', method='PUT')",
        ],
        works=[
            "import lib\nlib.send('u', method='GET', timeout=2)",
            "import lib\nlib.send(*'ab')",
            "import lib, json\nlib.send('u', **json.loads('{\"method\": 1}'))",
        ],
    )
    assert [finding.message for finding in found] == [
        "script0.py passes `proxies` to lib.send(), which lib 2.0 does not take",
        "script1.py calls lib.send() without `method`, which lib 2.0 requires",
        "script2.py passes lib.send() too many positional arguments: lib 2.0 takes 2",
        "script3.py passes `method` to lib.send() by keyword, and in lib 2.0 by position too",
    ]
    assert {(f.code, f.location.line) for f in found} == {("code/call-arguments", 2)}


def test_constructors_and_methods(install, verdicts):
    install(
        "lib",
        """
        from dataclasses import dataclass

        class Base:
            def __init__(self, size=1): pass
            def fit(self, x): return self
            @classmethod
            def load(cls, path): return cls()
            @staticmethod
            def plain(x): pass

        class Model(Base): pass

        @dataclass
        class Options:
            depth: int = 1

        def make(): return Model()
        """,
    )
    verdicts(
        fails=[
            "from lib import Model\nModel(normalize=True)",
            "from lib import Model\nModel().fit(1).fit(1, verbose=0)",
            "from lib import Model\nModel.load('p', 'q')",
            "from lib import Options\nOptions(width=1)",
            "from lib import make\nmake().fit()",
            "import lib\ndef train(model: lib.Model):\n    model.fit(1, 2)\ntrain(lib.make())",
        ],
        works=[
            "from lib import Model\nModel(size=2).fit(x=1).plain(1)\nModel.load('p').load('q')",
            "from lib import Options\nOptions(depth=2)\nOptions(2)",
        ],
    )


def test_keywords_that_are_passed_on(install, verdicts):
    install(
        "lib",
        """
        def inner(a=1): pass
        def outer(**kwargs): inner(**kwargs)
        def popping(**kwargs):
            kwargs.pop("old", None)
            inner(**kwargs)
        def filtering(**kwargs): inner(**{k: v for k, v in kwargs.items() if k == "a"})
        def refusing(**kwargs):
            if kwargs:
                raise TypeError("unexpected")

        class Base:
            def __init__(self, a=1): pass
        class Child(Base):
            def __init__(self, b=1, **kwargs): super().__init__(**kwargs)
        """,
    )
    verdicts(
        fails=[
            "import lib\nlib.outer(old=1)",
            "import lib\nlib.Child(b=1, old=1)",
            "import lib\nlib.refusing(old=1)",
            "import lib\noptions = {'old': 1}\nlib.inner(**options)",
            "import lib, functools\nfunctools.partial(lib.inner, old=1)()",
        ],
        works=[
            "import lib\nlib.outer(a=1)\nlib.Child(a=1, b=1)\nlib.refusing()",
            "import lib\nlib.popping(old=1)\nlib.filtering(old=1)",
            "import lib\noptions = {'old': 1}\ndel options['old']\nlib.inner(**options)",
        ],
    )


def test_decorators_that_rename_or_only_warn(install, verdicts):
    install(
        "lib",
        """
        import functools

        def renamed(old, new):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(*args, **kwargs):
                    if old in kwargs:
                        kwargs[new] = kwargs.pop(old)
                    return function(*args, **kwargs)
                return wrapper
            return decorate

        def unreadable(function):
            return eval("lambda *args, **kwargs: None")

        @renamed("n", "count")
        def sample(count=1): pass

        @unreadable
        def other(): pass
        """,
    )
    verdicts(
        fails=["import lib\nlib.sample(size=1)"],
        works=["import lib\nlib.sample(n=1)\nlib.sample(count=1)", "import lib\nlib.other(x=1)"],
    )


def test_the_standard_library_is_a_provider(verdicts):
    (found,) = verdicts(
        fails=["import random\nrandom.Random().shuffle([], random.random)"],
        works=["import random\nrandom.Random().shuffle([])"],
    )
    assert "python" in found.subjects


def test_guards(install, verdicts):
    install("lib", "__version__ = '2.0'\ndef send(url): pass")
    old = "lib.send('u', proxies=None)"
    verdicts(
        fails=[
            f"import lib\nif lib.__version__ >= '2':\n    {old}",
            f"import lib\ntry:\n    {old}\nexcept KeyError:\n    pass",
            f"import lib\ntry:\n    {old}\nexcept TypeError:\n    raise OSError",
        ],
        works=[
            f"import lib\nif lib.__version__ < '2':\n    {old}",
            f"import lib\nif hasattr(lib, 'Proxies'):\n    {old}",
            f"import lib\ntry:\n    {old}\nexcept TypeError:\n    lib.send('u')",
            f"import lib, contextlib\nwith contextlib.suppress(Exception):\n    {old}",
            f"import lib, inspect\nif 'proxies' in inspect.signature(lib.send).parameters:\n {old}",
            f"import lib\nif 'proxies' in lib.send.__code__.co_varnames:\n    {old}",
            f"import lib\nfrom importlib.metadata import version as v\nif v('lib') < '2':\n {old}",
            f"import lib\ndef go():\n    {old}\ntry:\n    go()\nexcept TypeError:\n    pass",
            f"import lib\nlib.send = lambda *args, **kwargs: None\n{old}",
        ],
    )


def test_a_function_of_the_user_s_that_only_guarded_code_calls(install, verdicts):
    install("lib", "__version__ = '2.0'\ndef send(url): pass")
    start = "import lib, sys\ndef inner(): lib.send('u', proxies=None)\ndef old(): inner()\n"
    verdicts(
        fails=[
            f"{start}if lib.__version__ < '2':\n    old()\ninner()",
            f"{start}try:\n    old()\nexcept Exception:\n    sys.exit(1)",
        ],
        works=[
            f"{start}if lib.__version__ < '2':\n    old()",
            f"{start}if hasattr(lib, 'Proxies'):\n    old()",
            f"{start}try:\n    lib.send('u')\nexcept TypeError:\n    old()",
        ],
    )


def test_a_decorator_that_cannot_be_read_may_supply_the_arguments(install, verdicts):
    source = """
        import functools

        def command(function): return eval("lambda f: lambda words: f(verbose=1)")(function)
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs): return function(*args, **kwargs)
            return wrapper
    """
    install("lib", source)
    install("app", "import lib\n@lib.command\n@lib.logged\ndef cli(*, verbose): pass", ["lib"])
    verdicts(works=["import app\napp.cli(['-v'])"])


def test_a_mock_in_the_provider_s_own_tests_is_no_patch(install, verdicts):
    mocks = "from unittest import mock\nimport lib\nmock.patch.object(lib.Client, 'send')"
    install("lib", "class Client:\n    def send(self, event): pass", test_client=mocks)
    verdicts(fails=["import lib\nlib.Client().send('who', 'event')"])


def test_a_module_that_is_served_under_another_name(env, install, verdicts):
    install("urllib3", "def retry(allowed=()): pass")
    alias = "import sys, urllib3\nsys.modules['requests.packages.urllib3'] = urllib3"
    install("requests", "from . import packages", ["urllib3"], packages=alias)
    start = "from requests.packages.urllib3 import retry\n"
    verdicts(fails=[f"{start}retry(whitelist=())"], works=[f"{start}retry(allowed=())"])


def test_keywords_in_a_dictionary_that_is_filtered_or_chosen(install, verdicts):
    install("lib", "def connect(host=None, port=None): pass")
    source = """
        import os
        import lib

        def filtered():
            options = {"host": "here", "proxies": "there"}
            lib.connect(**{key: value for key, value in options.items() if value is not None})

        def _both():
            if os.environ.get("PORT"):
                return {"proxies": 1, "port": 2}
            return {"proxies": 1}

        def _one():
            if os.environ.get("PROXY"):
                return {"proxies": 1}
            return {"port": 2}

        def both(): lib.connect(**_both())
        def one(): lib.connect(**_one())
    """
    install("app", source, ["lib"])
    verdicts(
        fails=["import app\napp.filtered()", "import app\napp.both()"],
        works=["import app\napp.one()"],
    )


def test_a_helper_that_decides_by_version_inside_a_handler(install, verdicts):
    install("lib", "__version__ = '2.0'\ndef connect(): pass")
    source = """
        import lib

        def _is_old():
            try:
                return lib.__version__.startswith("{}")
            except Exception:
                return False

        def {}():
            if _is_old():
                lib.connect(proxies=None)
    """
    install("app", source.format("2.", "wrong"), ["lib"])
    install("other", source.format("1.", "right"), ["lib"])
    verdicts(fails=["import app\napp.wrong()"], works=["import other\nother.right()"])


def test_packages_that_each_use_the_other_if_it_is_there(install, verdicts):
    install("lib", "def check(data): pass\ndef compare():\n    import app")
    install("app", "from lib import check\ndef fit(): check(1, finite=False)")
    (found,) = verdicts(fails=["import app\napp.fit()"], works=["import lib\nlib.compare()"])
    assert found.subjects == ("app", "lib")
