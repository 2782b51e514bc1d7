"""Small inputs for the reports, each with a name that would run a script if a page took it as markup."""

import json
from typing import Any

HOSTILE = '</script></title><!--<img src=x onerror="window.hacked=1">&amp;\''


def trace(steps: int) -> str:
    """Each step has three kernels, which take 900 us, 2 ms and 30 us, and then a pause."""
    launches = [('"alpha"', 0, 900), (json.dumps(HOSTILE), 900, 2000), ('"gamma"', 2900, 30)]
    events = [
        f'{{"ph":"X","cat":"kernel","name":{name},"ts":{3000 * step + start},"dur":{duration}}}'
        for name, start, duration in launches
        for step in range(steps)
    ]
    return '{"traceEvents":[' + ",".join(events) + "]}"


def trace_with_host() -> str:
    """One kernel of 10 ms. During it the host is in a range, in an operator within that, and in a call."""
    events = [
        {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1, "ts": 1000 + start, "dur": duration}
        for category, name, start, duration in [
            ("kernel", "alpha", 0, 10000),
            ("user_annotation", HOSTILE, 1000, 8000),
            ("cpu_op", "aten::item", 2000, 6000),
            ("cuda_runtime", "cudaStreamSynchronize", 3000, 4000),
        ]
    ]
    return json.dumps({"traceEvents": events})


def results(slowdown: float = 1) -> str:
    """Three GEMMs beside a vendor. Ours take 900 us, 2 ms and 30 us, and the second is `slowdown` times that."""
    records: list[dict[str, Any]] = []
    for label, size, time_ns in [("alpha", 1024, 9e5), (HOSTILE, 2048, 2e6 * slowdown), ("gamma", 256, 3e4)]:
        for provider, factor in [("warpsmith", 1), (HOSTILE, 1.1)]:
            records.append(
                {
                    "problem": f"gemm -t f32 -transA false -transB false -g 1 -m {size} -n {size} -k {size}",
                    "label": label,
                    "family": HOSTILE,
                    "flops": 2 * size**3,
                    "provider": provider,
                    "is_baseline": provider == HOSTILE,
                    "status": "ok",
                    "samples_ns": [time_ns * factor] * 6,
                }
            )
    run = {"device": {"name": HOSTILE}, "bandwidth_bytes_per_s": 1e12, "peak_flops_per_s": {"f32": 2e13}}
    return json.dumps({"schema_version": 1, "run": run, "results": records})


def ck_log(rates: list[float]) -> str:
    return "".join(f"Perf: 1 ms, {rate} TFlops, 1 GB/s, Gemm<{i}>\n" for i, rate in enumerate(rates))
