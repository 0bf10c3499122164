"""Steps until the current function returns. At each instruction, what gdb unwinds for every caller
must be what the caller's registers were at its call."""

import gdb

if gdb.selected_inferior().architecture().name() == "aarch64":
    FRAME, SAVED, CALLS = ("sp", "x29"), tuple(f"x{n}" for n in (*range(12, 16), *range(19, 25))), ("bl", "blr")
else:
    FRAME, SAVED, CALLS = ("rsp", "rbp"), ("rbx", "r12", "r13", "r14"), ("call",)


def frames():
    """Yields the frames that are not inlined, innermost first."""
    frame = gdb.newest_frame()
    while frame.type() != gdb.SIGTRAMP_FRAME:
        if frame.type() == gdb.NORMAL_FRAME:
            yield frame
        frame = frame.older()


def registers(frame):
    return {name: int(frame.read_register(name)) for name in FRAME + SAVED}


calls, steps, restored, seen = [], 0, 0, set()
gdb.execute("set scheduler-locking on")
gdb.execute("handle SIGURG nopass")
while True:
    top = gdb.newest_frame()
    seen.add(top.name())
    now = registers(top)
    callers = list(frames())[1:]
    assert len(callers) == len(calls), (hex(top.pc()), len(callers), len(calls))
    for frame, (pc, want) in zip(callers, reversed(calls)):
        assert (frame.pc(), registers(frame)) == (pc, want), (hex(top.pc()), registers(frame), want)
    restored += bool(calls) and any(now[r] != v for r, v in calls[-1][1].items() if r in SAVED)
    instruction = top.architecture().disassemble(top.pc())[0]
    if instruction["asm"].split()[0] in CALLS:
        calls.append((top.pc() + instruction["length"], now))
    elif instruction["asm"].startswith("ret"):
        if not calls:
            break
        calls.pop()
    while gdb.newest_frame().pc() == instruction["addr"]:  # QEMU can report a step that it has not made.
        gdb.execute("stepi", to_string=True)
    steps += 1
print(f"unwound from {steps} instructions, {restored} times to a saved register, in {sorted(seen)}")
