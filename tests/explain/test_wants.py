"""With no rule: who wanted what from whom. `alpha` and `beta` are in no matrix."""

import pytest

PINS = "alpha==1.0 py-beta==2.0 numpy==1.26.4 pandas==2.2.2 scikit-learn==1.5.1 attrs==18.1.0"
MAIN = "train.py::import alpha"
CALL = "train.py::alpha.run(data)"

PAIRS = {
    "name": (
        [MAIN, "~/alpha/core.py::from beta.utils import gone"],
        "ImportError: cannot import name 'gone' from 'beta.utils' (~/beta/utils.py)",
        ["alpha", "py-beta"],
    ),
    "name, before Python 3.7": (
        [MAIN, "~/alpha/core.py::from sklearn.utils import gone"],
        "ImportError: cannot import name gone",
        ["alpha", "scikit-learn"],
    ),
    "name in the standard library": (
        [MAIN, "~/alpha/core.py::from collections import Mapping"],
        "ImportError: cannot import name 'Mapping' from 'collections' "
        "(/usr/lib/python3.11/collections/__init__.py)",
        ["alpha", "python"],
    ),
    "module that Python dropped": (
        [MAIN, "~/alpha/core.py::import imp"],
        "ModuleNotFoundError: No module named 'imp'",
        ["alpha", "python"],
    ),
    "submodule, through importlib": (
        [
            MAIN,
            "~/alpha/core.py:load:import_module(name)",
            "/usr/lib/python3.11/importlib/__init__.py:import_module:return _gcd_import(name)",
        ],
        "ModuleNotFoundError: No module named 'beta.old'",
        ["alpha", "py-beta"],
    ),
    "undeclared dependency": (
        [MAIN, "~/alpha/core.py::import yaml"],
        "ModuleNotFoundError: No module named 'yaml'",
        ["alpha", "pyyaml"],
    ),
    "attribute, past the provider's own frames": (
        [
            MAIN,
            "~/alpha/a.py::x = np.gone",
            "~/numpy/__init__.py:__getattr__:raise AttributeError(",
        ],
        "AttributeError: module 'numpy' has no attribute 'gone'",
        ["alpha", "numpy"],
    ),
    "attribute, on Python 2": (
        [CALL, "~/alpha/a.py:run:x = np.linalg.gone(y)"],
        "AttributeError: 'module' object has no attribute 'gone'",
        ["alpha", "numpy"],
    ),
    "member that a class once had": (
        [CALL, "~/alpha/a.py:run:for key, column in frame.iteritems():"],
        "AttributeError: 'DataFrame' object has no attribute 'iteritems'",
        ["alpha", "pandas"],
    ),
    "member of the class that a package is named after": (
        [CALL, "~/alpha/a.py:run:self.server.before(hook)"],
        "AttributeError: 'Beta' object has no attribute 'before'",
        ["alpha", "py-beta"],
    ),
    "keyword that a function once took": (
        [CALL, "~/alpha/a.py:run:X = check_array("],
        "TypeError: check_array() got an unexpected keyword argument 'warn_on_dtype'",
        ["alpha", "scikit-learn"],
    ),
    "keyword, by the source line": (
        [MAIN, "~/alpha/a.py::@attr.s(frozen=True, eq=False)"],
        "TypeError: attrs() got an unexpected keyword argument 'eq'",
        ["alpha", "attrs"],
    ),
    "keyword, through a decorator": (
        [CALL, "~/alpha/a.py:run:fit(x, old=1)", "~/beta/d.py:wrapper:return f(*args, **kwargs)"],
        "TypeError: fit() got an unexpected keyword argument 'old'",
        ["alpha", "py-beta"],
    ),
    "the provider says that it is gone": (
        [MAIN, "~/alpha/a.py::from beta import Old", "~/beta/moved.py:wrapper:raise Moved("],
        "beta.errors.BetaImportError: `Old` has been moved to another package.",
        ["alpha", "py-beta"],
    ),
    "version check": (
        [MAIN, "~/alpha/__init__.py:_check:raise ImportError(message)"],
        "ImportError: Alpha needs NumPy 1.21 or less",
        ["alpha", "numpy"],
    ),
    "check of Python": (
        [MAIN, "~/alpha/__init__.py::raise RuntimeError(message)"],
        "RuntimeError: Python 3.11 is not supported",
        ["alpha", "python"],
    ),
    "pkg_resources' check": (
        ["train.py::main()", "~/pkg_resources/__init__.py:resolve:raise VersionConflict(dist)"],
        "pkg_resources.ContextualVersionConflict: (numpy 1.26.4 (/venv), "
        "Requirement.parse('numpy<1.20'), {'alpha'})",
        ["alpha", "numpy"],
    ),
    "symbol": (
        [MAIN, "~/alpha/__init__.py::from . import _core"],
        "ImportError: ~/alpha/_core.so: undefined symbol: _ZN4beta5TableC1Ev",
        ["alpha", "py-beta"],
    ),
    "syntax": (
        [MAIN, "~/alpha/a.py::match value:"],
        "SyntaxError: invalid syntax",
        ["alpha", "python"],
    ),
    "anything else during an import": (
        [MAIN, "~/alpha/a.py::class A(Base):", "~/beta/meta.py:__new__:raise TypeError(why)"],
        "TypeError: field 'x' lacks an annotation",
        ["alpha", "py-beta"],
    ),
    "the standard library refuses during an import": (
        [MAIN, "~/alpha/a.py::@dataclass", "/usr/lib/python3.11/dataclasses.py:_field:raise"],
        "ValueError: mutable default <class 'alpha.Config'> for field common is not allowed",
        ["alpha", "python"],
    ),
    "the user's code is for another release": (
        ["train.py::frame.append(row)", "~/pandas/core/generic.py:__getattr__:return get(name)"],
        "AttributeError: 'DataFrame' object has no attribute 'append'",
        ["pandas"],
    ),
    "a package lacks its own name": (
        [MAIN, "~/alpha/a.py::from alpha.b import c"],
        "ImportError: cannot import name 'c' from 'alpha.b' (~/alpha/b.py)",
        ["alpha"],
    ),
}

INNOCENT = {
    "own key": (["train.py::settings['rate']"], "KeyError: 'rate'", "your code"),
    "own syntax": (["train.py::print 1"], "SyntaxError: invalid syntax", "your code"),
    "own class": (
        ["train.py::model.fit()"],
        "AttributeError: 'Net' object has no attribute 'fit'",
        "your code",
    ),
    "own function": (
        ["train.py::train(epochs=1)"],
        "TypeError: train() got an unexpected keyword argument 'epochs'",
        "your code",
    ),
    "own module": (
        ["train.py::from utils import load"],
        "ImportError: cannot import name 'load' from 'utils' (/home/me/utils.py)",
        "file of your own",
    ),
    "own module's attribute": (
        ["train.py::config.rate"],
        "AttributeError: module 'config' has no attribute 'rate'",
        "not in any package",
    ),
    "own file hides a package": (
        ["numpy.py::import numpy", "numpy.py::numpy.zeros(1)"],
        "AttributeError: partially initialized module 'numpy' has no attribute 'zeros'",
        "hides a package",
    ),
    "never installed": (
        ["train.py::import gamma"],
        "ModuleNotFoundError: No module named 'gamma'",
        "not installed",
    ),
    "misspelling": (
        ["train.py::np.zerros(1)", "~/numpy/__init__.py:__getattr__:raise AttributeError("],
        "AttributeError: module 'numpy' has no attribute 'zerros'. Did you mean: 'zeros'?",
        "misspelling of zeros",
    ),
    "no such column": (
        ["train.py::frame.price", "~/pandas/core/generic.py:__getattr__:return get(name)"],
        "AttributeError: 'DataFrame' object has no attribute 'price'",
        "pandas 2.2.2 raised it",
    ),
    "wrong type passed in": (
        [CALL, "~/alpha/a.py:run:x = data.to(device)"],
        "AttributeError: 'numpy.ndarray' object has no attribute 'to'",
        "alpha 1.0 raised it",
    ),
    "None passed in": (
        [CALL, "~/alpha/a.py:run:self.data.shape"],
        "AttributeError: 'NoneType' object has no attribute 'shape'",
        "alpha 1.0 raised it",
    ),
    "the user's own callback": (
        [CALL, "~/alpha/a.py:run:return forward(*args, **kwargs)"],
        "TypeError: Net.forward() missing 1 required positional argument: 'mask'",
        "alpha 1.0 raised it",
    ),
    "the user's own lambda": (
        [CALL, "~/alpha/a.py:run:value = objective(x)"],
        "TypeError: <lambda>() takes 0 positional arguments but 1 was given",
        "alpha 1.0 raised it",
    ),
    "the user's own keyword, handed on": (
        ["train.py::net(x, mask=m)", "~/alpha/a.py:call:return forward(*args, **kwargs)"],
        "TypeError: forward() got an unexpected keyword argument 'mask'",
        "your code calls forward(mask=...)",
    ),
    "carets that look like a fence": (
        ["train.py::a @ b\n    ~~~~^~~"],
        "ValueError: matmul: mismatch in its core dimension",
        "your code",
    ),
    "a message that names a package": (
        [CALL, "~/alpha/a.py:run:raise TypeError(message)"],
        "TypeError: expected a numpy array or a pandas frame with values <= 1.0",
        "alpha 1.0 raised it",
    ),
    "missing setting during an import": (
        [MAIN, "~/alpha/a.py::os.environ['KEY']", "<frozen os>:__getitem__:"],
        "KeyError: 'KEY'",
        "raised it",
    ),
    "missing file during an import": (
        [MAIN, "~/alpha/a.py::open(path)"],
        "FileNotFoundError: [Errno 2] No such file or directory: 'a.cfg'",
        "file or a folder",
    ),
}


@pytest.mark.parametrize(("frames", "error", "parties"), PAIRS.values(), ids=PAIRS)
def test_names_the_parties(frames, error, parties, traceback, blamed):
    assert blamed(traceback(*frames, error=error), PINS) == parties


@pytest.mark.parametrize(("frames", "error", "reason"), INNOCENT.values(), ids=INNOCENT)
def test_blames_nothing(frames, error, reason, traceback, explained):
    explanation = explained(traceback(*frames, error=error), PINS)
    assert explanation.findings == ()
    assert reason in explanation.diagnosis.verdict.reason


def test_the_installed_source_tells_where_a_function_comes_from(env, traceback, blamed):
    env.add("alpha", "1.0", files={"alpha/a.py": "from bmod.io import (\n  read,\n  write,\n)\n"})
    env.add("beta", "2.0", files={"bmod/__init__.py": "", "bmod/io.py": "def write(): ...\n"})
    error = "TypeError: write() got an unexpected keyword argument 'mode'"
    log = traceback(CALL, "~/alpha/a.py:run:write(mode=1)", error=error)
    assert blamed(log, python=env.python, quick=True) == ["alpha", "beta"]


def test_dates_say_which_way_to_move(traceback, explained):
    error = "ImportError: cannot import name 'gone' from 'scipy.stats' (~/scipy/stats/__init__.py)"
    log = traceback(MAIN, "~/seaborn/a.py::from scipy.stats import gone", error=error)
    finding = explained(log, "seaborn==0.12.2 scipy==1.13.1").findings[0]
    assert finding.ways_out == ("scipy<=1.9.3", "seaborn>=0.13.2")
    assert all(remedy.text.endswith("not tried") for remedy in finding.remedies)
