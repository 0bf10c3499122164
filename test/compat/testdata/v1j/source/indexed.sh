#!/bin/sh
# Prints the module. Its data is 2,100 runs of 16 bytes, and then one with the answer.
printf '(module\n  (memory 1)\n  (data (i32.const 0)\n'
yes '    "sixteen bytes of\00\00\00\00\00\00\00\00"' | head -n 2100
cat <<'END'
    "\2a")
  (func (export "check") (result i32) (i32.load8_u (i32.const 50400)))
  (func $crash (export "crash") unreachable))
END
