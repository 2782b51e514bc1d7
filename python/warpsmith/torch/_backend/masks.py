"""Recognises an attention mask that is the same in every run, and is causal, is a window, or hides nothing.

Libraries pass such a mask as a tensor only while they are traced, when they cannot look at its values. Attention then
reads it, and computes the blocks that it hides. `remove_masks` works on Dynamo's graph, since PyTorch chooses its
attention kernel by the mask. PyTorch has no argument for a window, so that mask goes only where our kernel runs.
"""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.nn.functional import scaled_dot_product_attention

from .._attention.lowering import distinct
from .constants import Constants, example
from .modes import real_tensors
from .options import Options

PARAMETERS = "query", "key", "value", "attn_mask", "dropout_p", "is_causal"
#: Libraries hide a key with their type's lowest number too. Beside a key that is shown, its weight is exactly 0.
HIDING_BIAS = torch.finfo(torch.float16).min


class Band(NamedTuple):
    """The keys that each query sees, as a problem's `-causal` and `-window` describe them."""

    is_causal: bool = False
    window: int = 0


def band_pattern(band: Band, lengths: Sequence[int], device: torch.device) -> Tensor:
    """True where a query sees a key. `lengths` counts the queries and the keys."""
    window = band.window or max(lengths)
    everything = torch.ones(lengths, dtype=torch.bool, device=device)
    return everything.tril(0 if band.is_causal else window - 1).triu(1 - window)


def _band(mask: Tensor, queries: int | None, keys: int | None) -> Band | None:
    """None for any other mask, such as one that leaves a query no key."""
    shown = distinct(mask) if mask.dtype == torch.bool else distinct(mask) == 0
    if shown.all():
        return Band()
    if shown.shape[-2:] != (queries, keys) or not shown.any(-1).all():
        return None
    if mask.dtype != torch.bool and not (shown | (distinct(mask) <= HIDING_BIAS)).all():
        return None
    first = shown[(0,) * (shown.dim() - 2)]
    ahead, behind = int(first[0].sum()), int(first[:, 0].sum())
    band = Band(ahead == 1, 0 if ahead == 1 and behind == queries else max(ahead, behind))
    return band if (shown == band_pattern(band, first.shape, mask.device)).all() else None


class Masks:
    """For one graph, whose layers often share a mask."""

    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._bands: dict[Any, Band | None] = {}

    def band(self, mask: Node, queries: Any, keys: Any, is_inverted: bool = False) -> Band | None:
        """The lengths may be symbolic. An inverted mask is true where a key is hidden."""
        lengths = [each if isinstance(each, int) else None for each in (queries, keys)]
        key = mask, is_inverted, *lengths
        if key not in self._bands:
            self._bands[key] = None
            # A model that Inductor can compile must still compile, whatever evaluating its mask raises.
            with contextlib.suppress(Exception), real_tensors(example(mask).device):
                if not example(mask).requires_grad:
                    found = self._constants.value(mask)
                    self._bands[key] = _band(~found if is_inverted else found, *lengths)
        return self._bands[key]


def remove_masks(graph: Graph, options: Options) -> int:
    """Returns how many calls of attention have lost theirs."""
    masks, removed = Masks(Constants(graph)), 0
    for node in graph.find_nodes(op="call_function", target=scaled_dot_product_attention):
        given = dict(zip(PARAMETERS, node.args)) | node.kwargs
        mask = given.get("attn_mask")
        if (
            not (isinstance(mask, Node) and isinstance(example(mask), Tensor))
            or given.get("is_causal", False) is not False
            or not options.takes(example(mask).device)
        ):
            continue
        band = masks.band(mask, *(example(given[name]).size(-2) for name in ("query", "key")))
        if band is not None and not band.window:
            given |= {"attn_mask": None, "is_causal": band.is_causal}
            node.args, node.kwargs = tuple(map(given.pop, PARAMETERS[:3])), given
            removed += 1
    return removed
