//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// startGuard starts a shell, in a process group of its own, that runs script
// when its input closes: on release, which waits for it, or when this process dies.
func startGuard(script string, args ...string) (pid int, release func(), err error) {
	guard := exec.Command("/bin/sh", append([]string{"-c", "read line; " + script, "reins-guard"}, args...)...)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := guard.Start(); err != nil {
		return 0, nil, err
	}
	return guard.Process.Pid, func() {
		_ = lifeline.Close()
		_ = guard.Wait()
	}, nil
}

func guardDir(dir string) (remove func(), err error) {
	_, remove, err = startGuard(`command -p rm -rf -- "$1"`, dir)
	return remove, err
}
