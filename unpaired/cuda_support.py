"""Which NVIDIA GPUs the installed torch can run its kernels on."""

import re
import warnings

import torch

INSTALL_ADVICE = "Install a torch that suits it, from https://pytorch.org/get-started/locally/"
JETSON_CAPABILITIES = {53, 62, 72, 87}
RENAMED_CAPABILITIES = {101: 110}


def get_unsupported_reason(index: int) -> str | None:
    """Return why torch has no kernels for `cuda:<index>`, or None if it has."""
    architectures = torch.cuda.get_arch_list()
    if torch.version.cuda is None or not architectures:  # ROCm, or a build that lists none
        return None
    with warnings.catch_warnings():  # initializing CUDA would warn about every unsupported GPU
        warnings.filterwarnings("ignore", r"(?s).*(cuda|compute) capability", UserWarning)
        major, minor = torch.cuda.get_device_capability(index)
    cuda_version = tuple(map(int, torch.version.cuda.split(".")))
    if any(is_compatible(name, 10 * major + minor, cuda_version) for name in architectures):
        return None
    return (
        f"torch {torch.__version__} has no kernels for cuda:{index} "
        f"({torch.cuda.get_device_name(index)}, compute capability {major}.{minor}): "
        f"it was built for {', '.join(architectures)}. {INSTALL_ADVICE}"
    )


def is_compatible(architecture: str, capability: int, cuda_version: tuple[int, ...]) -> bool:
    """Whether code built for `architecture`, such as `sm_86`, runs at `capability`, such as 89.

    A binary (`sm_`) runs on later minor versions of its major version. The driver compiles PTX
    (`compute_`) for any later GPU. The suffix `a` restricts either to its own version, and `f` to
    its major version. An unknown format counts as compatible.
    """
    match = re.fullmatch(r"(sm|compute)_(\d+)([af]?)", architecture)
    if not match:
        return True
    kind, digits, suffix = match.groups()
    target, capability = (RENAMED_CAPABILITIES.get(x, x) for x in (int(digits), capability))
    if kind == "compute" and not suffix:
        return capability >= target
    # Jetson binaries run only on their own GPU, which accepts other binaries from CUDA 13.2.
    needs_jetson_binary = capability in JETSON_CAPABILITIES and cuda_version < (13, 2)
    if suffix == "a" or target in JETSON_CAPABILITIES or needs_jetson_binary:
        return capability == target
    return capability >= target and capability // 10 == target // 10
