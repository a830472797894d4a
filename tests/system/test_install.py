"""The installation as a site uses it: moved, packaged, and found by other builds."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from conftest import MODULE_SYSTEMS, lacking, module_load, one_mpi
from harness.bed import AS_NOBODY, PROGRAMS, WORK

pytestmark = pytest.mark.unsanitized

# It names the MPI first, which must not matter.
CLIENT = f"""cmake_minimum_required(VERSION 3.20)
project(client C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MPI REQUIRED IMPORTED_TARGET mpich)
find_package(mpitune 0.1 REQUIRED)
add_executable(linked {PROGRAMS}/app.c)
target_link_libraries(linked PkgConfig::MPI mpitune::mpitune)
"""


def output_of(*command):
    return subprocess.check_output([str(word) for word in command], text=True, timeout=120)


def make_package(bed, options, name):
    build = Path(os.environ.get("TEST_BUILD", bed.prefix.parent))
    if not (build / "CPackConfig.cmake").exists():
        lacking("TEST_BUILD names no build folder")
    bed.cluster.sh(f"cpack --config {build}/CPackConfig.cmake -B made {options}")
    (package,) = bed.scratch.glob(f"made/{name}")
    return package


def assert_is_linked(bed, program):
    job = bed.run([*bed.launcher(), "-n", "2", program, "sum"])
    assert job.completed and job.quiet and job.calls("MPI_Allreduce") == 2, job
    assert "[libmpitune.so.0]" in output_of("readelf", "-d", bed.scratch / program)


@one_mpi
def test_pkg_config(bed, own_prefix):
    flags = f"$(PKG_CONFIG_PATH={own_prefix}/lib/pkgconfig pkg-config --libs mpitune)"
    bed.cluster.sh(f"mpicc.mpich {PROGRAMS}/app.c -o linked {flags}")
    assert_is_linked(bed, "./linked")
    assert str(own_prefix) in bed.cluster.sh("ldd linked")


@one_mpi
def test_find_package(bed, own_prefix):
    (bed.scratch / "CMakeLists.txt").write_text(CLIENT)
    bed.cluster.sh(f"cmake -S . -B made -G Ninja -DCMAKE_PREFIX_PATH={own_prefix}; cmake --build made")
    assert_is_linked(bed, "made/linked")
    assert str(own_prefix) in bed.cluster.sh("ldd made/linked")


@one_mpi
@pytest.mark.parametrize("system", MODULE_SYSTEMS)
def test_the_module_file(bed, own_prefix, system):
    script = f"""{module_load(system, own_prefix / "share/modulefiles", "mpitune")}
        command -v mpitune; man -w mpitune
        mpicc.mpich {PROGRAMS}/app.c -o linked -lmpitune && mpiexec.mpich -n 2 ./linked sum"""
    job = bed.run(["bash", "-ec", script])
    assert job.completed and job.calls("MPI_Allreduce") == 2, job
    assert job.stdout.split()[:2] == [f"{own_prefix}/bin/mpitune", f"{own_prefix}/share/man/man1/mpitune.1"]


def test_the_man_page_names_every_subcommand():
    prefix = Path(os.environ["TEST_PREFIX"])
    page = output_of("groff", "-man", "-Tascii", "-P-cbou", prefix / "share/man/man1/mpitune.1")
    described = re.findall(r"^ {7}(\w+)", page.partition("SUBCOMMANDS")[2].partition("ENVIRONMENT")[0], re.MULTILINE)
    listed = re.findall(r"^  (\w+)", output_of(prefix / "bin/mpitune", "--help").partition("Subcommands:")[2], re.M)
    assert listed and set(listed) <= set(described)


def test_what_shares_a_process_with_an_mpi_needs_little():
    prefix = Path(os.environ["TEST_PREFIX"])
    modules = [*prefix.glob("lib/mpitune/*.so"), prefix / "libexec/mpitune/mpitune-trial"]
    assert len(modules) >= 3
    for module in modules:
        needed = set(re.findall(r"NEEDED.*\[(lib\w+)", output_of("readelf", "-d", module)))
        assert needed <= {"libc", "libm", "libz", "libgcc_s"}, module
        assert not re.findall(r" (?:OTF2_|hwloc_|dwfl_|dwarf_|PAPI_|_Z)\w+", output_of("nm", "-Du", module)), module


@pytest.mark.root
@pytest.mark.mpis("ompi4")
def test_the_debian_package_mends_a_job_for_a_user_who_is_not_root(bed):
    package = make_package(bed, "-D CPACK_DEBIAN_COMPRESSION_TYPE=gzip", "mpitune_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libhwloc15", "libdw1", "libopen-trace-format2", "zlib1g", "libc6"))
    assert "mpi" not in depends
    # Only this host's mount namespace sees the installation.
    bed.cluster.sh(
        f"""dpkg -x {package} {bed.scratch}/tmp/root
        mount -t overlay overlay -o lowerdir={bed.scratch}/tmp/root/usr:/usr /usr
        cp {bed.app} app; mkdir home; chown 65534 home; chmod 755 ."""
    )
    home = bed.scratch / "home"
    env = bed.absent_provider() | {"HOME": str(home), "MPITUNE_CACHE": f"{home}/cache", "MPITUNE_DIR": f"{home}/out"}
    launch = [*bed.launcher(), "-n", "2", "./app", *WORK.split()]
    assert not bed.run([*AS_NOBODY, *launch], env).completed
    job = bed.run([*AS_NOBODY, *launch[:1], "-x", "LD_PRELOAD=libmpitune.so", *launch[1:]], env)
    assert job.completed and job.finding("transport-fallback") and job.calls("MPI_Allreduce") == 2, job
    assert "Open MPI" in bed.run([*AS_NOBODY, "/usr/bin/mpitune", "cache", "list"], env).stdout


@pytest.mark.mpis("ompi4")
def test_the_rpm_can_be_moved_and_works_round_a_fault(bed):
    package = make_package(bed, "-G RPM -D CPACK_RPM_COMPRESSION_TYPE=gzip", "mpitune-*.rpm")
    rpm = ["rpm", "--dbpath", bed.scratch / "rpmdb"]
    needs = output_of(*rpm, "-qp", "--requires", package)
    assert "libhwloc.so" in needs and "libzmq.so" in needs and not re.search(r"^libmpi(ch)?\.", needs, re.MULTILINE)
    assert "/opt/mpitune/bin/mpitune" in output_of(*rpm, "-qp", "--list", package).split()
    output_of(*rpm, "--install", "--nodeps", "--prefix", bed.scratch / "moved", package)
    launch = [*bed.launcher(), "-n", "2", bed.app, *WORK.split()]
    job = bed.run([bed.scratch / "moved/bin/mpitune", "run", "--", *launch], bed.absent_provider())
    assert job.completed and job.finding("transport-fallback"), job
