"""Random wav2vec 2.0 checkpoints with fairseq's weight names."""

import argparse

import torch
from omegaconf import OmegaConf

CONVOLUTIONS = [(16, 10, 5)] + [(16, 3, 2)] * 4 + [(16, 2, 2)] * 2


def fairseq_weights(large, convolutions=CONVOLUTIONS):
    shapes = {"mask_emb": [32], "encoder.pos_conv.0.bias": [32]}
    shapes |= {"encoder.pos_conv.0.weight_g": [1, 1, 128], "encoder.pos_conv.0.weight_v": [32, 2, 128]}
    width = convolutions[0][0]
    modules = {"layer_norm": [width], "post_extract_proj": [32, width], "encoder.layer_norm": [32]}
    modules |= {"quantizer.weight_proj": [20, width], "project_q": [8, 8], "final_proj": [8, 32]}
    shapes["quantizer.vars"] = [1, 20, 4]
    for index, (channels, kernel, _) in enumerate(convolutions):
        prefix, shape = f"feature_extractor.conv_layers.{index}", [channels, channels if index else 1, kernel]
        if large:
            modules |= {f"{prefix}.0": shape, f"{prefix}.2.1": [channels]}
        else:
            shapes[f"{prefix}.0.weight"] = shape
            modules["feature_extractor.conv_layers.0.2"] = [channels]
    for index in range(2):
        block = {f"self_attn.{name}_proj": [32, 32] for name in ("q", "k", "v", "out")}
        block |= {"self_attn_layer_norm": [32], "fc1": [48, 32], "fc2": [32, 48], "final_layer_norm": [32]}
        modules |= {f"encoder.layers.{index}.{name}": shape for name, shape in block.items()}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    generator = torch.Generator().manual_seed(0)
    return {name: 0.3 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}


def checkpoint(weights, large, layout):
    model = {"encoder_attention_heads": 4, "layer_norm_first": large}
    model["conv_feature_layers"] = "[(16, 10, 5)] + [(16, 3, 2)] * 4 + [(16,2,2)] + [(16,2,2)]"
    config = {"model": model, "task": {"normalize": large}}
    if layout == "namespace":
        return {"model": weights, "cfg": None, "args": argparse.Namespace(**model, normalize=large)}
    if layout == "omegaconf":
        return {"model": weights, "cfg": OmegaConf.create(config)}
    nested = {f"w2v_encoder.w2v_model.{name}": weight for name, weight in weights.items()}
    return {"model": nested | {"w2v_encoder.proj.weight": torch.ones(5, 32)}, "cfg": {"model": {"w2v_args": config}}}
