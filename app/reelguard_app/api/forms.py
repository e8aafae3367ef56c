"""Parses an upload as it streams in, either as a raw body or as a multipart form."""

from collections.abc import Callable

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from reelguard.errors import InvalidError

MAX_FIELD_BYTES = 64 * 1024
MAX_FIELDS = 32


class RawForm:
    filename = None

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.feed = write

    def fields(self) -> list[tuple[str, str]]:
        return []


class MultipartForm:
    def __init__(self, write: Callable[[bytes], None], boundary: bytes) -> None:
        self._write = write
        self._fields: list[tuple[bytes, bytearray]] = []
        self._filename = b""
        self._header = bytearray()
        self._disposition = b""
        self._in_file = self._has_file = self._ended = False
        self._overhead = 0
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part,
                    "on_part_data": self._on_data,
                    "on_end": self._on_end,
                },
            )
        except FormParserError as error:
            raise _malformed(str(error)) from None

    def feed(self, data: bytes) -> None:
        self._overhead += len(data)
        try:
            self._parser.write(data)
        except FormParserError as error:
            raise _malformed(str(error)) from None
        if self._overhead > MAX_FIELDS * MAX_FIELD_BYTES:
            raise _malformed("too much of it is not the file")

    def fields(self) -> list[tuple[str, str]]:
        if not self._ended:
            raise _malformed("it ends before its closing boundary")
        if not self._has_file:
            raise InvalidError("no_file", "The form has no field named 'file'.")
        try:
            return [(name.decode(), value.decode()) for name, value in self._fields]
        except UnicodeDecodeError:
            raise _malformed("its fields are not UTF-8") from None

    @property
    def filename(self) -> str | None:
        return self._filename.decode(errors="replace") or None

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        name = b"content-disposition"
        if self._header.lower().startswith(name):
            self._disposition = bytes(self._header[len(name) :])
        self._header.clear()

    def _on_part(self) -> None:
        _, options = parse_options_header(self._disposition)
        name, self._disposition = options.get(b"name", b""), b""
        self._in_file = name == b"file"
        if self._in_file and self._has_file:
            raise InvalidError("several_files", "A job takes one file. Send each on its own.")
        if self._in_file:
            self._has_file, self._filename = True, options.get(b"filename", b"")
        elif b"filename" in options and name != b"metadata":
            message = f"Send the video in the field 'file', not {name.decode(errors='replace')!r}."
            raise InvalidError("no_file", message)
        elif len(self._fields) < MAX_FIELDS:
            self._fields.append((name, bytearray()))
        else:
            raise _malformed(f"it has more than {MAX_FIELDS} fields")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._overhead -= end - start
            self._write(data[start:end])
            return
        name, value = self._fields[-1]
        value += data[start:end]
        if len(value) > MAX_FIELD_BYTES:
            field = name.decode(errors="replace")
            raise _malformed(f"{field!r} is over the limit of {MAX_FIELD_BYTES} bytes for a field")

    def _on_end(self) -> None:
        self._ended = True


def is_multipart(content_type: str) -> bool:
    """curl labels a raw body as a URL-encoded form, so only a multipart label is believed."""
    kind, options = parse_options_header(content_type)
    return kind.lower() == b"multipart/form-data" and b"boundary" in options


def open_form(content_type: str, write: Callable[[bytes], None]) -> RawForm | MultipartForm:
    if is_multipart(content_type):
        return MultipartForm(write, parse_options_header(content_type)[1][b"boundary"])
    return RawForm(write)


def _malformed(why: str) -> InvalidError:
    return InvalidError("invalid_form", f"The multipart form can't be read: {why}.")
