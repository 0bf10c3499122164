"""Loads an image's symbols under qemu-user, which neither reports system calls nor lists mappings."""

import os
import time

import gdb


def start(socket, path):
    """Runs to the first instruction of a guest, and looks back from there for the start of its file."""
    deadline = time.monotonic() + 60
    while not os.path.exists(socket) and time.monotonic() < deadline:
        time.sleep(0.05)
    gdb.execute("delete")  # the catchpoint of pith-gdb.py
    gdb.execute("handle SIGURG nopass", to_string=True)  # Each signal costs QEMU all that it has translated.
    gdb.execute(f"target remote {socket}", to_string=True)
    gdb.execute("tbreak 'github.com/pithwasm/pith/internal/vm/exec.enter'", to_string=True)
    gdb.execute("continue", to_string=True)
    open(socket + ".started", "w").close()
    while gdb.newest_frame().name():
        gdb.execute("stepi", to_string=True)
    base = gdb.newest_frame().pc() & -4096
    while bytes(gdb.selected_inferior().read_memory(base, 4)) != b"\x7fELF":
        base -= 4096
    gdb.execute(f"add-symbol-file {path} -o {base}", to_string=True)
