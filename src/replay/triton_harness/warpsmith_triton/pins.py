"""Writes down all that a kernel was compiled with, beside its source."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import triton

from .sources import File, Sources

#: The place of a parameter, or of an item of a tuple that is one.
Place = tuple[int, ...]

OPTIONS = (
    "num_warps",
    "num_stages",
    "num_ctas",
    "maxnreg",
    "enable_fp_fusion",
    "enable_reflect_ftz",
    "default_dot_input_precision",
    "debug",
    "sanitize_overflow",
    "ptx_options",
)

C_TYPES = {
    "fp64": "double",
    "fp32": "float",
    "fp16": "half",
    "bf16": "__nv_bfloat16",
    "fp8e4nv": "__nv_fp8_e4m3",
    "fp8e5": "__nv_fp8_e5m2",
    "i1": "bool",
    "u1": "bool",
    "i8": "signed char",
    "u8": "unsigned char",
    "i16": "short",
    "u16": "unsigned short",
    "i32": "int",
    "u32": "unsigned int",
    "i64": "long",
    "u64": "unsigned long",
}


def options_of(compiled: Any) -> dict[str, Any]:
    options = {name: getattr(compiled.metadata, name, None) for name in OPTIONS}
    # With warp specialisation, the metadata also counts the warps that the compiler added.
    asked = re.search(r'"ttg\.num-warps" = (\d+)', compiled.asm.get("ttgir", ""))
    if asked:
        options["num_warps"] = int(asked[1])
    return {name: value for name, value in options.items() if value is not None}


def pinned_text(compiled: Any, sources: Sources) -> str:
    """The file pinned.py. Functions among the constants are added to `sources`."""
    source = compiled.src
    names = source.fn.arg_names
    file = File("pinned")

    def table(comment: str, name: str, entries: dict[Any, Any]) -> None:
        rows = "".join(f"    {key!r}: {sources.expression(value, file)},\n" for key, value in entries.items())
        file.definitions.append(f"# {comment}\n{name} = {{\n{rows}}}")

    def by_name(entries: dict[Place, Any]) -> dict[Any, Any]:
        return {(names[at], *rest) if rest else names[at]: value for (at, *rest), value in entries.items()}

    constants = by_name(source.constants)
    file.definitions.append(
        f"# As Triton {triton.__version__} compiled the launch.\n"
        f"KERNEL = {source.fn.__name__!r}\nSYMBOL = {compiled.name!r}\n"
        f"SCRATCH_BYTES = {getattr(compiled.metadata, 'global_scratch_size', 0)}"
    )
    table("Edit these, or give -D NAME=VALUE. A new tile size may need --grid.", "CONSTANTS", constants)
    table("The same goes for these. The block and the shared memory follow.", "OPTIONS", options_of(compiled))
    table(
        "The launch passes these, so they cannot change.",
        "ARGUMENTS",
        {
            name: source.signature[name]
            for name in names
            if name in source.signature and name not in constants
        },
    )
    attributes = {place: value for place, value in source.attrs.items() if value}
    table("What Triton saw in their values.", "ATTRIBUTES", by_name(attributes))
    return file.text()


def c_type(name: str) -> str:
    if name.startswith("*k"):
        return "const " + c_type("*" + name[2:])
    return C_TYPES.get(name[1:], "void") + "*" if name.startswith("*") else C_TYPES.get(name, "")


def descriptor_flags() -> int:
    """How many flags follow the strides of a descriptor that is not a TMA's. Triton's releases have added to them."""
    from triton.tools.tensor_descriptor import TensorDescriptor

    return sum(hasattr(TensorDescriptor, flag) for flag in ("padding", "round_f32_to_tf32"))


def parameters_of(compiled: Any) -> Iterator[tuple[str, str]]:
    """The name and C type of each parameter of the machine code, up to those that Triton adds at the end."""
    source = compiled.src

    def flattened(name: str, place: Place, kind: Any) -> Iterator[tuple[str, str]]:
        if place in source.constants or kind in ("constexpr", None):
            return
        if isinstance(kind, tuple):
            for index, item in enumerate(kind):
                yield from flattened(f"{name}.{index}", (*place, index), item)
        elif descriptor := re.match(r"tensordesc<(\w+)\[([^]]*)\]", kind):
            sizes_and_strides = 2 * (descriptor[2].count(",") + 1)
            if getattr(compiled.metadata, "tensordesc_meta", None):
                yield from [(name, ""), *[("", "")] * sizes_and_strides]
            else:
                yield from [
                    (name, c_type("*" + descriptor[1])),
                    *[("", "")] * (2 * sizes_and_strides + descriptor_flags()),
                ]
        else:
            yield name, c_type(kind)

    for index, name in enumerate(source.fn.arg_names):
        yield from flattened(name, (index,), source.signature.get(name))
