"""The converted package on disk, and the record that tells its edited files from the others."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from turnout._convert import template
from turnout._convert.moving import modules
from turnout._convert.moving.modules import RECORD
from turnout._convert.refusals import Failed, Refusal, Refused
from turnout._privacy.checksums import sha256

REMEMBERED = ("without", "inputs", "answers")
_INIT = '"""Converted from {origin}."""\n\nfrom .graph import graph\n\n__all__ = ["graph"]\n'
_TIDY = ("check", "--fix-only", "--extend-select", "I,F401,RUF100", "--no-unsafe-fixes")


class Package:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._roots = [root for entry in sys.path if (root := Path(entry).resolve()) in self.folder.parents]

    @property
    def name(self) -> str:
        """As the user's code imports it."""
        root = max(self._roots, key=lambda root: len(root.parts), default=None)
        parts = self.folder.relative_to(root).parts if root else ()
        if odd := [part for part in parts if not part.isidentifier()]:
            raise Failed(f'Python cannot import "{odd[0]}". Give --out a name of letters, digits and "_".')
        if not parts:
            raise Failed(
                f"Python cannot import {self.folder}. Give --out a folder below this one, such as shop/graph."
            )
        return ".".join(parts)

    def require_room(self) -> None:
        """Importing the package must mean this folder, and must not bring crewai with it."""
        if self.folder.is_file() or (self.folder.parent / f"{self.folder.name}.py").exists():
            raise Failed(f"{self.name} is a file of yours already. Give --out another name.")
        found = modules.location(self.name)
        if found and self.folder not in found:
            raise Failed(f"{self.name} is the name of another module. Give --out another name.")
        if modules.needs_crewai(parent := self.name.rpartition(".")[0]):
            advice = (
                "It imports crewai, so a package inside it would too. Empty it, or give --out another place."
            )
            raise Refused(Refusal(parent, str(self.folder.parent / "__init__.py"), None, advice))

    def require_no_other(self, origin: str) -> None:
        """The other one's source may be gone, and then its graph is the only copy."""
        if (other := self.record()["source"]) not in (None, origin):
            raise Failed(
                f"{self.name} was converted from {other}. Give --out another folder, or delete that one."
            )

    def record(self) -> dict[str, Any]:
        try:
            record = json.loads((self.folder / RECORD).read_bytes())
            return {
                "source": record["source"],
                "files": dict(record["files"]),
                **{name: list(record.get(name, ())) for name in REMEMBERED},
            }
        except FileNotFoundError:
            return {"source": None, "files": {}, **{name: [] for name in REMEMBERED}}
        except (OSError, ValueError, LookupError, TypeError):
            raise Failed(
                f"{self.folder / RECORD} is damaged. Restore it, or convert to a new folder."
            ) from None

    def write(self, origin: str, own: Mapping[str, str], options: Mapping[str, list[str]]) -> list[str]:
        """Write all the files or, if one that is in the way has been edited, none."""
        files = {"__init__.py": _INIT.format(origin=origin), **own}
        if "wording.py" in own:
            runtime = Path(template.__file__).with_name("runtime").glob("*.py")
            files |= {f"runtime/{file.name}": file.read_text("utf-8") for file in runtime}
        files = {name: self.formatted(name, text) for name, text in sorted(files.items())}
        before = self.record()["files"]
        before = {
            name: before[name] for name in before if self.folder in (self.folder / name).resolve().parents
        }
        present = {name: self._digest(name) for name in {*before, *files} if (self.folder / name).exists()}
        digests = {name: sha256(text) for name, text in files.items()}
        if edited := sorted(n for n in present if present[n] not in (before.get(n), digests.get(n))):
            if not before:
                raise Failed(f"{self.folder} has a {edited[0]} of your own. Give --out a new folder.")
            advice = (
                "It is never overwritten. Verify it with --check, or convert to a new folder and compare."
            )
            raise Refused(
                *(Refusal("an edited file", str(self.folder / name), None, advice) for name in edited)
            )
        record = {"source": origin, "crewai": version("crewai"), **options, "files": digests}
        for name in present.keys() - files.keys():
            (self.folder / name).unlink()
        for name, text in {**files, RECORD: json.dumps(record, indent=2) + "\n"}.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, "utf-8", newline="\n")
        return list(files)

    def _digest(self, name: str) -> str:
        """The same if only an editor or git has changed the line ends, or added a byte order mark."""
        return sha256((self.folder / name).read_text("utf-8-sig", "replace"))

    def formatted(self, name: str, text: str) -> str:
        """With the settings that the user's project has for ruff, if any."""
        from ruff import find_ruff_bin  # type: ignore[import-untyped]

        for command in (_TIDY, ("format",)):
            options = ["--quiet", "--no-cache", "--stdin-filename", str(self.folder / name), "-"]
            done = subprocess.run(
                [find_ruff_bin(), *command, *options], input=text.encode(), capture_output=True
            )
            if done.returncode:
                raise Failed(f"ruff cannot format {self.folder / name}: {done.stderr.decode().strip()}")
            text = done.stdout.decode().replace("\r\n", "\n")
        return text
