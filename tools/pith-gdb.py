"""Shows gdb the guests in a process that uses Pith. See docs/debugging.md.

    gdb -x tools/pith-gdb.py --args pith run app.pith
"""

import os
import re
import struct

import gdb
from gdb.unwinder import Unwinder, register_unwinder

ARM64 = gdb.selected_inferior().architecture().name() == "aarch64"
PC, SP, FP = ("pc", "sp", "x29") if ARM64 else ("rip", "rsp", "rbp")
MADE_EXECUTABLE = "$x2 == 5 && $x0 == 0" if ARM64 else "$rdx == 5 && $rax == 0"  # after mprotect
PREAMBLE = struct.Struct("<4s188x20s12x4s20xI4x")  # magic, build ID, note owner, end of the code
TRAP_STUB = "raise_trap"
loaded = {}  # by base address, the build ID


def memory(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size))


def page_size():
    return int(re.search(r"AT_PAGESZ\D+(\d+)", gdb.execute("info auxv", to_string=True))[1])


def images():
    """Yields the base address, build ID and path, if any, of each image that can be run."""
    for line in gdb.execute("info proc mappings", to_string=True).splitlines():
        fields = line.split(None, 5)
        if len(fields) < 5 or fields[4] != "r-xp":
            continue
        base, end = int(fields[0], 16), int(fields[1], 16)
        while base < end:  # the kernel joins the mappings of neighbouring copies
            magic, build_id, owner, size = PREAMBLE.unpack(memory(base, PREAMBLE.size))
            if (magic, owner) != (b"\x7fELF", b"Pith"):
                break
            yield base, build_id.hex(), "".join(fields[5:])
            base += size + -size % page_size()


def unload(base):
    del loaded[base]
    gdb.execute(f"remove-symbol-file -a {base + PREAMBLE.size}")


def stop_at_traps():
    """Explicit code has no signal at which gdb would stop, but all its traps go through one stub."""
    if any(b.location == TRAP_STUB for b in gdb.breakpoints()):
        return
    try:
        gdb.execute(f"info address {TRAP_STUB}", to_string=True)
    except gdb.error:
        return
    gdb.Breakpoint(TRAP_STUB)


def pith_load(_event=None):
    """Makes gdb's symbols match the images that are mapped now."""
    if not gdb.selected_inferior().pid or gdb.selected_inferior().connection.type == "core":
        return
    try:
        found = {base: (build_id, path) for base, build_id, path in images()}
    except gdb.MemoryError:  # the process is exiting
        return
    for base, build_id in list(loaded.items()):
        if found.get(base, [None])[0] != build_id:
            unload(base)
    for base, (build_id, path) in found.items():
        # Given an image, gdb finds its debug file by link or build ID, and checks that it matches.
        folders = gdb.parameter("debug-file-directory").split(os.pathsep)
        filed = [f"{folder}/.build-id/{build_id[:2]}/{build_id[2:]}.debug" for folder in folders]
        path = next(filter(os.path.isfile, [path] + filed), None)
        if path and base not in loaded:
            quoted = path.replace("\\", "\\\\").replace('"', '\\"')
            gdb.execute(f'add-symbol-file "{quoted}" -o {base}', to_string=True)
            loaded[base] = build_id
            stop_at_traps()


class FrameID:
    def __init__(self, sp, pc):
        self.sp, self.pc = sp, pc


def go_stack_pointer(fp, pc):
    """Returns that of the frame of Go's that has the frame pointer fp, and will go on at pc."""
    if ARM64:
        return fp + 8
    sp = fp  # It is just above the word under that frame that holds the return address.
    while struct.unpack("<Q", memory(sp - 8, 8))[0] != pc:
        sp -= 8
    return sp


class BackToGo(Unwinder):
    """Continues a backtrace from the guest's stack on the goroutine's."""

    def __call__(self, frame):
        pc = frame.read_register(PC)
        block = frame.level() > 0 and gdb.current_progspace().block_for_pc(int(pc))
        if not block or not str(block.function).endswith("/pith/internal/vm/exec.enter"):
            return None
        # The guest's oldest frame record links to Go's newest frame, and Go unwinds by the stack pointer.
        fp, caller = struct.unpack("<QQ", memory(int(frame.read_register(FP)), 16))
        sp = go_stack_pointer(fp, caller)
        info = frame.create_unwind_info(FrameID(gdb.Value(sp).cast(pc.type), pc))
        for register, value in (PC, caller), (SP, sp), (FP, fp):
            info.add_saved_register(register, gdb.Value(value).cast(pc.type))
        return info


register_unwinder(None, BackToGo("pith"), replace=True)
gdb.events.stop.connect(pith_load)
gdb.execute("set breakpoint pending on")
# Pith makes an image's code executable just before any of it can run.
gdb.execute("catch syscall mprotect", to_string=True)
gdb.execute(f"condition $bpnum {MADE_EXECUTABLE}")
gdb.execute("commands\nsilent\npython pith_load()\ncontinue\nend")
pith_load()  # for a process that gdb has attached to
