"""The part of one user's module that moves."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import libcst as cst

from turnout._convert.moving import modules, setup, sharing
from turnout._convert.moving.names import Ref, unused
from turnout._convert.moving.rewriting import Rewriter
from turnout._convert.moving.sources import Imported, Source, find
from turnout._convert.refusals import Refusal

if TYPE_CHECKING:
    from turnout._convert.moving.mover import Mover


class Copy:
    def __init__(self, mover: Mover, source: Source, name: str) -> None:
        self.mover, self.source, self.name = mover, source, name
        self._needed: dict[str, bool] = {}
        self._imports: set[str] = set()
        self._late_imports: dict[cst.CSTNode, set[str]] = {}
        self._used: dict[Ref, str] = {}
        self._taken = set(source.names)
        self.statements: dict[cst.CSTNode, list[Any]] = {}
        self._old_file: str | None = None

    def need(self, name: str) -> bool:
        """Have the top-level name mean here what it means in the source. False if it cannot."""
        if name in self._needed:
            return self._needed[name]
        self._needed[name] = True
        source, is_prepared = self.source, False
        bindings = source.global_bindings(name)
        if not bindings and (starred := source.star_module(name)):
            target = self.mover.resolve(starred, name)
            self._imports.update(target.named(name).imports if target else ())
            self._needed[name] = target is not None
        for binding in bindings:
            statement, imported = source.child_of(source.tree, binding.node), source.imported(binding)
            if imported and isinstance(statement, cst.SimpleStatementLine):
                line = self.import_line(name, imported)
                is_own = modules.file_of(imported.module) is not None
                lines = self._late_imports.setdefault(statement, set()) if is_own else self._imports
                lines.update([line] if line else ())
                self._needed[name] = line is not None
            else:
                self.keep(statement)
            is_prepared |= imported is None or setup.is_configured_here(imported.module)
        for statement in setup.preparing(source, source.tree.body, name) if is_prepared else ():
            self.keep(statement)
        if setup.is_state(source, name):
            self.mover.note(
                f"{source.module.__name__}.{name} changes while the program runs, and {self.name}.py has "
                "its own. To share it between the engines, move it to a module that does not import crewai."
            )
        return self._needed[name]

    def keep(self, statement: cst.CSTNode) -> None:
        if statement not in self.statements:
            moved = self.replace(statement)
            moved += filter(None, [Rewriter(self).rewrite(statement)])

    def replace(self, statement: cst.CSTNode) -> list[Any]:
        """The list of what stands in the place of a top-level statement, for the caller to fill."""
        self.mover.refusals += self.source.refusals_in(statement)
        return self.statements.setdefault(statement, [])

    def keep_environment(self) -> None:
        for statement in setup.environment(self.source):
            self.keep(statement)

    def import_line(self, name: str, imported: Imported) -> str | None:
        if imported.name:
            target = self.mover.resolve(imported.module, imported.name)
            return target.named(name).imports[0] if target else None
        if modules.needs_crewai(imported.module):
            return None
        return f"import {imported.module}" + (f" as {name}" if imported.alias.asname else "")

    def use(self, target: Ref) -> str:
        """Import something that the source may not have, and return its name here."""
        if target not in self._used:
            name = target.code
            if target.imports[0].split()[1] == f".{self.name}":
                return name
            meanings = filter(None, map(self.source.imported, self.source.global_bindings(name)))
            known = [self.mover.resolve(each.module, each.name, move=False) for each in meanings if each.name]
            self._used[target] = name if target in known else self.fresh(name)
            self._imports.update(target.named(self._used[target]).imports)
        return self._used[target]

    def fresh(self, name: str) -> str:
        """A name that the source uses nowhere."""
        self._taken.add(name := unused(name, self._taken))
        return name

    def old_file(self) -> str:
        """The name that stands for `__file__`, so that data beside the source is still found."""
        self._old_file = self._old_file or self.fresh("ORIGINAL_FILE")
        return self._old_file

    def refuse(self, node: cst.CSTNode, feature: str, advice: str) -> None:
        self.mover.refusals.append(self.source.refusal(node, feature, advice))

    def shared(self) -> list[Refusal]:
        return list(sharing.refusals(self.source, self._needed))

    def text(self) -> str:
        source = self.source
        imports, body = set(self._imports), list[Any]()
        for statement in source.tree.body:
            lines = self._late_imports.get(statement, set())
            if body:  # the user's own module may read what the statements before it have set
                body += [cst.parse_statement(f"{line}  # noqa: E402") for line in sorted(lines)]
            else:
                imports |= lines
            body += self.statements.get(statement, [])
        old_file = []
        if self._old_file:
            relative = json.dumps(Path(os.path.relpath(source.file, self.mover.out)).as_posix())
            path = self.use(Ref.to("pathlib", "Path"))
            old_file = [f"{self._old_file} = str(({path}(__file__).parent / {relative}).resolve())", ""]
        future = [
            f"from __future__ import {meaning.name}"
            for statement in find(source.tree, cst.ImportFrom)
            for _, meaning in source.imports(statement)
            if meaning.module == "__future__"
        ]
        head = [f'"""Moved from {source.module.__name__}."""', "", *future, *sorted(imports | self._imports)]
        moved = source.tree.with_changes(header=[], footer=[], body=body, default_newline="\n")
        return "\n".join([*head, "", *old_file, moved.code.rstrip(), ""])
