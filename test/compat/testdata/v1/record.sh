#!/bin/sh
# How this folder was made, once: sh record.sh PITH WAT2WASM, in a folder with builds.txt and source/.
# Each line of builds.txt is an image's name, its module and its flags.
set -eu
pith=$1 wat2wasm=$2
mkdir modules images logs

clang-19 --target=wasm32 -O1 -g -ffile-compilation-dir=. -nostdlib -c -o frames.o source/frames.c
wasm-ld-19 --no-entry -o modules/frames.wasm frames.o
rm frames.o
for text in source/*.wat; do
	"$wat2wasm" <"$text" >"modules/$(basename "$text" .wat).wasm"
done

# crash NAME FORMAT [IMAGE]
crash() {
	"$pith" run --trace-format "$2" --invoke crash "${3:-images/$1.pith}" 2>"logs/$1.$2.log" || [ $? = 134 ]
}

while read -r name module flags; do
	[ "$name" != obfuscated ] || flags="$flags --save-obfuscation-map images/$name.map.json"
	"$pith" build -o "images/$name.pith" $flags "modules/$module.wasm"
	[ "$name" != client ] || continue # it runs only when linked
	crash "$name" raw
	crash "$name" text
	"$pith" symbolize -d images -i "logs/$name.raw.log" -o "logs/$name.symbolized.log"
done <builds.txt
for name in native locals exceptions fibers; do
	cp "images/$name.pith" alone.pith # without its debug file, as for a crash server
	crash "$name" json alone.pith
	rm alone.pith
done
crash native wamr
