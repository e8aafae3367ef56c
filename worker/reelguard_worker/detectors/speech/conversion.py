"""Converts the publisher's Whisper for CTranslate2, with 8-bit weights."""

import shutil
from pathlib import Path

from ctranslate2.converters import TransformersConverter


def convert(source: Path, target: Path) -> None:
    # Without these the loader would fall back to a pickle, which can run code.
    if not any(source.glob("model*.safetensors")):
        raise ValueError("It has no model.safetensors.")
    TransformersConverter(str(source)).convert(str(target), quantization="int8", force=True)
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
