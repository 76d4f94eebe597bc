package main

import (
	_ "embed"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/files"
)

//go:embed conic.py
var conicScript string

// An sdpPeer solves a sparse SDPA file at its default settings. Statuses and
// objectives are given in SDPA's convention.
type sdpPeer struct {
	name  string
	solve func(b *bench, path string) (answer, error)
}

// The places of the peers in sdpPeers.
const (
	csdp = iota
	sdpa
	dsdp
)

func sdpPeers() []sdpPeer {
	return []sdpPeer{csdp: {"CSDP", solveCSDP}, sdpa: {"SDPA", solveSDPA}, dsdp: {"DSDP", solveDSDP}}
}

// runPeers returns the result of each of sdpPeers, which is zero if it is not installed.
func (b *bench) runPeers(path string, want expectation) ([]result, error) {
	var results []result
	for _, peer := range sdpPeers() {
		a, err := peer.solve(b, path)
		if ignoreSkip(err) != nil {
			return nil, err
		}
		results = append(results, result{a, err == nil && a.meets(want, peerSlack)})
	}
	return results, nil
}

// counts reports whether a peer's time is a fair bound on how long it needs.
func (r result) counts() bool { return r.right || r.timedOut }

// bestPeer returns the least time that counts, or zero if none does.
func bestPeer(results []result) (seconds float64) {
	for _, r := range results {
		if r.counts() && (seconds == 0 || r.seconds < seconds) {
			seconds = r.seconds
		}
	}
	return seconds
}

func solveCSDP(b *bench, path string) (answer, error) {
	e, err := b.fastest("csdp", path)
	a := answer{execution: e, Status: conic.Unknown, Objective: parseNumber(after(e.stdout, "Dual objective value"))}
	byExit := []conic.Status{conic.Optimal, conic.Unbounded, conic.Infeasible, conic.Inaccurate}
	if e.status >= 0 && e.status < len(byExit) {
		a.Status = byExit[e.status]
	}
	return a, err
}

// sdpaDefaults are SDPA's default parameters, except that it does not spend time printing the solution.
const sdpaDefaults = "100\n1.0E-7\n1.0E2\n2.0\n-1.0E5\n1.0E5\n0.1\n0.2\n0.9\n1.0E-7\nNOPRINT\nNOPRINT\nNOPRINT\n%+10.16e\n"

// SDPA's own threads can hinder those of OpenBLAS, so a run shorter than
// sdpaRetrySeconds is repeated without them, and the faster counts.
const sdpaRetrySeconds = 10

func solveSDPA(b *bench, path string) (answer, error) {
	parameters := b.scratchPath("defaults.sdpa")
	if err := os.WriteFile(parameters, []byte(sdpaDefaults), 0o600); err != nil {
		return answer{}, err
	}
	args := []string{"-ds", path, "-o", "sdpa.out", "-p", parameters}
	e, err := b.fastest("sdpa", append(args, "-numThreads", strconv.Itoa(runtime.GOMAXPROCS(0)))...)
	if err == nil && !e.timedOut && e.seconds < sdpaRetrySeconds {
		var plain execution
		if plain, err = b.fastest("sdpa", args...); plain.seconds < e.seconds {
			e = plain
		}
	}
	a := answer{execution: e, Status: conic.Unknown, Objective: parseNumber(after(e.stdout, "objValPrimal"))}
	switch after(e.stdout, "phase.value") {
	case "pdOPT":
		a.Status = conic.Optimal
	case "pdFEAS", "pFEAS", "dFEAS":
		a.Status = conic.Inaccurate
	case "dUNBD", "pINF_dFEAS":
		a.Status = conic.Infeasible
	case "pUNBD", "pFEAS_dINF":
		a.Status = conic.Unbounded
	}
	return a, err
}

func solveDSDP(b *bench, path string) (answer, error) {
	e, err := b.fastest("dsdp5", path)
	a := answer{execution: e, Status: conic.Unknown, Objective: -parseNumber(after(e.stdout, "DSDP Solution"))}
	switch says := func(text string) bool { return strings.Contains(e.stdout, text) }; {
	case says("Dual Infeasible"):
		a.Status = conic.Infeasible
	case says("Dual Unbounded"):
		a.Status = conic.Unbounded
	case says("DSDP Converged"):
		a.Status = conic.Optimal
	case says("DSDP Solution"):
		a.Status = conic.Inaccurate
	}
	return a, err
}

// solveInPython gives p to Clarabel or SCS several times, and returns the first answer and the best time.
func (b *bench) solveInPython(peer string, p *conic.Problem, solves int) (first answer, best float64, err error) {
	path := b.scratchPath("peer.json")
	if err := files.WriteJSON(path, p.Flatten()); err != nil {
		return answer{}, 0, err
	}
	var reply struct {
		answer
		Warm float64
	}
	reply.execution, err = b.runPython(&reply, conicScript, path, peer, strconv.Itoa(solves))
	reply.Objective = p.Shown(reply.Objective)
	return reply.answer, reply.Warm, err
}
