"""Follow a shell script's structure: its lists, conditions, loops, variables and redirections."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from compat.inputs.manifest import Step
from compat.inputs.recipes.conditions import holds
from compat.inputs.recipes.words import UNKNOWN, Expander, PlacedText, Word, is_known, raw_words
from compat.model.errors import CompatError
from compat.model.release import Location

MOST_COMMANDS = 20_000
_DEEPEST = 12  # Of scripts, functions and substitutions inside each other.
_BLOCKS = ("program", "compound_statement", "do_group", "else_clause")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


class Status(Enum):
    """How a command ends."""

    SUCCEEDS = "succeeds"
    FAILS = "fails"
    LIKELY = "succeeds, unless the script asks"
    MAYBE = "may fail"

    @classmethod
    def of(cls, value: bool | None) -> Status:
        return cls.MAYBE if value is None else cls.SUCCEEDS if value else cls.FAILS


@dataclass(frozen=True)
class Ended:
    """What a command leaves. `output` is None where it is not known."""

    status: Status = Status.LIKELY
    output: Sequence[Word] | None = None
    exported: Step | None = None  # What installing its output does.
    fetched: str = ""  # The URL whose content its output is.


_NOTHING = Ended()


@dataclass(frozen=True)
class Command:
    """A simple command, after expansion."""

    words: Sequence[Word]
    variables: dict[str, str]
    piped: Ended = _NOTHING  # What wrote its input.
    end: Location | None = None  # Of its last word, where that is as the file has it.
    glued: Sequence[Word] = ()  # Ranges such as `numpy>=2`, which the shell takes for redirections.

    @property
    def stdin(self) -> Sequence[Word] | None:
        return self.piped.output

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0].text)

    def after(self, count: int) -> Command:
        return replace(self, words=self.words[count:])


class ScriptEnded(Exception):
    """The script has ended."""


@dataclass
class Shell:
    """One shell. `execute` is given each simple command, and `store` each output's file."""

    variables: dict[str, str]
    execute: Callable[[Shell, Command], Ended]
    store: Callable[[Shell, str, Ended, bool], None]
    unreadable: Callable[[Shell, PlacedText], None]
    exists: Callable[[str], bool | None]
    doubt: Location | None = None  # The undecided test that the command at hand is under.
    depth: int = 0
    functions: dict[str, tuple[_Source, Node]] = field(default_factory=dict)
    budget: Iterator[int] = field(default_factory=lambda: iter(range(MOST_COMMANDS)))

    def child(self) -> Shell:
        return replace(self, variables={**self.variables}, functions={**self.functions})

    def absolute(self, path: str) -> str:
        home = self.variables.get("HOME", UNKNOWN)
        path = home + path[1:] if path.partition("/")[0] == "~" else path
        if not is_known(path):
            return UNKNOWN
        return posixpath.normpath(posixpath.join(self.variables["PWD"], path)).replace("//", "/")

    def assign(self, name: str, value: str) -> None:
        is_same = self.variables.get(name) == value
        self.variables[name] = UNKNOWN if self.doubt and not is_same else value

    def run(self, script: PlacedText) -> Ended:
        source = _Source(script)
        root = _parser().parse(source.data).root_node
        if root.has_error or self.depth > _DEEPEST:
            self.unreadable(self, script)
            return Ended()
        self.depth += 1
        try:
            return self._node(source, root, _NOTHING)
        except ScriptEnded:
            return Ended()
        except RecursionError:
            self.unreadable(self, script)
            return Ended()
        finally:
            self.depth -= 1

    def _node(
        self, source: _Source, node: Node, piped: Ended, redirects: Sequence[Node] = ()
    ) -> Ended:
        if next(self.budget, None) is None:
            file = source.place(node).file
            raise CompatError(f"{file}: more than the limit of {MOST_COMMANDS:,} commands")
        parts = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "command":
                return self._command(source, node, piped, redirects)
            case "redirected_statement" if body := node.child_by_field_name("body"):
                own = [part for part in parts if part.type in _REDIRECTS]
                return self._node(source, body, piped, (*own, *redirects))
            case "list":
                return self._list(source, node, redirects)
            case "pipeline":
                for part in parts:
                    ended = self._node(source, part, piped, redirects if part == parts[-1] else ())
                    piped = ended
                return ended
            case "variable_assignment":
                self.assign(*self._assignment(source, node))
            case "declaration_command" | "variable_assignments":
                for part in parts:
                    self._node(source, part, _NOTHING)
            case "test_command":
                return Ended(Status.of(self._test(source, node)))
            case "negated_command":
                status = self._node(source, parts[0], piped, redirects).status
                return Ended(Status.of({Status.SUCCEEDS: False, Status.FAILS: True}.get(status)))
            case "if_statement":
                self._branches(source, [node, *(p for p in parts if p.type.endswith("_clause"))])
            case "case_statement":
                self._case(source, parts[0], parts[1:])
            case "for_statement":
                self._for(source, node)
            case "while_statement" | "c_style_for_statement":
                with self._doubting(source.place(node)):
                    self._block(source, parts[-1:])
            case "function_definition":
                self.functions[source.text(parts[0])] = source, parts[-1]
            case "subshell":
                with contextlib.suppress(ScriptEnded):
                    ended = self.child()._block(source, parts)
                    return self._redirected(source, ended, redirects)
            case kind if kind in _BLOCKS:
                return self._redirected(source, self._block(source, parts, piped), redirects)
        return Ended(Status.SUCCEEDS, ())

    def _block(self, source: _Source, nodes: Sequence[Node], piped: Ended = _NOTHING) -> Ended:
        ends = [self._node(source, node, piped) for node in nodes] or [Ended(Status.SUCCEEDS, ())]
        is_told = all(ended.output is not None for ended in ends)
        output = [line for ended in ends for line in ended.output or ()]
        return Ended(ends[-1].status, output if is_told else None)

    def _list(self, source: _Source, node: Node, redirects: Sequence[Node]) -> Ended:
        """`a && b || c`. The parser hangs the last command's redirections on the whole."""
        chain = []
        while True:
            parts = [child for child in node.children if child.type != "comment"]
            chain.append((parts[1].type, parts[2], redirects))
            node, redirects = parts[0], ()
            if node.type == "redirected_statement" and node.children[0].type == "list":
                node, redirects = node.children[0], node.children[1:]
            if node.type != "list":
                break
        ended = self._node(source, node, _NOTHING)
        for operator, part, own in reversed(chain):
            ended = self._then(source, ended, operator, part, own)
        return ended

    def _then(
        self,
        source: _Source,
        ended: Ended,
        operator: str,
        node: Node,
        redirects: Sequence[Node] = (),
    ) -> Ended:
        sure = (Status.SUCCEEDS, Status.LIKELY) if operator == "&&" else (Status.FAILS,)
        if ended.status in sure:
            return self._node(source, node, _NOTHING, redirects)
        if ended.status in (Status.SUCCEEDS, Status.FAILS):
            return ended
        with self._doubting(source.place(node)):
            self._node(source, node, _NOTHING, redirects)
        return Ended(Status.MAYBE if operator == "&&" else Status.LIKELY)

    @contextlib.contextmanager
    def _doubting(self, place: Location) -> Iterator[None]:
        before, self.doubt = self.doubt, self.doubt or place
        try:
            with contextlib.suppress(ScriptEnded):
                yield
        finally:
            self.doubt = before

    def _branches(self, source: _Source, clauses: Sequence[Node]) -> None:
        """`if`, then each `elif` and `else`."""
        for number, clause in enumerate(clauses):
            then = next((c.start_byte for c in clause.children if c.type == "then"), 0)
            own = [c for c in clause.named_children if not c.type.endswith(("_clause", "comment"))]
            status = self._block(source, [c for c in own if c.start_byte < then]).status
            body = [c for c in own if c.start_byte > then]
            if status is Status.SUCCEEDS:
                self._block(source, body)
                return
            if status is not Status.FAILS:
                with self._doubting(source.place(clause)):
                    self._block(source, body)
                with self._doubting(source.place(clause)):
                    self._branches(source, clauses[number + 1 :])
                return

    def _case(self, source: _Source, subject: Node, items: Sequence[Node]) -> None:
        expand = self._expander(source, subject).whole
        value = expand(source.text(subject))
        for item in items:
            patterns = item.children_by_field_name("value")
            body = [child for child in item.named_children if child not in patterns]
            if not is_known(value):
                with self._doubting(source.place(subject)):
                    self._block(source, body)
            elif any(fnmatchcase(value, expand(source.text(each))) for each in patterns):
                self._block(source, body)
                return

    def _for(self, source: _Source, node: Node) -> None:
        name = source.text(node.children_by_field_name("variable")[0])
        for word in self._words(source, node.children_by_field_name("value")):
            self.assign(name, UNKNOWN if "*" in word.text else word.text)
            self._block(source, node.children_by_field_name("body"))

    def _test(self, source: _Source, node: Node) -> bool | None:
        expand = self._expander(source, node).whole
        words = [expand(word[0]) for word in raw_words(source.text(node).replace("\\\n", ""))]
        return holds(words[1:-1], words[0] == "[[", lambda path: self.exists(self.absolute(path)))

    def _expander(self, source: _Source, node: Node) -> Expander:
        def output_of(text: str) -> str:
            lines = self.child().run(PlacedText().add(text, source.place(node))).output
            return UNKNOWN if lines is None else "\n".join(line.text for line in lines)

        return Expander(self.variables, output_of)

    def _words(self, source: _Source, nodes: Sequence[Node]) -> list[Word]:
        """The parser ends a word at some characters that the shell does not."""
        spans: list[list[Node]] = []
        for node in nodes:
            is_joined = spans and spans[-1][-1].end_byte == node.start_byte
            if is_joined:
                spans[-1].append(node)
            else:
                spans.append([node])
        return [
            Word(text, source.place(span[0]))
            for span in spans
            for text in self._expander(source, span[0]).fields("".join(map(source.text, span)))
        ]

    def _assignment(self, source: _Source, node: Node) -> tuple[str, str]:
        name, _, raw = source.text(node).partition("=")
        before = self.variables.get(name[:-1], "") if name.endswith("+") else ""
        value = UNKNOWN if raw.startswith("(") else self._expander(source, node).whole(raw)
        return name.removesuffix("+"), before + value

    def _command(
        self, source: _Source, node: Node, piped: Ended, redirects: Sequence[Node]
    ) -> Ended:
        children = [child for child in node.named_children if child.type != "comment"]
        redirects = [*(child for child in children if child.type in _REDIRECTS), *redirects]
        own = [self._assignment(source, c) for c in children if c.type == "variable_assignment"]
        nodes = [c for c in children if c.type not in (*_REDIRECTS, "variable_assignment")]
        glued, tails = [], list[Node]()
        for redirect in redirects:  # Grows by those on the first line of a here-document.
            targets = redirect.children_by_field_name("destination")
            if nodes and targets and nodes[-1].end_byte == redirect.start_byte:
                glued.append(Word(source.between(nodes[-1], targets[0]), source.place(nodes[-1])))
            nodes += (*targets[1:], *redirect.children_by_field_name("argument"))
            if redirect.type == "heredoc_redirect":
                piped = Ended(output=self._here_document(source, redirect))
                redirects += redirect.children_by_field_name("redirect")
                tails += (c for c in redirect.children if c.type in ("&&", "||", "pipeline"))
            elif redirect.children[0].type == "<" and targets:
                cat = [Word("cat", source.place(node)), *self._words(source, targets[:1])]
                piped = self.execute(self, Command(cat, self.variables))
        if not (words := self._words(source, nodes)):
            return Ended()
        end = None if self.depth > 1 or glued else source.script.place(nodes[-1].end_byte - 1)
        command = Command(words, self.variables | dict(own), piped, end, glued)
        ended = self._redirected(source, self._call(command), redirects)
        for tail in tails:
            if tail.type == "pipeline":
                ended = self._node(source, tail, ended)
            elif tail.next_named_sibling:
                ended = self._then(source, ended, tail.type, tail.next_named_sibling)
        return ended

    def _call(self, command: Command) -> Ended:
        if command.words[0].text not in self.functions or self.depth > _DEEPEST:
            return self.execute(self, command)
        source, body = self.functions[command.words[0].text]
        inner = replace(self, depth=self.depth + 1)
        inner.variables |= arguments_of(command)
        with contextlib.suppress(ScriptEnded):
            return inner._node(source, body, command.piped)
        return Ended()

    def _here_document(self, source: _Source, node: Node) -> list[Word]:
        parts = {child.type: child for child in node.children}
        if "heredoc_body" not in parts:
            return []
        start, body = source.text(parts["heredoc_start"]), parts["heredoc_body"]
        expand = str if start[0] in "\"'\\" else self._expander(source, node).in_quotes
        lines, at = [], body.start_byte
        for line in source.text(body).splitlines():
            lines.append(Word(expand(line), source.script.place(at)))
            at += len(line) + 1
        return lines

    def _redirected(self, source: _Source, ended: Ended, redirects: Sequence[Node]) -> Ended:
        for redirect in redirects:
            operator, targets = (
                redirect.children[0].type,
                redirect.children_by_field_name("destination"),
            )
            if operator in (">", ">>", "&>") and (paths := self._words(source, targets[:1])):
                self.store(self, self.absolute(paths[0].text), ended, operator == ">>")
                ended = Ended(ended.status, ())
        return ended


def arguments_of(command: Command) -> dict[str, str]:
    """The variables that hold the arguments of a script or a function."""
    every = " ".join(command.texts[1:])
    numbered = dict(zip("0123456789", [*command.texts, *[""] * 9], strict=False))
    return numbered | {"@": every, "*": every, "#": str(len(command.words) - 1)}


class _Source:
    """A script as the parser sees it: in bytes."""

    def __init__(self, script: PlacedText) -> None:
        self.script = script
        # One byte for each character, so that the parser's offsets are the text's.
        self.data = re.sub(r"[^\x01-\x7f]", "_", script.text).encode() + b"\n"

    def text(self, node: Node) -> str:
        return self.between(node, node)

    def between(self, first: Node, last: Node) -> str:
        return self.script.text[first.start_byte : last.end_byte]

    def place(self, node: Node) -> Location:
        return self.script.place(node.start_byte)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))
