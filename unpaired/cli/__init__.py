"""The `unpaired` command. Each command imports the engine when it runs, so --help is quick."""

import io
import signal
import sys

import typer

from ..messages import UserError
from . import (
    ablate,
    compare,
    convert,
    evaluate,
    listing,
    new_plugin,
    resume,
    run,
    serve,
    show,
    study,
    translate,
)

app = typer.Typer(
    help="Give it two folders of pictures, and it learns to turn one kind into the other.",
    epilog="Try: unpaired run dlpgan --task demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run", help="Train a model. The identical command resumes it.")(run.run)
app.command("resume")(resume.resume)
app.command("translate")(translate.translate)
app.command("evaluate")(evaluate.evaluate)
app.command("score")(evaluate.score)
app.command("compare")(compare.compare)
app.command("ablate")(ablate.ablate)
app.command("study")(study.study)
app.command("serve")(serve.serve)
app.command("import")(convert.import_model)
app.command("export")(convert.export)
app.command("fetch", help="Download all that a run and its scores need. Takes run's arguments.")(
    run.run
)
app.command("list")(listing.list_names)
app.command("show")(show.show)
app.command("new-plugin")(new_plugin.new_plugin)


def main() -> None:
    """Exit with 0 when done, 2 for the user's mistake, and 1 for anything else."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file name need not be valid text
        encoding = "utf-8" if sys.platform == "win32" else None  # or a pipe gets a code page
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    if sys.platform != "win32":  # it asks for a checkpoint, and before the first step would kill
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    try:
        app(prog_name="unpaired")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
