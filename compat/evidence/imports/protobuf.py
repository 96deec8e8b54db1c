"""Generated protobuf code against the installed runtime."""

from __future__ import annotations

import os

from packaging.version import Version

from compat.evidence.imports.failures import ANY_ERROR, ImportFailure
from compat.knowledge.matrix import Matrix
from compat.model.modules import is_native
from compat.model.target import Target
from compat.model.versions import final, within
from compat.symbols.contents import Contents
from compat.symbols.finder import Spec

RUNTIME = "google.protobuf"
BACKEND_VARIABLE = "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"
OLD_GENCODE = "builds its descriptors directly"


def gencode_failure(
    spec: Spec, generated: tuple[str, int], target: Target, matrix: Matrix, contents: Contents
) -> ImportFailure | None:
    runtime = target.packages.get(matrix.provider_of(RUNTIME))
    if runtime is None or runtime.version is None or runtime.name == spec.owner:
        return None
    generator, line = generated
    if generator != "descriptors":
        if final(runtime.version) >= Version(generator):
            return None
        what = f"was generated for {runtime.name} {generator}"
        return ImportFailure(
            "gencode", spec.owner, spec.path, line, ANY_ERROR, runtime.name, what, f">={generator}"
        )
    allowed = matrix.imports.protobuf.direct_descriptors
    # Only the compiled backend refuses them.
    compiled = any(map(is_native, contents.files.get(runtime.name, ())))
    if within(final(runtime.version), allowed) or not compiled:
        return None
    if contents.interpreter.executable and os.environ.get(BACKEND_VARIABLE) == "python":
        return None
    return ImportFailure(
        "gencode", spec.owner, spec.path, line, "TypeError", runtime.name, OLD_GENCODE, str(allowed)
    )
