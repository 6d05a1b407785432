"""Model files on the Hugging Face Hub: hf:owner/name[@revision][/file]."""

import re
from pathlib import Path

from ..data.hub_file import COMMIT_HASH, HubFile
from ..data.network_errors import format_network_error
from ..messages import UserError, say

ADDRESS = re.compile(r"hf:/*([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.+\.safetensors))?")


def on_hub(path: Path) -> bool:
    return path.as_posix().startswith("hf:")


def from_hub(path: Path, usual_file: str) -> Path:
    address = path.as_posix()
    if not (found := ADDRESS.fullmatch(address)):
        raise UserError(f"{address} should be hf:owner/name, or hf:owner/name/file.safetensors.")
    file = HubFile(found[1], found[3] or usual_file, found[2] or "main")
    try:
        url, cached_path = file.get_url(), file.find_cached()
    except ValueError as error:
        raise UserError(f"{address} is not a valid Hub address. {error}") from None
    if cached_path and COMMIT_HASH.fullmatch(file.revision):
        return cached_path
    try:
        return file.download(retry=not cached_path)
    except Exception as error:
        cause = format_network_error(error, url)
        if cached_path:
            say(f"Using the cached copy of {address} ({cause}).")
            return cached_path
        raise UserError(
            f"Cannot get {file.filename} of {file.repository} from the Hugging Face Hub ({cause}). "
            "Check the name and the connection; a private model needs `hf auth login`."
        ) from None
