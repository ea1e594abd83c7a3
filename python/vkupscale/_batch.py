"""Whole runs, with the command line's settings as keywords."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import _native

Name = str | os.PathLike[str]


@dataclass(frozen=True)
class Outcome:
    """What became of a file. The fields are those of the command line's JSON."""

    input: Path
    output: Path
    status: str
    width: int | None
    height: int | None
    frames: int | None
    model: str | None
    seconds: float | None
    estimated_seconds: float | None
    notices: list[str]
    error: str | None


def pairs(settings: Mapping[str, object]) -> list[tuple[str, str]]:
    """Spells the settings as the command line does. A list repeats its key, and None leaves it out."""

    def text(key: str, value: object) -> str:
        if isinstance(value, tuple):
            return ("x" if key == "fit" else ":").join(map(str, value))
        return (
            str(value).lower()
            if isinstance(value, bool)
            else os.fspath(value)
            if isinstance(value, os.PathLike)
            else str(value)
        )

    lists = {key: value if isinstance(value, list) else [value] for key, value in settings.items()}
    return [(key, text(key, value)) for key, values in lists.items() for value in values if value is not None]


def _names(inputs: Name | Iterable[Name]) -> list[Name]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)


def upscale_files(
    inputs: Name | Iterable[Name],
    output: Name | None = None,
    *,
    preset: Name | None = None,
    **settings: object,
) -> list[Outcome]:
    """Does what `vkupscale INPUT... -o OUTPUT` does. A file that fails is listed, and stops no other."""
    batch = _native.Batch(_names(inputs), preset, pairs({"output": output, **settings, "watch": False}))
    return [Outcome(**fields) for fields in batch.run()]


def watch(
    folders: Name | Iterable[Name],
    output: Name | None = None,
    *,
    preset: Name | None = None,
    **settings: object,
) -> Iterator[Outcome]:
    """Upscales what is in the folders and what arrives there, for as long as it is iterated."""
    batch = _native.Batch(_names(folders), preset, pairs({"output": output, **settings, "watch": True}))
    return (Outcome(**fields) for arrivals in iter(batch.run, None) for fields in arrivals)


def compare(
    input: Name,
    output: Name,
    models: Name | Iterable[Name] = (),
    *,
    preset: Name | None = None,
    **settings: object,
) -> list[tuple[str, float]]:
    """Writes one labelled sheet of `input` under each model. Returns their names, each with its seconds."""
    return _native.compare(input, _names(models), preset, pairs({"output": output, **settings}))


def save_preset(name: Name, *, preset: Name | None = None, **settings: object) -> Path:
    """Stores the settings, laid over any `preset`, and returns the file."""
    return _native.save_preset(name, preset, pairs(settings))
