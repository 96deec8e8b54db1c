"""Write inputs of any size for the benchmark: a project, installed packages, and rules."""

from __future__ import annotations

from pathlib import Path

_FILES_PER_PACKAGE = 30
_HELPERS = """\
import numpy as np


def scaled(values, factor=1.0):
    return np.asarray(values, dtype=float) * factor
"""
_MODULE = '''\
"""Step {number} of a pipeline."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

from app.part{package}.helpers import scaled

log = logging.getLogger(__name__)


def load_{number}(path, rows={number}):
    frame = pd.read_csv(Path(path), nrows=rows)
    if frame.empty:
        raise ValueError(f"{{path}} is empty")
    return frame.dropna().reset_index(drop=True)


class Step{number}:
    def __init__(self, alpha=1.0):
        self.model = Ridge(alpha=alpha)

    def fit(self, path):
        frame = load_{number}(path)
        train, test = train_test_split(frame, test_size=0.2, random_state={number})
        self.model.fit(scaled(train[["x"]]), train["y"])
        error = np.mean(np.abs(self.model.predict(scaled(test[["x"]])) - test["y"]))
        log.info("error %.3f", error)
        return self
'''
_MODULES_PER_PACKAGE = 20
_LIBRARY_MODULE = """\
from {provider}.part0 import Base, convert


class Step(Base):
    def run(self, data, scale=1.0):
        return convert(self.prepare(data), scale=scale)


def run_{number}(data):
    return Step().run(data)
"""
_BASE = """\
class Base:
    def prepare(self, data):
        return list(data)


def convert(data, scale=1.0):
    return [value * scale for value in data]
"""
_RULE = """\
title = "{{pandas}} fails with {{numpy}}"
severity = "error"
why = "It was seen to."
sources = ["https://example.org/{number}"]

[when.packages]
pandas = ">=1"
numpy = "==0.{number}"
"""


def write_project(folder: Path, files: int) -> Path:
    """Write that many modules that use pandas and scikit-learn, and return the last one's path."""
    for number in range(files):
        package = folder / "app" / f"part{number // _FILES_PER_PACKAGE}"
        package.mkdir(parents=True, exist_ok=True)
        if number % _FILES_PER_PACKAGE:
            text = _MODULE.format(number=number, package=number // _FILES_PER_PACKAGE)
            (path := package / f"step{number}.py").write_text(text, encoding="utf-8")
        else:
            (path := package / "helpers.py").write_text(_HELPERS, encoding="utf-8")
    return path


def write_packages(site: Path, count: int) -> None:
    """Install that many packages, each of which calls the one of half its number."""
    for number in range(count):
        name, provider = f"library{number}", f"library{number // 2}"
        parts = [f"part{part}" for part in range(_MODULES_PER_PACKAGE)]
        files = {
            f"{name}/{part}.py": _LIBRARY_MODULE.format(provider=provider, number=number)
            for part in parts
        }
        files[f"{name}/part0.py"] = _BASE
        files[f"{name}/__init__.py"] = f"from . import {', '.join(parts)}\n"
        requires = f"Requires-Dist: {provider}\n" if number else ""
        info = f"{name}-1.0.dist-info"
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}"
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
        for path, text in files.items():
            (site / path).parent.mkdir(exist_ok=True)
            (site / path).write_text(text, encoding="utf-8")


def write_rules(folder: Path, count: int) -> None:
    """Write a matrix folder with that many rules about pandas and NumPy."""
    (rules := folder / "rules" / "pandas").mkdir(parents=True)
    for number in range(count):
        (rules / f"numpy-{number}.toml").write_text(_RULE.format(number=number), encoding="utf-8")
