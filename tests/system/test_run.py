"""`mpitune run`: what reaches the ranks, what passes through, and launchers that start nothing."""

import os
import pty
import signal
import subprocess
import sys
import time

import pytest

from conftest import one_mpi
from harness.bed import BARE_LIMIT, UNTUNED
from harness.cluster import wait_until
from harness.mpis import DEBIAN, SSH

IMPATIENT = {"MPITUNE_INIT_TIMEOUT": "0.8", "MPITUNE_ON_HANG": "abort"}
SHOW = ["sh", "-c", 'echo "<$LD_PRELOAD|$MPITUNE_FORBID|$0>"']
ALLOCATION = {
    **dict.fromkeys(("SLURM_JOBID", "SLURM_JOB_ID"), "41"),
    **dict.fromkeys(("SLURM_NODELIST", "SLURM_JOB_NODELIST"), "far[1-2]"),
    **dict.fromkeys(("SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"), "1(x2)"),
    "SLURM_NNODES": "2",
}
COUNT_SIGNALS = """
import signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGUSR1):
    signal.signal(number, lambda number, frame: got.append(number))
print("ready", flush=True)
line = input()
time.sleep(0.3)
print(line, got)
"""


def run(bed, *words):
    return [bed.prefix / "bin/mpitune", "run", "--", *words]


def script(bed, name, text):
    path = bed.scratch / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def with_ssh(bed, ssh):
    return [ssh if word == SSH else word for word in bed.launcher()]


@pytest.mark.mpis(*DEBIAN, "ompi5", "impi")
def test_every_part_of_an_mpmd_line_gets_the_library_on_every_host(bed):
    bed.two_hosts()
    # Like a real ssh, it hands on no environment. It also shows that it has not been given the library.
    keep = " ".join(f"{name}={value}" for name, value in bed.env.items() if not name.startswith("MPITUNE"))
    ssh = script(bed, "ssh", f'[ -z "$LD_PRELOAD" ] && exec env -i {keep} {SSH} "$@"')
    own = ["-x", "LD_PRELOAD=libz.so.1"] if bed.mpi.is_open_mpi else ["-env", "LD_PRELOAD", "libz.so.1"]
    # If rank 0 goes before it is told that stdin has ended, Hydra dies of SIGPIPE and Open MPI 5 logs an error.
    first = [*SHOW[:-1], f"read -r _; {SHOW[-1]}"]
    parts = ["-n", "1", *first, "[a,b]", ":", "-n", "1", *own, *SHOW, "own"]
    job = bed.run(run(bed, *with_ssh(bed, ssh), *parts), {"LD_PRELOAD": "", "MPITUNE_FORBID": "udp,efa"})
    # Open MPI's launcher warns when the ssh that it has forked is quicker than itself.
    said = [line for line in job.stderr.splitlines() if "Warning: setpgid(" not in line]
    assert job.status == 0 and not said and not job.folder.exists(), job
    assert sorted(job.stdout.split()) == [f"<{bed.library}:libz.so.1|udp,efa|own>", f"<{bed.library}|udp,efa|[a,b]>"]


@pytest.mark.mpis("ompi4")
def test_open_mpi_s_appfile_and_its_list_of_variables(bed):
    show = script(bed, "show", 'echo "$LD_PRELOAD $OWN"')
    (bed.scratch / "parts").write_text(f"# two parts\n-n 1 -x OWN=1 {show}\n-n 1 {show}\n")
    job = bed.run(run(bed, *bed.launcher(), "--app", "parts"), {"LD_PRELOAD": "libz.so.1"})
    assert job.stdout.count(f"{bed.library}:libz.so.1 ") == 2 and " 1\n" in job.stdout, job
    (bed.scratch / ".openmpi").mkdir()
    (bed.scratch / ".openmpi/mca-params.conf").write_text("mca_base_env_list = OWN=2\n")
    assert bed.run([*bed.launcher(), "-x", "A=1", "-n", "1", show]).status != 0
    assert bed.run(run(bed, *bed.launcher(), "-n", "1", show)).stdout == f"{bed.library} 2\n"


@pytest.mark.root
@one_mpi
def test_srun_exports_and_its_queue_is_no_hang(bed):
    bed.two_hosts()
    bed.env |= bed.cluster.start_slurm()
    hold = bed.start(["srun", "-N", "2", "--exclusive", "sh", "-c", "echo held; until [ -e go ]; do sleep 0.1; done"])
    bed.wait_for_output("held")
    env = IMPATIENT | {"MPITUNE_FORBID": "udp,efa", "LD_PRELOAD": "libz.so.1"}
    queued = bed.start(run(bed, "srun", "-N", "2", "--export=NONE", "/bin/sh", *SHOW[1:], "a"), env)
    time.sleep(1.5)
    (bed.scratch / "go").touch()
    job = queued()
    assert hold().status == 0 and "queued and waiting" in job.stderr and not job.printed, job
    assert job.stdout == f"<{bed.library}:libz.so.1|udp,efa|a>\n" * 2
    job = bed.run(run(bed, "srun", "-N", "2", *SHOW, "all"), env)
    assert job.stdout == f"<{bed.library}:libz.so.1|udp,efa|all>\n" * 2, job
    job = bed.run(run(bed, "srun", "--mpi=pmi2", "-N", "1", "-n", "2", bed.app, "sum"), UNTUNED)
    assert job.completed and job.calls("MPI_Init") == 2, job


@one_mpi
def test_stdin_the_status_and_the_default_folder(bed):
    piped = ["sh", "-c", 'echo words | "$@"', "sh"]
    job = bed.run([*piped, *run(bed, *bed.launcher(), "-n", "1", "sh", "-c", "cat; exit 7")])
    assert (job.status, job.stdout, job.printed) == (7, "words\n", ["launcher-failed"]), job
    assert bed.run(run(bed, "sh", "-c", "kill -USR2 $$")).status == -signal.SIGUSR2
    missing = bed.run(run(bed, "mpirnu", "-n", "2"))
    assert missing.status == 127 and "cannot run mpirnu" in missing.stderr, missing
    assert bed.tool("run").status == bed.tool("run", "--").status == 2
    assert bed.run(run(bed, *SHOW, ""), {"MPITUNE_MODE": "off"}).stdout == "<||>\n"
    job = bed.run(run(bed, *bed.launcher(), "-n", "2", bed.app, "sum"), UNTUNED | {"MPITUNE_DIR": "", "MPITUNE_X": "1"})
    assert job.completed and job.printed == ["bad-setting"], job
    assert len(list(bed.scratch.glob("mpitune-app-*/report.json"))) == 1


@one_mpi
def test_a_terminal_is_the_launcher_s_and_each_signal_arrives_once(bed):
    terminal, other_end = pty.openpty()
    command = ["setsid", "--ctty", *run(bed, sys.executable, "-c", COUNT_SIGNALS)]
    with subprocess.Popen(command, stdin=other_end, stdout=subprocess.PIPE, text=True, env=bed.env) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            for send in (
                lambda: os.write(terminal, b"\x03"),
                lambda: os.kill(process.pid, signal.SIGUSR1),
                lambda: os.killpg(process.pid, signal.SIGUSR1),
            ):
                time.sleep(0.3)
                send()
            os.write(terminal, b"typed\n")
            assert process.communicate(timeout=20)[0] == "typed [2, 10, 10]\n" and process.returncode == 0
        finally:
            process.kill()
            os.close(terminal)
            os.close(other_end)


@one_mpi
def test_a_program_with_address_sanitizer_still_runs(bed):
    program = bed.build("app.c", "sanitized", "-pthread", "-fsanitize=address")
    env = UNTUNED | {"ASAN_OPTIONS": "detect_leaks=0"}
    job = bed.run(run(bed, *bed.launcher(), "-n", "1", program, "sum"), env, ranks=1)
    assert job.completed and job.calls("MPI_Init") == 1, job


@one_mpi
def test_a_launcher_that_spins(bed):
    command = [bed.build("spinning_launcher.c", "old/mpiexec.hydra"), "-n", "2", bed.app]
    assert bed.run(["timeout", "-k", "0.2", "0.2", *command]).status in (137, -signal.SIGKILL)
    job = bed.run(run(bed, *command), {"MPITUNE_INIT_TIMEOUT": "0.2"})
    assert job.status == 87 and job.printed == ["launcher-hang", "job-ended"], job
    assert "count_the_cpus (spinning_launcher.c:" in job.stderr and job.report["job"]["outcome"] == "hung"
    assert bed.tool("trace", job.folder).status == 0 and "2021.6" in job.finding("launcher-hang")["remedy"]
    bed.assert_nothing_is_left()


@one_mpi
def test_sigterm_ends_a_launcher_that_ignores_it(bed):
    finish = bed.start(run(bed, bed.build("spinning_launcher.c", "old/mpiexec.hydra"), "-n", "2", bed.app))
    wait_until(lambda: bed.pids_of("mpiexec.hydra") and bed.pids_of("cat"), "the launcher")
    time.sleep(0.2)
    bed.cluster.started[-1].terminate()
    job = finish(20)
    assert job.status == -signal.SIGTERM and job.finding("launcher-hang"), job
    bed.assert_nothing_is_left()


@pytest.mark.mpis("ompi4")
def test_an_ssh_that_never_connects(bed):
    bed.two_hosts()
    os.mkfifo(bed.scratch / "never")
    ssh = script(bed, "ssh", f"read line < {bed.scratch}/never")
    launcher = [word.replace("node1,", "") for word in with_ssh(bed, ssh)]
    job = bed.run(run(bed, *launcher, "-n", "1", bed.app, "sum"), IMPATIENT)
    assert job.status == 87 and "remote shells" in job.finding("launcher-hang")["message"], job
    bed.assert_no_process_is_left()


@pytest.mark.mpis("ompi4", "impi")
def test_ranks_that_cannot_be_seen_and_never_call_mpi_are_no_hang(bed):
    bed.two_hosts()
    # The remote side is not the launcher's descendant, and this shell only waits for it to end.
    os.mkfifo(bed.scratch / "done")
    remote = f"""setsid -f sh -c 'exec 9> {bed.scratch}/done; {SSH} "$@"; true' sh "$@" """
    ssh = script(bed, "ssh", f"{remote}\nread line < {bed.scratch}/done; exit 0")
    launcher = [word.replace("node1,", "") for word in with_ssh(bed, ssh)]
    env = IMPATIENT | {"MPITUNE_INIT_TIMEOUT": "1.5", "MPITUNE_DIR": f"{bed.scratch}/tmp/unshared"}
    job = bed.run(run(bed, *launcher, "-n", "1", "sh", "-c", "sleep 2; hostname"), env)
    assert (job.status, job.stdout, job.printed) == (0, "node2\n", []), job


@one_mpi
def test_a_stopped_launcher_and_a_rank_without_an_environment_are_no_hang(bed):
    slow = script(bed, "mpiexec", f'kill -STOP $$; exec {bed.mpi.tool("mpiexec")} "$@"')
    finish = bed.start(run(bed, slow, "-n", "1", "env", "-i", "sleep", "1"), IMPATIENT)
    time.sleep(1)
    os.kill(bed.pids_of("mpiexec")[0], signal.SIGCONT)
    job = finish()
    assert job.status == 0 and not job.printed, job


@pytest.mark.mpis(*DEBIAN, "impi")
def test_slurm_s_variables_without_srun(bed):
    bed.cluster.hide_srun()
    command = [*bed.launcher(), "-n", "2", "sh", "-c", 'echo "job $SLURM_JOB_ID"; exec "$@"', "sh", bed.app, "sum"]
    assert "job 41" not in bed.run(command, ALLOCATION, limit=1).stdout
    bed.end_jobs()
    job = bed.run(run(bed, *command), ALLOCATION | UNTUNED)
    assert job.completed and job.stdout.count("job 41") == 2, job
    assert bed.tool("trace", job.folder).status == 0 and "one node" in job.finding("slurm-without-srun")["message"]


@pytest.mark.mpis("ompi4")
def test_a_launcher_whose_hwloc_would_hang(bed):
    bed.cluster.listen_on_an_x11_port()
    command = run(bed, *bed.launcher(), "-n", "2", bed.app, "sum")
    watched = bed.run(command, {"MPITUNE_MODE": "observe", "MPITUNE_INIT_TIMEOUT": "0.5"}, limit=BARE_LIMIT / 2)
    assert watched.status is None and watched.printed == ["launcher-hang"] and "port 6006" in watched.stderr, watched
    job = bed.run(command, UNTUNED)
    assert job.completed and job.finding("hwloc-hang"), job


@one_mpi
def test_the_trace_of_a_job_that_was_killed_with_its_helper(bed):
    finish = bed.start(run(bed, *bed.launcher(), "-n", "2", bed.app, "deadlock"), UNTUNED)
    folder = bed.scratch / f"job{bed.jobs}"
    bed.wait_for_output("@init")
    wait_until(lambda: list(folder.glob("journals/*.journal")), "the journal")
    bed.send_signal(bed.pids_of("mpitune-helper") + bed.pids_of("app"), signal.SIGKILL)
    job = finish()
    assert job.status != 0 and job.report["job"]["outcome"] == "killed", job
    assert job.calls("MPI_Finalize") == 0  # which reads the trace; the helper's last second is lost with it
