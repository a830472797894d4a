"""Holds every frame between two tap devices back, for kernels without netem: relay.py TAP TAP SECONDS."""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque

SET_INTERFACE, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


def open_tap(name):
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, SET_INTERFACE, struct.pack("16sH22x", name.encode(), TAP_WITHOUT_HEADER))
    return tap


def relay(left, right, delay):
    held = deque()
    while True:
        wait = max(0.0, held[0][0] - time.monotonic()) if held else None
        for tap in select.select([left, right], [], [], wait)[0]:
            held.append((time.monotonic() + delay, right if tap == left else left, os.read(tap, 65536)))
        while held and held[0][0] <= time.monotonic():
            os.write(*held.popleft()[1:])


if __name__ == "__main__":
    relay(open_tap(sys.argv[1]), open_tap(sys.argv[2]), float(sys.argv[3]))
