"""A neural upscaler for any GPU with Vulkan, and for the CPU."""

from ._lists import Device, Model, devices, models
from ._native import DeviceError, FileError
from ._upscaler import Saved, Upscaler, upscale_file

__all__ = [
    "Device",
    "DeviceError",
    "FileError",
    "Model",
    "Saved",
    "Upscaler",
    "devices",
    "models",
    "upscale_file",
]
