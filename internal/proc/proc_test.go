//go:build unix

package proc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

const sleeper = "echo started; exec sleep 60"

func TestMain(m *testing.M) {
	if os.Getenv("PROC_TEST_PARENT") != "" {
		cmd := exec.Command("sh", "-c", "touch file && "+sleeper)
		cmd.Dir, _, _ = TempDir("a 'name' ")
		cmd.Stdout = os.Stdout
		_ = Run(context.Background(), cmd)
		return
	}
	os.Exit(m.Run())
}

// watch gives cmd a pipe as stdout. The first function waits for a line on it,
// and the second for the end of every process that inherited it.
func watch(t *testing.T, cmd *exec.Cmd) (awaitLine, awaitEnd func()) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	cmd.Stdout = w
	awaitLine = func() {
		if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
			t.Error(err)
		}
	}
	awaitEnd = func() {
		_ = w.Close()
		_ = r.SetReadDeadline(time.Now().Add(50 * time.Second))
		if _, err := io.ReadAll(r); err != nil {
			t.Errorf("a process is still alive: %v", err)
		}
	}
	return awaitLine, awaitEnd
}

func TestRunReportsOutputAndStatus(t *testing.T) {
	var output strings.Builder
	cmd := exec.Command("sh", "-c", "echo done; exit 3")
	cmd.Stdout = &output
	var exit *exec.ExitError
	if err := Run(t.Context(), cmd); !errors.As(err, &exit) || exit.ExitCode() != 3 || output.String() != "done\n" {
		t.Errorf("got %q and %v", output.String(), err)
	}
	if err := Run(t.Context(), exec.Command("/no/such/program")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestCancellingKillsGrandchildren(t *testing.T) {
	cmd := exec.Command("sh", "-c", "sleep 60 & "+sleeper)
	awaitLine, awaitEnd := watch(t, cmd)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		awaitLine()
		cancel()
	}()
	if err := Run(ctx, cmd); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	awaitEnd()
}

func TestChildAndDirectoryGoWhenParentIsKilled(t *testing.T) {
	temporary := t.TempDir()
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), "PROC_TEST_PARENT=1", "TMPDIR="+temporary)
	awaitLine, awaitEnd := watch(t, parent)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	awaitLine()
	made, _ := filepath.Glob(filepath.Join(temporary, "*", "file"))
	_ = parent.Process.Kill()
	_ = parent.Wait()
	awaitEnd()
	if len(made) != 1 {
		t.Fatalf("the child made %v", made)
	}
	for deadline := time.Now().Add(50 * time.Second); os.Remove(temporary) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the directory is still there")
		}
	}
}

func TestChildOutlivesTheCallersThread(t *testing.T) {
	started := make(chan *Process)
	go func() {
		runtime.LockOSThread() // the thread ends with this goroutine
		p, err := Start(exec.Command("sleep", "0.2"))
		if err != nil {
			t.Error(err)
		}
		started <- p
	}()
	if err := (<-started).Wait(); err != nil {
		t.Error(err)
	}
}
