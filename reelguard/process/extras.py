"""Checks that the optional torch extra is installed."""

from importlib.util import find_spec

from reelguard.errors import InvalidError


def require_torch(purpose: str) -> None:
    if not all(map(find_spec, ("torch", "timm", "sklearn", "onnx", "jinja2"))):
        message = f"{purpose} needs the torch extra. In Reelguard's folder: pip install '.[torch]'"
        raise InvalidError("needs_torch", message)
