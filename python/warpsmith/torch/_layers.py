"""Makes those of a model's linear and convolution layers that can gain call our operators.

Whether a layer can gain depends on its GPU and on the tuning database, either of which may come after `apply`.
So `apply` adopts every layer, and an adopted layer's class is settled anew whenever one of the two changes.
"""

import logging
import weakref
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.compiler import is_dynamo_compiling
from torch.nn.functional import linear as stock_linear
from torch.nn.parameter import UninitializedTensorMixin

from ._choice import choosers, logs
from ._coverage import Coverage
from ._functional import constant_when_compiled, conv2d, linear
from ._lines import weight_key
from ._plans import LINEAR

Model = TypeVar("Model", bound=nn.Module)

_logger = logging.getLogger("warpsmith.torch")
_adopted: weakref.WeakSet[nn.Module] = weakref.WeakSet()
#: Each model that `apply` was given, with those of its layers that were not on a GPU at its last report.
_models: weakref.WeakKeyDictionary[nn.Module, weakref.WeakSet[nn.Module]] = weakref.WeakKeyDictionary()


@constant_when_compiled
def _has_win(device: torch.device, *key: int) -> bool:
    return bool(choosers[device].wins(key))


class _Layer(nn.Module):
    def _apply(self, *arguments: Any, **options: Any) -> Any:
        """`to`, `cuda` and the like call this on every module."""
        moved = super()._apply(*arguments, **options)
        if self in _adopted:
            _settle_moved(self)
        return moved

    def _weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        """Reads each once, since a parametrisation runs on each read.

        `Module.__getattr__` is slow. Going around it pays for the lookup of a call that gains nothing.
        """
        parameters = self._parameters
        if "weight" in parameters and "bias" in parameters:
            return parameters["weight"], parameters["bias"]
        return self.weight, self.bias


class Linear(_Layer, nn.Linear):
    """`torch.nn.Linear`, through `warpsmith.torch.linear`."""

    def forward(self, input: Tensor) -> Tensor:
        if is_dynamo_compiling():
            weight = self.weight
            call = linear if _has_win(weight.device, *weight_key(weight)) else stock_linear
            return call(input, weight, self.bias)
        # This is `linear`, but a short call feels every Python frame.
        weight, bias = self._weight_and_bias()
        output = LINEAR.run(input, weight, bias)
        return stock_linear(input, weight, bias) if output is None else output


class Conv2d(_Layer, nn.Conv2d):
    """`torch.nn.Conv2d`, through `warpsmith.torch.conv2d`."""

    def forward(self, input: Tensor) -> Tensor:
        is_compiling = is_dynamo_compiling()
        weight, bias = (self.weight, self.bias) if is_compiling else self._weight_and_bias()
        if is_compiling and not _has_win(weight.device, *weight_key(weight)):
            return self._conv_forward(input, weight, bias)
        padding = self.padding
        if self.padding_mode != "zeros":
            input = nn.functional.pad(input, self._reversed_padding_repeated_twice, mode=self.padding_mode)
            padding = 0
        return conv2d(input, weight, bias, self.stride, padding, self.dilation, self.groups)


#: For a layer of either class, the stock one and ours.
CLASSES = {each: pair for pair in ((nn.Linear, Linear), (nn.Conv2d, Conv2d)) for each in pair}


def _weight(module: nn.Module) -> Tensor | None:
    """Its own matrix or filters. It runs no parametrisation."""
    weight = module._parameters.get("weight", vars(module).get("weight"))
    is_whole = (
        isinstance(weight, Tensor)
        and not isinstance(weight, UninitializedTensorMixin)
        and weight.dim() in (2, 4)
    )
    return weight if is_whole else None


def _device_of(weight: Tensor | None) -> torch.device | None:
    """None unless it is a GPU."""
    return weight.device if weight is not None and (weight.is_cuda or choosers[weight.device].gpu) else None


def _wins(module: nn.Module) -> list[str] | None:
    """The won problems that have its weight's shape; None while that weight is on no GPU."""
    weight = _weight(module)
    device = _device_of(weight)
    if weight is None or device is None:
        return None
    # A bias that is pruned or parametrised is not among the parameters, and reading it could run code.
    parameters = module._parameters
    has_bias = parameters["bias"] is not None if "bias" in parameters else None
    return list(choosers[device].wins(weight_key(weight), has_bias=has_bias))


def _settle(layer: nn.Module) -> None:
    """While `record` is listening, every layer is ours, so that each says why it runs what it runs."""
    if type(layer) in CLASSES:
        stock, ours = CLASSES[type(layer)]
        layer.__class__ = ours if logs or _wins(layer) != [] else stock


def _settle_moved(layer: nn.Module) -> None:
    _settle(layer)
    if _wins(layer) is not None:
        for model, waiting in list(_models.items()):
            if layer in waiting:
                waiting.remove(layer)
                if not waiting:
                    _report(model)


def settle_all() -> None:
    for layer in list(_adopted):
        _settle(layer)


def _report(model: nn.Module) -> None:
    found = coverage(model)
    _models[model] = weakref.WeakSet(map(model.get_submodule, found.waiting))
    _logger.warning("%s", found)  # The lowest level that is shown by default.


def report_all() -> None:
    """But for the models that still wait for a GPU, of which there is nothing new to say."""
    for model, waiting in list(_models.items()):
        if not waiting:
            _report(model)


def _modules(model: nn.Module) -> dict[str, nn.Module]:
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
    return dict(model.named_modules())


def apply(model: Model) -> Model:
    """Make each `nn.Linear` and `nn.Conv2d` that can gain call our operators, in place, and return `model`.

    Only the layers' class changes, so parameters, ties, hooks, optimisers and `state_dict` are as they were.
    Subclasses of the two are left alone, since they may compute something else. The model's `coverage` is
    logged to the logger "warpsmith.torch", and again when `configure` or a move to a GPU decides it anew.
    """
    for module in _modules(model).values():
        if type(module) in CLASSES:
            _adopted.add(module)
            _settle(module)
    _report(model)
    return model


def remove(model: Model) -> Model:
    """Undo `apply`."""
    for module in _modules(model).values():
        _adopted.discard(module)
        _models.pop(module, None)
        if type(module) in CLASSES:
            module.__class__ = CLASSES[type(module)][0]
    return model


def coverage(model: nn.Module) -> Coverage:
    """Which layers of `model` call our operators, and which of the problems that tuning won none will use."""
    modules = _modules(model)
    weights = {name: weight for name, module in modules.items() if (weight := _weight(module)) is not None}
    gpus = [choosers[device] for device in dict.fromkeys(map(_device_of, weights.values())) if device]
    changed: list[str] = []
    waiting: list[str] = []
    stock, unsupported = [], {}
    used: set[str] = set()
    classes_by_line: dict[str, str] = {}
    for name, module in modules.items():
        wins = _wins(module)
        if isinstance(module, _Layer) and wins != []:
            (waiting if wins is None and name in weights else changed).append(name)
            used.update(wins or ())
        elif type(module) in CLASSES:
            stock.append(name)
        elif name in weights and not isinstance(module, (nn.Embedding, nn.EmbeddingBag)):
            # On any of the GPUs, since a model that is being moved reports before its last modules arrive.
            for line in (line for gpu in gpus for line in gpu.wins(weight_key(weights[name]))):
                unsupported[name] = classes_by_line[line] = type(module).__name__
    # A database holds other models' problems too, so those that look like this model's come first.
    reasons = {line: f"its sizes are those of a {kind}" for line, kind in classes_by_line.items()}
    reasons |= {line: gpu.why_unused(line) for gpu in gpus for line in gpu.won_lines if line not in reasons}
    unused = {line: reason for line, reason in reasons.items() if line not in used}
    return Coverage(changed, stock, waiting, unsupported, unused)
