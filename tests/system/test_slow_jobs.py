"""The report says why a job is slow."""

import os
import re
import sys

import pytest

from conftest import one_mpi
from harness.bed import FULL, PROGRAMS, UNTUNED, only

open_mpi = pytest.mark.mpis("ompi4")
MODES = pytest.mark.parametrize("trace", ["flight", "off", "full"])


def slow_job(bed, steps, env=None, **options):
    bed.app = bed.build("slow.c", "slow", "-fopenmp")
    job = bed.launch(steps, UNTUNED | (env or {}), **options)
    assert job.completed, job
    return job


def place(mark):
    lines = (PROGRAMS / "slow.c").read_text().splitlines()
    return f"slow.c:{next(number for number, line in enumerate(lines, 1) if f'place: {mark} ' in line)}"


def printed_sum(job, name):
    return sum(float(figure) for figure in re.findall(rf"{name}=([\d.]+)", job.stdout))


def advice(job):
    return {finding["id"]: finding for finding in job.report["findings"] if "saves_seconds" in finding}


@one_mpi
@MODES
def test_waiting_for_a_rank_with_more_work(bed, trace):
    job = slow_job(bed, "uneven", {"MPITUNE_TRACE": trace})
    wait = job.report["waits"][0]
    assert (wait["kind"], wait["place"], wait["caused_by"]) == ("collective", place("barrier"), [1])
    assert wait["communicator"] == "fluid" and wait["estimated"] == (trace != "full")
    assert wait["seconds"] == pytest.approx(printed_sum(job, "waited"), rel=0.02 if trace == "full" else 0.2)
    assert advice(job)["load-imbalance"]["ranks"] == [1] and not job.printed
    assert job.report["efficiency"]["load_balance"] < 0.8
    assert all(sum(row["unknown"]) == 0 for row in job.report["timeline"]["rows"])
    light, heavy = (sum(row["collective"]) for row in job.report["timeline"]["rows"])
    assert light > 2 * heavy
    path = job.report["critical_path"]
    assert (path[0]["place"], path[0]["ranks"]) == (place("barrier"), [1]) if trace == "full" else not path
    screen = bed.tool("report", job.folder).stdout
    assert screen.index("Parallel efficiency") < screen.index("note[load-imbalance]") < screen.index("Waiting")


@open_mpi
def test_a_heavy_rank_that_changes_and_a_comparison(bed):
    job = slow_job(bed, "alternating")
    assert "from step to step" in advice(job)["load-imbalance"]["message"]
    assert job.report["efficiency"]["load_balance"] > 0.9 > job.report["efficiency"]["serialisation"]
    even = slow_job(bed, "balanced", {"OMP_NUM_THREADS": "7"})
    assert not advice(even)
    shown = bed.tool("report", job.folder, even.folder).stdout
    assert re.search(r"parallel efficiency .* \+\d+ points", shown) and re.search(
        r"OMP_NUM_THREADS +\(unset\) +7", shown
    )
    assert place("barrier") in shown.partition("Call sites")[2].splitlines()[1]
    page = bed.tool("report", job.folder, even.folder, "--html").stdout.strip()
    assert (
        page == f"{even.folder}/comparison.html" and place("barrier") in (even.folder / "comparison.html").read_text()
    )


@open_mpi
@pytest.mark.parametrize("trace", ["flight", "full"])
def test_late_senders_and_receivers(bed, trace):
    job = slow_job(bed, "relay late-receiver", {"MPITUNE_TRACE": trace})
    sender, receiver = job.report["waits"][:2]
    assert (sender["kind"], sender["place"], sender["caused_by"]) == ("late_sender", place("relay"), [0, 1])
    assert sender["seconds"] == pytest.approx(printed_sum(job, "waited"), rel=0.02 if trace == "full" else 0.2)
    assert (receiver["kind"], receiver["place"], receiver["caused_by"]) == ("late_receiver", place("send"), [1])
    assert place("relay") in advice(job)["serialised"]["message"]


@one_mpi
def test_small_messages(bed):
    assert "MPI_Sendrecv at slow.c" in advice(slow_job(bed, "chatter"))["small-messages"]["message"]


def test_small_writes_and_the_files_figures(bed):
    job = slow_job(bed, "small-writes")
    assert "field.dat is written" in advice(job)["small-io"]["message"]
    (file,) = job.report["files"]
    assert (
        file["bytes_written"] == 8 * printed_sum(job, "writes") == job.report["functions"]["MPI_File_write_at"]["bytes"]
    )
    assert (file["ranks"], file["bytes_read"], file["collective_accesses"]) == (2, 16, 2)


@one_mpi
def test_phases_only_on_request_and_a_pause_is_no_work(bed):
    assemble, solve = slow_job(bed, "phases", {"MPITUNE_PCONTROL": "phases"}).report["phases"]
    assert (assemble["name"], solve["name"]) == ("assemble", "solve")
    assert assemble["seconds"] >= 0.4 and assemble["mpi_seconds"] < solve["mpi_seconds"] < solve["seconds"]
    job = slow_job(bed, "phases paused balanced")
    assert not job.report["phases"] and job.report["efficiency"]["load_balance"] > 0.8
    assert job.report["ranks"][1]["paused_seconds"] >= 1.49


@one_mpi
def test_one_sided_traffic_and_no_figure_for_a_short_run(bed):
    job = bed.launch("window", UNTUNED)
    assert {(flow[0], flow[1]) for flow in job.report["traffic"]["one_sided"]} == {(0, 0), (1, 0)}
    assert "one-sided" in bed.tool("report", job.folder, "--html", "-").stdout.partition('id="traffic"')[2]
    assert "efficiency" not in bed.launch("", UNTUNED, ranks=1).report


def test_threads_that_share_a_core(bed):
    bound = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    job = slow_job(bed, "compute", {"OMP_NUM_THREADS": "2"}, ranks=1, wrap=bound)
    finding = job.finding("threads-share-cores")
    assert ("--map-by slot:PE=2" if bed.mpi.is_open_mpi else "-bind-to core:2") in finding["remedy"]
    assert job.report["ranks"][0]["busy_threads"] == 2


@one_mpi
def test_a_core_that_another_job_uses(bed):
    bound = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    bed.cluster.start([*bound, sys.executable, "-c", "import time\nwhile time.process_time() < 30: pass"])
    job = slow_job(bed, "compute", {"OMP_NUM_THREADS": "1"}, ranks=1, wrap=bound)
    assert advice(job)["cores-busy"]["hosts"] == ["head"] and not job.printed


@open_mpi
def test_a_setting_that_pins_a_slow_network(bed):
    bed.two_hosts()
    bed.cluster.add_network("office", 2)
    for host in bed.cluster.hosts:
        bed.cluster.sh("tc qdisc add dev office root tbf rate 30mbit burst 32kb latency 400ms", host)
    found = advice(slow_job(bed, "large", only("office")))
    assert "office at 30 Mbit/s, beside inner" in found["slow-network"]["message"] and "serialised" not in found


@one_mpi
def test_a_call_from_a_stripped_library_shows_the_programs_line(bed):
    library = bed.build("solver_library.c", "libsolver.so", "-shared", "-fPIC", "-s")
    job = slow_job(bed, "library", {"SOLVER": library})
    assert bed.tool("trace", job.folder).status == 0
    (site,) = (site for site in job.report["call_sites"] if site.get("address", "").startswith("libsolver.so+0x"))
    assert (site["function"], site["place"], site["caller"]) == ("MPI_Allreduce", place("solve"), "solve")


SCRIPT = """import gc, sys, threading
from mpi4py import MPI
world = MPI.COMM_WORLD
def step():
    world.allreduce(1)
gc.set_threshold(1)
worker = threading.Thread(target=step)
worker.start()
worker.join()
world.Barrier()
if sys.argv[1:]:
    world.recv(source=1 - world.rank)
print(f"@done {world.rank}/{world.size} {gc.isenabled()}")
"""


@open_mpi
@pytest.mark.unsanitized
def test_python_jobs_have_their_scripts_lines(bed):
    (bed.scratch / "model.py").write_text(SCRIPT)
    bed.app = "/usr/bin/python3"
    job = bed.launch("-u -m mpi4py model.py", UNTUNED)
    assert job.completed and "False" not in job.stdout and job.report["job"]["program"] == "model.py", job
    sites = {(site["function"], site["place"], site["caller"]) for site in job.report["call_sites"]}
    assert {("MPI_Barrier", "model.py:10", "<module>"), ("MPI_Bcast", "model.py:5", "step")} <= sites
    hung = bed.launch("model.py hang", FULL | {"MPITUNE_STALL_TIMEOUT": "1", "MPITUNE_ON_HANG": "abort"})
    assert hung.status == 87 and "<module> (model.py:12)" in hung.stderr, hung
