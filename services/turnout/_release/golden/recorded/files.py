"""The format of a recording, and the folder that holds them. They are JSON, so none is taken for a case."""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Base64Bytes, Field, ValidationError

from turnout._core.errors import ConfigError
from turnout._privacy.checksums import sha256
from turnout._release.config import Config
from turnout._release.golden.recorded.credentials import VARIABLE
from turnout._release.schema import Section, first_mistake

_SUFFIX = ".recording.json"

S = TypeVar("S", bound=Section)


class Asking(Section):
    """A request as it is compared."""

    origin: str
    method: str
    path: str
    query: list[list[str]] = Field(default_factory=list)
    body: Any = None


class Answering(Section):
    """A response. Its body is `data` if it is a model's JSON, else `lines` of text, else `base64`."""

    status: Annotated[int, Field(ge=100, le=999)]
    headers: list[tuple[str, str]] = Field(default_factory=list)
    data: Any = None
    lines: list[str] = Field(default_factory=list)
    base64: Base64Bytes = b""
    whole: bool = True


class Read(Section):
    turn: Annotated[int, Field(ge=1)]
    model: bool
    request: Asking
    response: Answering


class Query(Section):
    """`call` is the journal's id, a digest of the arguments. `returns` is as the store keeps a result."""

    turn: Annotated[int, Field(ge=1)]
    name: str
    call: str
    returns: Annotated[list[Any], Field(min_length=1, max_length=2)]


class CaseFile(Section):
    format: Literal[1]
    case: str
    reads: list[Read] = Field(default_factory=list)
    queries: list[Query] = Field(default_factory=list)


class _SuiteFile(Section):
    format: Literal[1]
    variables: list[Annotated[str, Field(pattern=f"^{VARIABLE}$")]]


class Shelf:
    """The recordings of one suite."""

    def __init__(self, config: Config) -> None:
        self.folder = config.folder / config.settings.golden / "recordings"
        self._suite_file = self.folder / f"_suite{_SUFFIX}"

    @property
    def is_empty(self) -> bool:
        return not any(self._files())

    def variables(self) -> list[str]:
        """The names of the environment's credentials that the app had when it was recorded."""
        return suite.variables if (suite := _read(self._suite_file, _SuiteFile)) else []

    def read(self, case: str) -> CaseFile:
        return _read(self._file(case), CaseFile) or CaseFile(format=1, case=case)

    def write(self, recording: CaseFile, variables: Iterable[str]) -> None:
        file = self._file(recording.case)
        if not (recording.reads or recording.queries):
            _remove(file)
            return
        _write(self._suite_file, _SuiteFile(format=1, variables=sorted({*self.variables(), *variables})))
        _write(file, recording)

    def keep_only(self, cases: Iterable[str]) -> None:
        """Remove the recordings of cases that were renamed or deleted."""
        found = {*self._files()} - {self._suite_file}
        kept = found & {*map(self._file, cases)}
        for file in found - kept if kept else self._files():
            _remove(file)

    def _files(self) -> list[Path]:
        return list(self.folder.glob(f"[!.]*{_SUFFIX}"))

    def _file(self, case: str) -> Path:
        plain = unicodedata.normalize("NFKD", case).encode("ascii", "ignore").decode().lower()
        words = "-".join(re.findall("[a-z0-9]+", plain))[:60] or "case"
        return self.folder / f"{words}-{sha256(case)[:8]}{_SUFFIX}"


def _read(file: Path, form: type[S]) -> S | None:
    try:
        return form.model_validate(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read ({error.strerror}).") from None
    except ValidationError as error:
        mistake = first_mistake(error)[1]
    except UnicodeDecodeError as error:
        mistake = f"byte {error.start} is not UTF-8."
    except (ValueError, RecursionError) as error:
        mistake = f"not valid JSON: {error}."
    raise ConfigError(f"{file}: {mistake} Correct the file, or delete it and run `turnout golden --record`.")


def _write(file: Path, content: Section) -> None:
    text = json.dumps(
        content.model_dump(exclude_defaults=True), indent=2, ensure_ascii=False, default=bytes.decode
    )
    try:
        file.parent.mkdir(exist_ok=True)
        # Half of a surrogate pair has no UTF-8, and its escape is the same in JSON as in Python.
        file.write_bytes(f"{text}\n".encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise ConfigError(f"{file}: cannot be written ({error.strerror}).") from None


def _remove(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(f"{file}: cannot be removed ({error.strerror}).") from None
