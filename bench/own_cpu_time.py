"""Runs a command, and prints the CPU time of its own process, without that of its children."""

import os
import subprocess
import sys
from pathlib import Path


def main() -> int:
    with subprocess.Popen(sys.argv[1:]) as command:
        os.waitid(os.P_PID, command.pid, os.WEXITED | os.WNOWAIT)
        user, system = Path(f"/proc/{command.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    print(f"own CPU time: {(int(user) + int(system)) / os.sysconf('SC_CLK_TCK')}", file=sys.stderr)
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
