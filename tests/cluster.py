"""A real one-node Slurm on loopback, with its own ports, key and folders."""

import contextlib
import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/node.pid
ProctrackType=proctrack/linuxproc
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=1
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=100000
SlurmdParameters=config_overrides
KillWait=2
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=500000
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=all Nodes=node Default=YES MaxTime=1-0 State=UP
PartitionName=urgent Nodes=node PriorityTier=2 State=UP
"""


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return outcome


class Cluster:
    def __init__(self, home):
        self.env = {"SLURM_CONF": f"{home}/slurm.conf"}

    def ask(self, *command):
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True).stdout.strip()

    def queue(self, *options, fields="%i"):
        return self.ask("squeue", "--noheader", f"--format={fields}", *options).splitlines()


@contextlib.contextmanager
def running_cluster():
    daemons = [shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") for name in ("munged", "slurmctld", "slurmd")]
    if not all(daemons):
        pytest.skip("Slurm's daemons are not installed")
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as stack:
        cluster, key = Cluster(home), Path(home, "munge.key")
        key.touch(0o600)
        key.write_bytes(secrets.token_bytes(64))
        facts = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser(), "home": home}
        Path(home, "slurm.conf").write_text(_CONFIG.format(**facts, ports=(_free_port(), _free_port())))
        munge = [
            f"--{name}={home}/munge.{name.removesuffix('-file')}"
            for name in ("socket", "key-file", "pid-file", "seed-file")
        ]
        for daemon, options in zip(daemons, (["-F", "--force", *munge], ["-D"], ["-D", "-N", "node"]), strict=True):
            stack.enter_context(process := subprocess.Popen([daemon, *options], env=os.environ | cluster.env))
            stack.callback(process.terminate)
            wait_until(Path(home, "munge.socket").exists)
        stack.callback(cluster.ask, "scancel", "--partition=all")
        wait_until(lambda: cluster.ask("sinfo", "--noheader", "--format=%T") == "idle", 30)
        yield cluster
