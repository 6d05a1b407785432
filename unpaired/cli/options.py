"""Options that several commands share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from ..messages import say

if TYPE_CHECKING:
    from ..registry import Registry

Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE", help="Load a plugin from a Python file.")
]
Catalogues = Annotated[
    list[Path] | None, Option("--registry", metavar="FILE", help="Add tasks and weights from YAML.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Also replace files that are not unchanged outputs of unpaired."),
]
Reverse = Annotated[bool, Option("--reverse", help="From the target to the source.")]

Model = Annotated[Path, Argument(help="A run folder, a .safetensors file or hf:owner/name.")]
Scale = Annotated[
    Literal["trained", "native"] | None,
    Option(help="Work at the scale of training (the default), or at the image's own."),
]

Style = Annotated[
    Path | None, Option(metavar="IMAGE", help="Take the style from this, if the model can.")
]
StyleSeed = Annotated[
    int | None, Option(metavar="N", help="... or pick a style. The default is 0.")
]
Method = Annotated[str, Argument(help="A name from `unpaired list recipes`, or a recipe file.")]
Task = Annotated[str | None, Option(metavar="NAME", help="See `unpaired list tasks`.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="A folder of both domains.")]
Source = Annotated[Path | None, Option(metavar="DIR", help="Images to translate from.")]
Target = Annotated[Path | None, Option(metavar="DIR", help="Images to translate to.")]
SwapDomains = Annotated[
    bool, Option("--reverse", help="Swap the two domains, to learn the opposite direction.")
]
Seed = Annotated[int | None, Option(metavar="N", help="The default is 0.")]
Preset = Annotated[str | None, Option(metavar="NAME", help="paper (the default), quick, ...")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe.")
]
Steps = Annotated[int | None, Option(metavar="N", help="Train for this many steps in all.")]
Epochs = Annotated[float | None, Option(metavar="N", help="... or passes over the larger domain.")]
Minutes = Annotated[float | None, Option(metavar="M", help="... or minutes.")]
Device = Annotated[
    str | None, Option(metavar="D", help="cpu, cuda, cuda:1 or mps. The default is the best here.")
]
Devices = Annotated[int, Option(metavar="N", help="Train on this many devices of this machine.")]

TestData = Annotated[Path | None, Option(metavar="DIR", help="Use this folder's test split.")]
TestSource = Annotated[Path | None, Option(metavar="DIR", help="... or these source images ...")]
TestTarget = Annotated[Path | None, Option(metavar="DIR", help="... and these target images.")]
Size = Annotated[int | None, Option(metavar="PX", help="The default is the size trained at.")]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", metavar="NAME", help="Compute only these; see `unpaired list metrics`."),
]


def registry_of(plugins: list[Path] | None, catalogues: list[Path] | None) -> "Registry":
    from ..registry import load_registry

    return load_registry(plugins or (), catalogues or ())


def end_on_signals() -> None:
    """Let SIGTERM act as Ctrl-C, and SIGINT too in a background job, which would ignore it."""
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)


@contextmanager
def interruptible() -> Iterator[None]:
    """End with status 1, and with the message of a run that was stopped and saved."""
    try:
        yield
    except KeyboardInterrupt as stop:
        say(str(stop) or "Interrupted.")
        raise Exit(1) from None
