"""Steps up to a trap, and prints the functions that gdb unwinds whenever they change."""

import gdb

SHOWN = {"main", "second", "outer", "inner", "leaf"}


def functions():
    frame, names = gdb.newest_frame(), []
    while "/internal/vm/exec.enter" not in str(frame.name()):
        names += [frame.name()] if frame.name() in SHOWN else []
        frame = frame.older()
    return names


def instruction():
    frame = gdb.newest_frame()
    return frame.architecture().disassemble(frame.pc())[0]["asm"]


gdb.execute("set scheduler-locking on")
gdb.execute("handle SIGURG nopass")
last = None
while not instruction().startswith("ud2"):
    if functions() != last:
        last = functions()
        print("stack:", *reversed(last))
    # A call through a FuncRef is to a service, in Go, unless it starts a fiber.
    service = instruction().startswith("call   *(%r11)") and gdb.newest_frame().name() != "fiber_start"
    if service:
        gdb.execute("set scheduler-locking off")
        gdb.execute("tbreak *$pc+3", to_string=True)
        gdb.execute("continue", to_string=True)
        gdb.execute("set scheduler-locking on")
    else:
        gdb.execute("stepi", to_string=True)
