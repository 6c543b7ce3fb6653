"""Fills `fuzz/corpus` with first inputs for `files` and `text`, and writes a dictionary for each."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "fuzz" / "corpus"
DTYPES = {"BOOL": "?", "U8": "u1", "I16": "<i2", "F16": "<f2", "F32": ">f4", "U64": ">u8", "F64": "<f8"}
EDGES = [str(2**bits + step) for bits in (7, 8, 31, 32, 59, 63, 64) for step in (-1, 0)]


def files() -> Iterator[bytes]:
    """Files as NumPy writes them, and the short forms that the `files` target completes."""
    for name, code in DTYPES.items():
        matrix = np.arange(6).astype(code).reshape(2, 3)
        for array in (matrix, matrix.T, matrix[:0], matrix[0, 0, ...]):
            npy, stored, deflated = io.BytesIO(), io.BytesIO(), io.BytesIO()
            np.save(npy, array)
            np.savez(stored, a=array, b=matrix)
            np.savez_compressed(deflated, a=array)
            yield from (npy.getvalue(), stored.getvalue(), deflated.getvalue())
            yield from (letter + npy.getvalue()[10:] for letter in (b"N", b"Z"))
            entry = {"dtype": name, "shape": array.shape, "data_offsets": [0, array.nbytes]}
            header = json.dumps({"__metadata__": {"format": "np"}, "a": entry, "b.0": entry})
            yield b"S" + header.encode() + b"\n" + array.tobytes()


def read(pattern: str) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(ROOT.glob(pattern)))


def programs() -> list[str]:
    """The programs in the language's tests and in its manual."""
    tests = read("tests/lang/*.rs")
    tables = re.findall(r'^ +"?(.+) => ', tests, re.MULTILINE)
    return tables + re.findall(r'\("(.+?)",', tests) + re.findall(r">>> (.+)", read("docs/language.md"))


def write(target: str, inputs: Iterable[bytes], words: Iterable[str]) -> None:
    (CORPUS / target).mkdir(parents=True, exist_ok=True)
    for index, data in enumerate(inputs):
        (CORPUS / target / f"seed-{index}").write_bytes(data)
    lines = ('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in sorted({*words, *EDGES}))
    (CORPUS / f"{target}.dict").write_text("".join(lines), encoding="ascii")


def main() -> None:
    write("files", files(), [*DTYPES, "BF16", "True", "False", ", 0", ", 1", ".npy", "data.pkl", "null", "\\u0000"])
    words = re.findall(r"`([ -_a-~]{1,24})`", read("docs/language.md") + read("docs/ops.md"))
    signatures = re.findall(r'"(\w+\([^"]*\))"', read("src/lang/library/*.rs"))
    keywords = [f", {keyword}" for keyword in re.findall(r"\w+=", " ".join(signatures))]
    calls = [f"{word}({operands})" for word in words if word.isidentifier() for operands in ("v", "m, 1")]
    write("text", (text.encode() for text in programs() + signatures + calls), words + keywords)


if __name__ == "__main__":
    main()
