"""Turns an image file into upright 8-bit sRGB, however it was saved."""

import io
import re
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from dla_store.errors import InputError, needing

THUMBNAIL_SIDE = 128
MAX_PIXELS = 175_000_000
MAX_FILE_BYTES = 512 << 20
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp"),
    *(".avif", ".heic", ".heif", ".hif"),
)
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF")
# A HEIF container that does not hold AVIF.
_HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1(?!.{0,32}avi[fs]))", re.DOTALL)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadableError(Exception):
    """The file's own content is no usable photo."""


def decode(content: bytes, longer_side: int = THUMBNAIL_SIDE) -> Image.Image:
    """The first frame, over white, shrunk to a longer side but never enlarged."""
    try:
        return _decode(content, longer_side)
    except UnidentifiedImageError:
        raise UnreadableError("not in a known image format") from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except InputError, MemoryError, Warning:  # these say nothing about the photo
        raise
    except Exception as error:  # noqa: BLE001 (each decoder reports damage in its own way)
        raise UnreadableError(str(error).strip()) from None


def _open(content: bytes) -> Image.Image:
    if not _HEIC.match(content):
        return Image.open(io.BytesIO(content), formats=_FORMATS)
    with needing("heic", "Reading HEIC photos"):
        from pillow_heif import HeifImageFile
    return HeifImageFile(io.BytesIO(content))


def _decode(content: bytes, longer_side: int) -> Image.Image:
    image = _open(content)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    # A JPEG is decoded at reduced size, though with room to spare for a clean final filter.
    if (shrink := max(image.size) / (2 * longer_side)) >= 2:
        image.draft(None, (max(1, int(image.width / shrink)), max(1, int(image.height / shrink))))
    image.load()
    turn, profile = _turn(image), image.info.get("icc_profile")
    image = _opaque(_eight_bit(image))
    if min(image.size) * longer_side < max(image.size):  # Pillow would round one side to nothing
        image = image.resize((longer_side, 1) if image.width > image.height else (1, longer_side))
    image.thumbnail((longer_side, longer_side))
    if profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    return image if turn is None else image.transpose(turn)


def _turn(image: Image.Image) -> Image.Transpose | None:
    with suppress(Exception):  # damaged EXIF fails in many ways, and the pixels are still good
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow itself would clip 16-bit grey to white."""
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers, with no fixed white")
    if not image.mode.startswith("I"):
        return image
    levels = np.asarray(image)
    grey = (np.clip(levels, 0, 65535) >> 8).astype(np.uint8)
    grey[levels == image.info.get("transparency", -1)] = 255
    return Image.fromarray(grey)


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        white = Image.new("RGB", image.size, "white")
        white.paste(layer, mask=layer)  # in place, since a large photo's copies fill gigabytes
        return white
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


@lru_cache(32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if the profile is damaged or does not fit, in which case viewers ignore it too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (ImageCms.getProfileDescription(source) or "").startswith("sRGB"):
            return None
        target = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, target, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except OSError, ImageCms.PyCMSError:
        return None
