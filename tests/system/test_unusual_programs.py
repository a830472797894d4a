"""Correct programs with unusual habits, and programs that handle errors: mpitune must leave them as they are."""

import re
import subprocess
from pathlib import Path

import pytest

from conftest import one_mpi
from harness.bed import FULL, PROGRAMS, UNTUNED
from harness.cluster import wait_until
from harness.mpis import DEBIAN, EXTRA

BASIC = UNTUNED | {"OMPI_MCA_pml": "ob1"}
STRICT = BASIC | {"MPITUNE_CHECK": "strict"}
THREADS = {"THREAD_LEVEL": "multiple"}
SOON = {"MPITUNE_STALL_TIMEOUT": "1"}
MPICH_FAMILY = ("mpich4", "mpich5", "mvapich", "impi")


@pytest.fixture
def habits(bed):
    bed.app = bed.build("habits.c", "habits", "-pthread")
    return bed


@pytest.fixture
def errors(bed):
    bed.app = bed.build("errors.c", "errors")
    return bed


def assert_unharmed(bed, steps, env=None):
    assert bed.launch(steps, BASIC | (env or {}), bare=True).completed
    for settings in (BASIC, STRICT):
        job = bed.launch(steps, settings | (env or {}), limit=60)
        assert job.completed and job.quiet, job


@pytest.mark.waits
def test_a_thread_that_starts_during_the_init_is_the_programs(habits):
    job = habits.launch("early-thread", BASIC | THREADS | SOON)
    assert job.completed and "deadlock" not in job.printed, job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_call_that_was_left_by_a_jump_is_not_blocked(habits):
    job = habits.launch("jump", BASIC | SOON)
    assert job.completed and not {"deadlock", "transport-stall"} & set(job.printed), job
    assert job.calls("MPI_Barrier") == 2 and '"unfinished"' not in job.events


@one_mpi
@pytest.mark.waits
def test_mpich_finalizes_over_tcp_although_a_peer_was_still_inside_a_call(habits):
    """Strict's last comparison, inside MPI_Finalize, would otherwise bring this hang to any program."""
    habits.two_hosts()
    assert habits.repaired("poll-late", BASIC).quiet
    job = habits.launch("poll-late", STRICT)
    assert job.completed and job.quiet, job


@one_mpi
@pytest.mark.waits
def test_a_slow_operation_of_the_programs_is_not_blamed_on_the_transport(habits):
    job = habits.launch("slow-operation", BASIC | SOON)
    assert job.completed and job.printed == ["stall", "stall-cleared"], job


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_server_that_waits_for_a_client_is_not_blamed_on_the_transport(habits):
    job = habits.launch("serve", SOON | {"MPITUNE_ON_HANG": "abort"})
    assert job.printed == ["stall", "job-ended"], job
    assert habits.launch("").report["tuning"]["source"] == "cache"


@pytest.mark.waits
def test_handles_that_are_freed_under_another_threads_receive(habits):
    poison = {"MALLOC_PERTURB_": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    assert_unharmed(habits, "free-under-receive", THREADS | poison)


@pytest.mark.mpis("ompi4", "ompi5")
def test_a_persistent_request_whose_handle_the_mpi_replaces(habits):
    assert_unharmed(habits, "restart-buffered-send")
    assert "left-open" not in habits.launch("restart-buffered-send", STRICT).stderr


# Open MPI keeps generalized requests apart from those of messages.
@pytest.mark.mpis()
@pytest.mark.parametrize(
    ("bed", "step", "messages"),
    [
        ("mpich5", "persistent-after-generalized", 2),
        ("mpich5", "generalized-after-receive", 2),
        ("mpich5", "receive-after-receive", 4),
        ("ompi4", "receive-after-receive", 4),
    ],
    indirect=["bed"],
)
def test_a_handle_that_another_thread_is_given_before_the_wait_has_returned(bed, step, messages):
    tool = bed.build("after_wait.c", "libafter_wait.so", "-shared", "-fPIC")
    bed.app = bed.build("reused_handles.c", "reused_handles", "-pthread", tool)
    assert bed.launch(step, BASIC | THREADS, bare=True).completed
    for settings in (BASIC, STRICT):
        job = bed.launch(step, settings | FULL | THREADS)
        assert job.completed and job.quiet and "@reused" in job.stdout, job
        received = re.findall(r'^MPI_IRECV .*Communicator: "(.*)" .*Tag: (\d)', job.events, re.MULTILINE)
        assert len(received) == messages
        assert all((communicator == "MPI_COMM_WORLD") == (tag != "2") for communicator, tag in received), received


def test_communicators_in_great_and_unequal_numbers(habits):
    assert_unharmed(habits, "many-communicators many-groups")


@pytest.mark.mpis("mpich4", "mpich5")
def test_large_count_decoding_and_empty_partitions(habits):
    assert_unharmed(habits, "newer-calls")


@pytest.mark.mpis("ompi4")
@pytest.mark.unsanitized
def test_a_deeply_nested_type_on_a_small_stack(habits):
    assert_unharmed(habits, "deep-type", THREADS)


def test_the_programs_own_pmpi_calls_are_followed(habits):
    assert_unharmed(habits, "own-pmpi-calls")


@pytest.mark.unsanitized
def test_requests_that_end_unseen_do_not_add_up(habits):
    for settings in (BASIC, STRICT):
        job = habits.launch("unseen-waits", settings, ranks=1)
        assert job.completed and job.quiet and int(re.search(r"@grew (\d+)", job.stdout)[1]) < 16, job


def test_finalizing_in_a_librarys_destructor(bed):
    """On a busy machine, MVAPICH's launcher kills one rank of this program even without mpitune."""
    library = bed.build("late_finalize.c", "liblate.so", "-shared", "-fPIC")
    bed.app = bed.build("late_finalize.c", "late", "-DPROGRAM", library)
    job = bed.launch("", BASIC)
    assert job.completed and job.quiet and job.report["job"]["outcome"] == "completed", job


def hold_up_the_converter(bed):
    """Until the file that this returns exists."""
    helper, go_on = bed.prefix / "libexec/mpitune/mpitune-helper", bed.scratch / "convert-now"
    helper.rename(f"{helper}.real")
    waiting = f'while [ "$1" = convert ] && [ ! -e {go_on} ]; do sleep 0.1; done'
    helper.write_text(f'#!/bin/sh\n{waiting}\nexec "$0.real" "$@"\n')
    helper.chmod(0o755)
    return go_on


@one_mpi
@pytest.mark.usefixtures("own_prefix")
def test_no_rank_holds_back_its_output_while_the_report_is_written(bed):
    library = bed.build("late_finalize.c", "liblate.so", "-shared", "-fPIC")
    bed.app = bed.build("late_finalize.c", "late", "-DPROGRAM", library)
    go_on = hold_up_the_converter(bed)
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("", BASIC)])
    for rank in (0, 1):
        bed.wait_for_output(f"@done {rank}/2")
    go_on.touch()
    assert finish().report["job"]["outcome"] == "completed"


@one_mpi
@pytest.mark.usefixtures("own_prefix")
def test_mpi_abort_does_not_wait_for_the_report(habits):
    go_on = hold_up_the_converter(habits)
    finish = habits.start([*habits.launcher(), "-n", "2", *habits.rank("abort-alone", BASIC)])
    habits.wait_for_output("@init 0/2")
    wait_until(lambda: len(habits.pids_of("habits")) < 2, "the rank to abort", 30)
    go_on.touch()
    job = finish()
    habits.assert_no_process_is_left()
    assert job.status == 7 and job.report["job"]["outcome"] == "aborted", job


def assert_told_the_same(bed, steps):
    bare, job = bed.launch(steps, BASIC, bare=True), bed.launch(steps, STRICT, limit=60)
    told = [re.findall("@told .*", each.stdout) for each in (bare, job)]
    assert bare.completed and job.completed and told[0] and told[0] == told[1], (bare, job)
    return job


@pytest.mark.mpis(*MPICH_FAMILY)
def test_strict_keeps_the_fallback_on_the_worlds_handler(errors):
    assert_told_the_same(errors, "fallback")


@pytest.mark.mpis(*DEBIAN, *EXTRA)
def test_strict_returns_errors_and_waits_for_no_call_that_was_refused(errors):
    job = assert_told_the_same(errors, "freed-receive refused-collective truncation refused-send")
    assert job.printed.count("message-mismatch") == 1 and "collective-mismatch" not in job.printed, job


def test_strict_judges_a_non_blocking_call_by_its_own_handler(errors):
    assert assert_told_the_same(errors, "handler-changes").finding("collective-mismatch")["severity"] == "warning"


@pytest.mark.mpis("ompi4")
def test_the_mpi_names_the_call_that_failed_under_strict_too(errors):
    # Without a launcher, which often loses the text.
    job = errors.run(errors.rank("fatal", STRICT | {"OMPI_MCA_ess_singleton_isolated": "1"}), ranks=1)
    assert job.status != 0 and "An error occurred in MPI_Lookup_name" in job.stderr, job


@pytest.mark.mpis("ompi5", "mpich5", "mvapich")
def test_every_wrapped_function_fits_this_mpis_header(bed):
    source, build = PROGRAMS.parents[2], Path(bed.prefix).parent
    command = ["c++", "-std=c++20", "-fsyntax-only", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", f"-I{source}"]
    command += [f"-I{build}", f"-I{Path(bed.mpi.tool('mpiexec')).parents[1]}/include"]
    subprocess.run([*command, source / "pmpi/api/compare_with_header.cc"], check=True, timeout=120)
