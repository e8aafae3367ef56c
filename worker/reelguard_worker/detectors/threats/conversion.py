"""Turns the published classifier into the two files that the detector loads."""

import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from transformers import AutoTokenizer, BertForSequenceClassification

from reelguard_worker.detectors.threats import THREAT_OUTPUT


class _Scores(torch.nn.Module):
    """Takes texts of one length, so it needs no padding or mask."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.bert, self.classifier = model.bert, model.classifier

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden = self.bert.embeddings(tokens, token_type_ids=torch.zeros_like(tokens))
        pooled = self.bert.pooler(self.bert.encoder(hidden).last_hidden_state)
        return torch.as_tensor(self.classifier(pooled))


def convert(source: Path, target: Path) -> None:
    model = BertForSequenceClassification.from_pretrained(
        source, local_files_only=True, use_safetensors=True, attn_implementation="eager"
    )
    if (model.config.label2id or {}).get("threat") != THREAT_OUTPUT:
        raise ValueError("Its outputs are not those of toxic-bert.")
    tokenizer: Any = AutoTokenizer.from_pretrained(source, local_files_only=True)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    exported: Any = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Scores(model).eval(),
            (torch.ones(2, 8, dtype=torch.int64),),
            exported,
            dynamo=False,
            input_names=["tokens"],
            dynamic_axes={"tokens": {0: "texts", 1: "length"}},
        )
    onnx.save(_with_half_weights(onnx.load_from_string(exported.getvalue())), target / "model.onnx")


def _with_half_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Halves the file. The network still computes at the precision that it is loaded with."""
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) == 2:
            name, half = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model
