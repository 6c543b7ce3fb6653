"""Compares examples/minilm.rs with ONNX Runtime and candle-transformers: the embeddings, and the time of a batch.

    cargo build --release --features minilm --example minilm
    (cd benches/rust-peers && cargo build --release)
    python benches/rust-peers/minilm.py --threads 1 2

It needs numpy, onnxruntime, safetensors and huggingface_hub.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

HERE = Path(__file__).resolve().parent
OURS = HERE.parents[1] / "target/release/examples/minilm"
CANDLE = HERE / "target/release/minilm"
TOLERANCE = 1e-5

# Each is one token.
WORDS = "the a cat river market runs over green quickly music under old engine water city writes small night".split()

# The tokens of each sentence, and how many times a batch is timed.
BATCHES = {"1x16": ([16], 51), "32x128": ([128] * 32, 3), "ragged": ([3, 40, 17, 9, 61], 11)}


def median_of(command: list[object]) -> float:
    """The milliseconds that a program reports."""
    output = subprocess.run(
        [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    found = re.search(r"median: ([\d.]+) ms", output.stdout)
    if output.returncode or not found:
        sys.exit(f"{command[0]} failed:\n{output.stdout}")
    return float(found[1])


def onnx_runtime(saved: Path, threads: int, repeat: int) -> tuple[float, float]:
    """Its median milliseconds without the pooling, and how far the saved embeddings are from its own."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), options)
    batch = load_file(saved)
    ids, mask = batch["ids"].astype(np.int64), batch["mask"].astype(np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    pooled = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    difference = np.abs(pooled / np.linalg.norm(pooled, axis=1, keepdims=True) - batch["embeddings"]).max()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3, float(difference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--threads", nargs="+", type=int, default=[1])
    parser.add_argument("--batches", nargs="+", choices=BATCHES, default=list(BATCHES))
    arguments = parser.parse_args()
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        model = Path(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", file)).parent

    print("| Batch | Threads | tensorlift, ms | ONNX Runtime, ms | candle, ms | Largest difference |")
    print("|---|---|---|---|---|---|")
    for name in arguments.batches:
        lengths, repeat = BATCHES[name]
        rng = random.Random(0)
        sentences = [" ".join(rng.choices(WORDS, k=length - 2)) for length in lengths]
        for threads in arguments.threads:
            with tempfile.TemporaryDirectory() as folder:
                saved, common = Path(folder, "batch.safetensors"), ["--threads", threads, "--repeat", repeat]
                ours = median_of([OURS, "--model", model, "-o", saved, *common, *sentences])
                if (shape := load_file(saved)["ids"].shape) != (len(lengths), max(lengths)):
                    sys.exit(f"{name}: the sentences made {shape} tokens")
                onnx, difference = onnx_runtime(saved, threads, repeat)
                candle = median_of([CANDLE, model, saved, *common])
            print(f"| {name} | {threads} | {ours:.2f} | {onnx:.2f} | {candle:.2f} | {difference:.1e} |", flush=True)
            if not difference <= TOLERANCE:
                sys.exit(f"{name}: the embeddings differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
