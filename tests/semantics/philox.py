"""The language's `random`, in NumPy."""

import numpy as np

LOW = np.uint64(2**32 - 1)


def philox(counter, key):
    """Philox4x32-10 of four and two words, each a number or an array."""
    a, b, c, d = (np.asarray(word, np.uint64) for word in counter)
    for turn in range(10):
        k0, k1 = (
            np.asarray(word, np.uint64) + np.uint64(turn * step) & LOW
            for word, step in zip(key, (0x9E3779B9, 0xBB67AE85), strict=True)
        )
        left, right = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = right >> 32 ^ b ^ k0, right & LOW, left >> 32 ^ d ^ k1, left & LOW
    return a, b, c, d


def uniform(seed, n):
    seed, n = np.broadcast_arrays(np.asarray(seed, np.int64), np.asarray(n, np.int64))
    key, block = seed.astype(np.uint64), (n // 4).astype(np.uint64)
    words = philox((block & LOW, block >> 32, 0, 0), (key & LOW, key >> 32))
    return (((np.choose(n % 4, words) >> 9) + 0.5) / 2**23).astype(np.float32)


def positions(shape):
    return np.arange(np.prod(shape, dtype=np.int64)).reshape(shape)
