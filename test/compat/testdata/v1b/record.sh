#!/bin/sh
# How this folder was made, once: sh record.sh PITH WAT2WASM, in a folder with builds.txt and source/.
# To format 1 it adds the names of tags in a debug file, and the build ID in an obfuscation map.
set -eu
pith=$1 wat2wasm=$2
mkdir modules images logs
cp ../v1/modules/frames.wasm modules
"$wat2wasm" <source/tags.wat >modules/tags.wasm

while read -r name module flags; do
	[ "$name" != obfuscated ] || flags="$flags --save-obfuscation-map images/$name.map.json"
	"$pith" build -o "images/$name.pith" $flags "modules/$module.wasm"
	for format in raw text; do
		"$pith" run --trace-format $format --invoke crash "images/$name.pith" 2>"logs/$name.$format.log" || [ $? = 134 ]
	done
	"$pith" symbolize -d images -i "logs/$name.raw.log" -o "logs/$name.symbolized.log"
done <builds.txt
