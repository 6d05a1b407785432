"""Detection of masks, label maps and boxes that are stored beside the images they annotate.

A name alone is not enough, since a domain may itself consist of masks or label maps: the annotated
images must be in the same directory tree.
"""

import posixpath
import re
from collections.abc import Collection, Sequence

from .formats import JPEG_SUFFIXES

_KEYWORDS = (
    r"(?:mask|label|annotation|ann|anno|seg|segmentation|segmap|trimap|bbox|gt|groundtruth)s?"
    r"|(?:bbox|box)es|gtfine|gtcoarse|labelids|instanceids|segmentation(?:class|object)"
    r"|labelst[rs]|ground[-_ ]truth|semantics?|semseg|instances?|panoptic|depth|disparity"
)
_KEYWORD = re.compile(_KEYWORDS, re.IGNORECASE)
# A name such as `with_mask` or `no_label` is a category of pictures.
_ANNOTATION_DIRECTORY = re.compile(
    rf"^(?!(?:with|without|no)[-_ ])(?:.*[-_ .])?(?:{_KEYWORDS})(?:$|[-_ .\d])", re.IGNORECASE
)
_ANNOTATION_STEM = re.compile(rf"(.+?)[-_.](?:{_KEYWORDS})(?:[-_.].*)?", re.IGNORECASE)
_IMAGE_DIRECTORY = re.compile(
    r"(?:jpeg|png)?(?:image|img|frame|rgb)s?(?:[-_ ]?dir|t[rs])?|leftimg8bit", re.IGNORECASE
)
_SIDECAR_SUFFIXES = (".txt", ".xml", ".json")


def is_annotation_name(directory_name: str) -> bool:
    """Return whether a directory is named like `masks`, `labels` or `gtFine`."""
    return bool(_ANNOTATION_DIRECTORY.search(directory_name))


def is_image_directory_name(directory_name: str) -> bool:
    """Return whether a directory is named like `images`, `frames` or `JPEGImages`."""
    return bool(_IMAGE_DIRECTORY.fullmatch(directory_name))


def get_stem(path: str) -> str:
    """Return the file name of a POSIX `path` without its suffix."""
    return posixpath.splitext(path.rpartition("/")[2])[0]


def is_annotation_directory(
    directory_name: str,
    paths: Sequence[str],
    image_stems: Collection[str],
    has_image_directory: bool,
) -> bool:
    """Return whether the `paths` in a directory that passes `is_annotation_name` are annotations.

    A keyword also occurs in names such as `Ann Arbor`, so two conditions must hold: a sibling named
    like `images`, lossless files, or files named after `image_stems`.
    """
    if has_image_directory and _KEYWORD.fullmatch(directory_name):
        return True
    lossless_count = sum(not path.lower().endswith(JPEG_SUFFIXES) for path in paths)
    match_count = sum(get_stem(x) in image_stems or is_sidecar(x, image_stems) for x in paths)
    return has_image_directory + sum(2 * x > len(paths) for x in (lossless_count, match_count)) >= 2


def is_sidecar(path: str, image_stems: Collection[str]) -> bool:
    """Return whether `path` is named like `a_mask.png` or `a.xml`, with `a` in `image_stems`."""
    stem = get_stem(path)
    if path.lower().endswith(_SIDECAR_SUFFIXES) and stem in image_stems:
        return True
    match = _ANNOTATION_STEM.fullmatch(stem)
    return match is not None and match[1] in image_stems
