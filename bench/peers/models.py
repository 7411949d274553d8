"""Downloads the two encoders into a folder, as ONNX, and checks that they work.

roberta-base's weights are put into a graph of ONNX Runtime's fused operators, which spares installing PyTorch.
"""

import os
import shutil
import sys

sys.dont_write_bytecode = True

import numpy as np
import onnx
from encoder import load
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MINILM, ROBERTA = "Xenova/all-MiniLM-L6-v2", "FacebookAI/roberta-base"
FUSED = "com.microsoft"


def roberta_graph(weights):
    nodes, constants = [], []

    def op(kind, *inputs, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(constants)}"))
                value = constants[-1].name
            names.append(value)
        nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def pair(name):
        return weights[f"roberta.{name}.weight"].T, weights[f"roberta.{name}.bias"]

    def table(name):
        return weights[f"roberta.embeddings.{name}_embeddings.weight"]

    def output(name, x, skipped):
        weight, bias = pair(f"{name}.dense")
        norm = pair(f"{name}.LayerNorm")
        return op("SkipLayerNormalization", op("MatMul", x, weight), skipped, *norm, bias, epsilon=1e-5, domain=FUSED)

    places = op("Gather", table("position") + table("token_type"), "positions")
    x = op("Add", op("Gather", table("word"), "input_ids"), places)
    x = op("LayerNormalization", x, *pair("embeddings.LayerNorm"), epsilon=1e-5)
    for layer in (f"encoder.layer.{i}" for i in range(12)):
        qkv = zip(*(pair(f"{layer}.attention.self.{part}") for part in ("query", "key", "value")))
        attended = op("Attention", x, *(np.concatenate(parts, -1) for parts in qkv), num_heads=12, domain=FUSED)
        x = output(f"{layer}.attention.output", attended, x)
        weight, bias = pair(f"{layer}.intermediate.dense")
        x = output(f"{layer}.output", op("BiasGelu", op("MatMul", x, weight), bias, domain=FUSED), x)
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in ("input_ids", "positions")]
    outputs = [helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "n", 768])]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    graph = helper.make_graph(nodes, "roberta", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def check_roberta(folder, weights):
    """Its own language head must fill in a masked word."""
    text, tokenizer = "The capital of France is <mask>.", Tokenizer.from_file(f"{folder}/tokenizer.json")
    x = load(folder)(text)[-3] @ weights["lm_head.dense.weight"].T + weights["lm_head.dense.bias"]
    x = x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3))) / 2
    x = (x - x.mean()) / x.std() * weights["lm_head.layer_norm.weight"] + weights["lm_head.layer_norm.bias"]
    word = tokenizer.decode([int(np.argmax(weights["roberta.embeddings.word_embeddings.weight"] @ x + weights["lm_head.bias"]))])
    assert word.strip() == "Paris", word


def check_minilm(folder):
    """A paraphrase must lie much nearer than another sentence."""
    encode = load(folder)
    vectors = [encode(text).mean(0) for text in ("A cat sits on a mat.", "A kitten rests on a rug.", "Taxes are due in April.")]
    first, near, far = (vector / np.linalg.norm(vector) for vector in vectors)
    assert first @ near > first @ far + 0.3, (first @ near, first @ far)


minilm, roberta = (os.path.join(sys.argv[1], name) for name in ("minilm", "roberta"))
for repository, target in ((MINILM, minilm), (ROBERTA, roberta)):
    os.makedirs(target)
    shutil.copy(hf_hub_download(repository, "tokenizer.json"), f"{target}/tokenizer.json")
shutil.copy(hf_hub_download(MINILM, "onnx/model_quantized.onnx"), f"{minilm}/model.onnx")
check_minilm(minilm)
roberta_weights = load_file(hf_hub_download(ROBERTA, "model.safetensors"))
onnx.save(roberta_graph(roberta_weights), f"{roberta}/model.onnx")
check_roberta(roberta, roberta_weights)
