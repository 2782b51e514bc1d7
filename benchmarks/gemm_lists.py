"""Prints a list of GEMM problems behind docs/reference/figures.md, for `warpsmith tune -c -` and `warpsmith bench -c -`."""

import argparse
import itertools
import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Gemm(NamedTuple):
    dtype: str
    layout: str
    batch: int
    m: int
    n: int
    k: int

    def line(self) -> str:
        trans_a, trans_b = (str(letter == "T").lower() for letter in self.layout)
        return (
            f"gemm -t {self.dtype} -transA {trans_a} -transB {trans_b}"
            f" -g {self.batch} -m {self.m} -n {self.n} -k {self.k}"
        )


def odd_pitches() -> Iterator[Gemm]:
    for sizes in ((1024, 512, 769), (4096, 50257, 768), (4095, 4097, 4099)):
        yield Gemm("bf16", "NN", 1, *sizes)


def decode(layout: str) -> Iterator[Gemm]:
    for m, (n, k) in itertools.product((1, 16, 128), ((4096, 4096), (14336, 4096), (4096, 14336))):
        yield Gemm("bf16", layout, 1, m, n, k)


def linear_layers() -> Iterator[Gemm]:
    """From 2 to 100 microseconds on an H100."""
    small = [(128, 256, 256), (512, 512, 512), (256, 1024, 1024), (768, 1536, 640), (1024, 2048, 512)]
    large = [
        (2048, 768, 1536),
        (2048, 1024, 2048),
        (2048, 2048, 2048),
        (4096, 4096, 1024),
        (4096, 3072, 2816),
    ]
    for sizes in small + large:
        yield Gemm("bf16", "NT", 1, *sizes)


def drawn(seed: int) -> Iterator[Gemm]:
    """Endless shapes whose sides are spread evenly in their logarithms, from 0.01 to 100 GFLOP."""
    source = random.Random(seed)

    def side(least: int, most: int) -> int:
        value = math.exp(source.uniform(math.log(least), math.log(most)))
        unit = source.choice((16, 64, 64, 256))
        return round(value) if value < unit else round(value / unit) * unit

    while True:
        dtype = source.choice(("bf16", "bf16", "f16", "f16", "tf32", "i8", "fp8", "f32"))
        layout = source.choice(("NN", "NT", "NT", "TN", "TT"))
        batch = side(2, 256) if source.random() < 0.25 else 1
        gemm = Gemm(dtype, layout, batch, side(8, 16384), side(128, 16384), side(128, 16384))
        elements = batch * (gemm.m * gemm.n + gemm.m * gemm.k + gemm.n * gemm.k)
        if 1e7 <= 2 * batch * gemm.m * gemm.n * gemm.k <= 1e11 and elements <= 2e8:
            yield gemm


LISTS: dict[str, Callable[[], Iterator[Gemm]]] = {
    "odd": odd_pitches,
    "decode": lambda: decode("NN"),
    "decode-nt": lambda: decode("NT"),
    "linear": linear_layers,
    "fitted": lambda: itertools.islice(drawn(1), 120),
    "held-out": lambda: itertools.islice(drawn(2), 40),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=LISTS)
    for gemm in LISTS[parser.parse_args().name]():
        print(gemm.line())


if __name__ == "__main__":
    main()
