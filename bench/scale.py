"""How the work grows with the job."""

import re
import subprocess
import time

from rig import HERE, Setup, row


def requests(setup: Setup) -> None:
    """8 ranks on each simulated host of MPICH 4; the most that any rank asks of the launcher"""
    row("", "seconds", "posts", "keys asked", "look-ups", "files a host")
    for hosts, ranks in ((2, 8), (8, 64)):
        with setup.bed("mpich4", "measure") as bed:
            counter = bed.build(HERE / "count_requests.c", "count.so", "-shared", "-fPIC")
            bed.cluster.add_hosts(hosts)
            bed.cluster.add_network("campus", 0)
            bed.cluster.add_network("inner", 1, control=True)
            bed.cluster.firewall(0)
            env = setup.preloaded(on_hang="abort", stall_timeout="10")
            env["LD_PRELOAD"] += f" {counter}"
            for name in ("fault, first start", "fault, cached"):
                start = time.monotonic()
                job = bed.launch("hang", env, ranks, bare=True, limit=600)
                counts = [map(int, line.split()) for line in re.findall(r"requests: (.*)", job.stderr)]
                files = len(list(job.folder.glob("journals/**/*"))) / hosts
                row(f"{ranks} ranks, {name}", time.monotonic() - start, *map(max, zip(*counts, strict=True)), files)
                print(f"  status {job.status}: {', '.join(job.printed)}")
                bed.end_jobs()


def offline(setup: Setup) -> None:
    """the hang analysis and the converter, on generated jobs"""
    for target in ("bench-hang", "bench-convert"):
        subprocess.run(["cmake", "--build", setup.build, "--target", target], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([setup.build / "bench" / target], check=True, timeout=600)
