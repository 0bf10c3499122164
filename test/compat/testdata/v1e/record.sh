#!/bin/sh
# How this folder was made, once: sh record.sh PITH PITH_FOR_ARM64 PITH_FOR_WINDOWS, in a folder with builds.txt and modules/fuel.wasm,
# which is source/fuel.wat. The second ran under qemu-aarch64, and the third under Wine. Images for macOS and FreeBSD ran on Linux.
# To format 1 it adds explicit code, fuel, x86-64-v2, macOS, FreeBSD and Windows. Its other modules are those of ../v1.
set -eu
mkdir images logs

while read -r name module target flags; do
	[ "$module" = fuel ] || cp "../v1/modules/$module.wasm" modules
	$1 build --target "$target" -o "images/$name.pith" $flags "modules/$module.wasm"
	[ "$module" != client ] || continue # it runs only when linked
	case $target in
	windows/amd64) pith=$3 ;;
	*/amd64) pith=$1 ;;
	*/arm64) pith=$2 ;;
	esac
	for format in raw text; do
		$pith run --trace-format $format --invoke crash "images/$name.pith" </dev/null 2>"logs/$name.$format.log" || [ $? = 134 ]
	done
	$1 symbolize -d images -i "logs/$name.raw.log" -o "logs/$name.symbolized.log"
done <builds.txt
