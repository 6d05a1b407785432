"""Copies the top-level registry.yaml into the built package. All else is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithCatalogue(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_file("registry.yaml", str(Path(self.build_lib, "unpaired", "registry.yaml")))


setup(cmdclass={"build_py": BuildWithCatalogue})
