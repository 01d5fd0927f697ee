#!/bin/sh
# Makes the shared objects in this folder. They hold no runtime, and are never run.
set -eu
compile() { clang-22 -c -fPIC -fdebug-compilation-dir=. -fno-ident "$@"; }
# build OUTPUT 'FLAGS OF a.c' 'FLAGS OF b.c'
build() {
  compile $2 a.c
  compile $3 b.c
  ld.lld-22 -shared --build-id=fast -z max-page-size=16 -z norelro ${4:-} a.o b.o -o "$1"
  rm a.o b.o
}
ir='-O0 -fprofile-generate -mllvm -disable-vp'
binary='-mllvm -profile-correlate=binary'
debug='-g -mllvm -profile-correlate=debug-info'
mcdc='-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc -fcoverage-compilation-dir=.'
old='--target=powerpc-linux-gnu -gdwarf-4'
lines='-O2 -gline-tables-only -fdebug-info-for-profiling'

build plain.so '-O0 -fprofile-generate' '-O0 -fprofile-generate'
build stripped.so "$ir" "$ir" --strip-all
build binary.so "$ir $binary" "$ir $binary"
build debug.so "$ir $debug" "$ir $debug -gdwarf64"
build debug-stripped.so "$ir $debug" "$ir $debug" --strip-debug
build debug-powerpc.so "$ir $debug $old" "$ir $debug $old"
build mixed.so "$ir $debug" "$ir $binary"
build partly.so "$ir" "$ir $binary" --build-id=none
build mcdc.so "$mcdc $binary" "$mcdc $binary"
build mcdc-debug.so "$mcdc $debug" "$mcdc $debug"
build lines.so "$lines" -O2
