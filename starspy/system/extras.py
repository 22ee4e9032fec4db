"""Optional dependencies are imported here, so that a missing one gives a helpful message."""

from importlib import import_module
from typing import Any

from starspy.errors import StarspyError


def require(module: str, extra: str, purpose: str) -> Any:
    """Import and return the module, or raise an error that says that `purpose` needs it and how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.split(".")[0].replace("sklearn", "scikit-learn")
        raise StarspyError(
            f"{purpose} needs {package}; install starspy's {extra} extra: "
            f"pip install '.[{extra}]' in its source folder, or pip install {package}"
        ) from error
