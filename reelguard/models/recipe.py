"""Recipes: which streams, backbones and head make a model, and how each is trained."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import filter as matching
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from reelguard.chunks import Need
from reelguard.errors import InvalidError, describe
from reelguard.evidence import FUSED, Sampling
from reelguard.files.toml import parse_toml, read_named_file
from reelguard.values import Value

Input = Literal["picture", "vectors", "flow", "early-grey", "early-colour", "sound"]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
_FOLDER = files("reelguard.models") / "recipes"


def needs_of(inputs: Collection[Input]) -> tuple[Need, ...]:
    seen = set(inputs) - {"sound"}
    needs: dict[Need, object] = {
        "ticks": seen,
        "motion": seen - {"picture"},
        "sound": "sound" in inputs,
    }
    return tuple(need for need, wanted in needs.items() if wanted)


class Schedule(Value):
    """The rate at each step is rate * (1 - step / steps) ** power."""

    optimiser: Literal["adam", "sgd"] = "adam"
    rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0, ge=0)
    power: float = Field(0, ge=0)
    epochs: int = Field(30, ge=1)
    batch: int = Field(32, ge=2)


class Stream(Value):
    input: Input
    backbone: str = "googlenet"
    """googlenet, inception_v3, alexnet, vgg16, vggish, or timm/NAME."""
    width: float = Field(1, gt=0, le=1)
    """Narrows VGGish, which must then be trained from scratch."""
    pretrained: bool = True
    tuning: Schedule | None = None
    """How pretrained weights are fine-tuned. With none, they stay frozen."""
    scratch: Schedule = Schedule(power=1, weight_decay=0.01)
    """How the backbone is trained when it is not pretrained."""
    mix_flow: bool = False
    """Train on vectors and optical flow at random, so that one network serves every codec."""
    augment: bool = False
    """Shift each training input at random."""
    pca: int | None = Field(None, ge=1)
    standardise: bool = False

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        known = ("googlenet", "inception_v3", "alexnet", "vgg16", "vggish")
        if self.backbone not in known and not self.backbone.startswith("timm/"):
            choices = f"{', '.join(known)} or timm/NAME"
            raise ValueError(f"the backbone {self.backbone!r} is not {choices}")
        if (self.input == "sound") != (self.backbone == "vggish"):
            raise ValueError("sound goes with the vggish backbone, and vggish with sound")
        if self.width != 1 and self.backbone != "vggish":
            raise ValueError("only vggish has a width")
        if self.pretrained and (self.width != 1 or self.input == "early-colour"):
            raise ValueError("no published weights fit this stream: set pretrained = false")
        if self.mix_flow and self.input != "vectors":
            raise ValueError("mix_flow is for a stream of vectors")
        return self

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The kinds of input that it is trained on. In serving it gets the first."""
        return (self.input, "flow") if self.mix_flow else (self.input,)


class Geometry(Value):
    """How pictures and motion are prepared for a network."""

    size: int = Field(224, ge=32, le=1024)
    framing: Literal["letterbox", "crop"] = "letterbox"
    motion_range: float = Field(1, gt=0)
    """The speed, in picture heights a second, that is white on a motion map."""

    @property
    def sampling(self) -> Sampling:
        return Sampling(size=self.size, centre_crop=self.framing == "crop")


class Head(Value):
    kind: Literal["lstm", "linear-svm", "rbf-svm", "knn", "mlp"]
    fusion: Literal["mid", "late"] = "mid"
    pooling: Literal["top", "mean", "last", "statistics"] = "mean"
    """An LSTM pools its scores: top, mean or last. Other heads pool their input first."""
    top: int = Field(3, ge=1)
    units: tuple[Annotated[int, Field(ge=1)], ...] = Field((10, 10), min_length=1)
    """The size of each layer of an LSTM or MLP."""
    dropout: float = Field(0, ge=0, lt=1)
    drop_streams: float = Field(0, ge=0, lt=1)
    splice: float = Field(0, ge=0, le=0.9)
    """The chance of putting a safe video before a training video, so that onsets are learnt."""
    recall_weight: float = Field(1, gt=0)
    neighbours: int = Field(5, ge=1)
    calibrate: bool = True
    schedule: Schedule = Schedule(batch=20)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        allowed = ("top", "mean", "last") if self.kind == "lstm" else ("mean", "statistics")
        if self.pooling not in allowed:
            raise ValueError(f"{self.kind} pools by {' or '.join(allowed)}, not {self.pooling}")
        if self.kind == "lstm" and len(set(self.units)) > 1:
            raise ValueError("an LSTM's layers must have the same units")
        if self.kind != "lstm" and (self.drop_streams or self.splice):
            raise ValueError("only an LSTM takes drop_streams or splice")
        if self.kind == "knn" and self.recall_weight != 1:
            raise ValueError("knn has no loss to weigh")
        return self


class Recipe(Geometry):
    name: Name
    description: str = ""
    protocol: str = "5x2"
    """What `evaluate` uses unless it is told otherwise."""
    streams: dict[Name, Stream] = Field(min_length=1)
    head: Head

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if FUSED in self.streams:
            raise ValueError(f"a stream can't be named {FUSED}")
        return self

    @property
    def geometry(self) -> Geometry:
        return Geometry(size=self.size, framing=self.framing, motion_range=self.motion_range)


def built_in_recipes() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _FOLDER.iterdir())


def load_recipes(
    patterns: Iterable[str], changes: Sequence[str], from_scratch: bool
) -> list[Recipe]:
    """A pattern is a file, a built-in name, or several of those as in perez-*."""
    names = [n for pattern in patterns for n in matching(built_in_recipes(), pattern) or [pattern]]
    return [load_recipe(name, changes, from_scratch) for name in dict.fromkeys(names)]


def load_recipe(
    name_or_file: str, changes: Sequence[str] = (), from_scratch: bool = False
) -> Recipe:
    """Each change is KEY=VALUE, where a * in the dotted key stands for every stream."""
    document = _read(name_or_file)
    for change in (*changes, *["streams.*.pretrained=false"] * from_scratch):
        key, equals, text = change.partition("=")
        if not equals:
            raise InvalidError("invalid_recipe", f"--set takes KEY=VALUE, not {change!r}.")
        value: Any = text.strip()
        with suppress(InvalidError):
            value = parse_toml(f"value = {text}".encode(), "recipe")["value"]
        _set(document, key.strip().split("."), value)
    # A stream that is set to false is left out.
    if isinstance(streams := document.get("streams"), dict):
        document["streams"] = {name: part for name, part in streams.items() if part is not False}
    try:
        return Recipe.model_validate(document)
    except ValidationError as error:
        message = f"{name_or_file}: {describe(error.errors())}"
        raise InvalidError("invalid_recipe", message) from None


def _read(name_or_file: str) -> dict[str, Any]:
    built_in = built_in_recipes()
    if name_or_file in built_in:
        toml = (_FOLDER / f"{name_or_file}.toml").read_bytes()
    else:
        toml = read_named_file(name_or_file, "recipe", built_in)
    document = parse_toml(toml, "recipe")
    document.setdefault("name", Path(name_or_file).stem.replace(" ", "-"))
    base = document.pop("extends", None)
    if base is not None and base not in built_in:
        raise InvalidError("invalid_recipe", f"extends: {base!r} is not a built-in recipe.")
    return _merge(_read(base), document) if base else document


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        base[key] = _merge(base[key], value) if both else value
    return base


def _set(table: dict[str, Any], path: list[str], value: Any) -> None:
    for key in list(table) if path[0] == "*" else path[:1]:
        if len(path) == 1:
            table[key] = value
        elif isinstance(inner := table.setdefault(key, {}), dict):
            _set(inner, path[1:], value)
        elif path[0] != "*":
            raise InvalidError("invalid_recipe", f"--set: {key} has no {path[1]} inside it.")
