"""Reports of jobs that are too large or too strange to run."""

import math

HOSTILE = "\"'><img src=x onerror=alert(1)></title></style></svg><script>alert(2)</script>\x1b[2J\x9b\u202e{0}&amp;"


def large_report(ranks: int = 1024, tail: str = "") -> dict:
    """A stencil code on hosts of 64 ranks, of which one is slow. Every name ends in `tail`."""
    hosts = [f"node{number}{tail}" for number in range(math.ceil(ranks / 64))]
    names = [f"MPI_{name}{tail}" for name in ("Waitall", "Allreduce", "Init", *(f"Other{i}" for i in range(30)))]
    costs = [{"calls": 10**7 // n**3, "seconds": 2e4 / n**2, "bytes": 10**12 // n**5} for n in range(1, len(names) + 1)]
    steps = [(rank, (rank + step) % ranks, abs(step)) for rank in range(ranks) for step in (1, -1, 16, -16, 256, -256)]
    wave = [[0.25 + 0.2 * math.sin(at / 4 + row / 9) for at in range(180)] for row in range(min(ranks, 64))]
    each = ranks // len(wave)
    finding = {"id": "stall" + tail, "severity": "warning", "message": "rank 700 has not left MPI_Waitall" + tail}
    finding |= {"evidence": ["waits for rank 3" + tail], "remedy": "export A=b" + tail, "hosts": hosts, "ranks": [700]}
    trials = [
        {"name": f"way {n}{tail}", "outcome": "ok", "latency_us": 1.5 * n, "bandwidth_gbs": 24 / n, "init_ms": 90 + n}
        for n in range(1, 12)
    ]
    trials.insert(0, {"name": "as configured", "outcome": "hung" + tail, "step": "init" + tail, "detail": tail})
    return {
        "format": 1,
        "job": {"program": "stencil" + tail, "ranks": ranks, "hosts": hosts, "mpi": "MPICH" + tail, "seconds": 110}
        | {"outcome": "completed" + tail},
        "transport": {"intra_node": "shm" + tail, "inter_node": "ucx/rc on mlx5_0" + tail},
        "tuning": {"source": "trials", "candidate": "way 1" + tail, "settings": {"A" + tail: tail}, "trials": trials},
        "findings": [finding] * 9,
        "functions": dict(zip(names, costs, strict=True)),
        "call_sites": [
            {"function": name, "place": f"src/halo.c:{line}{tail}", "caller": "exchange" + tail, **cost}
            for line, (name, cost) in enumerate(zip(names, costs, strict=True), 40)
        ],
        "message_sizes": [{"up_to": 2**n, "messages": 10**7 // (1 + (n - 12) ** 2)} for n in range(25)],
        "ranks": [
            {"rank": rank, "host": hosts[rank // 64], "cpus": f"{rank % 64}{tail}", "fate": "finalized" + tail}
            | {"seconds": 100, "mpi_seconds": 4 if rank == 700 else 30 + rank % 7}
            for rank in range(ranks)
        ],
        "traffic": {
            "transports": ["shm" + tail, "ucx/rc on mlx5_0" + tail],
            "pairs": [[one, other, 5000, 10**9 // far, int(one // 64 != other // 64)] for one, other, far in steps],
        },
        "timeline": {
            "seconds": 110,
            "bins": 200,
            "rows": [
                {"ranks": f"{row * each}-{row * each + each - 1}{tail}", "start_up": [1] * 20}
                | {"point_to_point": [0] * 20 + shares, "collective": [0] * 20 + ([0.03] * 27 + [0.5] * 3) * 6}
                for row, shares in enumerate(wave)
            ],
        },
    }
