import sys
from pathlib import Path

if sys.path[0] == str(Path.cwd()):  # `python -m` puts it there, and the `unpaired` script does not
    del sys.path[0]

from .cli import main

main()
