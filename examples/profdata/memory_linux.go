package main

import (
	"runtime"
	"syscall"
)

// preferHugePages asks for huge pages for that many bytes of the heap. Many systems
// give them only on request, and small ones cost a merge a fifth of its time in
// faults. The runtime has no such setting, but it reuses a block that has been
// freed, and the advice stays with the addresses. Only what is touched takes memory.
func preferHugePages(size int64) {
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // a kernel without them says no
	runtime.GC()
}
