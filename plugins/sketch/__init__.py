"""Line drawings computed from photos, the target domain of the task `sketch`."""

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_datasets(register: Register) -> None:
    datasets = f"{__name__}.datasets"
    register("contours", f"{datasets}:Contours", "Line drawings traced from photos by TEED")
    register("drawings", f"{datasets}:Drawings", "Stippled drawings, by a difference of Gaussians")


@hookimpl
def register_rules(register: Register) -> None:
    register(
        "line-art", f"{__name__}.rule:LineArtRule", "Sets line_art where drawings are the target"
    )
