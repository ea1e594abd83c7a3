"""Pillow's images as arrays, and back."""

import numpy as np
from PIL import Image

from ._arrays import Array

# These describe pixels that the result no longer has.
SPENT = {"transparency", "background", "dpi", "jfif_density", "resolution"}


def to_array(image: Image.Image) -> Array:
    """A palette or a colour key becomes the pixels that it stands for."""
    if image.mode in ("1", "L", "LA"):
        image = image.convert("LA" if image.has_transparency_data else "L")
    elif image.mode in ("P", "PA", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    elif not (image.mode == "F" or image.mode.startswith("I;16")):
        raise ValueError(f"an image of mode {image.mode} cannot be upscaled; convert it to RGB first")
    return np.asarray(image)


def like(image: Image.Image, pixels: Array) -> Image.Image:
    """With its profile and tags, and a resolution that prints it as large as before."""
    result = Image.fromarray(pixels)
    result.info = {key: value for key, value in image.info.items() if key not in SPENT}
    if "dpi" in image.info:
        across, down = image.info["dpi"]
        result.info["dpi"] = (across * result.width / image.width, down * result.height / image.height)
    return result
