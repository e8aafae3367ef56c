"""The option and the error handling that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from reelguard.errors import ReelguardError

DataDir = Annotated[
    Path | None, typer.Option(help="Where records and uploads are kept.", show_default="./data")
]


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except (ReelguardError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
