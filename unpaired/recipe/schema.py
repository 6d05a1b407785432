"""What a recipe may say. docs/recipes.md describes each key."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    ConfigDict,
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    field_validator,
    model_validator,
)

from ..messages import unknown
from ..registry.documents import Document, InvalidKeyError, Settings
from ..registry.yaml_parser import to_yaml

Values = dict[str, Any]
PATH_OPTIONS = ("path", "test", "validation")
SIDES = ("source", "target")
BUDGETS = ("steps", "epochs", "minutes")
BelowOne = Annotated[float, Field(ge=0, lt=1)]
Zoom = Annotated[float, Field(ge=1, le=64)]
Margin = Annotated[float, Field(ge=0, le=0.4)]
BOTH, EACH = Tag("both"), Tag("each")
EITHER = Discriminator(lambda value: "each" if isinstance(value, dict | Document) else "both")


class Part(Document):
    """A registered name, `type`, and that component's options."""

    model_config = ConfigDict(extra="allow")
    type: str

    @model_validator(mode="wrap")
    @classmethod
    def _keep_option_keys(cls, values: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Restore the keys that pydantic copied, so that errors in options name their line."""
        part = handler(values)
        if isinstance(values, dict):
            part.__pydantic_extra__ = {key: values[key] for key in values if key in part.options}
        return part

    @property
    def options(self) -> dict[str, Any]:
        assert self.model_extra is not None
        return self.model_extra


class ByDirection(Document):
    forward: NonNegativeFloat
    reverse: NonNegativeFloat


class Loss(Part):
    weight: Annotated[Annotated[NonNegativeFloat, BOTH] | Annotated[ByDirection, EACH], EITHER] = (
        1.0
    )
    mu: NonNegativeFloat = 1.0

    @property
    def weights(self) -> tuple[float, float]:
        """What the term is multiplied by, forward and in reverse."""
        if isinstance(self.weight, ByDirection):
            return self.mu * self.weight.forward, self.mu * self.weight.reverse
        return self.mu * self.weight, self.mu * self.weight


class View(NamedTuple):
    """How one domain's images are seen: a `margin` is cut off, and the rest scaled by `zoom`."""

    zoom: float = 1.0
    margin: float = 0.0

    def short_side(self, size: int) -> int:
        """Of the whole image, such that within the margin it is `zoom` × `size`."""
        return round(size * self.zoom / (1 - 2 * self.margin))

    @property
    def steady(self) -> "View":
        """For scores and previews. A slight zoom is only there to vary the crops."""
        return self._replace(zoom=1.0) if self.zoom <= 1.25 else self


class ByDomain[T](Document):
    source: T
    target: T


class Data(Document):
    names: tuple[str, str] = ("A", "B")
    reversed: bool = False
    """Whether the domains below are in the opposite order to that of a task or data directory."""
    source: Part | None = None
    target: Part | None = None
    size: int = Field(default=256, ge=32, le=4096)
    zoom: Annotated[Annotated[Zoom, BOTH] | Annotated[ByDomain[Zoom], EACH], EITHER] = 1.0
    margin: Annotated[Annotated[Margin, BOTH] | Annotated[ByDomain[Margin], EACH], EITHER] = 0.0
    flip: bool = True
    batch: int = Field(default=1, ge=1, le=4096)
    train_images: PositiveInt | None = None
    test_images: NonNegativeInt | None = None
    validation_images: NonNegativeInt | None = None
    cache_mb: NonNegativeInt = 2048

    @property
    def views(self) -> list[View]:
        """The source's and the target's."""
        values = self.zoom, self.margin
        return [
            View(*(getattr(x, side) if isinstance(x, ByDomain) else x for x in values))
            for side in SIDES
        ]

    @property
    def places(self) -> dict[tuple[str, str], str]:
        """The user's own folders, by side and option. Those inside a download are not."""
        options = {side: part.options for side in SIDES if (part := getattr(self, side))}
        return {
            (side, key): own[key]
            for side, own in options.items()
            for key in PATH_OPTIONS
            if own.get(key) and not own.get("download")
        }

    def title(self, reverse: bool = False) -> str:
        return " → ".join(self.names[:: -1 if reverse else 1])


class Adam(Document):
    lr: PositiveFloat = 2e-4
    betas: tuple[BelowOne, BelowOne] = (0.5, 0.999)
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = None


class Train(Document):
    steps: NonNegativeInt | None = None
    epochs: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    warm_up: float = Field(default=0.0, ge=0, le=1)
    decay_from: float = Field(default=1.0, ge=0, le=1)
    halve_every: PositiveInt | None = None
    inverse_decay: NonNegativeFloat = 0.0
    average: BelowOne = 0.0
    seed: int = Field(default=0, ge=0, lt=2**63)
    precision: Literal["auto", "float32", "bf16", "fp16"] = "auto"
    compile: Literal["auto", True, False] = "auto"
    cuda_graph: bool = False
    log_every: PositiveInt = 10
    checkpoint_minutes: NonNegativeFloat = 3.0
    validation_metric: str = "kid-tv"
    validate_every: PositiveInt | None = None
    deliver: Literal["auto", "best", "last"] = "auto"
    start_from: str | None = None

    def rate(self, progress: float, step: int = 0) -> float:
        """The factor on the optimisers' rates at `step`, a share `progress` of the budget."""
        rising = max(0.05, progress / self.warm_up) if progress < self.warm_up else 1.0
        flat = self.decay_from
        by_budget = min(rising, 1.0 if progress <= flat else (1 - progress) / (1 - flat))
        halvings = step // self.halve_every if self.halve_every else 0
        return by_budget * 0.5**halvings / (1 + self.inverse_decay * step)

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if sum(getattr(self, budget) is not None for budget in BUDGETS) != 1:
            raise ValueError("give exactly one of steps, epochs and minutes")
        return self


class Ablation(Document):
    """Variants of a recipe by name, each as the settings that make it."""

    task: str | None = None
    variants: dict[str, Settings] = Field(min_length=1)


class Recipe(Document):
    name: str
    preset: str | None = None
    task: str | None = None
    method: Part
    generators: dict[str, Part]
    discriminators: dict[str, Part] = {}
    losses: dict[str, Loss] = {}
    optimizers: dict[str, Adam] = {}
    rules: dict[str, Settings] = {}
    loggers: dict[str, Settings] = {}
    data: Data = Data()
    train: Train
    weights: dict[str, str] = {}
    """The SHA-256 of each pretrained file that the run loaded."""

    @model_validator(mode="before")
    @classmethod
    def _entries_have_types(cls, values: Any) -> Any:
        """An entry without a type is most often an existing one, misspelt."""
        for section in ("generators", "discriminators", "losses"):
            entries = values.get(section) if isinstance(values, dict) else None
            if isinstance(entries, dict):
                untyped = [n for n, e in entries.items() if isinstance(e, dict) and "type" not in e]
                for name in untyped:
                    problem = unknown("name", name, map(str, entries.keys() - untyped))
                    message = f"{section}: {problem} A new entry needs a `type`."
                    raise InvalidKeyError(message, section, name)
        return values

    @field_validator("losses")
    @classmethod
    def _names_are_free(cls, losses: dict[str, Loss]) -> dict[str, Loss]:
        for name in losses.keys() & {"step", "seconds", "discriminator"}:
            raise ValueError(f"the log uses the name {name!r}; call the term something else")
        return losses

    def shareable(self) -> "Recipe":
        """A copy that does not say where the data, the first model or the logs are."""
        data = self.data.model_copy(update={"source": None, "target": None})
        train = self.train.model_copy(update={"start_from": None})
        return self.model_copy(update={"data": data, "train": train, "loggers": {}})

    def to_yaml(self) -> str:
        return to_yaml(self.model_dump(mode="json"))
