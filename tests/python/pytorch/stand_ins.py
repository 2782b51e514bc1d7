"""Two devices that take a GPU's place under warpsmith.torch, so that its launches really run on the CPU."""

import ctypes
import json
import subprocess
from types import SimpleNamespace

import torch
from torch import nn

import warpsmith.torch
from warpsmith import _core
from warpsmith.torch import _gpu


def install(monkeypatch, make, **settings):
    monkeypatch.setattr(_gpu, "open_gpu", lambda device, tuning_db: make(tuning_db))
    warpsmith.torch.configure(**settings)


def run_warpsmith(*words):
    ran = subprocess.run(
        [_core.command_path(), *map(str, words), "--format", "json"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def traced_lines(work):
    """What `warpsmith problems` makes of a trace of `work`: each line with its count."""
    with torch.profiler.profile(record_shapes=True) as profiler:
        work()
    profiler.export_chrome_trace("trace.json")
    return {entry["line"]: entry["count"] for entry in run_warpsmith("problems", "trace.json")["entries"]}


class OnTheHost(_gpu.Gpu):
    def __init__(self, launcher):
        self.launcher = launcher
        self.capturing = False
        self.launches = 0

    def is_capturing(self):
        return self.capturing


class Literal(OnTheHost):
    """Does what a line says to the memory at the operands' addresses, knowing nothing of their strides.

    Each of `lines` has been tuned, and was twice as fast as the vendor's unless `findings` say otherwise.
    """

    def __init__(self, lines, **findings):
        super().__init__(self)
        self.lines = list(lines)
        self.findings = {
            "note": "",
            "vendor": "library",
            "heuristic_ns": 1e9,
            "speedup_over_heuristic": 2,
            "beats_heuristic": True,
            "config": "literal",
        } | findings
        self.alignment_bytes = 1
        self.loaded = []

    def won_problems(self):
        return self.lines

    def tuning(self, line):
        return SimpleNamespace(**(self.findings if line in self.lines else {"config": "", "note": ""}))

    def prepare(self, line):
        self.loaded.append(line)
        return SimpleNamespace(problem=line, config="literal", note="", alignment_bytes=self.alignment_bytes)

    def launch(self, kernel, a, b, d, bias=None):
        self.launches += 1
        verb, *words = kernel.problem.split()
        flags = {
            name[1:]: int(value) if value.isdigit() else value
            for name, value in zip(words[::2], words[1::2], strict=True)
        }
        type_ = (
            flags["t"] if verb == "gemm" else {"conv": "f32", "convfp16": "f16", "convbfp16": "bf16"}[verb]
        )
        assert {a.dtype, b.dtype, d.dtype} == {
            {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[type_]
        }
        assert (bias is not None) == ("bias" in flags)
        if bias is not None:
            assert bias.dtype == d.dtype
            bias = bias.as_strided((flags["n" if verb == "gemm" else "k"],), (1,)).double()
        (self.gemm if verb == "gemm" else self.conv)(SimpleNamespace(**flags), a, b, d, bias)

    @staticmethod
    def gemm(line, a, b, d, bias):
        def matrix(memory, letter, rows, columns):
            if getattr(line, f"trans{letter.upper()}", "") == "true":
                return stored(memory, letter, columns, rows).mT
            return stored(memory, letter, rows, columns)

        def stored(memory, letter, rows, columns):
            pitch = getattr(line, f"ld{letter}", columns)
            return memory.as_strided(
                (line.g, rows, columns), (getattr(line, f"stride_{letter}", rows * pitch), pitch, 1)
            )

        product = matrix(a, "a", line.m, line.k).double() @ matrix(b, "b", line.k, line.n).double()
        matrix(d, "d", line.m, line.n).copy_(product if bias is None else product + bias)

    @staticmethod
    def conv(line, a, b, d, bias):
        def tensor(memory, layout, n, c, h, w):
            return memory.as_strided(
                (n, c, h, w), {"NCHW": (c * h * w, h * w, w, 1), "NHWC": (c * h * w, 1, w * c, c)}[layout]
            )

        x, w, y = {1: (a, b, d), 2: (d, b, a), 4: (b, d, a)}[line.F]
        x = tensor(x, line.I, line.n, line.c, line.H, line.W)
        w = tensor(w, line.f, line.k, line.c // line.g, line.y, line.x)
        p = (line.H + 2 * line.p - line.l * (line.y - 1) - 1) // line.u + 1
        q = (line.W + 2 * line.q - line.j * (line.x - 1) - 1) // line.v + 1
        y = tensor(y, line.O, line.n, line.k, p, q)
        geometry = (line.u, line.v), (line.p, line.q), (line.l, line.j), line.g
        if line.F == 1:
            y.copy_(torch.conv2d(x.double(), w.double(), bias, *geometry))
        elif line.F == 2:
            x.copy_(torch.nn.grad.conv2d_input(x.shape, w.double(), y.double(), *geometry))
        else:
            w.copy_(torch.nn.grad.conv2d_weight(x.double(), w.shape, y.double(), *geometry))


class OpenCl(OnTheHost):
    """The real dispatcher, tuning database and kernels, on copies of the operands in OpenCL's CPU device."""

    CPU, COPY_HOST_POINTER = 2, 32

    def __init__(self, tuning_db):
        self.library = ctypes.CDLL("libOpenCL.so.1")
        platforms, device = (ctypes.c_size_t * 8)(), ctypes.c_size_t()
        self.call("clGetPlatformIDs", 8, ctypes.addressof(platforms), 0)
        for platform in filter(None, platforms):
            self.call("clGetDeviceIDs", platform, self.CPU, 1, ctypes.addressof(device), 0)
        self.context = self.call("clCreateContext", 0, 1, ctypes.addressof(device), 0, 0, 0)
        self.queue = self.call("clCreateCommandQueue", self.context, device.value, 0, 0)
        super().__init__(_core.Launcher("opencl", tuning_db=tuning_db, opencl_context=self.context))

    def call(self, name, *words):
        function = getattr(self.library, name)
        function.restype = ctypes.c_size_t if "Create" in name else ctypes.c_int
        return function(*map(ctypes.c_size_t, words))

    def launch(self, kernel, a, b, d, bias=None):
        def buffer(tensor):
            size = tensor.untyped_storage().nbytes() - tensor.storage_offset() * tensor.itemsize
            return self.call(
                "clCreateBuffer", self.context, self.COPY_HOST_POINTER, size, tensor.data_ptr(), 0
            )

        self.launches += 1
        workspace = torch.empty(kernel.workspace_bytes + 1, dtype=torch.uint8)
        buffers = [buffer(each) for each in (a, b, d.fill_(torch.nan), bias, workspace) if each is not None]
        kernel.run_tensors([*buffers[:2], 0, *buffers[2:-1]], buffers[-1], kernel.workspace_bytes, self.queue)
        assert (
            self.call("clEnqueueReadBuffer", self.queue, buffers[2], 1, 0, d.nbytes, d.data_ptr(), 0, 0, 0)
            == 0
        )
        for each in buffers:
            self.call("clReleaseMemObject", each)


def small_model():
    torch.manual_seed(0)
    layers = (
        nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"),
        nn.ReLU(),
        nn.Conv2d(4, 2, 1, 2),
        nn.Flatten(),
    )
    return nn.Sequential(*layers, nn.Linear(18, 7), nn.Tanh(), nn.Linear(7, 7), nn.Linear(7, 7, bias=False))


def results(model, x):
    output = model(x)
    return output, torch.autograd.grad(output.square().sum(), list(model.parameters()))
