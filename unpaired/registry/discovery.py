"""Filling a registry: bundled plugins, installed ones, then those that the user names."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import Distribution, distributions
from os import PathLike
from pathlib import Path
from types import ModuleType

import pluggy

from ..files import digest
from ..messages import UserError, described, say, unknown
from . import hooks
from .catalogue import BundledCatalogue, Catalogue
from .documents import read_settings
from .tables import Registry


def load_registry(
    plugins: Iterable[str | PathLike[str] | object] = (),
    catalogues: Iterable[str | PathLike[str]] = (),
) -> Registry:
    """A registry of all that is installed, plus `plugins` and `catalogues`.

    A plugin is a Python file, or any object with hook implementations. A catalogue is a file in
    the form of registry.yaml, whose entries override others of the same name. A fault in an
    installed plugin is reported, and one in a plugin that is named here is an error.
    """
    registry = Registry()
    bundled = BundledCatalogue.checked(read_settings(_bundled_catalogue()), "registry.yaml")
    _add_catalogue(registry, bundled, "unpaired")
    for module in bundled.plugins:
        _add_plugin(registry, partial(importlib.import_module, module), module, say)
    for package in _installed():
        registry.versions[package.name] = package.version
        for point in package.entry_points.select(group="unpaired"):
            _add_plugin(registry, point.load, package.name, say)
    for plugin in [plugins] if isinstance(plugins, str | PathLike) else plugins:
        if isinstance(plugin, str | PathLike):
            file = Path(plugin).expanduser()
            _add_plugin(registry, partial(_import_file, file), str(file), _refuse)
            registry.versions[str(file)] = digest(file)[:8]
            registry.files[0].append(str(file))
        else:
            name = getattr(plugin, "__name__", type(plugin).__name__)
            _add_plugin(registry, partial(lambda given: given, plugin), name, _refuse)
    for place in [catalogues] if isinstance(catalogues, str | PathLike) else catalogues:
        file = Path(place).expanduser()
        _add_catalogue(registry, _read_catalogue(file), str(file), override=True)
        registry.files[1].append(str(file))
    return registry


def _installed() -> list[Distribution]:
    """In alphabetical order. What merely lies in the working directory is not installed."""
    path = [x for n, x in enumerate(sys.path) if x and not (n == 0 and Path(x) == Path.cwd())]
    found = [x for x in distributions(path=path) if x.entry_points.select(group="unpaired")]
    first = {package.name: package for package in reversed(found)}
    return [first[name] for name in sorted(first)]


def _bundled_catalogue() -> Path:
    """A wheel has the catalogue inside the package; a checkout has it beside the package."""
    package = Path(__file__).parents[1]
    inside = package / "registry.yaml"
    return inside if inside.exists() else package.parent / "registry.yaml"


def _read_catalogue(path: Path) -> Catalogue:
    return Catalogue.checked(read_settings(path), str(path))


def _add_catalogue(
    registry: Registry, catalogue: Catalogue, origin: str, *, override: bool = False
) -> None:
    for kind in Catalogue.model_fields:
        for name, entry in getattr(catalogue, kind).items():
            registry.tables[kind].add(name, entry, origin, override=override)


def _add_plugin(
    registry: Registry, load: Callable[[], object], origin: str, report: Callable[[str], None]
) -> None:
    """Call one plugin's hooks. Once it is loaded, a fault costs only that hook or that name."""
    faults = []

    @contextmanager
    def noting(cause: str = "") -> Iterator[None]:
        try:
            yield
        except (UserError, pluggy.PluginValidationError) as error:
            faults.append(" ".join(str(error).split()))
        except (Exception, SystemExit) as error:
            faults.append(f"{cause}{described(error)}")

    def register(kind: str, name: str, target: hooks.Target, summary: str = "") -> None:
        with noting():
            registry.add(kind, name, target, summary, origin=origin)

    def catalogue(path: Path) -> None:
        _add_catalogue(registry, _read_catalogue(Path(path)), origin)

    manager = pluggy.PluginManager("unpaired")
    manager.add_hookspecs(hooks)
    known = list(vars(manager.hook))
    with noting("it failed to import: "):
        manager.register(plugin := load())
        if not manager.get_hookcallers(plugin):
            raise UserError("nothing in it is marked with @hookimpl")
        for name, hook in vars(manager.hook).items():
            with noting(f"{name} raised "):
                if name not in known:
                    raise UserError(unknown("hook", name, known))
                if hasattr(plugin, name) and not hook.get_hookimpls():
                    raise UserError(f"{name} is not marked with @hookimpl")
                kind = name.removeprefix("register_")
                hook(register=catalogue if kind == "catalogue" else partial(register, kind))
    if faults:
        report(f"In the plugin {origin}: {'; '.join(faults)}")


def _refuse(message: str) -> None:
    raise UserError(message)


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"unpaired_file_{path.stem}", path)
    if not path.is_file() or spec is None:
        raise UserError("it is not a Python file. Check the path.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Python's cache of bytecode would miss an edit made within a second of the last.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
