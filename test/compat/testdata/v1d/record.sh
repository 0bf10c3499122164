#!/bin/sh
# How this folder was made, once: sh record.sh PITH, in a folder with builds.txt. PITH ran under qemu-aarch64.
# To format 1 it adds linux/arm64, and the target in headers and traces. Its modules are those of ../v1.
set -eu
pith=$1
mkdir modules images logs

# crash NAME FORMAT [IMAGE]
crash() {
	"$pith" run --trace-format "$2" --invoke crash "${3:-images/$1.pith}" 2>"logs/$1.$2.log" || [ $? = 134 ]
}

while read -r name module flags; do
	cp "../v1/modules/$module.wasm" modules
	"$pith" build --target linux/arm64 -o "images/$name.pith" $flags "modules/$module.wasm"
	[ "$name" != client ] || continue # it runs only when linked
	crash "$name" raw
	crash "$name" text
	"$pith" symbolize -d images -i "logs/$name.raw.log" -o "logs/$name.symbolized.log"
done <builds.txt
cp images/native.pith alone.pith # without its debug file, as for a crash server
crash native json alone.pith
rm alone.pith
