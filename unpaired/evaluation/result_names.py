"""The file names in a results directory of the CycleGAN, pix2pix or CUT reference code.

Such a directory holds several roles for each input, as `NAME_fake_B.png` or `fake_B/NAME.png`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..messages import UserError, say

TRANSLATION_ROLES = ("fake_B", "fake")
INPUT_ROLES = ("real_A", "real")
TARGET_ROLES = ("real_B",)

_SUFFIX_FORM = re.compile(r"(?P<name>.+)_(?P<role>(?:real|fake|rec|idt)_[AB]|real|fake)\.\w+")
_DIRECTORY_FORM = re.compile(r"(?:.*/)?(?P<role>(?:real|fake|rec|idt)_[AB])/(?P<name>.+)\.\w+")


def select_role(directory: Path, names: Sequence[str], roles: Sequence[str]) -> list[str]:
    """Return the `names` with one of `roles` if `directory` holds results, and otherwise all."""
    by_role = group_by_role(names)
    if not by_role:
        return list(names)
    role = next((role for role in roles if role in by_role), None)
    if role is None:
        raise UserError(
            f"{directory} is a results directory with {', '.join(sorted(by_role))} images, but "
            f"no {roles[0]}. Copy the images to score into a directory of their own."
        )
    selected = by_role[role]
    paths_by_input: dict[str, str] = {}
    for path in selected:
        if (other := paths_by_input.setdefault(get_input_name(path) or path, path)) != path:
            raise UserError(
                f"{directory} holds several sets of results, as {other} and {path} show. "
                "Give the directory of one."
            )
    say(
        f"{directory} is a results directory. Using its {len(selected):,} {role} images, and not "
        f"the other {len(names) - len(selected):,}."
    )
    return selected


def group_by_role(names: Sequence[str]) -> dict[str, list[str]]:
    """Group relative paths by role. The result is empty unless some input has several roles."""
    by_role, roles_by_input = defaultdict(list), defaultdict(set)
    for name in names:
        if match := _match_role(name):
            by_role[match["role"]].append(name)
            roles_by_input[match["name"]].add(match["role"])
    return dict(by_role) if any(len(roles) > 1 for roles in roles_by_input.values()) else {}


def get_input_name(name: str) -> str | None:
    """Return `NAME` for a translation's or an input's path, such as `images/NAME_fake_B.png`."""
    match = _match_role(name)
    if match and match["role"] in (*TRANSLATION_ROLES, *INPUT_ROLES):
        return match["name"].rpartition("/")[2]
    return None


def _match_role(name: str) -> re.Match[str] | None:
    return _SUFFIX_FORM.fullmatch(name) or _DIRECTORY_FORM.fullmatch(name)
