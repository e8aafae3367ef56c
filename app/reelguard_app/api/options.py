"""A new job's options, from a query, a form's fields or a JSON body."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from reelguard.errors import InvalidError, describe
from reelguard.jobs.schemas import JobOptions
from reelguard.outbound.urls import Url

Model = TypeVar("Model", bound=BaseModel)


class UrlJob(JobOptions):
    url: Url
    """Fetched when the job starts."""


def read_options(given: Iterable[tuple[str, str]], filename: str | None = None) -> JobOptions:
    return validated(JobOptions, {"filename": filename} | _values(given))


def read_url_job(query: Iterable[tuple[str, str]], body: bytes) -> UrlJob:
    values = _values(query)
    for name, value in _json(body, "the body").items():
        _put(values, name, value)
    return validated(UrlJob, values)


def submission_schema() -> dict[str, Any]:
    """Describe a new job for OpenAPI. FastAPI can't see a body that the route reads itself."""
    as_json = UrlJob.model_json_schema()
    del as_json["$defs"]
    as_json["properties"]["metadata"]["additionalProperties"] = True
    url = "https://videos.example/week-3.mp4?signature=..."
    as_json["examples"] = [{"url": url, "priority": "low"}]
    options = {name: part for name, part in as_json["properties"].items() if name != "url"}
    about = options["metadata"]["description"]
    options["metadata"] = {"type": "string", "description": about, "examples": ['{"room": "B12"}']}
    video = {"type": "string", "format": "binary"}
    form = {"type": "object", "required": ["file"], "properties": {"file": video, **options}}
    forms = {
        "application/octet-stream": video,
        "multipart/form-data": form,
        "application/json": as_json,
    }
    return {
        "parameters": [{"name": n, "in": "query", "schema": s} for n, s in options.items()],
        "requestBody": {"required": True, "content": {t: {"schema": s} for t, s in forms.items()}},
    }


def _values(given: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    # A browser's form sends the fields that were left blank too.
    for name, value in ((name, value) for name, value in given if value):
        _put(values, name, _json(value, name) if name == "metadata" else value)
    return values


def _put(values: dict[str, Any], name: str, value: Any) -> None:
    if values.setdefault(name, value) != value:
        raise InvalidError("invalid_request", f"{name}: given twice, with different values")


def _json(text: str | bytes, what: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidError("invalid_request", f"{what}: not valid JSON ({error})") from None


def validated(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidError("invalid_request", describe(error.errors())) from None
