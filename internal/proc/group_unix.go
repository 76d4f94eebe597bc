//go:build unix && !linux

package proc

import (
	"os/exec"
	"syscall"
)

// startGroup starts cmd in a new process group, led by a guard that kills it.
func startGroup(cmd *exec.Cmd) (kill func(), err error) {
	group, release, err := startGuard("kill -KILL 0")
	if err != nil {
		return nil, err
	}
	kill = func() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // the guard may be stopped
		release()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	return kill, nil
}
