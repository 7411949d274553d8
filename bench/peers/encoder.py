"""A transformer encoder as a worker, on one thread. check.go describes the protocol.

A guard's head would add one small matrix product. This has none, so it flags nothing.
"""

import json
import os
import sys

os.environ.update(ORT_DISABLE_TELEMETRY="1", TOKENIZERS_PARALLELISM="false", OPENBLAS_NUM_THREADS="1")

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

WINDOW = 512


def load(folder):
    """Returns a function from a text to its tokens' vectors."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options, providers=["CPUExecutionProvider"])
    with open(f"{folder}/tokenizer.json", encoding="utf-8") as file:
        whole_text = json.load(file) | {"truncation": None, "padding": None}
    tokenizer = Tokenizer.from_str(json.dumps(whole_text))

    def run(ids):
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "positions": np.arange(ids.size)[None] + 2,  # RoBERTa counts from after its padding token.
        }
        return session.run(None, {i.name: inputs[i.name] for i in session.get_inputs()})[0][0]

    def encode(text):
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        return np.concatenate([run(ids[:, start : start + WINDOW]) for start in range(0, ids.size, WINDOW)])

    return encode


if __name__ == "__main__":
    encode = load(sys.argv[1])
    while line := sys.stdin.buffer.readline():
        texts = json.loads(line)
        print("loaded", flush=True)
        sys.stdin.buffer.readline()
        for text in texts:
            assert np.isfinite(encode(text)).all()
        print(0, flush=True)
