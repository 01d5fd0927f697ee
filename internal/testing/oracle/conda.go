package oracle

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// CondaTool returns the path of a program from a package of conda-forge, such as
// "x86_64-conda-linux-gnu-gcc" from "gcc_impl_linux-64=16". The package lives in
// the given folder of the user's cache, where .ci/run puts it too. If it is
// not there, micromamba installs it.
func CondaTool(t testing.TB, folder, spec, program string) string {
	t.Helper()
	skipIfShort(t, spec)
	cache, err := os.UserCacheDir()
	if err != nil {
		Lack(t, "a cache folder for "+spec)
	}
	prefix := filepath.Join(cache, "pgokit", "conda", folder)
	path := filepath.Join(prefix, "bin", program)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		Lack(t, spec+", or micromamba to install it,")
	}
	_, stderr, err := Try(t, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", spec)
	if err != nil {
		t.Logf("micromamba: %v\n%s", err, stderr)
		_ = os.RemoveAll(prefix) // half an installation must not pass for a whole one
		Lack(t, spec)
	}
	return path
}
