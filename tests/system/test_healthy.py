"""A job that works must go on working, with the same results, and be told what it used."""

import re
import shutil
import subprocess

import pytest

from harness.bed import PROGRAMS, WORK
from harness.mpis import DEBIAN, EXTRA

every_mpi = pytest.mark.mpis(*DEBIAN, *EXTRA)


@every_mpi
def test_one_host(bed):
    job = bed.launch(f"{WORK} window empty-window")
    assert job.completed and job.quiet, job
    assert all(line.startswith("@") for line in job.stdout.splitlines())
    transport = job.report["transport"]
    assert re.search("vader|sm|shm|sysv|posix", transport["intra_node"]) and transport["intra_node"] in job.events
    assert transport["inter_node"] is None
    assert job.report["job"]["outcome"] == "completed" and job.report["tuning"]["trials"][0]["latency_us"] > 0
    assert (job.calls("MPI_Init"), job.calls("MPI_Allreduce"), job.calls("MPI_Win_create")) == (2, 2, 4)
    bed.assert_nothing_is_left()


@every_mpi
def test_between_hosts(bed):
    bed.two_hosts()
    job = bed.launch()
    assert job.completed and job.quiet, job
    assert re.search("tcp.* on inner$", job.report["transport"]["inter_node"])
    assert job.report["job"]["hosts"] == ["node1", "node2"]
    bed.assert_nothing_is_left()


@every_mpi
def test_no_launcher(bed):
    job = bed.run(bed.rank("sum"), ranks=1)
    assert job.completed and job.quiet, job
    assert job.report["tuning"]["candidate"] and job.report["tuning"]["source"] == "trials"
    assert job.report["transport"] == {"intra_node": None, "inter_node": None}


def test_linked_from_a_moved_prefix(bed, own_prefix):
    bed.app = str(bed.scratch / "linked")
    lib = own_prefix / "lib"
    bed.mpi.compile(PROGRAMS / "app.c", "-o", bed.app, "-Wl,--as-needed", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpitune")
    job = bed.launch("sum", bare=True)
    assert job.completed and job.quiet and job.calls("MPI_Allreduce") == 2, job


@pytest.mark.mpis("ompi4")
def test_dash_x_and_the_default_folder(bed):
    job = bed.run([*bed.launcher(), "-x", f"LD_PRELOAD={bed.library}", "-n", "2", bed.app, "sum"], {"MPITUNE_DIR": ""})
    assert job.completed, job
    (job.folder,) = bed.scratch.glob("mpitune-app-*")
    assert job.calls("MPI_Allreduce") == 2


@pytest.mark.mpis("ompi4")
def test_a_process_without_mpi_is_untouched(bed):
    env = {"LD_PRELOAD": str(bed.library), "LD_BIND_NOW": "1", "MPITUNE_TYPO": "1"}
    job = bed.run(["sh", "-c", "ls /proc/$$/task | wc -l; grep -c -e binding- -e stdc++ /proc/$$/maps; true"], env)
    assert (job.stdout, job.stderr) == ("1\n0\n", "") and not job.folder.exists()


@pytest.mark.mpis("ompi4")
@pytest.mark.unsanitized
def test_an_unknown_mpi_passes_through(bed):
    source, library, program = PROGRAMS / "unknown_mpi.c", bed.scratch / "libother.so", bed.scratch / "other"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    subprocess.run(["cc", "-DPROGRAM", source, library, "-o", program], check=True)
    job = bed.run([program], {"LD_PRELOAD": str(bed.library)})
    assert job.stdout == "41 42\n" and job.printed == ["feature-off"] and not job.folder.exists(), job


@pytest.mark.mpis(*DEBIAN, "ompi5", "impi")
@pytest.mark.unsanitized
def test_tuning_takes_nothing_away(bed):
    bed.cluster.add_hosts(1)
    bed.cluster.add_network("inner", 1, control=True)  # Open MPI reaches a spawned child over TCP
    steps = "traits" if bed.mpi.name == "mpich4" else "traits spawn"  # that build cannot spawn
    plain = re.findall("traits: .*", bed.launch(steps, bare=True).stdout)
    for source in ("trials", "cache"):
        job = bed.launch(steps)
        assert job.completed and job.report["tuning"]["source"] == source, job
        assert plain and re.findall("traits: .*", job.stdout) == plain


@pytest.mark.mpis("ompi4")
@pytest.mark.waits
def test_a_slow_provider_that_the_user_chose_is_kept(bed):
    chosen = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "tcp;ofi_rxm"}
    job = bed.launch(WORK, bed.stuck_provider() | chosen | {"STUCK_SECONDS": "5"})
    assert job.completed and job.quiet and job.report["transport"]["intra_node"].startswith("cm/ofi/tcp"), job


@pytest.mark.waits
def test_ranks_without_the_library_are_waited_for_once(bed):
    command = [*bed.launcher(), "-n", "1", *bed.rank(), ":", "-n", "1", *bed.rank(bare=True)]
    first = bed.run(command, {"MPITUNE_INIT_TIMEOUT": "2"})
    assert first.completed and first.finding("ranks-absent")["ranks"] == [1], first
    again = bed.run(command, {"MPITUNE_INIT_TIMEOUT": "1h"})
    assert again.completed and "earlier start" in again.stderr, again
    assert bed.launch().report["tuning"]["source"] == "trials"


@pytest.mark.waits
def test_a_late_rank(bed):
    late = bed.rank(wrap=["sh", "-c", 'sleep 3; exec "$@"', "sh"])
    job = bed.run([*bed.launcher(), "-n", "1", *late, ":", "-n", "1", *bed.rank()], {"MPITUNE_INIT_TIMEOUT": "2"})
    assert job.completed and job.finding("ranks-absent")["ranks"] == [0], job
    assert job.report["job"]["outcome"] == "completed" and job.calls("MPI_Init") == 2
    assert "without the library" not in bed.tool("cache", "list").stdout


def test_ranks_with_different_mpitune_settings_do_nothing_together(bed):
    job = bed.run([*bed.launcher(), "-n", "1", *bed.rank(), ":", "-n", "1", *bed.rank(WORK, {"MPITUNE_TUNE": "off"})])
    assert job.completed and job.finding("settings-differ")["ranks"] == [1] and not job.trials, job


def test_the_tool_interface_before_init_and_without_a_launcher(bed):
    job = bed.run(bed.rank("sum", {"APP_TOOL_INTERFACE": "1"}), ranks=1)
    assert job.completed and "MPI_T_init_thread" in job.finding("feature-off")["message"], job


def both_ways(bed, command, ranks, env=None):
    bare = bed.run([*bed.launcher(), "-n", str(ranks), *command])
    yield bare
    yield bed.run([*bed.launcher(), "-x", f"LD_PRELOAD={bed.preload}", "-n", str(ranks), *command], env)


@pytest.mark.mpis("ompi4")
def test_lammps_computes_the_same(bed):
    command = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]
    bare, job = both_ways(bed, command, 2, {"MPITUNE_TRACE": "full", "MPITUNE_CHECK": "strict"})
    steps = [re.findall(r"^ +\d+ +[-\d. ]+$", one.stdout, re.MULTILINE) for one in (bare, job)]
    assert len(steps[0]) == 6 and steps[0] == steps[1]
    assert job.status == 0 and job.quiet and job.calls("MPI_Allreduce") > 0, job


@pytest.mark.mpis("ompi4")
def test_hpcc_computes_the_same(bed):
    shutil.copy("/usr/share/doc/hpcc/examples/_hpccinf.txt", bed.scratch / "hpccinf.txt")
    results = []
    for job in both_ways(bed, ["hpcc"], 4):
        assert job.status == 0 and job.quiet, job
        output = bed.scratch / "hpccoutf.txt"
        checks = r"^(Success|HPL_[ABX]?norm\w*|HPL_RnormI|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess\w*_Errors)=(.*)"
        results.append(dict(re.findall(checks, output.read_text(), re.MULTILINE)))
        output.unlink()
    assert results[0]["Success"] == "1" and results[0] == results[1]
    assert job.report["functions"]["MPI_Alltoall"]["calls"] > 0
