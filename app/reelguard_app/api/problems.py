"""Every error as an RFC 9457 document with a stable code."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import ConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from reelguard import errors
from reelguard.values import Value

MEDIA_TYPE = "application/problem+json"


_EXAMPLE: dict[str, Any] = {"type": "about:blank", "title": "Not Found", "status": 404}
_EXAMPLE |= {"code": "job_not_found", "detail": "There is no such job."}


class Problem(Value):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


class HttpError(errors.ReelguardError):
    """An error that carries its own HTTP status and headers."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(code, message)
        self.status, self.headers = status, headers


_STATUSES = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.HeldError: 409,
    errors.TooLargeError: 413,
    errors.DiskFullError: 507,
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's error responses, for the OpenAPI document."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses}


def answer_with_problems(app: FastAPI) -> None:
    known = (errors.ReelguardError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*known, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, raised: Exception) -> Response:
    error = as_http_error(raised)
    # The message may quote the caller's text, and JSON allows half of a surrogate pair in it.
    detail, title = error.message.encode(errors="replace").decode(), HTTPStatus(error.status).phrase
    problem = Problem(title=title, status=error.status, code=error.code, detail=detail)
    return Response(problem.model_dump_json(), error.status, error.headers, MEDIA_TYPE)


def as_http_error(error: Exception) -> HttpError:
    match error:
        case HttpError():
            return error
        case errors.UnavailableError():
            return HttpError(503, error.code, error.message, {"Retry-After": "2"})
        case errors.ReelguardError():
            return HttpError(_STATUSES.get(type(error), 422), error.code, error.message)
        case RequestValidationError() if isinstance(error.body, bytes):
            message = "Send the body as JSON, with Content-Type: application/json."
            return HttpError(415, "not_json", message)
        case RequestValidationError():
            return HttpError(422, "invalid_request", errors.describe(error.errors()))
        case HTTPException(status_code=413):
            return HttpError(413, "too_large", error.detail)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return HttpError(error.status_code, code, error.detail, error.headers)
        case ClientDisconnect():
            return HttpError(400, "upload_interrupted", "The connection closed during the upload.")
    return HttpError(500, "internal_error", "The server met an error of its own: see its log.")
