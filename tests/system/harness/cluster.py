"""Simulated hosts, networks and Slurm, made of namespaces inside the sandbox."""

import subprocess
import sys
import time
import uuid
from pathlib import Path

SLURM_CONF = """ClusterName=tests
SlurmctldHost=node1
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
TmpFS={tmp}
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=node[1-2] CPUs=2 Sockets=1 CoresPerSocket=2
PartitionName=all Nodes=ALL Default=YES
"""


def wait_until(holds, what, seconds=30):
    end = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < end, f"waited in vain for {what}"
        time.sleep(0.02)


class Cluster:
    """Without add_hosts it is one host, "head", with only a loopback interface."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.pids = {}
        self.control = ""
        self.started = []
        (scratch / "tmp").mkdir()
        (scratch / "hosts").write_text("127.0.0.1 localhost head\n")
        (scratch / "nsswitch").write_text("passwd: files\ngroup: files\nhosts: files\n")
        self._add_host("head", [])
        self.sh(f"mount --bind {scratch}/hosts /etc/hosts; mount --bind {scratch}/nsswitch /etc/nsswitch.conf", "head")

    @property
    def hosts(self):
        return [host for host in self.pids if host != "head"]

    @property
    def first_host(self):
        return (self.hosts or ["head"])[0]

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()

    def enter(self, host):
        return ["nsenter", "-t", str(self.pids[host]), "-n", "-u", "-i", "-m", f"--wd={self.scratch}"]

    def start(self, command, **options):
        self.started.append(subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, **options))
        return self.started[-1]

    def sh(self, script, host=None):
        command = [*self.enter(host or self.first_host), "sh", "-ec", script]
        return subprocess.check_output(command, text=True, timeout=60)

    def _add_host(self, host, inside):
        pid = self.start([*inside, "unshare", "-n", "-u", "-i", "-m", "sleep", "infinity"]).pid
        wait_until(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n", f"{host} to start")
        self.pids[host] = pid
        (self.scratch / f"{host}.pid").write_text(str(pid))
        (self.scratch / f"{host}.boot").write_text(f"{uuid.uuid4()}\n")
        self.sh(
            f"""hostname {host}; ip link set lo up; mount -t sysfs sysfs /sys
            mount -t tmpfs tmpfs /dev/shm; mount -t tmpfs tmpfs {self.scratch}/tmp
            mount --bind {self.scratch}/{host}.boot /proc/sys/kernel/random/boot_id""",
            host,
        )

    def add_hosts(self, count):
        """Each has its own name, sysfs, /dev/shm and TMPDIR, and shares the other files."""
        for number in range(1, count + 1):
            self._add_host(f"node{number}", self.enter("head"))

    def add_network(self, names, subnet, *, control=False, delay=0):
        """Host i gets 10.SUBNET.0.i. `names` is the interface's name, or a list with one for each host."""
        names = [names] * len(self.hosts) if isinstance(names, str) else names
        switches = [f"sw{subnet}-{i if delay else 0}" for i in range(len(names))]
        for switch in set(switches):
            self.sh(f"ip link add {switch} type bridge; ip link set {switch} up", "head")
        if delay:
            for switch in switches:
                self.sh(f"ip tuntap add t{switch} mode tap; ip link set t{switch} master {switch} up", "head")
            relay = Path(__file__).with_name("relay.py")
            self.start([*self.enter("head"), sys.executable, relay, *(f"t{switch}" for switch in switches), delay])
        for i, (host, name, switch) in enumerate(zip(self.hosts, names, switches, strict=True), 1):
            port = f"p{subnet}-{i}"
            self.sh(f"ip link add {port} type veth peer name {name} netns {self.pids[host]}", "head")
            self.sh(f"ip link set {port} master {switch} up", "head")
            self.sh(f"ip addr add 10.{subnet}.0.{i}/24 dev {name}; ip link set {name} up", host)
            self._await_link(host, name)
        if control:
            self.control = f"10.{subnet}.0.0/24"
            with (self.scratch / "hosts").open("a") as hosts:
                hosts.writelines(f"10.{subnet}.0.{i} {host}\n" for i, host in enumerate(self.hosts, 1))

    def _await_link(self, host, name):
        wait_until(lambda: "state UP" in self.sh(f"ip link show {name}", host), f"{name} on {host} to come up")

    def add_container_bridge(self, name):
        """The same address on every host, leading nowhere."""
        for host in self.hosts:
            self.sh(
                f"""ip link add {name} type bridge; ip link add c0 type veth peer name c1
                ip link set c0 master {name} up; ip link set c1 up
                ip addr add 172.17.0.1/16 dev {name}; ip link set {name} up""",
                host,
            )
            self._await_link(host, name)

    def limit_rate(self, name, rate):
        """Of what each host sends through this interface, such as "200mbit"."""
        for host in self.hosts:
            self.sh(f"tc qdisc replace dev {name} root tbf rate {rate} burst 32k latency 400ms", host)

    def bytes_sent(self, name):
        """By the first host."""
        return int(self.sh(f"cat /sys/class/net/{name}/statistics/tx_bytes"))

    def firewall(self, subnet, rule="drop", hosts=None):
        for host in hosts or self.hosts:
            self.sh(
                f"""nft 'add table inet t; add chain inet t in {{ type filter hook input priority 0; }};
                add rule inet t in iifname != lo ip daddr 10.{subnet}.0.0/24 meta l4proto {{ tcp, udp }} {rule}'""",
                host,
            )

    def lift_firewall(self):
        for host in self.hosts:
            self.sh("nft flush ruleset", host)

    def listen_on_an_x11_port(self):
        """As TensorBoard does. It never answers."""
        mute = "import socket, time; server = socket.create_server(('127.0.0.1', 6006)); time.sleep(600)"
        self.start([*self.enter("head"), sys.executable, "-c", mute])
        wait_until(lambda: ":6006" in self.sh("ss -ltn"), "the listener")

    def hide_srun(self):
        self.sh("[ ! -e /usr/bin/srun ] || mount --bind /dev/null /usr/bin/srun")

    def start_slurm(self, more_settings=""):
        """A real Slurm on two hosts. Returns the environment that points at it."""
        home = self.scratch / "slurm"
        home.mkdir()
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n")
        (home / "slurm.conf").write_text(SLURM_CONF.format(home=home, tmp=self.scratch / "tmp") + more_settings + "\n")
        setting = f"SLURM_CONF={home}/slurm.conf"
        for host, daemon in (("node1", "slurmctld"), ("node1", "slurmd"), ("node2", "slurmd")):
            self.start([*self.enter(host), "env", setting, daemon, "-D"], stderr=subprocess.DEVNULL)
        wait_until(lambda: self.sh(f"{setting} sinfo -h -t idle -o %D 2>&1 || true").strip() == "2", "Slurm")
        return {"SLURM_CONF": str(home / "slurm.conf")}

    def processes(self):
        """The id and name of each process on these hosts that the cluster did not start itself."""
        networks = {Path(f"/proc/{pid}/ns/net").readlink() for pid in self.pids.values()}
        own = {process.pid for process in self.started}
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (folder / "ns/net").readlink() in networks and int(folder.name) not in own:
                    found[int(folder.name)] = (folder / "comm").read_text().strip()
            except OSError:
                continue  # it has ended
        return found

    def shared_memory(self):
        script = f"ls /dev/shm; tail -n +2 /proc/sysvipc/shm; ls {self.scratch}/tmp | grep '^mpitune\\.' || true"
        return [line for host in self.pids for line in self.sh(script, host).splitlines()]
