package plugins

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"sync"
)

// transcript takes all that a plugin prints, and keeps the line most likely to
// explain its death: the head of a Go stack trace, or else the last.
type transcript struct {
	mu          sync.Mutex
	forward     io.Writer // or nil
	line        []byte    // unfinished
	last, fatal string
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.forward != nil && len(data) > 0 {
		_, _ = t.forward.Write(data) // the plugin must not block on the host's trouble
	}
	for piece := range bytes.Lines(data) {
		t.line = append(t.line, piece[:min(len(piece), maxLine-len(t.line))]...)
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	return len(data), nil
}

// detach stops forwarding, since go-plugin may write after the process is gone.
func (t *transcript) detach() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forward = nil
}

func (t *transcript) endLine() {
	line := string(bytes.TrimSpace(t.line))
	t.line = t.line[:0]
	if t.fatal == "" && beginsTrace(line) {
		t.fatal = line
		if strings.HasPrefix(line, "SIGABRT: ") {
			t.fatal = cmp.Or(t.last, line) // C says why before it aborts
		}
	}
	t.last = cmp.Or(line, t.last)
}

func beginsTrace(line string) bool {
	word, _, _ := strings.Cut(line, ": ")
	switch word {
	case "panic", "fatal error", "SIGABRT", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGQUIT":
		return true
	}
	return false
}

func (t *transcript) lastWords() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLine()
	return cmp.Or(t.fatal, t.last)
}
