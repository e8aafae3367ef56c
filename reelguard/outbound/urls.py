"""URLs that callers give."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field


def _http(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("not an http or https URL")
    return url


# Kept exactly as given: tidying a presigned link would spoil its signature.
Url = Annotated[str, Field(max_length=8192, pattern=r"^[^\x00-\x1f\x7f]+$"), AfterValidator(_http)]


def redact_url(url: str) -> str:
    """The URL without its query and password, which are the secret parts."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
