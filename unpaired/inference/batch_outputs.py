"""The provenance of translated files: which model, options and input produced each."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from ..data.images import ImageError
from ..files import digest
from ..output_files import OutputFiles
from ..threads import ahead
from .manner import Manner
from .translator import Translator


class BatchOutputs:
    """Writes and recognizes the outputs of `plan`, which maps input paths to output paths."""

    def __init__(
        self, plan: dict[Path, Path], outputs: OutputFiles, translation_digest: str
    ) -> None:
        self._plan, self._outputs, self._translation_digest = plan, outputs, translation_digest
        self._provenances: dict[Path, str] = {}

    def find_up_to_date(self) -> dict[Path, Path]:
        """Return the items of the plan whose output this translation made from the same input."""
        matches = zip(self._plan.items(), ahead(self._is_up_to_date, self._plan), strict=True)
        return dict(item for item, is_match in matches if is_match)

    def hash_input(self, source: Path) -> None:
        """Call this before decoding `source`, so that an edit during the work is detected later."""
        self._provenances[source] = self._compute_provenance(source)

    @contextmanager
    def stage_output(self, source: Path) -> Iterator[Path]:
        """Yield the temporary path to which the translation of `source` is written."""
        path = self._plan[source]
        with self._outputs.stage_file(path, self._provenances.pop(source)) as temporary_path:
            try:
                yield temporary_path
            except ImageError as error:
                raise ImageError(str(error).replace(temporary_path.name, path.name)) from None

    def _is_up_to_date(self, source: Path) -> bool:
        path = self._plan[source]
        try:
            return path.is_file() and self._outputs.is_up_to_date(
                path, self._compute_provenance(source)
            )
        except OSError:  # the conflict check or the decoder reports it
            return False

    def _compute_provenance(self, source: Path) -> str:
        return self._translation_digest + digest(source)


def compute_translation_digest(model: Translator, reverse: bool, options: Manner) -> str:
    """Hash the generator as it is in memory, with the `options` that `model.settled` returned."""
    generator = model.generator(reverse)
    values = {name: value for name, value in options.items() if value is not None}
    state = dict(generator.state_dict())
    if style := options.get("style"):
        state["/style"] = style.row
        del values["style"]
    description = (
        model.recipe.shareable().model_dump_json(include={"generators", "data"}),
        generator,  # its repr covers layers that were replaced after the model was built
        model.precision,
        bool(reverse),
        sorted(({"scale": "trained"} | values).items()),
        {key: None if torch.is_tensor(value) else value for key, value in state.items()},
    )
    hasher = hashlib.sha256(repr(description).encode())
    for tensor in filter(torch.is_tensor, state.values()):
        hasher.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return hasher.hexdigest()
