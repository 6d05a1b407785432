"""The check for copies of held-out images in a domain that is too large to decode up front."""

from contextlib import suppress
from pathlib import Path

from ..recipe.schema import View
from ..threads import ahead
from .duplicates import ThumbnailIndex, make_thumbnail
from .image_checker import MAX_DECODED_COUNT
from .images import ImageError, Pixels
from .scans import viewed
from .split import Domain


class HeldOutFilter:
    """Compares training images, as they are loaded, with the validation and test images."""

    def __init__(self, domain: Domain, size: int, view: View) -> None:
        def load_thumbnail(file: Path) -> dict[Path, Pixels]:
            with suppress(ImageError):  # reported by whatever scores the file
                return {file: make_thumbnail(viewed(file, size, view))}
            return {}

        self._index = None
        if domain.checks_copies_on_load:
            loaded = ahead(load_thumbnail, (domain.validation + domain.test)[:MAX_DECODED_COUNT])
            self._index = ThumbnailIndex({file: x for item in loaded for file, x in item.items()})

    def check_image(self, path: Path, image: Pixels) -> None:
        """Raise an ImageError if `image`, as `viewed` returns it, copies a held-out image."""
        if self._index and (copies := self._index.find_copies(make_thumbnail(image))):
            raise ImageError(f"{path}: a copy of the held-out image {copies[0]}")
