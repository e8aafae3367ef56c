"""Reading the TOML files that people write: policies and recipes."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reelguard.errors import InvalidError


def parse_toml(toml: bytes, kind: str) -> dict[str, Any]:
    try:
        return tomllib.loads(toml.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidError(f"invalid_{kind}", f"The {kind} must be saved as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidError(f"invalid_{kind}", f"The {kind} is not valid TOML: {error}") from None


def read_named_file(name: str, kind: str, built_in: Iterable[str]) -> bytes:
    try:
        return Path(name).read_bytes()
    except OSError as error:
        raise InvalidError(
            f"unknown_{kind}",
            f"{name!r} is not a built-in {kind} ({', '.join(built_in)}) "
            f"or a file that can be read ({error.strerror}).",
        ) from None
