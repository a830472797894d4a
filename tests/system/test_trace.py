"""The trace, the report and the output folder."""

import json
import re
import shutil
import subprocess

import pytest

from conftest import one_mpi
from harness.bed import SAMPLES
from harness.cluster import wait_until


def ping_pong(bed, steps, env=None):
    bed.app = bed.build("ping_pong.c", "ping_pong", "-g")
    return bed.launch(steps, env)


def records(job, kind):
    return re.findall(rf"^{kind} +(\d+) +(\d+) (.*)", job.events, re.MULTILINE)


@pytest.mark.mpis("ompi4")
def test_call_sites_sizes_traffic_and_bindings_are_those_of_the_program(bed):
    job = ping_pong(bed, "few rest")
    assert job.completed and job.quiet, job
    report = job.report
    assert [pair[:4] for pair in report["traffic"]["pairs"]] == [[0, 1, 10, 80], [1, 0, 10, 80]]
    assert report["message_sizes"] == [{"up_to": 15, "messages": 20}]
    (site,) = (site for site in report["call_sites"] if site["function"] == "MPI_Send")
    assert (site["place"], site["caller"], site["calls"], site["bytes"]) == ("ping_pong.c:14", "ping_pong", 20, 160)
    assert all(0 < rank["mpi_seconds"] <= rank["seconds"] - 0.49 for rank in report["ranks"])
    printed = subprocess.check_output(["otf2-print", "-A", job.folder / "traces.otf2"], text=True)
    assert "MPITUNE::" not in printed and 'Class: "core"' in printed and 'Name: "binding"' in printed
    assert "ping_pong.c:14" in job.events and "transport to ranks" in job.events


@one_mpi
def test_messages_keep_their_lines_around_a_pause_and_after_a_gap(bed):
    paused = ping_pong(bed, "few pause few resume few pause few")
    assert paused.completed and len(records(paused, "MPI_RECV")) == 40, paused
    assert len(records(paused, "MEASUREMENT_ON_OFF")) == 6 and paused.report["traffic"]["pairs"][0][2] == 40
    killed = ping_pong(bed, "many die")
    wait_until(lambda: not bed.pids_of("mpitune-helper"), "the helper to finish")
    assert 1300 < len(records(killed, "MPI_RECV")) == len(records(killed, "MPI_SEND")) < 1400
    # The trace has lost the early events, and the timeline makes up for them with the daemon's samples.
    assert killed.calls("events not kept") == 2 and max(killed.report["timeline"]["rows"][0]["unknown"]) == 0


@one_mpi
def test_a_host_whose_clock_is_an_hour_ahead_is_aligned(bed, own_prefix):
    # The helper reads the wall clock, and is started without the rank's LD_PRELOAD.
    helper = own_prefix / "libexec/mpitune/mpitune-helper"
    real = helper.rename(helper.with_name("real-helper"))
    faketime = subprocess.check_output(["faketime", "now", "printenv", "LD_PRELOAD"], text=True).strip()
    skew = f"export LD_PRELOAD='{faketime}' FAKETIME=+1h DONT_FAKE_MONOTONIC=1"
    helper.write_text(f'#!/bin/sh\n[ "$1 $(hostname)" = "daemon node2" ] && {skew}\nexec {real} "$@"\n')
    helper.chmod(0o755)
    bed.two_hosts()
    job = ping_pong(bed, "few")
    assert job.completed, job
    journals = sorted(job.folder.glob("journals/*.journal"))
    offsets = [int(re.search(rb'"wall_offset_ns":(\d+)', path.read_bytes())[1]) for path in journals]
    assert round((offsets[1] - offsets[0]) / 1e9) == 3600
    times = sorted((int(time), kind) for kind in ("MPI_SEND", "MPI_RECV") for _, time, _ in records(job, kind))
    assert [kind for _, kind in times] == ["MPI_SEND", "MPI_RECV"] * 20
    assert job.report["timeline"]["seconds"] < job.report["job"]["seconds"] + 1


@one_mpi
def test_a_disk_that_fills_costs_only_the_trace(bed):
    small = bed.scratch / "small"
    bed.cluster.sh(f"mkdir {small}; mount -t tmpfs -o size=600k tmpfs {small}", bed.cluster.first_host)
    for steps, what in (("many", "the trace"), ("many many many", "recording")):
        job = ping_pong(bed, steps, {"MPITUNE_TRACE": "full", "MPITUNE_DIR": small})
        assert job.completed and re.search(f"{what} is off: .*No space left", job.stderr), job
        bed.cluster.sh(f"test ! -e {small}/traces.otf2 && rm -r {small}/*", bed.cluster.first_host)


def test_each_collective_has_its_record_and_no_false_finding(bed):
    job = bed.launch("collectives", {"MPITUNE_CHECK": "strict"})
    assert job.completed and job.quiet, job
    pattern = r"^MPI_COLLECTIVE_END +(\d) .*Operation: (\w+), Communicator: \"(.*?)\".*Sent: (\d+), Received: (\d+)"
    ends = re.findall(pattern, job.events, re.MULTILINE)
    assert len(ends) == 2 * (17 + 2) and len({end[2] for end in ends} - {"MPI_COMM_WORLD"}) == 1
    moved = {(int(rank), operation): (int(sent), int(received)) for rank, operation, _, sent, received in ends}
    assert (moved[0, "BCAST"], moved[1, "BCAST"]) == ((8, 0), (0, 8))
    assert (moved[0, "GATHER"], moved[1, "GATHERV"]) == ((8, 16), (8, 0))
    assert (moved[0, "SCATTER"], moved[1, "SCATTERV"]) == ((16, 8), (0, 8))
    assert (moved[1, "ALLGATHER"], moved[1, "ALLTOALLW"], moved[1, "REDUCE_SCATTER"]) == ((8, 16), (16, 16), (16, 8))


@one_mpi
def test_windows_and_threads_as_other_readers_see_them(bed):
    job = bed.launch("window threads", {"APP_THREADS": "1"})
    assert job.completed and job.events.count("RMA_WIN_CREATE") == job.events.count("RMA_WIN_DESTROY") == 2, job
    script = """if True:
        import sys, otf2
        with otf2.reader.open(sys.argv[1]) as trace:
            print(sorted(f"{at.group.name}: {at.name}" for at in trace.definitions.locations))
            print(sum(isinstance(event, otf2.events.MpiCollectiveEnd) for _, event in trace.events))"""
    read = subprocess.check_output(["/usr/bin/python3", "-c", script, job.folder / "traces.otf2"], text=True)
    threads = [f"MPI Rank {rank}: {name}" for rank in (0, 1) for name in ("Master thread", "Thread 1")]
    assert read == f"{threads}\n24\n"


@one_mpi
def test_flight_is_bounded_and_keeps_the_totals(bed):
    job = bed.launch("many")
    assert job.completed and job.report["functions"]["MPI_Allreduce"]["calls"] == 80000, job
    assert 0 < job.calls("MPI_Allreduce") < 5000 and job.calls("events not kept") == job.calls("MPI_Init") == 2
    assert sum(path.stat().st_size for path in job.folder.glob("journals/*.journal")) < 400_000


def test_full_loses_nothing_when_the_ranks_are_killed(bed):
    job = bed.launch("many die", {"MPITUNE_TRACE": "full"})
    wait_until(lambda: not bed.pids_of("mpitune-helper"), "the helper to finish")
    assert job.report["job"]["outcome"] == "killed" and job.calls("MPI_Allreduce") == 80000


def test_abort_keeps_its_status_and_leaves_every_host_in_the_trace(bed):
    bed.two_hosts()
    job = bed.launch("sum abort")
    assert job.status == bed.launch("sum abort", bare=True).status, job
    assert job.report["job"]["outcome"] == "aborted" and (job.calls("MPI_Abort"), job.calls("MPI_Allreduce")) == (1, 2)


@one_mpi
def test_trace_off_writes_the_report_alone(bed):
    job = bed.launch("sum", {"MPITUNE_TRACE": "off"})
    assert job.report["job"]["outcome"] == "completed" and not (job.folder / "traces.otf2").exists()


def test_earlier_results_are_moved_aside(bed):
    folder = bed.scratch / "results"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    for steps in ("sum", "window", "exchange"):
        assert bed.launch(steps, {"MPITUNE_DIR": folder}).completed
    for place, function in (("earlier-1", "MPI_Allreduce"), ("earlier-2", "MPI_Win_create"), (".", "MPI_Sendrecv")):
        assert function in json.loads((folder / place / "report.json").read_text())["functions"]
    assert (folder / "notes.txt").read_text() == "mine"


@one_mpi
def test_a_second_job_leaves_a_running_one_s_folder_alone(bed):
    same = {"MPITUNE_DIR": str(bed.scratch / "results")}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("pause sum")], same)
    bed.wait_for_output("@init 0/2")
    assert bed.launch("window", same).completed
    (bed.scratch / "go-on").touch()
    first = finish()
    assert first.completed and (first.calls("MPI_Allreduce"), first.calls("MPI_Win_create")) == (2, 0)
    assert len(list(first.folder.glob("job-*/report.json"))) == 1


@one_mpi
def test_journals_of_hosts_without_a_shared_folder_can_be_merged(bed):
    bed.two_hosts()
    assert bed.launch("sum", {"MPITUNE_DIR": f"{bed.scratch}/tmp/out"}).completed
    for host in bed.cluster.hosts:
        bed.cluster.sh(f"mkdir -p merged/journals; cp {bed.scratch}/tmp/out/journals/*.journal merged/journals", host)
    job = bed.tool("trace", "merged", env={"MPITUNE_DIR": str(bed.scratch / "merged")})
    assert job.status == 0 and job.calls("MPI_Allreduce") == 2 and job.report["job"]["hosts"] == ["node1", "node2"]


def without_new_keys(value, released):
    """A format may gain keys at any depth, and nothing else."""
    if isinstance(value, dict) and isinstance(released, dict):
        return {key: without_new_keys(value[key], released[key]) for key in released if key in value}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return list(map(without_new_keys, value, released))
    return value


@one_mpi
def test_the_sample_of_format_1_gives_its_report(bed):
    shutil.copytree(SAMPLES / "journals-1", bed.scratch / "old/journals")
    job = bed.tool("trace", "old", env={"MPITUNE_DIR": str(bed.scratch / "old")})
    assert job.status == 0 and job.calls("MPI_Allreduce") == 2 and "transport-fallback" in job.events, job
    released = json.loads((SAMPLES / "report-1.json").read_text())
    assert without_new_keys(job.report, released) == released


@one_mpi
def test_the_sample_of_a_checkpoint_of_format_1_gives_both_hosts_and_their_deadlock(bed):
    shutil.copytree(SAMPLES / "checkpoint-1", bed.scratch / "old/journals")
    job = bed.tool("trace", "old", env={"MPITUNE_DIR": str(bed.scratch / "old")})
    assert job.status == 0 and job.report["job"]["hosts"] == ["node1", "node2"] and job.calls("MPI_Wait") == 2, job
    assert [(finding["id"], finding["ranks"]) for finding in job.report["findings"]] == [("deadlock", [0, 1])]
