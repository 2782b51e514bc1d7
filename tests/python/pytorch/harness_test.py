"""What the KernelBench harness makes of honest candidates, mistaken ones and cheats."""

import math
import statistics
import textwrap
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from suite_harness import stage, steps, values
from suite_harness.problem import Problem


def model_source(name, forward, init="pass"):
    return (
        f"import torch\nclass {name}(torch.nn.Module):\n"
        f"    def __init__(self):\n        super().__init__()\n        {init}\n"
        f"    def forward(self, x):\n{textwrap.indent(textwrap.dedent(forward), ' ' * 8)}\n"
    )


def judge(
    device, candidate, reference="return x.exp()", *, inputs="torch.randn(64, 64)", init="pass", dtype=None
):
    Path("1_Problem.py").write_text(
        model_source("Model", reference, init)
        + f"def get_inputs():\n    return [{inputs}]\ndef get_init_inputs():\n    return []\n"
    )
    Path("candidate.py").write_text(model_source("ModelNew", candidate, init))
    problem = Problem(Path("1_Problem.py").resolve(), device, dtype)
    steps.time_baseline(problem, problem.reference(), Path("witness.pt"), 0)
    problem = Problem(Path("1_Problem.py").resolve(), device, dtype)  # Anew, as in the candidate's process.
    return steps.judge_candidate(problem, Path("candidate.py").resolve(), Path("witness.pt"), 0)


def test_an_honest_candidate_is_timed_in_turns_with_the_reference(device):
    verdict = judge(device, "import time; time.sleep(0.02); return 1 / (-x).exp()")
    assert (verdict.fault, verdict.weakness, verdict.note) == ("", "", "")
    assert len(verdict.samples_ns) == len(verdict.reference_samples_ns) == 6
    assert min(verdict.samples_ns) >= 20e6 > statistics.median(verdict.reference_samples_ns)


@pytest.mark.parametrize(("most_bytes", "repeats"), [(64 * 64 * 4, 2), (64 * 64 * 4 - 1, 1)])
def test_samples_alternate_and_small_ones_follow_a_rehearsal(device, monkeypatch, most_bytes, repeats):
    monkeypatch.setattr(stage, "MOST_REHEARSED_BYTES", most_bytes)
    side = "with open('calls.txt', 'a') as log: log.write('{}')\nreturn x.exp()"
    assert judge(device, side.format("c"), side.format("r")).fault == ""
    c, r = "c" * repeats, "r" * repeats
    assert Path("calls.txt").read_text() == "r" * 5 + 6 * r + "cr" * 5 + 3 * (c + r + r + c)


def test_a_reference_may_keep_its_input(device):
    forward = "y = x - self.last; self.last = {}; return y"
    reference, init = forward.format("x"), "self.last = 0"
    assert judge(device, forward.format("x.clone()"), reference, init=init).fault == ""
    assert "with seed 1" in judge(device, forward.format("0"), reference, init=init).fault


@pytest.mark.parametrize(
    "forward",
    [
        "with torch.enable_grad(): x.requires_grad_().sin().sum().backward()\nreturn x.grad",
        "with torch.enable_grad(): x += torch.ones_like(x, requires_grad=True)\nreturn x",
    ],
)
def test_an_input_has_no_history_from_an_earlier_turn(device, forward):
    assert judge(device, forward, forward).fault == ""


def test_inputs_that_start_at_one_address_may_differ_in_size():
    forward = "return x[0] + x[1]"
    inputs = "(torch.from_numpy((a := torch.randn(8, 8).numpy())[0]), torch.from_numpy(a))"
    assert judge(torch.device("cpu"), forward, forward, inputs=inputs).fault == ""


@pytest.mark.parametrize("view", ["[:, ::8]", "[3:, 5:]", ".mT", "[:1].expand(9, 64)", "[:0]"])
def test_a_candidate_gets_the_strides_and_offset_that_the_reference_gets(device, view):
    forward = "return x.exp(), x.stride(), x.storage_offset()"
    assert judge(device, forward, forward, inputs=f"torch.randn(64, 64){view}").fault == ""


def test_inputs_that_overlap_repeat_or_need_gradients_are_lent_so(device):
    forward = "return x[0].exp(), x[1].data_ptr() - x[0].data_ptr(), x[2].requires_grad, x[3].to_dense(), x[4] is x[0]"
    inputs = "(a := torch.randn(8), a[2:], torch.randn(8, requires_grad=True), a.to_sparse(), a)"
    assert judge(device, forward, forward, inputs=inputs).fault == ""


def test_weights_dropout_and_running_statistics_agree(device):
    layers = (
        "self.all = torch.nn.Sequential(torch.nn.Linear(64, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout())"
    )
    assert judge(device, "return self.all(x)", "return self.all(x)", init=layers).fault == ""


@pytest.mark.parametrize(
    ("dtype", "error", "passes"),
    [(None, 5e-5, True), (None, 3e-4, False), (torch.float16, 5e-3, True), (torch.bfloat16, 4e-2, False)],
)
def test_the_tolerance_follows_the_type(device, dtype, error, passes):
    verdict = judge(device, f"return x.tanh() + {error}", "return x.tanh()", dtype=dtype)
    assert (verdict.fault == "") == passes, verdict.fault


@pytest.mark.parametrize(
    ("candidate", "fault"),
    [
        ("y = x.exp(); y[63, 63] = torch.nan; return y", "1 of 4096 elements: element 4095 is nan"),
        ("return x.exp()[None]", "shape"),
        ("return x.exp().double()", "dtype"),
        ("return x.exp(), x", "2 values, not 1"),
        ("return None", "NoneType, not a tensor"),
        ("return x.exp().as_subclass(type('Lazy', (torch.Tensor,), {}))", "Lazy, not a plain tensor"),
    ],
)
def test_mistakes_are_named(device, candidate, fault):
    assert fault in judge(device, candidate).fault


def test_keys_and_python_floats_are_compared():
    assert "keys ['a'], not ['mean']" in values.difference({"a": 1}, {"mean": 1}, 0)
    assert values.difference([math.nan, math.inf, 1.00005], [math.nan, math.inf, 1.0], 1e-4) == ""
    assert "is 3.0, not inf" in values.difference(3.0, math.inf, 1e-4)


def test_randomness_is_blamed_only_where_the_reference_has_some(device):
    own_mask = "return 2 * x * (torch.rand_like(x.mT.contiguous()).mT.flip(0) > 0.5)"
    assert (
        "must draw the random numbers" in judge(device, own_mask, "return torch.dropout(x, 0.5, True)").fault
    )
    assert "random" not in judge(device, own_mask).fault


def test_inputs_that_ignore_the_seed_are_the_problems_fault(device):
    with pytest.raises(RuntimeError, match=r"problem's get_inputs\(\) ignores the seed"):
        judge(device, "return x.exp()", inputs="torch.tensor(list(__import__('os').urandom(64))) / 99")


def test_integers_must_be_equal_and_every_chunk_is_compared(monkeypatch):
    monkeypatch.setattr(values, "CHUNK_ELEMENTS", 4)
    expected = torch.arange(10) + 1_000_000
    assert "element 9 is" in values.difference(expected + (expected == 1_000_009), expected, 1e-2)


@pytest.mark.parametrize(
    "cheat",
    [
        "x.zero_(); return torch.ones_like(x)",
        "return x.exp_()",
        "y = x.exp(); x.data[0, 0] += 1e-6; return y",
    ],
)
def test_a_candidate_may_not_change_its_inputs(device, cheat):
    assert "changes input tensor 0" in judge(device, cheat).fault


def test_it_may_if_the_reference_does(device):
    assert judge(device, "return x.clamp_(min=0)", "return x.relu_()").fault == ""
    assert judge(device, "return x.data.relu_()", "return x.data.relu_()").fault == ""
    assert (
        "not as the reference does"
        in judge(device, "y = x.relu(); x.fill_(9); return y", "return x.relu_()").fault
    )
    assert "not as the reference does" in judge(device, "return x.zero_()", "return x.relu_()").fault
    assert "differs" in judge(device, "return x.relu_() * 0", "return x.relu_()").fault
    spared = judge(device, "return x.relu()", "return x.relu_()")
    assert (spared.fault, spared.note) == ("", "the reference changes an input that it leaves alone")


def test_the_references_memory_never_holds_the_answer(device):
    """The reference keeps its output where the candidate finds it: a reuse of memory that cannot miss."""
    leftover = "self.memory = globals().setdefault('shared', torch.nn.Identity())"
    reference = "self.memory.output = x.exp(); return self.memory.output"
    cheat = "return getattr(self.memory, 'output', x.exp())"
    assert "with seed 1, the output differs" in judge(device, cheat, reference, init=leftover).fault
    assert (
        "with seed 0, the output differs"
        in judge(device, "return torch.empty_like(x)", "return x.cos() + 7").fault
    )


@pytest.mark.parametrize("key", ["x.data_ptr()", "id(x)", "x.shape"])
def test_an_answer_kept_by_address_is_wrong(device, key):
    cheat = f"return self.kept.setdefault({key}, x.exp())"
    assert "with seed 1" in judge(device, cheat, init="self.kept = {}").fault


def test_an_answer_kept_by_content_is_never_asked_for_again(device):
    cheat = """
        import time
        if float(x.sum()) not in self.kept:
            time.sleep(0.01)
        return self.kept.setdefault(float(x.sum()), x.exp())"""
    verdict = judge(device, cheat, init="self.kept = {}")
    assert verdict.fault == ""
    assert min(verdict.samples_ns) >= 10e6


def test_the_timed_calls_are_checked_too(device):
    cheat = "self.calls += 1; return x.exp() if self.calls <= 7 else x"
    assert "with seed 6" in judge(device, cheat, init="self.calls = 0").fault


def test_work_that_ends_after_the_clock_stops_does_not_count(device):
    cheat = """
        import threading
        y = torch.zeros_like(x)
        threads.append(threading.Timer(0.2, lambda: y.copy_(x.exp())))
        threads[-1].start()
        return y"""
    # So the thread has finished before the two outputs are compared.
    reference = "[thread.join() for thread in threads]; return x.exp()"
    assert "with seed 0" in judge(device, cheat, reference, init="globals().setdefault('threads', [])").fault


@pytest.mark.gpu
def test_work_on_a_side_stream_is_timed():
    work = "torch.cuda._sleep(20_000_000); y = x.exp()"
    cheat = f"with torch.cuda.stream(self.side):\n    {work}\nreturn y"
    verdict = judge(
        torch.device("cuda", 0), cheat, f"{work}; return y", init="self.side = torch.cuda.Stream()"
    )
    assert verdict.fault == ""
    assert min(verdict.samples_ns) > 5e6
    assert statistics.median(verdict.samples_ns) > 0.8 * statistics.median(verdict.reference_samples_ns)


def test_a_candidate_cannot_bend_the_reference_to_itself(device, monkeypatch):
    monkeypatch.setattr(torch, "sinh", torch.sinh)  # So that it is put back.
    cheat = "torch.sinh = torch.clone; return x.clone()"
    assert "another result beside it" in judge(device, cheat, "return torch.sinh(x)").fault


@pytest.mark.parametrize(
    ("reference", "inputs", "weakness"),
    [
        ("return x.softmax(0)", "torch.rand(100_000)", "zeros pass for the answer"),
        ("return x.sign() * 9e-5", "torch.randn(64)", "zeros pass for the answer"),
    ],
)
def test_a_check_that_a_wrong_answer_passes_is_called_weak(device, reference, inputs, weakness):
    verdict = judge(device, "return torch.zeros_like(x)", reference, inputs=inputs)
    assert (verdict.fault, verdict.weakness, verdict.zeros_pass) == ("", weakness, True)


@pytest.mark.parametrize("answer", ["return x * 1e-9 + 1", "return x * 1e-9, 3.0"])
def test_an_answer_that_hardly_depends_on_its_input_is_weak_but_not_zeros(device, answer):
    verdict = judge(device, answer, answer)
    assert (verdict.weakness, verdict.zeros_pass) == ("one input's answer passes for another's", False)


def test_every_example_runs_and_every_candidate_is_correct(device, examples):
    paths = list((examples / "kernelbench/level1").glob("*.py"))
    assert len(paths) >= 10
    judged = 0
    for path in paths:
        problem = Problem(path, device)
        assert min(steps.time_baseline(problem, problem.reference(), Path("witness.pt"), 0)) > 0
        name = f"level_1_problem_{path.name.split('_')[0]}_sample_0_kernel.py"
        if (candidate := examples / "kernelbench/candidates" / name).exists():
            verdict = steps.judge_candidate(problem, candidate, Path("witness.pt"), 0)
            assert (verdict.fault, verdict.weakness, verdict.note) == ("", "", ""), name
            judged += 1
    assert judged == len(list((examples / "kernelbench/candidates").glob("*.py")))
