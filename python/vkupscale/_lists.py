"""What there is to choose from."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path

from . import _native

MODEL_FOLDER = "models"


@dataclass(frozen=True)
class Model:
    name: str
    file: Path | None
    """None if it is built in."""
    purpose: str | None
    """None for a file."""


@dataclass(frozen=True)
class Device:
    index: int | None
    """None for the CPU."""
    name: str
    driver: str | None
    is_default: bool
    variants: list[str]


def models(model_dir: str | os.PathLike[str] = MODEL_FOLDER) -> list[Model]:
    """The built-in models, and the files in `model_dir`, among the downloads, and in Upscayl's folder."""
    return [Model(*row) for row in _native.models(model_dir)]


def devices() -> list[Device]:
    """The Vulkan devices, and then the CPU. A warning says why any other cannot be used."""
    rows, notices = _native.devices()
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    found = [Device(*row) for row in rows]
    return [*found, Device(None, "cpu", None, not any(device.is_default for device in found), [])]
