"""The attention problems whose speed we report."""

from typing import NamedTuple


class Layer(NamedTuple):
    name: str
    batch: int
    query_heads: int
    key_heads: int
    queries: int
    keys: int
    depth: int
    is_causal: bool = False


class Case(NamedTuple):
    layer: Layer
    dtype: str
    is_backward: bool

    @property
    def line(self) -> str:
        layer = self.layer
        return (
            f"attention -t {self.dtype} -layout bshd -g {layer.batch} -num_heads_q {layer.query_heads}"
            f" -num_heads_kv {layer.key_heads} -seq_len_q {layer.queries} -seq_len_k {layer.keys}"
            f" -head_dim_qk {layer.depth} -head_dim_v {layer.depth} -causal {layer.is_causal}"
            f" -scale {layer.depth**-0.5} -backward {self.is_backward}"
        )


class CaseList(NamedTuple):
    key: str
    title: str
    cases: list[Case]
    least_mean: float


GPT2 = Layer("GPT-2", 16, 12, 12, 1024, 1024, 64, True)
BERT = Layer("BERT", 32, 12, 12, 384, 384, 64)
VIT = Layer("ViT", 128, 12, 12, 197, 197, 64)
DIFFUSION = Layer("Stable Diffusion", 2, 8, 8, 4096, 4096, 40)
WHISPER = Layer("Whisper", 8, 20, 20, 1500, 1500, 64)
LARGE_VIT = Layer("ViT-L/14", 64, 16, 16, 257, 257, 64)

#: Each group's layers that the cost model was fitted to, those that it was not, and the least geometric mean
#: forward and backward.
GROUPS: dict[str, tuple[list[Layer], list[Layer], list[float]]] = {
    "everyday": (
        [
            GPT2,
            BERT,
            VIT,
            Layer("DiT", 32, 16, 16, 1024, 1024, 72),
            DIFFUSION,
            Layer("SDXL's cross-attention", 2, 10, 10, 4096, 77, 64),
            Layer("Swin", 4096, 3, 3, 49, 49, 32),
            Layer("CLIP's text", 256, 8, 8, 77, 77, 64, True),
        ],
        [
            WHISPER,
            LARGE_VIT,
            Layer("GPT-2 medium", 32, 16, 16, 512, 512, 64, True),
            Layer("Stable Diffusion's second level", 8, 8, 8, 1024, 1024, 80),
            Layer("PixArt's cross-attention", 4, 16, 16, 4096, 120, 72),
            Layer("Swin at 384", 1024, 4, 4, 144, 144, 32),
        ],
        [1.35, 1.6],
    ),
    "long": (
        [
            Layer("Long", 2, 16, 16, 8192, 8192, 128),
            Layer("Long and causal", 2, 16, 16, 8192, 8192, 128, True),
            Layer("Llama", 4, 32, 8, 2048, 2048, 128, True),
            Layer("Gemma", 2, 16, 8, 4096, 4096, 256, True),
        ],
        [Layer("Qwen", 1, 28, 4, 6144, 6144, 128, True), Layer("Flux", 1, 24, 24, 4608, 4608, 128)],
        [1.0, 1.0],
    ),
    "decode": (
        [
            Layer("One sequence", 1, 32, 8, 1, 8192, 128),
            Layer("32 sequences", 32, 32, 8, 1, 2048, 128),
            Layer("Speculative", 8, 32, 8, 4, 8192, 128),
        ],
        [Layer("Llama 70B", 4, 64, 8, 1, 4096, 128), Layer("Qwen, speculative", 16, 28, 4, 2, 3000, 128)],
        [1.25],
    ),
    "f32": ([GPT2, BERT, VIT, DIFFUSION], [WHISPER, LARGE_VIT], [2.3, 1.5]),
}


def case_lists() -> list[CaseList]:
    """A list that the model was not fitted to may be a tenth below the other's target."""
    lists = []
    for group, (fitted, held_out, targets) in GROUPS.items():
        for direction, target in zip(("forward", "backward"), targets, strict=False):
            for layers, suffix, share in ((fitted, "", 1), (held_out, ", held out", 0.9)):
                cases = [
                    Case(layer, "f32" if group == "f32" else "bf16", direction == "backward")
                    for layer in layers
                ]
                key = f"{group}_{direction}{'_held_out' if suffix else ''}"
                lists.append(CaseList(key, f"`{group}` {direction}{suffix}", cases, round(share * target, 3)))
    return lists
