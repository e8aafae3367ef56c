"""The base and the units of every value that is stored or sent."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

# Milliseconds and thousandths: what is judged fresh then equals what is judged from storage.
Rounded = Annotated[float, AfterValidator(lambda value: round(value, 3))]
# Left, top, width and height, as fractions of the displayed picture.
Box = tuple[Rounded, Rounded, Rounded, Rounded]
WHOLE_PICTURE: Box = (0.0, 0.0, 1.0, 1.0)


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


def clock_time(seconds: float) -> str:
    """Write a time as a player shows it: 0:12, or 1:02:03."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"
