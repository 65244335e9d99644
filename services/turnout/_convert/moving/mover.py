"""From a name in one of the user's modules to the same thing in a package that has no crewai."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Mapping
from pathlib import Path
from types import ModuleType

from turnout._convert.moving import bridge, modules
from turnout._convert.moving.copies import Copy
from turnout._convert.moving.names import Ref, snake_case, unused
from turnout._convert.moving.sources import N, Rewrite, Source, find, home_of
from turnout._convert.refusals import Refusal, Refused

_IN_LANGCHAIN = {"tool", "BaseTool"}
_ENTRY_POINTS = {"app", "main"}


class Mover:
    """Collects the moved code of one generated package: a file for each module that it comes from.

    Args:
        out: The package's folder.
        reserved: Names of the modules that the caller writes there.
        substitutes: What moved code gets for a name that it imported from crewai.
        taken: Names that the module which uses the results of `name` defines itself.
        rewrite: Changes each module before it is read, keeping its top-level statements in their order.
    """

    def __init__(
        self,
        out: Path,
        reserved: Collection[str] = (),
        substitutes: Mapping[str, Ref] | None = None,
        taken: Collection[str] = (),
        rewrite: Rewrite | None = None,
    ) -> None:
        self.out = out.resolve()
        self.notes: list[str] = []
        self.refusals: list[Refusal] = []
        self.bridged: dict[str, str] = {}
        self._reserved, self._substitutes = {*reserved, bridge.MODULE}, substitutes or {}
        self._taken, self._rewrite = set(taken), rewrite
        self._sources: dict[ModuleType, Source] = {}
        self._copies: dict[Source, Copy] = {}
        self._imported: dict[Ref, Ref] = {}

    def name(self, module: ModuleType, name: str) -> Ref:
        """Move a top-level name, with all that it needs."""
        if (target := self.resolve(module.__name__, name)) is None:
            raise Refused(Refusal(name, module.__file__, None, "It cannot be had without crewai."))
        if target not in self._imported:
            self._imported[target] = target.named(unused(target.code, self._taken))
            self._taken.add(self._imported[target].code)
        return self._imported[target]

    def files(self) -> dict[str, str]:
        """The moved code, unformatted. Raises `Refused` with everything in it that cannot move."""
        files = {f"{copy.name}.py": copy.text() for copy in self._copies.values()}
        self.refusals += [each for copy in self._copies.values() for each in copy.shared()]
        if self.refusals:
            raise Refused(*sorted(self.refusals, key=lambda each: (each.file or "", each.line or 0)))
        if self.bridged:
            files[f"{bridge.MODULE}.py"] = bridge.text(self.bridged)
            self.note(f"{bridge.MODULE}.py still needs crewai, for {', '.join(sorted(self.bridged))}.")
        return dict(sorted(files.items()))

    def moved(self, kind: type[N]) -> list[tuple[Source, N]]:
        """Every node of this kind in the code that has moved so far."""
        copies = self._copies.items()
        return [
            (source, node) for source, copy in copies for top in copy.statements for node in find(top, kind)
        ]

    def source(self, module: ModuleType) -> Source:
        if module not in self._sources:
            self._sources[module] = Source(module, self._rewrite)
        return self._sources[module]

    def copy_of(self, source: Source, name: str | None = None) -> Copy:
        if source not in self._copies:
            *_, parent, stem = map(snake_case, ["moved", *source.module.__name__.split(".")])
            taken = self._reserved | _ENTRY_POINTS | {copy.name for copy in self._copies.values()}
            free = "definitions" if stem in _ENTRY_POINTS else f"{parent}_{stem}"
            self._copies[source] = Copy(self, source, name or unused(free if stem in taken else stem, taken))
            self._copies[source].keep_environment()
        return self._copies[source]

    def resolve(self, module: str, name: str, *, move: bool = True) -> Ref | None:
        """What takes the place of `from module import name`, if anything can."""
        if not modules.needs_crewai(f"{module}.{name}"):
            return Ref.to(module, name)
        try:
            live = importlib.import_module(module)
        except ImportError:  # an optional import, or one inside a function that was never called
            return None
        thing = getattr(live, name, None)
        if isinstance(thing, ModuleType) or (thing is None and modules.exists(f"{module}.{name}")):
            return None
        if modules.is_toolkit(module) and modules.is_toolkit(home_of(thing)):
            self.bridged.update({name: module} if move else {})
            return Ref.to(f".{bridge.MODULE}", name)
        if modules.is_crewai(module) or modules.is_toolkit(module):
            in_langchain = Ref.to("langchain_core.tools", name) if name in _IN_LANGCHAIN else None
            return self._substitutes.get(name, in_langchain)
        if not modules.file_of(module):
            return None
        source = self.source(live)
        bindings = source.global_bindings(name)
        if len(bindings) == 1 and (imported := source.imported(bindings[0])) and imported.name:
            return self.resolve(imported.module, imported.name, move=move)
        if not bindings and (starred := source.star_module(name)):
            return self.resolve(starred, name, move=move)
        if not move:
            return Ref.to(".", name)
        copy = self.copy_of(source)
        return Ref.to(f".{copy.name}", name) if copy.need(name) else None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
