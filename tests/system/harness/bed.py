"""What a test works with: one MPI, a cluster, and a way to run jobs on it with and without mpitune."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from .cluster import Cluster, wait_until
from .job import Job
from .sanitizers import RUNTIME, sanitizer_options

PROGRAMS = Path(__file__).parents[1] / "programs"
SAMPLES = Path(__file__).parents[2] / "samples"
WORK = "sum exchange"
UNTUNED = {"MPITUNE_TUNE": "off"}
FULL = UNTUNED | {"MPITUNE_TRACE": "full"}
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
# A healthy bare job takes a small part of this. The failed trial "as configured" then shows the fault a second time.
BARE_LIMIT = 2.5


def only(interface):
    """The settings that keep any MPI to this interface."""
    return {"OMPI_MCA_btl_tcp_if_include": interface, "UCX_NET_DEVICES": interface, "FI_TCP_IFACE": interface}


class Bed:
    def __init__(self, mpi, scratch, prefix, programs):
        self.mpi, self.scratch, self.prefix, self.programs = mpi, scratch, prefix, programs
        self.cluster = Cluster(scratch)
        self.jobs = 0
        self.app = self.build("app.c", "app", "-pthread")
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ},
            **mpi.env,
            **sanitizer_options(scratch),
            "HOME": str(scratch),
            "TMPDIR": f"{scratch}/tmp",
            "TEST_SCRATCH": str(scratch),
            "MPITUNE_CACHE": f"{scratch}/cache",
            "MPITUNE_TRIAL_TIMEOUT": "3",
        }

    @property
    def library(self):
        return self.prefix / "lib/libmpitune.so"

    @property
    def preload(self):
        """For a program that the tests have not built, and so has no sanitizer's runtime of its own."""
        return f"{RUNTIME} {self.library}".strip()

    def build(self, source, name, *flags):
        """Compiled once for each MPI."""
        target = self.programs / self.mpi.name / name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            self.mpi.compile(PROGRAMS / source, "-o", target, *flags)
        return str(target)

    def two_hosts(self):
        self.cluster.add_hosts(2)
        self.cluster.add_network("inner", 1, control=True)

    def firewalled_hosts(self, rule="drop"):
        self.cluster.add_hosts(2)
        self.cluster.add_network("campus", 0)
        self.cluster.add_network("inner", 1, control=True)
        self.cluster.firewall(0, rule)

    def stuck_provider(self):
        provider = self.build("stuck_provider.c", "providers/libstuck-fi.so", "-shared", "-fPIC")
        # Debian's own settings file excludes libfabric; upstream's defaults do not.
        return {"FI_PROVIDER_PATH": str(Path(provider).parent), "OMPI_MCA_mtl": "^psm2"}

    def absent_provider(self):
        if self.mpi.is_open_mpi:
            return {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "psm2"}
        return {"FI_PROVIDER": "efa"} if self.mpi.package == "impi" else {"UCX_TLS": "rc"}

    def config(self, text):
        path = self.scratch / "site.toml"
        path.write_text(text)
        return {"MPITUNE_CONFIG": str(path)}

    def preload_in_helper(self, role, library):
        """Helpers do not inherit a rank's preloads. The test needs `own_prefix`."""
        helper = self.prefix / "libexec/mpitune/mpitune-helper"
        assert helper.is_relative_to(self.scratch)
        helper.rename(f"{helper}.real")
        helper.write_text(f'#!/bin/sh\n[ "$1" != {role} ] || export LD_PRELOAD={library}\nexec "$0.real" "$@"\n')
        helper.chmod(0o755)

    def launcher(self):
        return self.mpi.launcher(self.cluster.hosts, self.cluster.control)

    def rank(self, steps=WORK, env=None, *, wrap=(), bare=False):
        """One rank's command, with `env` set for it alone."""
        env = dict(env or {})
        if not bare:
            is_built_here = any(Path(self.app).is_relative_to(folder) for folder in (self.programs, self.scratch))
            env["LD_PRELOAD"] = f"{self.library if is_built_here else self.preload} {env.get('LD_PRELOAD', '')}".strip()
        return [*wrap, "env", *(f"{name}={value}" for name, value in env.items()), self.app, *steps.split()]

    def start(self, command, env=None, ranks=2):
        """Starts a command on the first host. Returns a function that waits for it and gives the Job."""
        self.jobs += 1
        name = self.scratch / f"job{self.jobs}"
        env = {**self.env, "MPITUNE_DIR": str(name), **(env or {})}
        out, err = name.with_suffix(".out"), name.with_suffix(".err")
        with out.open("w") as stdout, err.open("w") as stderr:
            inside = [*self.cluster.enter(self.cluster.first_host), *command]
            process = self.cluster.start(inside, env=env, stdout=stdout, stderr=stderr)

        def finish(limit=90):
            try:
                status = process.wait(limit)
            except subprocess.TimeoutExpired:
                status = None
                process.kill()
                self.end_jobs()
            texts = (path.read_text(errors="replace") for path in (out, err))
            return Job(ranks, status, *texts, Path(env["MPITUNE_DIR"]))

        return finish

    def run(self, command, env=None, ranks=2, limit=90):
        return self.start(command, env, ranks)(limit)

    def launch(self, steps=WORK, env=None, ranks=2, *, wrap=(), bare=False, limit=90):
        command = [*self.launcher(), "-n", str(ranks), *self.rank(steps, env, wrap=wrap, bare=bare)]
        folder = {"MPITUNE_DIR": str(env["MPITUNE_DIR"])} if "MPITUNE_DIR" in (env or {}) else {}
        job = self.run(command, folder, ranks, limit)
        if job.status not in (0, 86, 87, None) and not bare:  # the results of ranks that were killed come later
            wait_until(lambda: not self.pids_of("mpitune-helper"), "the helpers to finish", 30)
        return job

    def repaired(self, steps=WORK, env=None, ranks=2, wrap=()):
        """Shows the fault without mpitune, then returns the same job under it, which must complete."""
        assert not self.launch(steps, env, ranks, wrap=wrap, bare=True, limit=BARE_LIMIT).completed, "no fault"
        self.end_jobs()
        job = self.launch(steps, env, ranks, wrap=wrap)
        assert job.completed, job
        return job

    def tool(self, *args, env=None):
        return self.run([self.prefix / "bin/mpitune", *args], env)

    def pids_of(self, name):
        return [pid for pid, own in self.cluster.processes().items() if own == name]

    def send_signal(self, pids, number):
        """To those that are still there."""
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def end_jobs(self):
        """Ends what is left of this test's jobs, and removes their shared memory."""
        self.send_signal(self.cluster.processes(), signal.SIGKILL)
        wait_until(lambda: not self.cluster.processes(), "the jobs to end")
        for host in self.cluster.pids:
            self.cluster.sh("rm -rf /dev/shm/*; ipcrm --all", host)

    def wait_for_output(self, text):
        """Of the job that was started last."""
        wait_until(lambda: text in (self.scratch / f"job{self.jobs}.out").read_text(), text, 60)

    def assert_no_process_is_left(self):
        wait_until(lambda: not self.cluster.processes(), f"{self.cluster.processes()} to end", 15)

    def assert_nothing_is_left(self):
        self.assert_no_process_is_left()
        assert self.cluster.shared_memory() == []
