"""The schema of registry.yaml."""

from typing import Any, Self

from pydantic import model_validator

from .documents import Document, Settings


class Task(Document):
    """Settings laid over a recipe that say which images to train on."""

    summary: str = ""
    preset: str | None = None
    settings: Settings

    @model_validator(mode="before")
    @classmethod
    def _copy_preset_to_settings(cls, values: Any) -> Any:
        """`preset` is short for `settings.preset`, where its key keeps its file and line."""
        if isinstance(values, dict) and isinstance(settings := values.get("settings"), dict):
            preset = {key: value for key, value in values.items() if key == "preset"}
            return values | {"settings": preset | settings}
        return values


class Archive(Document):
    """Images that come as zip files. With no `urls`, users get them from `page` themselves."""

    summary: str = ""
    page: str = ""
    urls: list[str] = []


class Weights(Document):
    """A file of pretrained weights, from the Hugging Face Hub (`owner/name/file`) or a URL."""

    summary: str = ""
    file: str
    hub: str | None = None
    url: str | None = None
    sha256: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.hub and self.url:
            raise ValueError("give hub or url, not both")
        if self.hub and self.hub.count("/") < 2:
            raise ValueError("hub has the form owner/name/file")
        return self


class Catalogue(Document):
    tasks: dict[str, Task] = {}
    archives: dict[str, Archive] = {}
    weights: dict[str, Weights] = {}


class BundledCatalogue(Catalogue):
    plugins: list[str]
