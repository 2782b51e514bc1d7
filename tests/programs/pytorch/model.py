"""A PyTorch program with an operator that gives an OpenCL device work. Its arguments are the steps to take."""

import ctypes
import importlib.util
import sys
import threading

importlib.util.find_spec("torch")  # As libraries do, to learn whether it is installed.

import torch

opencl = ctypes.CDLL("libOpenCL.so.1")
Handle, Size = ctypes.c_void_p, ctypes.c_size_t
for maker in (opencl.clCreateContext, opencl.clCreateCommandQueue, opencl.clCreateBuffer):
    maker.restype = Handle
platform, device = Handle(), Handle()
opencl.clGetPlatformIDs(1, ctypes.byref(platform), None)
opencl.clGetDeviceIDs(platform, Size(1), 1, ctypes.byref(device), None)
context = Handle(opencl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
queue = Handle(opencl.clCreateCommandQueue(context, device, Size(0), None))
buffer = Handle(opencl.clCreateBuffer(context, Size(1), Size(4096), None, None))


@torch.library.custom_op("test::touch", mutates_args=())
def touch(x: torch.Tensor) -> torch.Tensor:
    opencl.clEnqueueFillBuffer(queue, buffer, b"x", Size(1), Size(0), Size(4096), 0, None, None)
    opencl.clFinish(queue)
    return x.clone()


touch.register_fake(torch.empty_like)
touch.register_autograd(lambda _, gradient: touch(gradient.flatten()).view_as(gradient))


class Inner(torch.nn.Module):
    def forward(self, x):
        return touch(x)


class Outer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(8, 4), Inner())

    def forward(self, x):
        return self.layers(x).relu()


def train():
    Outer()(torch.ones(2, 8)).sum().backward()


def serve():
    thread = threading.Thread(target=Outer(), args=[torch.ones(3, 8)])
    thread.start()
    thread.join()


def compile_many():
    """Prints the size of each graph. More models than Dynamo recompiles one function for."""

    def backend(graph, _):
        print(len(graph.graph.nodes))
        return graph

    for i in range(10):
        kind = type(f"Model{i}", (Outer,), {"forward": eval(f"lambda self, x: self.layers(x) + {i}")})
        torch.compile(kind(), backend=backend, fullgraph=i % 2 == 0)(torch.ones(5, 8))


def profile_itself():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as own:
        train()
    print(sum(event.name == "test::touch" for event in own.events()))


for step in sys.argv[1:]:
    globals()[step]()
