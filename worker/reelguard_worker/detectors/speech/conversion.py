"""Converts the publisher's Whisper: for CTranslate2 in 8 bits, and its encoder for OpenVINO."""

import shutil
import warnings
from pathlib import Path

import torch
from ctranslate2.converters import TransformersConverter
from transformers import WhisperModel


def convert(source: Path, target: Path) -> None:
    # This comes first because it refuses a pickle, which can run code when it is loaded.
    encoder = WhisperModel.from_pretrained(
        source, use_safetensors=True, dtype=torch.float32, attn_implementation="eager"
    ).encoder
    TransformersConverter(str(source)).convert(str(target), quantization="int8", force=True)
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    spectrogram = torch.zeros(1, encoder.num_mel_bins, 2 * encoder.max_source_positions)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(encoder, (spectrogram,), str(target / "encoder.onnx"), dynamo=False)
