//go:build unix

package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// maxCut returns a relaxation whose iterations are slow enough to interrupt.
func maxCut(order int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	fmt.Fprintf(&text, "%d\n1\n%[1]d\n%s\n", order, strings.Repeat("1 ", order))
	for i := 1; i <= order; i++ {
		fmt.Fprintf(&text, "%d 1 %[1]d %[1]d 1\n", i)
		for j := i + 1; j <= order; j++ {
			if random.IntN(10) == 0 {
				fmt.Fprintf(&text, "0 1 %d %d -1\n", i, j)
			}
		}
	}
	return text.String()
}

// A terminal sends Ctrl-C to the whole process group.
func TestInterruptReturnsTheBestIterate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.dat-s")
	if err := os.WriteFile(path, []byte(maxCut(700)), 0o600); err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	cmd := exec.Command("reins", "solve", path, "--backend", "native", "--json", "--verbose")
	cmd.Stdout, cmd.SysProcAttr = &stdout, &syscall.SysProcAttr{Setpgid: true}
	log, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(log).ReadString('\n')
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT); err != nil {
		t.Error(err)
	}
	_, _ = io.Copy(io.Discard, log)
	_ = cmd.Wait()

	var result struct {
		Stop      string
		Objective *float64
	}
	err := json.Unmarshal([]byte(stdout.String()), &result)
	if err != nil || result.Stop != "cancelled" || result.Objective == nil || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %s and %v", stdout.String(), cmd.ProcessState)
	}
}

// A lost terminal sends SIGHUP, and closes the pipes.
func TestWorkOutlivesItsTerminal(t *testing.T) {
	folder := t.TempDir()
	record, model := filepath.Join(folder, "run.csv"), filepath.Join(folder, "model.json")
	loop := exec.Command("reins", "control", "../../../testdata/train/level.yaml", "--stream", "--csv", record)
	readings, _ := loop.StdinPipe()
	answers, _ := loop.StdoutPipe()
	if err := loop.Start(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(readings, `{"y": 3}`)
	_, _ = bufio.NewReader(answers).ReadString('\n')
	_ = loop.Process.Signal(syscall.SIGHUP)
	if signal.Ignored(syscall.SIGHUP) {
		_ = readings.Close()
	}
	_ = loop.Wait()

	train := exec.Command("reins", "train", "../../../testdata/train/tank.csv", "--input", "valve", "--output", "level",
		"--out", model, "--time-limit", "200ms", "--verbose")
	log, _ := train.StderrPipe()
	_ = log.Close()
	_ = train.Run()
	for _, path := range []string{record, model} {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}
