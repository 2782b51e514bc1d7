"""An argument of the wrong type is named, in every public call."""

import dataclasses
import inspect
from pathlib import Path

import pytest

import warpsmith
from warpsmith import Dispatcher, InputError, KernelConfig, Registry, Workbench

LINE = "gemm -t f32 -transA false -transB false -m 8 -n 8 -k 8"
# Each call's required arguments, and those that it passes over: a truth value, or an alias of one that is given.
CALLS = {
    "analyze": (lambda: warpsmith.analyze, {"path": "a"}, []),
    "bench": (lambda: warpsmith.bench, {"problems": LINE}, []),
    "tune": (lambda: warpsmith.tune, {"problems": LINE}, []),
    "compare": (lambda: warpsmith.compare, {"baseline": "a", "candidate": "a"}, []),
    "profile": (lambda: Workbench().profile, {"cmd": ["true"]}, []),
    "extract": (lambda: Workbench().extract, {"kernel_name": "k", "cmd": ["true"]}, []),
    "replay": (lambda: Workbench().replay, {"dir": "a"}, ["reproducer_dir"]),
    "validate": (lambda: Workbench().validate, {"dir": "a"}, ["reproducer_dir"]),
    "swap": (
        lambda: Workbench().swap,
        {"dir": "a", "cmd": ["true"], "variant": "v"},
        ["any_geometry", "check", "accept_inconclusive"],
    ),
    "Dispatcher": (lambda: Dispatcher, {"config": KernelConfig()}, []),
    "is_supported": (lambda: Dispatcher(KernelConfig()).is_supported, {"M": 1, "N": 1, "K": 1}, []),
    "run": (lambda: Dispatcher(KernelConfig()).run, {"A": [[1]], "B": [[1]]}, []),
    "register_kernel": (lambda: Registry().register_kernel, {}, []),
    "build": (lambda: Registry().build, {}, ["verbose"]),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_is_named(name):
    make, required, passed_over = CALLS[name]
    call = make()
    Path("a").touch()
    for argument in inspect.signature(call).parameters.keys() - passed_over:
        with pytest.raises(InputError, match=f"^{argument} (takes|holds)|neither text nor a path"):
            call(**{**required, argument: object()})


def test_items_and_fractions_are_named():
    with pytest.raises(InputError, match=r"^iterations takes int \| None, not 2.5"):
        warpsmith.bench(LINE, iterations=2.5)
    with pytest.raises(InputError, match=r"^cmd takes .* not \['echo', 3\]"):
        Workbench().profile(["echo", 3])


def test_a_call_that_fits_no_signature_keeps_pythons_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        warpsmith.bench(LINE, colour=1)


def test_a_registry_reports_a_field_of_the_wrong_type_and_goes_on():
    wrong = [(field.name, 1.5) for field in dataclasses.fields(KernelConfig)] + [
        ("trans_a", 1),
        ("tile_m", 2**40),
    ]
    registry = Registry()
    for name, value in wrong:
        registry.register_kernel(KernelConfig(**{name: value}))
    for (name, _), result in zip(wrong, registry.build(), strict=True):
        assert result.error.startswith(f"KernelConfig.{name} takes ")
