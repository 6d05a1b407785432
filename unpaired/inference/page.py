"""The page of `unpaired serve`: a picture goes in, and a slider and a download come out."""

import tempfile
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from ..data.images import ImageError, read
from ..data.writing import check_writable, write
from ..messages import UserError
from .inputs import check_input_file
from .manner import SCALES
from .outputs import output_name
from .translator import Translator

MOST_PIXELS = 100_000_000
PREVIEW_SIDE, DAY = 1600, 86_400


def page(model: Translator, folder: Path) -> Any:
    """`folder` is gradio's cache, which holds the uploads and the results."""

    def translate(file: str | None, direction: str, scale: Any) -> tuple[Any, str | None]:
        if not file:
            return None, None
        source = Path(file).resolve()
        if not source.is_relative_to(folder):
            raise gr.Error("Upload the picture.", print_exception=False)
        result = Path(tempfile.mkdtemp(dir=folder)) / output_name(Path(source.name))
        try:
            width, height = check_input_file(source)
            if width * height > MOST_PIXELS:
                raise ImageError(f"This page takes up to {MOST_PIXELS / 1e6:g} megapixels.")
            before = read(source)
            try:
                check_writable(before, result)
            except ImageError:
                result = result.with_suffix(".png")
            after = model.translate_picture(before, direction == "reverse", scale=scale)
            write(after, result)
            pair = tuple(picture.to_pil() for picture in (before, after))
            for preview in pair:
                preview.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        except UserError as error:  # gradio shows a message as HTML
            cause = escape(str(error).replace(str(source), source.name))
            raise gr.Error(cause, print_exception=False) from None
        return pair, str(result)

    ways = [("forward", False), ("reverse", True)][: len(model.generators)]
    directions = [(model.recipe.data.title(reverse), name) for name, reverse in ways]
    with gr.Blocks(title="unpaired", analytics_enabled=False, delete_cache=(3600, DAY)) as blocks:
        with gr.Row():
            with gr.Column(scale=1):
                upload = gr.File(label="Picture", height=160)
                direction = gr.Radio(directions, value="forward", label="Direction")
                scale = gr.Radio(
                    list(SCALES),
                    value="trained",
                    label="Scale",
                    info="That of training, or the picture's own",
                )
                download = gr.File(label="Download", interactive=False)
            with gr.Column(scale=3):
                slider = gr.ImageSlider(label="Before and after", interactive=False, max_height=720)
        gr.on(
            [upload.change, direction.input, scale.input],
            translate,
            [upload, direction, scale],
            [slider, download],
            api_name="translate",
            trigger_mode="always_last",
        )
    _refuse_addresses(upload)
    return blocks


def _refuse_addresses(upload: Any) -> None:
    """Given an address in place of a file, gradio would fetch it."""
    usual = upload.async_move_resource_to_block_cache

    async def uploaded(path: str) -> Any:
        if "://" in str(path):
            raise gr.Error("Upload the picture. Addresses are not fetched.", print_exception=False)
        return await usual(path)

    upload.async_move_resource_to_block_cache = uploaded
