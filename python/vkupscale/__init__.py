"""A neural upscaler for any GPU with Vulkan, and for the CPU."""

from ._batch import Outcome, compare, save_preset, upscale_files, watch
from ._lists import Device, Model, devices, models
from ._native import DeviceError, FileError
from ._upscaler import Saved, Upscaler, upscale_file

__all__ = [
    "Device",
    "DeviceError",
    "FileError",
    "Model",
    "Outcome",
    "Saved",
    "Upscaler",
    "compare",
    "devices",
    "models",
    "save_preset",
    "upscale_file",
    "upscale_files",
    "watch",
]
