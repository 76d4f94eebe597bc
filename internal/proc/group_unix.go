//go:build unix && !linux

package proc

import (
	"os/exec"
	"syscall"
)

// startGroup starts cmd in a new process group, led by a shell that kills the
// group when its input closes, as it does when this process dies.
func startGroup(cmd *exec.Cmd) (kill func(), err error) {
	guard := exec.Command("/bin/sh", "-c", "read line; kill -KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	kill = func() {
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		_ = lifeline.Close()
		_ = guard.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	return kill, nil
}
