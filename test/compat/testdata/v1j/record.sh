#!/bin/sh
# How this folder was made, once: sh record.sh PITH, in a folder with builds.txt and modules, which has what source prints, assembled.
# To format 1 it adds the index of memory contents.
set -eu
mkdir images logs

while read -r name module target flags; do
	$1 build --target "$target" -o "images/$name.pith" $flags "modules/$module.wasm"
	for format in raw text; do
		$1 run --trace-format $format --invoke crash "images/$name.pith" </dev/null 2>"logs/$name.$format.log" || [ $? = 134 ]
	done
	$1 symbolize -d images -i "logs/$name.raw.log" -o "logs/$name.symbolized.log"
done <builds.txt
