#!/bin/sh
# How this folder was made, once: sh record.sh PITH PITH_FOR_ARM64, in a folder with builds.txt and modules, which has source assembled.
# The second ran under qemu-aarch64. To format 1 it adds code that reads data segments by itself.
set -eu
mkdir images logs

while read -r name module target flags; do
	$1 build --target "$target" -o "images/$name.pith" $flags "modules/$module.wasm"
	case $target in
	*/amd64) pith=$1 ;;
	*/arm64) pith=$2 ;;
	esac
	for format in raw text; do
		$pith run --trace-format $format --invoke crash "images/$name.pith" </dev/null 2>"logs/$name.$format.log" || [ $? = 134 ]
	done
	$1 symbolize -d images -i "logs/$name.raw.log" -o "logs/$name.symbolized.log"
done <builds.txt
