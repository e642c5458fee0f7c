"""Stands in for a program: has the fork server run it with our streams, folder, environment and signals.

Usage: python -IS fork_client.py SOCKET PROGRAM [ARGUMENT ...]
"""

import json
import os
import resource
import signal
import socket
import sys

address, *command = sys.argv[1:]
request = [command, os.getcwd(), dict(os.environ), resource.getrlimit(resource.RLIMIT_FSIZE)]  # noqa: PTH109
with socket.socket(socket.AF_UNIX) as server, server.makefile() as answers:
    server.connect(address)
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps(request).encode() + b"\n")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: server.send(bytes([number])))
    status = int(answers.readline())

if status < 0:  # die of the same signal
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    os.kill(os.getpid(), -status)
sys.exit(status)
