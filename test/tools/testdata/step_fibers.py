"""Steps up to a trap, and prints the functions that gdb unwinds whenever they change."""

import gdb

SHOWN = {"main", "second", "outer", "inner", "leaf"}

if gdb.selected_inferior().architecture().name() == "aarch64":
    TRAP, CALL_THROUGH_FUNCREF, CALL_SIZE = "udf", "blr", 4
else:
    TRAP, CALL_THROUGH_FUNCREF, CALL_SIZE = "ud2", "call   *(%r11)", 3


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
while not instruction().startswith(TRAP):
    if functions() != last:
        last = functions()
        print("stack:", *reversed(last))
    # A call through a FuncRef is to a service, in Go, unless it starts a fiber. On arm64 an entry's call looks the same.
    service = instruction().startswith(CALL_THROUGH_FUNCREF) and not gdb.newest_frame().name().startswith(("fiber_start", "entry"))
    if service:
        gdb.execute("set scheduler-locking off")
        gdb.execute(f"tbreak *$pc+{CALL_SIZE}", to_string=True)
        gdb.execute("continue", to_string=True)
        gdb.execute("set scheduler-locking on")
    else:
        gdb.execute("stepi", to_string=True)
