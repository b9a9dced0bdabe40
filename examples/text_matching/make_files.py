"""Writes the weights that model.toml names, and a sample of two queries with a title each."""

import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
BUCKETS, WIDTH = 251, 32


def save_texts(name, texts):
    words = [text.split() for text in texts]
    ids = np.array([[zlib.crc32(word.encode())] for text in words for word in text], np.int64)
    np.savez(HERE / name, data=ids, lod0=np.cumsum([0, *map(len, words)]))


random = np.random.default_rng(0)
table = random.standard_normal((BUCKETS, WIDTH), np.float32)
# Just short of unit length, so that rounding cannot push a word's product with itself out of the histogram.
table *= 0.999 / np.linalg.norm(table, axis=1, keepdims=True)
np.savez(
    HERE / "weights.npz",
    **{"sparse_table.rows": np.arange(BUCKETS), "sparse_table.height": BUCKETS, "sparse_table.value": table},
    w=random.standard_normal((WIDTH, WIDTH), np.float32) / np.float32(WIDTH**0.5),
    b=random.standard_normal(WIDTH, np.float32) / 100,
)
save_texts("query.npz", ["cheap flights to rome", "sourdough recipe"])
save_texts("title.npz", ["cheap flights to rome today", "mending a bicycle chain"])
