#!/bin/sh
# Makes the raw profiles here, the indexed ones of package instrindexed, and
# LLVM's text form of each. Needs clang, llvm and libclang-rt 14, 16, 19 and 22.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

profile() {
	name=$1 release=$2 source=$3
	shift 3
	keep=
	[ "$release" -lt 19 ] || keep=--keep-vtable-symbols
	"clang-$release" -Wl,--build-id "$@" "$source" -o "$work/program"
	rm -f "$name.profraw"
	LLVM_PROFILE_FILE=$name.profraw "$work/program"
	"llvm-profdata-$release" merge $keep --text "$name.profraw" -o "$name.proftext"
	case $name in fe14 | ir16 | mcdc19 | vtable22 | temporal22)
		"llvm-profdata-$release" merge $keep "$name.profraw" -o "../../instrindexed/testdata/$name.profdata"
		cp "$name.proftext" ../../instrindexed/testdata/
	esac
}

profile fe14 14 program.c -fprofile-instr-generate
profile ir16 16 program.c -fprofile-generate
profile mcdc19 19 program.c -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc
profile fe22 22 program.c -fprofile-instr-generate
profile temporal22 22 program.c -fprofile-generate -mllvm -pgo-temporal-instrumentation
profile bytes22 22 program.c -fprofile-generate -mllvm -pgo-block-coverage -mllvm -pgo-temporal-instrumentation
profile vtable22 22 shapes.cpp -fno-rtti -fprofile-generate -mllvm -enable-vtable-value-profiling
