"""Merges an adapter's weights into a base model and writes it as an int8 CTranslate2 model."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec

from pipeline.guard.encoder.adapter import Weights, to_int8
from pipeline.guard.encoder.checkpoint import PROJECTIONS, Checkpoint
from pipeline.guard.encoder.tokens import Role

_ROWS_AT_ONCE = 8192


def convert(base: Path, weights: Weights | None, target: Path) -> None:
    checkpoint = Checkpoint(base, weights.centres if weights else None)
    encoder = transformer_spec.TransformerEncoderSpec(
        checkpoint.depth,
        checkpoint.config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    _fill_embeddings(encoder, checkpoint, weights)
    for index, layer in enumerate(encoder.layer):
        _fill_layer(layer, index, checkpoint, weights)
    norms = [block.layer_norm for layer in encoder.layer for block in (layer.self_attention, layer.ffn)]
    for norm, values in zip([encoder.layernorm_embedding, *norms], checkpoint.norms(), strict=True):
        norm.gamma, norm.beta = values

    model = transformer_spec.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = checkpoint.config["layer_norm_eps"]
    # The model is fed ids, so the vocabulary only has to be the right size.
    model.config.unk_token = "0"
    model.register_vocabulary(list(map(str, range(checkpoint.config["vocab_size"]))))
    model.validate()
    model.save(str(target))


def _fill_embeddings(encoder: Any, checkpoint: Checkpoint, weights: Weights | None) -> None:
    size, width = checkpoint.config["vocab_size"], checkpoint.config["hidden_size"]
    words, roles = encoder.embeddings
    words.weight, words.weight_scale = np.empty((size, width), np.int8), np.empty(size, np.float32)
    for first in range(0, size, _ROWS_AT_ONCE):
        rows = slice(first, min(first + _ROWS_AT_ONCE, size))
        block = checkpoint.tensor("embeddings.word_embeddings.weight", rows)
        words.weight[rows], words.weight_scale[rows] = to_int8(block)
    learnt = weights.tensors["roles"] if weights else np.zeros((len(Role), width), np.float32)
    roles.weight, roles.weight_scale = to_int8(learnt)

    encoder.position_encodings.encodings = checkpoint.positions()
    encoder.scale_embeddings = False


def _fill_layer(layer: Any, index: int, checkpoint: Checkpoint, weights: Weights | None) -> None:
    linears = (*layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_1)
    for name, linear in zip(PROJECTIONS, linears, strict=True):
        weight, linear.bias = checkpoint.projection(index, name)
        if weights:
            weight += weights.weight_change(index, name)
        linear.weight, linear.weight_scale = to_int8(weight)
