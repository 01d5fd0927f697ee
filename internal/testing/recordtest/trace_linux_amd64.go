package recordtest

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// TraceAmd64 steps through a program with one thread, until it exits or has taken maxSteps.
func TraceAmd64(t testing.TB, maxSteps int, command ...string) *Trace {
	t.Helper()
	runtime.LockOSThread() // only the thread that started a process may trace it
	defer runtime.UnlockOSThread()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{} // the C library takes many steps for each variable
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	err := cmd.Start()
	if errors.Is(err, syscall.EPERM) && !oracle.Required() {
		t.Skip("this machine does not allow ptrace")
	}
	must(t, err)
	defer func() {
		_ = cmd.Process.Kill() // it has stopped before its last instruction
		_ = cmd.Wait()
	}()
	pid := cmd.Process.Pid
	trace := &Trace{}
	for len(trace.Steps) < maxSteps {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, 0, nil)
		must(t, err)
		if status.StopSignal() != syscall.SIGTRAP {
			t.Fatalf("%s ended with the status %#x", command[0], status)
		}
		var r syscall.PtraceRegs
		must(t, syscall.PtraceGetRegs(pid, &r))
		trace.Steps = append(trace.Steps, Step{IP: r.Rip, Registers: [24]uint64{
			r.Rax, r.Rbx, r.Rcx, r.Rdx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.Rip, r.Eflags,
			16: r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
		}})
		if isAboutToExit(pid, &r) || len(trace.Steps) == maxSteps {
			break
		}
		must(t, syscall.PtraceSingleStep(pid))
	}
	trace.Maps = executableMaps(t, pid)
	return trace
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isAboutToExit(pid int, r *syscall.PtraceRegs) bool {
	if r.Rax != syscall.SYS_EXIT && r.Rax != syscall.SYS_EXIT_GROUP {
		return false
	}
	code := make([]byte, 2)
	_, err := syscall.PtracePeekText(pid, uintptr(r.Rip), code)
	return err == nil && string(code) == "\x0f\x05"
}

func executableMaps(t testing.TB, pid int) (maps []recording.Mapping) {
	for line := range strings.Lines(string(oracle.ReadFile(t, fmt.Sprintf("/proc/%d/maps", pid)))) {
		m := recording.Mapping{File: &recording.File{}}
		var protection, device, inode string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &m.Start, &m.End, &protection, &m.Offset, &device, &inode, &m.File.Path)
		if err == nil && strings.Contains(protection, "x") && m.File.Path[0] == '/' {
			maps = append(maps, m)
		}
	}
	return maps
}
