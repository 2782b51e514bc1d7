"""`python -m suite_harness REQUEST`: does one step, and writes its answer as JSON.

REQUEST is a list of NAME=VALUE words. Whatever goes wrong is the last line of the output.
"""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import torch

from . import steps
from .problem import Problem
from .stopwatch import choose_device, device_name

TYPES = {"": None, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def prepare_builds(folder: Path) -> None:
    """Gives `load_inline` a folder of this problem's own, and the programs of an environment that is not activated."""
    os.environ["TORCH_EXTENSIONS_DIR"] = str(folder)
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    for lock in folder.glob("*/lock"):  # Left by a build that was stopped. PyTorch would wait for ever.
        lock.unlink()


def serve(request: dict[str, str]) -> None:
    def answer(**fields: Any) -> None:
        Path(request["answer"]).write_text(json.dumps(fields, allow_nan=False))

    device = choose_device(request["device"])
    if request["step"] == "probe":
        gpus = [] if device.type == "cpu" else range(torch.cuda.device_count())
        answer(
            device=str(device),
            device_name=device_name(device),
            gpu_names=[device_name(torch.device("cuda", index)) for index in gpus],
            torch_version=torch.__version__,
        )
        return
    prepare_builds(Path(request["extensions"]))
    problem = Problem(Path(request["problem"]), device, TYPES[request["dtype"]])
    witness = Path(request["witness"])
    sample_time_s = float(request["sample_time_s"])
    if request["step"] == "baseline":
        model = problem.reference()
        # Before the trace, whose failure then costs only itself.
        answer(samples_ns=steps.time_baseline(problem, model, witness, sample_time_s))
        steps.record_trace(problem, model, Path(request["trace"]))
    else:
        answer(**vars(steps.judge_candidate(problem, Path(request["candidate"]), witness, sample_time_s)))


def main() -> int:
    sys.dont_write_bytecode = True  # The suite and the candidates are the user's folders.
    try:
        serve(dict(word.split("=", 1) for word in sys.argv[1:]))
    except (Exception, SystemExit) as error:  # noqa: BLE001
        sys.stdout.flush()
        traceback.print_exc()
        headline = str(error).strip().partition("\n")[0]
        print(f"{type(error).__name__}: {headline}", file=sys.stderr)
        return 1
    return 0


status = main()
sys.stdout.flush()
sys.stderr.flush()
# A candidate's threads and exit handlers get no turn to hang, or to speak after the last line.
os._exit(status)
