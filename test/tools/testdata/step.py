"""Steps until the current function returns. At each instruction, what gdb unwinds for every caller
must be what the caller's registers were at its call."""

import gdb


def frames():
    """Yields the frames that are not inlined, innermost first."""
    frame = gdb.newest_frame()
    while frame.type() != gdb.SIGTRAMP_FRAME:
        if frame.type() == gdb.NORMAL_FRAME:
            yield frame
        frame = frame.older()


def registers(frame):
    return {name: int(frame.read_register(name)) for name in ("rsp", "rbp", "rbx", "r12", "r13", "r14")}


calls, steps, restored = [], 0, 0
gdb.execute("set scheduler-locking on")
gdb.execute("handle SIGURG nopass")
while True:
    top = gdb.newest_frame()
    now = registers(top)
    callers = list(frames())[1:]
    assert len(callers) == len(calls), (hex(top.pc()), len(callers), len(calls))
    for frame, (pc, want) in zip(callers, reversed(calls)):
        assert (frame.pc(), registers(frame)) == (pc, want), (hex(top.pc()), registers(frame), want)
    restored += bool(calls) and any(now[r] != v for r, v in calls[-1][1].items() if r not in ("rsp", "rbp"))
    instruction = top.architecture().disassemble(top.pc())[0]
    if instruction["asm"].startswith("call"):
        calls.append((top.pc() + instruction["length"], now))
    elif instruction["asm"].startswith("ret"):
        if not calls:
            break
        calls.pop()
    gdb.execute("stepi", to_string=True)
    steps += 1
print(f"unwound from {steps} instructions, {restored} times to a saved register")
