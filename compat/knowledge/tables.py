"""The schema of each top-level file of the matrix. docs/matrix-format.md says what they hold."""

from __future__ import annotations

from typing import ClassVar, Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.files import pattern_problem
from compat.model.constraint import Severity
from compat.model.versions import ANY_VERSION
from compat.schema import Strings, Table, Text

SymptomKind = Literal["cause", "not-versions", "noise", "echo", "build"]


class Families(Table, frozen=True):
    """families.toml."""

    families: dict[str, Strings] = {}
    delegates: Strings = ()  # Members that another member installs on some platforms: no rivals.
    modules: dict[str, str] = {}  # The usual provider of each.


class Providers(Table, frozen=True):
    """providers.toml."""

    modules: dict[str, str] = {}  # By distribution, separated by spaces.


class Coverage(Table, frozen=True):
    """coverage.toml."""

    since: str = ""
    base: str = ""
    frameworks: Strings = ()
    compiled: Strings = ()
    others: Strings = ()
    survives_numpy2: Strings = ()
    ai: dict[str, Strings] = {}  # By field of work.


class Cards(Table, frozen=True):
    """cards.toml. Each table of `cards` has `read`, `sources`, and names by architecture."""

    integrated: Strings = ()
    cards: dict[str, dict[str, Strings]] = {}


class CondaCode(Table, frozen=True):
    """The cards that a channel's builds of a package have code for."""

    package: Text
    channel: Text
    versions: SpecifierSet
    cuda: SpecifierSet
    sm: tuple[int, ...]
    source: Text
    ptx: tuple[int, ...] | None = None


class CondaNames(Table, frozen=True):
    """conda.toml."""

    not_distributions: Strings = ()
    names: dict[str, str] = {}
    machine: dict[str, Strings] = {}
    selectors: dict[str, Strings] = {}
    platforms: dict[str, str] = {}
    virtual: dict[str, dict[str, str]] = {}  # By system.
    code: tuple[CondaCode, ...] = ()


class ImageFacts(Table, frozen=True, kw_only=True):
    """What some tags of an image hold. None leaves a fact as it is."""

    python: str | None = None
    system: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    rocm: str | None = None
    system_cuda: bool | None = None  # False: `cuda` is only that of its packages' builds.
    system_python: bool | None = None  # Its usual Python is the one that apt installs for.
    bare: bool | None = None  # It has no package and no GPU library that is not named here.
    prefix: str | None = None  # Of conda's base environment, which is on PATH.
    channels: Strings | None = None
    variables: Strings | None = None  # Each as `NAME=value`.
    packages: Strings | None = None  # Requirements, resolved as of the pinned one's release.
    own_builds: Strings | None = None  # Those that its makers built themselves.
    supplied: Strings | None = None  # Those that it has at some version.
    may_hold: Strings | None = None  # Those that it may have, so that asking for one tells nothing.


class ImageRelease(ImageFacts, frozen=True, kw_only=True):
    versions: tuple[SpecifierSet, ...] = ()
    tagged: str = ""
    source: Strings = ()  # Where it is not the image's.

    def __post_init__(self) -> None:
        if problem := pattern_problem(self.tagged):
            raise ValueError(problem)


class ImageRow(ImageFacts, frozen=True, kw_only=True):
    names: Strings
    tag: Text
    source: Strings
    release: tuple[ImageRelease, ...] = ()

    def __post_init__(self) -> None:
        if problem := pattern_problem(self.tag):
            raise ValueError(problem)


class ImageSystem(Table, frozen=True):
    """A Linux distribution's release."""

    names: Strings
    glibc: Version
    source: Strings
    python: Version | None = None


class Images(Table, frozen=True):
    """images.toml."""

    # A later folder's rows come before these, and do not replace them.
    ADDED_TO: ClassVar[Strings] = ("system", "image")

    tools: Strings = ()
    apt: dict[str, Strings] = {}
    system: tuple[ImageSystem, ...] = ()
    image: tuple[ImageRow, ...] = ()


class Freeze(Table, frozen=True):
    """What tells `pip freeze`'s output from a list written by hand."""

    left_out: Strings = ()
    incidental: Strings = ()


class NewVenv(Table, frozen=True):
    """venv.toml."""

    setuptools: dict[str, Version] = {}  # By Python.
    freeze: Freeze = Freeze()


class Protobuf(Table, frozen=True):
    direct_descriptors: SpecifierSet = ANY_VERSION


class Submodules(Table, frozen=True):
    main: Strings = ()
    ignored: Strings = ()
    side_scripts: Strings = ()


class Imports(Table, frozen=True):
    """imports.toml."""

    once_bundled: dict[str, SpecifierSet] = {}
    backends: dict[str, Strings] = {}
    composed: Strings = ()
    only_on_windows: Strings = ()
    not_on_windows: Strings = ()
    protobuf: Protobuf = Protobuf()
    submodules: Submodules = Submodules()


class Calls(Table, frozen=True):
    """calls.toml."""

    main_methods: Strings = ()
    transparent_decorators: Strings = ()
    side_extras: Strings = ()
    module_aliases: dict[str, str] = {}


class ModelBreak(Table, frozen=True):
    """Models that some releases of a package saved, and that others fail on."""

    package: str
    saved: SpecifierSet
    loader: SpecifierSet
    effect: str
    why: str
    severity: Severity = "error"
    formats: Strings = ()
    modules: Strings = ()  # Only models that import one of these.


class Models(Table, frozen=True):
    """models.toml."""

    version_keys: dict[str, str] = {}  # The package whose version a model keeps under each key.
    same_series: dict[str, str] = {}  # The packages that support only their own, and why.
    breaks: tuple[ModelBreak, ...] = ()


class StdlibNames(Table, frozen=True):
    """stdlib.toml: names separated by spaces, under the range of Pythons that has them."""

    pythons: Strings = ()
    modules: dict[str, str] = {}
    names: dict[str, dict[str, str]] = {}  # By module.


class Dropped(Table, frozen=True):
    """One package in interfaces.toml: names separated by spaces, by class or function."""

    read: str = ""
    members: dict[str, str] = {}
    keywords: dict[str, str] = {}


class LedgerEntry(Table, frozen=True):
    status: Literal["reproduced", "documented", "could-not-run"]
    digest: str = ""
    date: str = ""
    reason: str = ""


class Ledger(Table, frozen=True):
    """ledger.toml."""

    rules: dict[str, LedgerEntry] = {}


class CodeMeaning(Table, frozen=True):
    """One code in codes.toml. `any/SLUG` describes that slug of every package."""

    title: Text
    why: Text
    advice: Strings = ()


class Symptom(Table, frozen=True, rename={"patterns": "pattern", "examples": "example"}):
    """A message that means the same whatever the versions are. docs/explain.md has the keys."""

    title: Text
    why: Text
    patterns: Strings
    kind: SymptomKind = "cause"
    severity: Severity = "error"
    context: Strings = ()
    subjects: Strings = ()
    suspects: Strings = ()
    unless: Strings = ()
    in_library: bool = False
    vague: bool = False
    advice: Strings = ()
    sources: Strings = ()
    examples: Strings = ()

    def __post_init__(self) -> None:
        if self.kind == "cause" and not self.subjects:
            raise ValueError("is a cause, so it needs `subjects`")


class Symptoms(Table, frozen=True):
    """symptoms.toml."""

    symptom: dict[str, Symptom] = {}  # By slug, the more telling first.
    gpu_users: Strings = ()  # Beyond the frameworks of cuda.toml.
    standard_modules: Strings = ()
    aliases: dict[str, str] = {}
