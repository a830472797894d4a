"""Switching mpitune on for a whole site: with a module or with Slurm's TaskProlog, and out of it again."""

import re
import sys
from pathlib import Path

import pytest

from conftest import MODULE_SYSTEMS, module_load, one_mpi
from harness.bed import AS_NOBODY, WORK
from harness.cluster import wait_until
from harness.job_log import OBSERVE, logged_jobs, make_log

pytestmark = pytest.mark.unsanitized

SITE_PAGE = Path(__file__).parents[2] / "docs/site.md"


def write_site_file(prefix, text):
    (prefix / "etc").mkdir()
    (prefix / "etc/mpitune.toml").write_text(text)


@one_mpi
@pytest.mark.parametrize("system", MODULE_SYSTEMS)
def test_the_module_preloads_until_it_is_unloaded(bed, own_prefix, system):
    make_log(bed)
    write_site_file(own_prefix, 'mode = "observe"\n')
    load = module_load(system, own_prefix / "share/modulefiles", "mpitune-preload")
    launch = f"mpiexec.mpich -n 2 {bed.app} sum"
    script = f"""export LD_PRELOAD=libm.so.6; {load}
        echo 'int main() {{ return 0; }}' | gcc -x c -fsanitize=address -o checked -; ./checked
        ASAN_OPTIONS= ./checked 2>/dev/null || echo needs the option
        {sys.executable} -c 'import ctypes, ssl'; {launch}; MPITUNE_MODE=off {launch}
        {load.replace(" load ", " unload ")}
        {launch}; echo "left: $LD_PRELOAD ${{ASAN_OPTIONS:-}}"."""
    job = bed.run(["bash", "-ec", script])
    assert job.completed and job.stderr == "" and not job.folder.exists(), job
    assert "needs the option" in job.stdout and "left: libm.so.6 ." in job.stdout, job
    assert [record["program"] for record in logged_jobs(bed)] == ["app"]


@pytest.mark.root
@pytest.mark.mpis("ompi4")
def test_the_site_page_leads_through_the_task_prolog_to_a_list_of_jobs(bed, own_prefix):
    bed.two_hosts()
    section = SITE_PAGE.read_text().partition("## Switch it on for all jobs")[2].partition("\n## ")[0]
    section = section.replace("PREFIX", str(own_prefix)).replace("/shared/", f"{bed.scratch}/")
    set_up, *_, show = re.findall(r"^```sh\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)
    bed.cluster.sh(f"{set_up}\nchmod 755 .; cp {bed.app} app; mkdir -m 777 home")
    bed.env |= bed.cluster.start_slurm(re.search(r"^TaskProlog=.*", section, re.MULTILINE)[0])
    unset = ["env", "-u", "MPITUNE_DIR", f"HOME={bed.scratch}/home"]
    script = """cd home; srun --mpi=pmix ../app sum; mpirun.openmpi ../app sum
        export MPITUNE_MODE=off; srun --mpi=pmix ../app sum; srun -n 1 -N 1 sh -c 'echo "preloads: $LD_PRELOAD."'"""
    job = bed.run([*AS_NOBODY, *unset, "sbatch", "-W", "-N", "2", "-o", "home/out", "--wrap", script])
    output = (bed.scratch / "home/out").read_text()
    assert job.status == 0 and output.count("@done") == 6 and "preloads: ." in output and "mpitune" not in output, (
        output
    )

    # Slurm ends a job at its time limit as it ends one that is cancelled.
    finish = bed.start([*AS_NOBODY, *unset, "srun", "--mpi=pmix", "-N", "2", "./app", "pause"])
    (log,) = bed.scratch.glob("*-log")
    wait_until(lambda: len(list(log.glob("*.json"))) == 3, "the third job's record")
    assert bed.run(["scancel", "2"]).status == 0 and not finish().completed
    wait_until(lambda: not bed.pids_of("mpitune-helper"), "the helpers to finish")

    facts = ("user", "scheduler_job", "mode", "outcome", "failed", "hosts")
    assert [[record[key] for key in facts] for record in logged_jobs(bed)] == [
        ["nobody", number, "observe", outcome, False, ["node1", "node2"]]
        for number, outcome in (("1", "completed"), ("1", "completed"), ("2", "killed"))
    ]
    assert "3 jobs of 1 user" in bed.run(["sh", "-ec", show], {"PATH": f"{own_prefix}/bin:{bed.env['PATH']}"}).stdout


@pytest.mark.mpis("ompi4")
def test_run_tunes_where_the_site_observes_and_says_if_the_user_does(bed, own_prefix):
    write_site_file(own_prefix, 'mode = "observe"\n')
    fault = bed.absent_provider()
    assert not bed.launch(WORK, fault).completed
    command = ["run", "--", *bed.launcher(), "-n", "2", bed.app, "sum"]
    job = bed.tool(*command, env=fault | {"LD_PRELOAD": str(bed.library)})
    assert job.completed and job.finding("transport-fallback") and job.report["job"]["mode"] == "on", job
    job = bed.tool(*command, env=fault | OBSERVE)
    assert not job.completed and "the mode is observe (environment); export MPITUNE_MODE=on" in job.stderr, job
