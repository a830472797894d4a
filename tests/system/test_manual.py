"""The manual's commands and settings files, as they stand there. test_install.py has those that install."""

import json
import re
import shutil
from pathlib import Path

import pytest

from conftest import one_mpi
from harness.bed import AS_NOBODY, SAMPLES

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
TUTORIAL = TOP / "docs/tutorial.md"  # its commands build on each other, so it has a test of its own
MANUAL = "\n".join(page.read_text() for page in PAGES if page != TUTORIAL)
IN_A_BLOCK = r"^(?:    |\$ )?((?:MPITUNE_\w+=\S+ )?(?:mpitune|mpirun|mpicc) (?:.*\|\|\n)?.*)$"
IN_THE_TEXT = r"`(mpitune (?:config|cache \w+|\w+ DIR))`"


def commands():
    blocks = re.findall(r"^```\w*\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)
    indented = re.findall(r"^    mpitune .*$", MANUAL, re.MULTILINE)
    shown = re.findall(IN_A_BLOCK, "\n".join(blocks + indented), re.MULTILINE)
    return list(dict.fromkeys(shown + re.findall(IN_THE_TEXT, MANUAL)))


def without_figures(text):
    """Times and rates differ from run to run, and so does whether the trials table has a column for MPI_Init."""
    return " ".join(re.sub(r"\d[\d.,]* (us|ms|s|GB/s)\b", "", text).split())


def new_user(bed, own_prefix):
    """An unprivileged user on a cluster with Slurm: the home folder, and a function that starts a script there."""
    home = bed.scratch / "home"
    (home / "bin").mkdir(parents=True)
    for name in ("mpirun", "mpiexec", "mpicc"):
        (home / "bin" / name).symlink_to(bed.mpi.tool(name))
    shutil.copy(TOP / "tools/demo/demo.c", home / "app.c")
    shutil.copy(bed.app, home / "waits")
    bed.cluster.sh(f"chmod 755 .; chown -R 65534 home {own_prefix}; mount -t tmpfs tmpfs /var/log")
    bed.env |= bed.cluster.start_slurm()
    env = {"HOME": str(home), "PATH": f"{own_prefix}/bin:{home}/bin:{bed.env['PATH']}"}
    env |= {"OMPI_MCA_rmaps_base_oversubscribe": "1"}

    def start(script):
        unset = ["env", "-u", "MPITUNE_DIR", "-u", "MPITUNE_CACHE", "-u", "MPITUNE_TRIAL_TIMEOUT"]
        return bed.start([*AS_NOBODY, *unset, "sh", "-ec", f"cd; {script}"], env)

    return home, start


@pytest.mark.root
@pytest.mark.unsanitized
@pytest.mark.mpis("ompi4")
def test_the_tutorial_from_sbatch_to_a_report(bed, own_prefix):
    bed.firewalled_hosts()
    home, start = new_user(bed, own_prefix)
    output = ""
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```$", TUTORIAL.read_text(), re.MULTILINE | re.DOTALL):
        if language in ("c", "bash"):
            (home / re.search(r"\w+\.(c|sh)\b", text)[0]).write_text(text)
        elif language == "sh":
            job = start(text)(limit=180)
            assert job.status == 0 and "feature-off" not in job.stdout + job.stderr, (text, job)
            output = job.stdout
        else:
            for line in text.splitlines():
                assert line.strip() == "..." or without_figures(line) in without_figures(output), (line, output)
    assert "<h1>ring " in (home / "results/report.html").read_text()
    assert json.loads((home / "results/earlier-1/report.json").read_text())["job"]["outcome"] == "completed"
    report = json.loads((home / "results/report.json").read_text())
    assert report["job"]["outcome"] == "hung" and report["tuning"]["source"] == "cache"


@pytest.mark.root
@pytest.mark.unsanitized
@pytest.mark.mpis("ompi4")
def test_every_command_runs_for_a_new_user(bed, own_prefix):
    bed.two_hosts()
    home, start = new_user(bed, own_prefix)
    assert start("mpicc app.c -o app; MPITUNE_DIR=ended mpitune run -- mpirun -n 2 ./app")().status == 0
    running = start("MPITUNE_DIR=running mpitune run -- mpirun -n 1 ./waits pause")
    bed.wait_for_output("@init")
    places = {"PREFIX": str(own_prefix), "status DIR": "status running", "DIR": "ended", "OTHER": "ended"}
    places |= {"FILE.otf2": "ended/traces.otf2", "FILE": "page.html", "LAUNCHER ARGS": "mpirun -n 2"}
    places |= {"/shared/mpitune-log": str(shutil.copytree(SAMPLES / "log-1", home / "log"))}
    assert len(commands()) >= 20
    for command in commands():
        for place, value in places.items():
            command = command.replace(place, value)
        job = start(command)(limit=180)
        assert job.status == 0 and "feature-off" not in job.stderr, (command, job)
    (home / "go-on").touch()
    assert running().status == 0
    assert "setenv(" in (home / "mpi-transport.lua").read_text()
    assert "locked memory" in bed.cluster.sh("cat /var/log/mpitune-doctor.log")
    assert list(own_prefix.glob("share/mpitune/cache/*.verdict.json"))


@one_mpi
def test_every_settings_file_loads(bed):
    files = re.findall(r"^```toml\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)
    assert len(files) >= 2
    for text in files:
        shown = bed.tool("config", env=bed.config(text))
        assert shown.status == 0 and "site.toml:" in shown.stdout, shown


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
            if heading:
                assert f"# {heading.replace('-', ' ')}\n" in (page.parent / target).read_text().lower(), (page, heading)
