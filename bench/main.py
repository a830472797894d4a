"""Measures bare MPI, mpitune's modes and other tools in one run."""

import argparse
from pathlib import Path

import collectives
import job_log
import per_call
import scale
import start_up
from rig import Setup

PARTS = {
    "calls": per_call.calls,
    "threads": per_call.threads,
    "objects": per_call.objects,
    "languages": per_call.languages,
    "lammps": per_call.lammps,
    "memory": per_call.memory,
    "start": start_up.times,
    "short": start_up.short_jobs,
    "pick": start_up.picks,
    "ranks": scale.real_ranks,
    "daemons": scale.real_daemons,
    "offline": scale.offline,
    "job-log": job_log.costs,
    "collective-gains": collectives.gains,
    "collective-costs": collectives.costs,
    "collective-noise": collectives.noise,
    "collective-programs": collectives.programs,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("prefix", type=Path, help="where mpitune is installed")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; all by default")
    parser.add_argument("--tool", action="append", default=[], type=Path, help="another library to preload")
    parser.add_argument("--build", default=Path(__file__).parents[1] / "build", type=Path, help="for the offline part")
    options = parser.parse_intermixed_args()
    for path in (options.prefix / "lib/libmpitune.so", *options.tool):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(PARTS)}")
    setup = Setup(options.prefix.resolve(), [tool.resolve() for tool in options.tool], options.build.resolve())
    for name in options.parts or PARTS:
        print(f"\n== {name}: {PARTS[name].__doc__}")
        PARTS[name](setup)


if __name__ == "__main__":
    main()
