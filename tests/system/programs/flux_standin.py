"""A launcher for one host with the PMI-1 server of Flux's RFC 13: flux_standin.py RANKS COMMAND...

It has no name service, and takes a second cmd=init for an error.
"""

import os
import socket
import subprocess
import sys
import threading

size, command = int(sys.argv[1]), sys.argv[2:]
store = {"PMI_process_mapping": f"(vector,(0,1,{size}))"}
barrier = threading.Barrier(size)
REPLIES = {
    "init": "response_to_init rc=0 pmi_version=1 pmi_subversion=1",
    "get_maxes": "maxes rc=0 kvsname_max=64 keylen_max=64 vallen_max=1024",
    "get_appnum": "appnum rc=0 appnum=0",
    "get_my_kvsname": f"my_kvsname rc=0 kvsname=job{os.getpid()}",
    "get_universe_size": f"universe_size rc=0 size={size}",
    "put": "put_result rc=0",
    "barrier_in": "barrier_out rc=0",
    "finalize": "finalize_ack rc=0",
    "publish_name": "publish_result rc=-1 msg=not_implemented",
    "lookup_name": "lookup_result rc=-1 msg=not_implemented",
}


def serve(connection):
    for number, line in enumerate(connection.makefile()):
        request = dict(word.split("=", 1) for word in line.split())
        if request["cmd"] == "abort" or (request["cmd"] == "init") != (number == 0):
            os._exit(1)
        if request["cmd"] == "put":
            store[request["key"]] = request["value"]
        if request["cmd"] == "barrier_in":
            barrier.wait()
        value = store.get(request.get("key"))
        reply = REPLIES.get(request["cmd"], f"get_result rc=0 value={value}" if value else "get_result rc=4")
        connection.sendall(f"cmd={reply}\n".encode())


def start(rank):
    ours, theirs = socket.socketpair()
    threading.Thread(target=serve, args=(ours,), daemon=True).start()
    place = {"PMI_FD": theirs.fileno(), "PMI_RANK": rank, "PMI_SIZE": size, "FLUX_JOB_ID": f"f{os.getpid()}"}
    env = os.environ | {name: str(value) for name, value in place.items()}
    return subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()])


sys.exit(max(abs(process.wait()) for process in [start(rank) for rank in range(size)]))
