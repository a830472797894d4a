"""What the job log costs a job, and how long `mpitune jobs` takes to read a large one."""

import json
import os
import subprocess
import time

from rig import Setup, medians, row

RECORDS = 100_000


def costs(setup: Setup) -> None:
    """ms for a whole job of 2 ranks in `observe`, and seconds to read a folder of 100,000 records"""
    with setup.bed("mpich4", "measure") as bed:
        log = bed.scratch / "log"
        log.mkdir()

        def job_ms(where: str) -> float:
            command = [*bed.launcher(), "-n", "2", *bed.rank("", setup.preloaded(mode="observe", log=where), bare=True)]
            began = time.monotonic()
            bed.cluster.sh(" ".join(command))
            return 1000 * (time.monotonic() - began)

        rounds = [[job_ms("none"), job_ms(str(log))] for _ in range(21)]
        row("", "no log", "a folder")
        row("a job", *medians(rounds))

        record = json.loads(next(log.iterdir()).read_text())
        for number in range(RECORDS - len(rounds)):
            record |= {"writer": f"w{number}", "run": f"r{number}", "program": f"app{number % 500}"}
            record |= {"hosts": [f"node{(number + i) % 2000}" for i in range(8)], "host_count": 8}
            record |= {"findings": ["stall"] if number % 10 == 0 else [], "efficiency": 0.5, "measured_ranks": 2}
            (log / f"{number}.json").write_text(json.dumps(record))

        def read_seconds(*options: str) -> list[float]:
            before = os.times()
            subprocess.run([setup.prefix / "bin/mpitune", "jobs", log, *options], stdout=subprocess.DEVNULL, check=True)
            after = os.times()
            cpu = after.children_user + after.children_system - before.children_user - before.children_system
            return [after.elapsed - before.elapsed, cpu]

        row("", "elapsed", "CPU")
        for options in ((), ("--json",)):
            row(" ".join(("mpitune jobs", *options)), *medians([read_seconds(*options) for _ in range(3)]))
