"""Unmodified models of torchvision, timm and transformers, with random weights and inputs."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclasses.dataclass(frozen=True)
class Workload:
    """Training is under bf16 autocast, and its output is the loss. Inference is in `dtype`, with frozen weights."""

    build: Callable[[], nn.Module]
    inputs: Callable[[], dict[str, Tensor]]
    trains: bool
    dtype: torch.dtype = torch.float32

    def output(self, model: Callable[..., Any], inputs: dict[str, Tensor]) -> Tensor:
        if "images" in inputs:
            logits = model(inputs["images"])
            return functional.cross_entropy(logits, inputs["classes"]) if self.trains else logits
        result = model(**inputs)
        return result.loss if self.trains else result[0]


def images(batch: int) -> Callable[[], dict[str, Tensor]]:
    return lambda: {
        "images": torch.randn(batch, 3, 224, 224).contiguous(memory_format=torch.channels_last),
        "classes": torch.randint(1000, (batch,)),
    }


def tokens(batch: int, length: int, *, has_labels: bool) -> Callable[[], dict[str, Tensor]]:
    names = ("input_ids", "labels") if has_labels else ("input_ids",)
    return lambda: dict.fromkeys(names, torch.randint(1000, 30000, (batch, length)))


def resnet50() -> nn.Module:
    import torchvision

    return torchvision.models.resnet50().to(memory_format=torch.channels_last)


def trainable_resnet50() -> nn.Module:
    """With residual branches at full scale, any 16-bit run's gradients differ from f32's by more than their norm."""
    model = resnet50()
    for name, parameter in model.named_parameters():
        if name.endswith("bn3.weight"):
            nn.init.constant_(parameter, 0.1)
    return model


def from_timm(name: str, batch: int, *, trains: bool) -> Workload:
    def build() -> nn.Module:
        import timm

        return timm.create_model(name).to(memory_format=torch.channels_last)

    return Workload(build, images(batch), trains, torch.float32 if trains else torch.float16)


def from_transformers(
    name: str, batch: int, length: int, dtype: torch.dtype | None = None, **settings: Any
) -> Workload:
    """With a `dtype`, it is for inference."""

    def build() -> nn.Module:
        import transformers

        kind = getattr(transformers, name)
        return kind(kind.config_class(use_cache=False, **settings))

    trains = dtype is None
    return Workload(build, tokens(batch, length, has_labels=trains), trains, dtype or torch.float32)


LLAMA = {"num_hidden_layers": 8, "hidden_size": 2048, "intermediate_size": 8192, "vocab_size": 128256}
SMALL_DECODER = {
    "num_hidden_layers": 8,
    "hidden_size": 1024,
    "intermediate_size": 2816,
    "num_attention_heads": 16,
}

MAIN = {
    "bert-f32": from_transformers("BertModel", 32, 384, torch.float32),
    "resnet50-f16": Workload(resnet50, images(256), False, torch.float16),
    "gpt2": from_transformers("GPT2LMHeadModel", 16, 1024, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0),
    "resnet50": Workload(trainable_resnet50, images(256), True),
    "vit-b": from_timm("vit_base_patch16_224", 128, trains=True),
    "llama": from_transformers(
        "LlamaForCausalLM",
        4,
        2048,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
        **LLAMA,
    ),
}
#: Nothing in the back end was developed on these.
OTHERS = {
    "convnext-t": from_timm("convnext_tiny", 128, trains=True),
    "mixer-b": from_timm("mixer_b16_224", 128, trains=True),
    "resnet18": from_timm("resnet18", 256, trains=True),
    "vgg16-f16": from_timm("vgg16", 128, trains=False),
    "regnety-f16": from_timm("regnety_032", 128, trains=False),
    "deit-s-f16": from_timm("deit_small_patch16_224", 256, trains=False),
    "distilbert": from_transformers("DistilBertForMaskedLM", 32, 512),
    "roberta-bf16": from_transformers("RobertaModel", 64, 256, torch.bfloat16),
    "electra-f32": from_transformers("ElectraModel", 64, 512, torch.float32),
    "qwen2": from_transformers(
        "Qwen2ForCausalLM", 8, 1024, num_key_value_heads=4, vocab_size=32000, **SMALL_DECODER
    ),
}
WORKLOADS = MAIN | OTHERS
