"""`compat matrix`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated, Literal

import typer
from packaging.version import Version

from compat.api.options import TargetOptions
from compat.cli.options import Output, target_options
from compat.cli.output import write_lines, write_text
from compat.judge.survey import BuildView, Survey
from compat.model.errors import CompatError
from compat.model.target import PLATFORMS
from compat.model.versions import normalize_name, parse_version
from compat.report import as_json, matrix_page, matrix_tables
from compat.report.styled import Line, line

EXAMPLES = """
compat matrix                                 what the matrix covers
compat matrix tensorflow --python-version 3.11
compat matrix torch --gpu 'RTX 5090'
compat matrix mxnet==1.9.1
compat matrix --output-format html -o matrix.html
"""


@target_options("python_version", "platform", "gpu", "driver", "glibc", "matrix", "offline")
def command(
    options: TargetOptions,
    package: Annotated[str | None, typer.Argument(metavar="[PACKAGE[==VERSION]]")] = None,
    output_format: Annotated[
        Literal["text", "json", "markdown", "html"],
        typer.Option(metavar="FORMAT", help="text, json, markdown or html."),
    ] = "text",
    output: Output = None,
) -> None:
    """What goes with what?"""
    survey = _survey(options)
    name, version = _parse(package, survey) if package else (None, None)
    if output_format == "html":
        names = [name] if name else survey.frameworks
        tables = {each: list(survey.builds(each, version)) for each in names}
        write_text(matrix_page.render(survey, tables), output)
        return
    builds = list(survey.builds(name, version)) if name else []
    overview = [] if name else survey.overview()
    if output_format == "json":
        family = survey.matrix.family(name or "")
        codes = [rule.code_for(family) for rule in survey.rules(name, version)] if name else []
        listed = matrix_tables.survey_object(survey, builds or overview, codes)
        write_text(as_json.dump([listed]), output)
        return
    table = (
        matrix_tables.build_table(builds, survey.base)
        if name
        else matrix_tables.overview_table(overview)
    )
    if output_format == "markdown":
        write_text(matrix_tables.table_markdown(table), output)
    else:
        write_lines(_lines(survey, table, name, version, builds), output)


def _survey(options: TargetOptions) -> Survey:
    matrix = options.load_matrix()
    target, *others = options.described_targets()
    if others:
        raise CompatError("compat matrix takes one --python-version and one --platform")
    target = options.apply_to(replace(target, platform=target.platform or PLATFORMS[0]), matrix)
    needs = replace(target.needs, gpu=bool(target.machine.gpus or target.machine.driver))
    return Survey(matrix, replace(target, needs=needs))


def _parse(package: str, survey: Survey) -> tuple[str, Version | None]:
    text, pinned, wanted = package.partition("==")
    name, version = normalize_name(text.strip()), parse_version(wanted)
    known = {*survey.matrix.entries("releases"), *survey.matrix.entries("rules")} - {"any"}
    if name not in known:
        close = get_close_matches(name, sorted(known))
        hint = f"did you mean {' or '.join(close)}?" if close else "`compat matrix` lists what is"
        raise CompatError(f"{text} is not in the matrix; {hint}")
    if pinned and not (version and survey.matrix.releases(name).lists(version)):
        raise CompatError(f"the matrix has no {name} {wanted}; `compat matrix {name}` lists them")
    return name, version


def _lines(
    survey: Survey,
    table: matrix_tables.Grid,
    name: str | None,
    version: Version | None,
    builds: Sequence[BuildView],
) -> Iterator[Line]:
    target = survey.target
    scope = [target.platform, target.python and f"Python {target.python}"]
    scope += map(str, target.machine.gpus or ())
    yield line(f"matrix {survey.matrix.version}: {', '.join(map(str, filter(None, scope)))}", "dim")
    yield from matrix_tables.table_lines(table) if table[1:] else [line("No release fits.")]
    if name is None:
        yield line("`compat matrix PACKAGE` shows one package's releases.", "dim")
        return
    if version:
        for build in builds:
            yield line()
            yield from matrix_tables.detail_lines(build)
    if rules := survey.rules(name, version):
        yield line()
        yield from matrix_tables.rule_lines(rules, survey.matrix.family(name))
