"""How to compile for, and launch with, each MPI."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .sanitizers import LINK_FLAGS

DEBIAN = ["ompi4", "mpich4"]
EXTRA = ["ompi5", "mpich5", "mvapich", "impi"]
# The same libraries' other ABI, and releases of which mpitune knows only the ABI.
STANDARD_ABI = ["mpich5-abi", "impi-abi"]
OLD = ["ompi3", "mpich3"]
SSH = str(Path(__file__).with_name("ssh-standin"))


@dataclass(frozen=True)
class Mpi:
    name: str

    @property
    def is_open_mpi(self):
        return self.name.startswith("ompi")

    @property
    def package(self):
        return self.name.removesuffix("-abi")

    @property
    def home(self):
        return Path("/usr") if self.name in DEBIAN else Path(os.environ.get("TEST_MPIS", "/nonexistent")) / self.package

    @property
    def installed(self):
        return Path(self.tool("mpiexec")).exists()

    @property
    def env(self):
        if self.package == "impi":
            return {"I_MPI_ROOT": str(self.home), "FI_PROVIDER_PATH": f"{self.home}/lib", "I_MPI_PIN": "0"}
        return {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

    def tool(self, name):
        suffix = {"ompi4": ".openmpi", "mpich4": ".mpich"}.get(self.name, "")
        return f"{self.home}/bin/{name}{suffix}"

    def compile(self, *args):
        if "-shared" not in args:
            args = (*LINK_FLAGS, *args)
        if self.name in DEBIAN:
            command = [self.tool("mpicc"), "-g", *args]
        elif self.name in STANDARD_ABI:
            headers = ["-DMPI_ABI", f"-I{Mpi('mpich5').home}/include"]
            command = ["gcc", "-g", *headers, *args, f"-L{self.home}/lib", f"-Wl,-rpath,{self.home}/lib", "-lmpi_abi"]
        else:
            # Intel's runtime package has no headers; it shares MPICH's ABI.
            headers = f"-I{self.home}/include"
            if self.name == "impi":
                headers = subprocess.check_output(["pkg-config", "--cflags-only-I", "mpich"], text=True).split()[0]
            command = ["gcc", "-g", headers, *args, f"-L{self.home}/lib", f"-Wl,-rpath,{self.home}/lib", "-lmpi"]
        subprocess.run([str(word) for word in command], check=True, timeout=120)

    def launcher(self, hosts=(), control=""):
        """Ranks go to the hosts in turn. The launcher's own traffic uses the subnet `control`."""
        command = [self.tool("mpiexec"), *(["--oversubscribe"] if self.is_open_mpi else [])]
        if self.name == "ompi3":
            command += ["--allow-run-as-root", "--mca", "plm_rsh_agent", SSH]
        if not hosts:
            return command
        names = ",".join(hosts)
        spread = ["--bind-to", "none", "--map-by", "node", "-H", names]
        return command + {
            "ompi3": ["--mca", "oob_tcp_if_include", control, *spread],
            "ompi4": ["--mca", "plm_rsh_agent", SSH, "--mca", "oob_tcp_if_include", control, *spread],
            "ompi5": ["--prtemca", "plm_ssh_agent", SSH, "--prtemca", "prte_if_include", control, *spread],
            "impi": ["-bootstrap", "rsh", "-bootstrap-exec", SSH, "-hosts", names, "-ppn", "1"],
        }.get(self.package, ["-launcher", "rsh", "-launcher-exec", SSH, "-hosts", names])
