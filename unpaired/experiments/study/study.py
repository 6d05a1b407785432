"""Setting a study up, and opening it again."""

import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path

from filelock import FileLock
from PIL import Image
from werkzeug.serving import BaseWSGIServer

from ...data.squares import readable_squares
from ...files import digest, writable_folder
from ...hardware import Device, Hardware
from ...messages import UserError, say
from ...registry import Registry, load_registry
from ...training.request import Place
from ..candidates import candidates
from ..exam import Given, exam_for
from .results import check_result_files, write_results
from .server import LOOPBACK, server
from .store import INPUT, Design, Store
from .tally import Tally

FILE = "study.sqlite"
MOST_IMAGES, MOST_MODELS = 100, 12


class Study:
    """The study in a folder. It holds its own pictures, and needs neither models nor data.

    `overwrite` allows replacing result files that are not unchanged outputs, but never the votes.
    """

    def __init__(self, folder: Place, *, overwrite: bool = False) -> None:
        self.folder, self.overwrite = Path(folder).expanduser(), overwrite
        self.store = Store(self.folder / FILE)

    def check_conflicts(self) -> None:
        """Raise a UserError if `results` would have to replace a file that it may not."""
        check_result_files(self.folder, self.store, self.overwrite)

    def server(self, host: str = LOOPBACK, port: int = 8000) -> BaseWSGIServer:
        """A server that is listening; call its `serve_forever`. Port 0 is any free one."""
        return server(self.store, host, port)

    def results(self) -> Tally:
        """Count the votes so far, and write results.html, results.csv and votes.csv."""
        return write_results(self.store, self.folder, self.overwrite)


def study(
    runs: Sequence[Place],
    out: Place = "runs/study",
    *,
    question: str | None = None,
    sets: int | None = None,
    data: Place | None = None,
    source: Place | None = None,
    target: Place | None = None,
    reverse: bool = False,
    size: int | None = None,
    overwrite: bool = False,
    device: Device = None,
    registry: Registry | None = None,
) -> Study:
    """Set up a study of these models in `out`. The identical call opens it with its votes."""
    registry, hardware = registry or load_registry(), Hardware.pick(device)
    entries = candidates(runs)
    if not 2 <= len(entries) <= MOST_MODELS:
        raise UserError(f"A study compares from 2 to {MOST_MODELS} models, not {len(entries)}.")
    database_path = Path(out).expanduser() / FILE
    store = Store(database_path) if os.path.lexists(database_path) else None
    check_result_files(database_path.parent, store, overwrite)
    exam = exam_for(entries, Given(data, source, target), reverse, size, registry)
    inputs = readable_squares(exam.inputs, exam.size, MOST_IMAGES, exam.views[0])
    sets = min(12, len(inputs)) if sets is None else sets
    if not 2 <= sets <= len(inputs):
        raise UserError(
            f"A study has at least 2 sets, and an image for each; this has {sets} and "
            f"{len(inputs)}. Change --sets, or give more images with --source and --target."
        )
    weights = {digest(entry.file): entry for entry in entries}
    if len(weights) < len(entries):
        raise UserError("Two of these models are copies of one file. Leave one out.")
    entries = [weights[key] for key in sorted(weights)]
    design = Design(
        question or "Which is the best translation of the picture above?",
        sets,
        exam.size,
        reverse,
        sorted(weights),
        hashlib.sha256(b"".join(x.tobytes() for x in inputs.values())).hexdigest(),
        [file.name for file in inputs],
        [entry.name for entry in entries],
    )

    def pictures() -> Iterator[tuple[int, int, bytes]]:
        for model, entry in enumerate([None, *entries], start=INPUT):
            translator = entry and entry.load(registry, hardware)
            for image, pixels in enumerate(inputs.values()):
                shown = translator.translate(pixels, reverse) if translator else pixels
                Image.fromarray(shown).save(png := io.BytesIO(), "PNG", compress_level=1)
                yield image, model, png.getvalue()

    folder = writable_folder(Path(out))
    with FileLock(folder / ".lock"):
        if not (folder / FILE).exists():
            say(f"Translating {len(inputs)} images with {len(entries)} models")
            Store.create(folder / FILE, design, pictures())
    opened = Study(folder, overwrite=overwrite)
    stored = opened.store.design
    compared = [field.name for field in fields(Design) if field.compare]
    if changed := [name for name in compared if getattr(stored, name) != getattr(design, name)]:
        raise UserError(
            f"{folder} holds a study that differs in its {', '.join(changed)}. Choose another "
            "--out, or name no models to go on with that one."
        )
    return opened
