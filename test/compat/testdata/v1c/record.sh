#!/bin/sh
# How this folder was made, once: sh record.sh PITH WAT2WASM, in a folder with builds.txt and source/.
# To format 1 it adds a debug file's record of places, and a trace's line for the stack in linear memory.
set -eu
pith=$1 wat2wasm=$2
mkdir modules images logs
"$wat2wasm" <source/stack.wat >modules/stack.wasm

"$pith" build -o images/stack.pith modules/stack.wasm
for format in raw text; do
	"$pith" run --trace-format $format --invoke crash images/stack.pith 2>logs/stack.$format.log || [ $? = 134 ]
done
"$pith" symbolize -d images -i logs/stack.raw.log -o logs/stack.symbolized.log
