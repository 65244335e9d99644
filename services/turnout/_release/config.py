"""`turnout.toml`: where the app and its golden cases are, and what the gates demand."""

import re
import tomllib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationError

from turnout._core.errors import ConfigError
from turnout._flags.standing import reach
from turnout._flags.values import parse
from turnout._release.schema import Section, first_mistake


def _check_reference(text: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", text):
        raise ValueError('must be "module:name", such as "myapp.migration:dispatcher"')
    return text


_Reference = Annotated[str, AfterValidator(_check_reference)]
_Count = Annotated[int, Field(strict=True, ge=0)]
_Rate = Annotated[float, Field(strict=True, ge=0, le=1)]
_Text = Annotated[str, Field(min_length=1)]


class Thresholds(Section):
    """The evidence that a state needs to pass a gate."""

    stable_days: _Count = 5
    min_turns_per_day: _Count = 20
    max_fallback_rate: _Rate = 0.01
    min_shadow_match: _Rate = 0.99
    min_shadow_runs: _Count = 100
    noise_margin: _Rate = 0.05
    accept_unjudged: Annotated[bool, Field(strict=True)] = False
    require_drill: Annotated[bool, Field(strict=True)] = True


class Gate(Thresholds):
    """The `[gate]` table, with its exceptions for single states."""

    states: dict[str, Thresholds] = Field(default_factory=dict)

    def for_state(self, state: str) -> Thresholds:
        """The state's own thresholds, and the table's for whatever it leaves out."""
        own = self.states.get(state, Thresholds()).model_dump(exclude_unset=True)
        return Thresholds(**{**self.model_dump(exclude={"states"}), **own})


class Phase(Section):
    """A `[phases.N]` table: the decision records that must be accepted before the phase starts."""

    requires: tuple[_Text, ...] = ()


def _check_ladder(rungs: tuple[str, ...]) -> tuple[str, ...]:
    rules = [parse(rung) or () for rung in rungs]
    if not rungs or any(len(each) != 1 or each[0].selective for each in rules):
        raise ValueError('must be flag values without rules, such as ["shadow", "5%", "true"]')
    heights = [(0, 0.0), *(reach(each[0]) for each in rules)]
    if any(low >= high for low, high in pairwise(heights)):
        raise ValueError("must climb: each step bolder than the one before, starting above legacy")
    return rungs


class Promote(Section):
    """The `[promote]` table."""

    ladder: Annotated[tuple[str, ...], AfterValidator(_check_ladder)] = ("shadow", "5%", "25%", "50%", "true")
    require_gate: Annotated[bool, Field(strict=True)] = False


class JudgeSettings(Section):
    """The `[judge]` table. The API key comes only from the environment."""

    model: _Text | None = None
    url: _Text | None = None
    threshold: Annotated[_Rate, Field(gt=0)] = 0.7
    local_model: _Text = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
    sentence_model: _Text = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Settings(Section):
    """The whole file."""

    app: _Reference
    golden: _Text = "tests/golden"
    deps: _Reference | None = None
    gate: Gate = Gate()
    phases: dict[Annotated[int, Field(ge=0)], Phase] = Field(default_factory=dict)
    promote: Promote = Promote()
    judge: JudgeSettings = JudgeSettings()


@dataclass(frozen=True)
class Config:
    """Checked settings, and the file that their paths are relative to."""

    path: Path
    settings: Settings

    @property
    def folder(self) -> Path:
        return self.path.parent


def load_config(path: str | Path = "turnout.toml") -> Config:
    """Read and check the file, or raise a `ConfigError` that names the place and the cause."""
    path = Path(path)
    try:
        settings = Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        raise ConfigError(
            f"{path}: no such file. Write one that names your Dispatcher, such as "
            'app = "shop.app:dispatcher", or name yours with --config. '
            "In an empty folder, `turnout init` writes a whole example."
        ) from None
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read ({error.strerror}).") from None
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}.") from None
    except ValidationError as error:
        (*table, key), mistake = first_mistake(error)
        if table and key in ("app", "golden", "deps"):
            mistake = f"{key} is under [{table[0]}]. Move it above the first [table] of the file."
        raise ConfigError(f"{path}: {mistake}") from None
    return Config(path.absolute(), settings)
