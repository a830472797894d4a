"""Whatever fails in mpitune's own start-up, and whatever the program does to its process, the job is no worse off.

TEST_THOROUGH=1 fails every request in turn, not a few, and starts 200 jobs in a row.
"""

import os
import random
import re
import shutil
import signal
import sys

import pytest

from conftest import one_mpi
from harness.bed import PROGRAMS, WORK
from harness.cluster import wait_until

THOROUGH = bool(os.environ.get("TEST_THOROUGH"))
both_if_thorough = pytest.mark.mpis("mpich4", *(["ompi4"] if THOROUGH else []))
VICTIMS = {"rank 0": [0], "rank 1": [1], "all": [0, 1]}

# Stands in for a program of the installation. DOOMED names the helper's role, or "trial", and when it is to die.
DOOMED_PROGRAM = """#!/bin/sh
case $DOOMED in
"${1:-trial} at once") kill -KILL $$ ;;
"${1:-trial} at work") (sleep 0.1; kill -KILL $$) 3>&- 4>&- & ;;
esac
exec "$0.real" "$@"
"""


def launch_with_victims(bed, victims, fault, env=None, steps="sum window"):
    """Two ranks, of which the victims have `fault` in their environment. At a window, ranks compare its sizes."""
    first, second = (bed.rank(steps, fault if rank in victims else {}) for rank in (0, 1))
    return bed.run([*bed.launcher(), "-n", "1", *first, ":", "-n", "1", *second], env, limit=40)


def assert_costs_only_notes(bed, job):
    assert job.completed and set(job.printed) <= {"feature-off", "ranks-absent", "bad-setting"}, job
    bed.assert_no_process_is_left()


@pytest.mark.parametrize(
    ("bed", "doomed"),
    [
        ("mpich4", "daemon at once"),
        ("mpich4", "daemon at work"),
        ("mpich4", "agent at once"),
        ("ompi4", "agent at work"),
        ("mpich4", "trial at once"),
        ("ompi4", "trial at work"),
        ("ompi4", "pmix-server at once"),
        ("ompi4", "pmix-server at work"),
        ("mpich4", "convert at once"),
    ],
    indirect=["bed"],
)
@pytest.mark.mpis()
def test_a_process_of_ours_dies(bed, own_prefix, doomed):
    for program in list((own_prefix / "libexec/mpitune").iterdir()):
        program.rename(f"{program}.real")
        program.write_text(DOOMED_PROGRAM)
        program.chmod(0o755)
    bed.two_hosts()
    for victims in VICTIMS.values() if THOROUGH else ([1], [0, 1]):
        job = launch_with_victims(bed, victims, {"DOOMED": doomed}, {"MPITUNE_TUNE": "force"}, "sum")
        assert job.completed, job
        bed.assert_no_process_is_left()
        # Only an agent knows the files of its trial.
        assert doomed == "agent at work" or bed.cluster.shared_memory() == []
    assert job.printed, job


@both_if_thorough
@pytest.mark.parametrize("part", ["mpitune-helper", "mpitune-trial", "binding-*.so"])
@pytest.mark.waits
def test_one_rank_lacks_a_part(bed, own_prefix, part):
    sound = bed.rank()
    bed.prefix = shutil.copytree(own_prefix, bed.scratch / "damaged", symlinks=True)
    for path in bed.prefix.rglob(part):
        path.unlink()
    job = bed.run([*bed.launcher(), "-n", "1", *sound, ":", "-n", "1", *bed.rank()], {"MPITUNE_INIT_TIMEOUT": "2"})
    assert_costs_only_notes(bed, job)
    assert job.printed, job


@pytest.mark.parametrize("part", ["mpitune-helper", "mpitune-trial", "binding-*.so"])
def test_a_missing_part_costs_only_notes(bed, own_prefix, part):
    for path in own_prefix.rglob(part):
        path.unlink()
    job = bed.launch()
    assert job.completed and set(job.printed) == {"feature-off"} and len(job.printed) <= 2, job


@pytest.mark.parametrize("trace", ["flight", "full"])
@one_mpi
def test_a_full_disk_costs_only_notes(bed, trace):
    bed.cluster.sh("mkdir full; mount -t tmpfs -o size=16k tmpfs full")
    job = bed.launch("many", {"MPITUNE_DIR": f"{bed.scratch}/full/out", "MPITUNE_TRACE": trace})
    assert job.completed and set(job.printed) == {"feature-off"} and "No space" in job.stderr, job


def faults_in_turn(bed, scarce):
    """The victims and their environment, for requests from the first of the start-up to the last."""
    shim = {"LD_PRELOAD": bed.build("scarcity.c", "scarcity.so", "-shared", "-fPIC"), "SCARCE": scarce}
    count = bed.scratch / "count"
    assert launch_with_victims(bed, [0], shim | {"SCARCE_COUNT": count}).completed
    last = int(count.read_text())
    each_one = THOROUGH or scarce == "memory"
    numbers = range(1, last + 1) if each_one else sorted({1 + (last - 1) * part // 5 for part in range(6)})
    for turn, number in enumerate(numbers):
        everybody = list(VICTIMS.values())
        for victims in everybody if THOROUGH else [everybody[turn % 3]]:
            shutil.rmtree(bed.scratch / "cache", ignore_errors=True)  # a start from the cache has fewer steps
            yield victims, shim | {"SCARCE_FROM": number}


@pytest.mark.unsanitized
@pytest.mark.parametrize("scarce", ["descriptors", "memory"])
@pytest.mark.waits
def test_requests_are_refused(bed, scarce):
    said = []
    for victims, fault in faults_in_turn(bed, scarce):
        print(victims, fault)
        job = launch_with_victims(bed, victims, fault, {"MPITUNE_INIT_TIMEOUT": "4"})
        assert_costs_only_notes(bed, job)
        said += job.printed
    assert "feature-off" in said


@one_mpi
@pytest.mark.unsanitized
@pytest.mark.waits
def test_a_rank_that_misses_the_roll_call_has_not_hung_while_the_others_wait_there(bed):
    faults = [fault for _, fault in faults_in_turn(bed, "descriptors")]
    first = bed.rank("sum", faults[len(faults) * 2 // 3])  # it has a daemon by then, but no way into the roll call
    later = ["sh", "-c", 'sleep 1.5; exec "$@"', "sh", *bed.rank("sum")]
    job = bed.run([*bed.launcher(), "-n", "1", *first, ":", "-n", "1", *later], {"MPITUNE_INIT_TIMEOUT": "3"}, limit=40)
    assert_costs_only_notes(bed, job)
    assert job.finding("ranks-absent")["ranks"] == [0] and len(job.report["ranks"]) == 2, job


@both_if_thorough
@pytest.mark.unsanitized
@pytest.mark.waits
def test_a_rank_dies_during_start_up(bed):
    deaths = []
    for victims, fault in faults_in_turn(bed, "life"):
        print(victims, fault)
        sign = bed.scratch / f"death{len(deaths)}"
        job = launch_with_victims(bed, victims, fault | {"SCARCE_DEATH": sign})
        deaths.append(sign.exists())  # the number of requests varies by rank and by run
        assert job.status not in (None, 0) if sign.exists() else job.completed, job
        bed.assert_no_process_is_left()
        if list(bed.scratch.glob("cache/*-bad-*")):  # only a death in the MPI's own init counts against its settings
            assert any("ended during MPI_Init" in finding["message"] for finding in job.report["findings"]), job
    assert sum(deaths) >= len(deaths) / 2
    for mark in bed.scratch.glob("cache/*-bad-*"):
        mark.unlink()
    assert bed.launch().quiet


@pytest.mark.parametrize("noticed", ["later", "at once"])
@pytest.mark.waits
def test_a_rank_dies_while_it_waits_in_the_roll_call(bed, noticed):
    """A launcher that notices at once may end rank 0 before the helper has looked, which then sees both go together."""
    linger = ["sh", "-c", '"$@"; sleep 2; exit 1', "sh"] if noticed == "later" else []
    dying = bed.rank(wrap=[*linger, "timeout", "--foreground", "-s", "KILL", "2"])
    late = bed.rank(wrap=["sh", "-c", 'sleep 600; exec "$@"', "sh"])
    job = bed.run([*bed.launcher(), "-n", "1", *bed.rank(), ":", "-n", "1", *dying, ":", "-n", "1", *late], limit=40)
    assert job.status not in (None, 0), job
    bed.assert_no_process_is_left()
    assert job.report["job"]["outcome"] == "killed" and job.calls("MPI_Init") >= 1
    (finding,) = job.findings
    assert finding["id"] == "init-failed" and "roll call" in finding["message"]
    assert finding["evidence"][0].endswith(": rank 1" if linger else (": rank 1", ": ranks 0-1")), finding


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_job_that_is_cancelled_during_a_trial_leaves_nothing_behind(bed):
    env = bed.stuck_provider() | {"STUCK_ONLY_IN": "mpitune-trial", "MPITUNE_TRIAL_TIMEOUT": "60"}
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("sum", env)])
    wait_until(lambda: len(bed.pids_of("mpitune-trial")) == 2, "the trial")
    assert bed.cluster.shared_memory()
    bed.send_signal(sorted(bed.cluster.processes(), reverse=True), signal.SIGTERM)  # to all, as a scheduler does
    job = finish()
    bed.assert_nothing_is_left()
    assert job.status not in (None, 0) and [finding["id"] for finding in job.findings] == ["init-failed"], job


@pytest.mark.parametrize(
    ("bed", "habits"),
    [
        *((mpi, habits) for mpi in ("ompi4", "mpich4") for habits in ("fork chdir exec", "signals thread")),
        ("mpich4", "ignore-sigchld close-stdin"),
        ("ompi4", "ignore-sigchld close-early"),  # under Hydra that would close PMI_FD
    ],
    indirect=["bed"],
)
@pytest.mark.mpis()
def test_an_awkward_program(bed, habits):
    bed.app = bed.build("awkward.c", "awkward", "-pthread")
    assert bed.launch(habits, bare=True).completed
    job = bed.launch(habits)
    assert job.completed and job.quiet and job.report["tuning"]["source"] == "trials", job
    assert job.calls("MPI_Allreduce") == 2
    bed.assert_nothing_is_left()


@one_mpi
def test_a_program_that_is_deleted_as_it_starts_gets_no_other_program_s_lines(bed):
    shutil.copy(bed.app, bed.scratch / "gone")
    job = bed.run(["sh", "-c", f"exec 9<gone; rm gone; LD_PRELOAD={bed.library} exec /proc/self/fd/9 sum"], ranks=1)
    places = [site["place"] for site in job.report["call_sites"]]
    assert job.completed and places and all(place.startswith("gone (deleted)+0x") for place in places), places


@one_mpi
def test_a_program_that_closes_our_descriptors_keeps_their_numbers(bed):
    bed.app = bed.build("awkward.c", "awkward", "-pthread")
    for bare in (True, False):
        job = bed.run(bed.rank("close-late", bare=bare), ranks=1)
        assert job.completed, job
    bed.assert_no_process_is_left()


def test_many_starts_in_a_row_leave_nothing_behind(bed):
    for start in range(200 if THOROUGH else 6):
        job = bed.launch(WORK, {"MPITUNE_TUNE": "force"} if start % 10 == 0 else {})
        assert job.completed and job.quiet and job.report["job"]["outcome"] == "completed", job
    bed.assert_nothing_is_left()
    assert "mpitune" not in bed.cluster.sh(f"ss -xa; ls -A {bed.scratch}/tmp")
    assert len(os.listdir(bed.scratch / "cache")) == 1
    assert not [*bed.scratch.glob("job*/**/.draft-*"), *bed.scratch.glob("job*/mpitune.*")]


def what_is_left(bed, start, step, wrap):
    """Bare, and then under mpitune."""
    bed.app = bed.build("use_up.c", "use_up", "-pthread")
    for bare in (True, False):
        job = bed.run([*start, *bed.rank(step, wrap=wrap, bare=bare)])
        assert job.completed and job.quiet and (bare or job.report["tuning"]["source"] == "trials"), job
        yield {name: int(count) for name, count in re.findall(r"(\w+ \d)=(\d+)", job.stdout)}


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("bed", "launcher"), [("ompi4", "own"), ("mpich4", "own"), ("mpich4", "flux")], indirect=["bed"]
)
@pytest.mark.mpis()
def test_the_program_has_as_many_descriptors_and_the_same_limit(bed, launcher):
    """Under Flux, as under srun, mpitune also relays PMI."""
    start = [*bed.launcher(), "-n", "2"] if launcher == "own" else [sys.executable, PROGRAMS / "flux_standin.py", "2"]
    bare, left = what_is_left(bed, start, "descriptors", ["prlimit", "--nofile=48:1024"])
    assert left["limit 0"] == left["limit 1"] == 48
    assert all(left[name] >= count for name, count in bare.items()) and len(bare) == 4, (bare, left)


@pytest.mark.root
@pytest.mark.unsanitized
@one_mpi
def test_the_program_can_start_as_many_threads(bed):
    """The limit counts all processes of a user, and does not hold for root."""
    user = random.randrange(1 << 20, 1 << 30)
    bed.prefix = shutil.copytree(bed.prefix, bed.scratch / "prefix", symlinks=True)
    bed.programs = bed.scratch / "programs"
    bed.cluster.sh(f"chown {user} {bed.scratch}")
    start = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", *bed.launcher(), "-n", "2"]
    bare, left = what_is_left(bed, start, "threads", ["prlimit", "--nproc=12:500"])
    assert 0 < bare["threads 0"] < 12 and left["threads 0"] >= bare["threads 0"], (bare, left)
