"""Commands are found by the names of their modules, so that there is no list of them to keep up."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from starspy.cli.grammar import Command


def command_names(package: ModuleType) -> list[str]:
    """Return the names of a package's commands and groups: those in its `LISTED_FIRST`, then the rest by name."""
    from pkgutil import iter_modules  # Only help, completion and mistakes need the list.

    found = sorted(module.name for module in iter_modules(package.__path__) if _is_command_name(module.name))
    return list(dict.fromkeys([*getattr(package, "LISTED_FIRST", ()), *found]))


def import_command(package: ModuleType, name: str) -> ModuleType | None:
    """Import the module of a command or the package of a group. Return None if there is none of that name."""
    path = f"{package.__name__}.{name}"
    return import_module(path) if _is_command_name(name) and find_spec(path) else None


def is_group(module: ModuleType) -> bool:
    """Return whether the module is a package, and so a group of commands."""
    return hasattr(module, "__path__")


def all_commands(package: ModuleType, prefix: str = "") -> Iterator[tuple[str, Command]]:
    """Import every command under a package, and yield it with its name as one types it, such as "lm train"."""
    for name in command_names(package):
        module = import_module(f"{package.__name__}.{name}")
        if is_group(module):
            yield from all_commands(module, f"{prefix}{name} ")
        else:
            yield prefix + name, module.COMMAND


def _is_command_name(name: str) -> bool:
    return name.isidentifier() and not name.startswith("_")
