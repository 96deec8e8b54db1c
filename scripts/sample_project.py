"""Write a project of any size that uses pandas, NumPy and scikit-learn, for the benchmarks."""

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


def write_project(folder: Path, files: int) -> Path:
    """Write that many modules below `folder`, and return the path of the last."""
    for number in range(files):
        package = folder / "app" / f"part{number // _FILES_PER_PACKAGE}"
        package.mkdir(parents=True, exist_ok=True)
        if number % _FILES_PER_PACKAGE:
            text = _MODULE.format(number=number, package=number // _FILES_PER_PACKAGE)
            (path := package / f"step{number}.py").write_text(text, encoding="utf-8")
        else:
            (path := package / "helpers.py").write_text(_HELPERS, encoding="utf-8")
    return path
