package main

import (
	"archive/zip"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/lipschitz"
)

//go:embed lipsdp.py
var lipSDPScript string

// lipschitzTolerance is how far, relatively, two solvers' bounds may differ.
const lipschitzTolerance = 1e-4

// A lipschitzRun is one run of reins certify lipschitz.
type lipschitzRun struct {
	execution
	Certified bool               `json:"certified"`
	Method    string             `json:"method"`
	Bound     float64            `json:"bound"`
	Sampled   float64            `json:"lower_bound"`
	Terms     map[string]float64 `json:"terms"`
}

func (b *bench) certifyLipschitz(path string, flags ...string) (r lipschitzRun, err error) {
	r.execution, err = b.runReins(&r, append([]string{"certify", "lipschitz", path, "--activation", "relu"}, flags...)...)
	if err == nil && !r.timedOut && !(r.Certified && r.Sampled <= r.Bound) {
		b.wrong("%s %s: certified %v, between %g and %g", filepath.Base(path), flags, r.Certified, r.Sampled, r.Bound)
	}
	return r, err
}

func runLipschitz(b *bench) error {
	if err := ignoreSkip(b.lipschitzBesidePeers()); err != nil {
		return err
	}
	return b.lipschitzAtScale()
}

func (b *bench) lipschitzBesidePeers() error {
	folder, err := b.corpusPath("networks", "timing")
	if err != nil {
		return err
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.json"))
	paths = slices.DeleteFunc(paths, func(path string) bool { return !b.selected(filepath.Base(path)) })
	if len(paths) == 0 {
		return err
	}
	t := b.table("network          ", "bound   ", "reins", "on native", "CVXOPT", "CSDP", "SDPA", "DSDP", "CVXOPT/reins", "best/reins")
	var overCVXOPT, overBest worstCase
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		ours, err := b.certifyLipschitz(path, "--method", "neuron")
		if err != nil {
			return err
		}
		native, err := b.certifyLipschitz(path, "--method", "neuron", "--backend", "native")
		if err != nil {
			return err
		}
		var cvxopt struct{ Bound, Seconds float64 }
		if _, err := b.runPython(&cvxopt, lipSDPScript, path); ignoreSkip(err) != nil {
			return err
		}
		for _, other := range []float64{native.Bound, cvxopt.Bound} {
			if other != 0 && math.Abs(ours.Bound/other-1) > lipschitzTolerance {
				b.wrong("%s: the bound %.7g differs from %.7g", name, ours.Bound, other)
			}
		}
		peers, err := b.solveLipschitzExport(path)
		if err != nil {
			return err
		}
		overCVXOPT.note(name, cvxopt.Seconds/ours.seconds)
		overBest.note(name, bestPeer(peers)/ours.seconds)
		t.row(name, fmt.Sprintf("%.6f", ours.Bound), duration(ours.seconds), duration(native.seconds), duration(cvxopt.Seconds),
			peers[csdp].String(), peers[sdpa].String(), peers[dsdp].String(),
			times(cvxopt.Seconds/ours.seconds), times(bestPeer(peers)/ours.seconds))
	}
	b.printf("\nCVXOPT is timed inside its solve call, and the others as whole processes. %s\n\n", resultLegend)
	overCVXOPT.report(b, "Worst against CVXOPT", 10)
	overBest.report(b, "Worst against the best of CSDP, SDPA and DSDP", 3)
	return nil
}

// solveLipschitzExport gives the peers the scaled program that a backend gets.
func (b *bench) solveLipschitzExport(path string) ([]result, error) {
	n, _, err := network.Read(b.ctx, path, network.Options{Activation: &network.Activation{Kind: network.ReLU}})
	if err != nil {
		return nil, err
	}
	folder := b.scratchPath(filepath.Base(path))
	session, err := export.Backend{Directory: folder}.Open(b.ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	_, err = lipschitz.Bound(b.ctx, session, &lipschitz.Problem{Network: *n}, lipschitz.Options{Method: lipschitz.Neuron, AlwaysSolve: true})
	exported, _ := filepath.Glob(filepath.Join(folder, "*.dat-s"))
	if len(exported) != 1 {
		return nil, fmt.Errorf("exporting %s: %w", path, err)
	}
	ours, err := b.solve(exported[0])
	if err != nil {
		return nil, err
	}
	return b.runPeers(exported[0], expectation{conic.Optimal, ours.Objective, lipschitzTolerance})
}

func (b *bench) lipschitzAtScale() error {
	t := b.table("neurons×layers", "flags                             ", "method ", "bound    ", "above LipSDP", "time", "peak")
	var goals []func()
	for _, c := range []struct {
		width, layers int
		flags         string
		seconds       float64 // the goal, if there is one
	}{
		{100, 10, "--method neuron", 60},
		{100, 10, "--method neuron --backend native", 60},
		{500, 20, "", 10},
		{500, 20, "--method fast", 10},
		{500, 20, "--method product", 0},
		{80, 100, "", 0},
	} {
		name := fmt.Sprintf("%d×%d", c.width, c.layers)
		if !b.selected(name) {
			continue
		}
		path := b.scratchPath("network.npz")
		if err := files.Write(path, func(w io.Writer) error { return writeGaussianNetwork(w, c.width, c.layers) }); err != nil {
			return err
		}
		r, err := b.certifyLipschitz(path, strings.Fields(c.flags)...)
		if err != nil {
			return err
		}
		excess := ""
		if floor := r.Terms["lipsdp_at_least"]; floor > 0 {
			excess = fmt.Sprintf("≤ %.2f%%", 100*(r.Bound/floor-1))
		}
		t.row(name, c.flags, r.Method, fmt.Sprintf("%.6g", r.Bound), excess, duration(r.seconds), megabytes(r.peak))
		if c.seconds > 0 {
			goals = append(goals, func() {
				b.goal(strings.TrimSpace(name+" "+c.flags), duration(r.seconds)+" and "+megabytes(r.peak),
					duration(c.seconds)+" and 1 GB", r.Certified && r.seconds <= c.seconds && r.peak <= 1e9)
			})
		}
	}
	b.printf("\n")
	for _, report := range goals {
		report()
	}
	return nil
}

// writeGaussianNetwork writes, as NPZ, a network with 10 inputs and outputs and
// weights of variance 1/fan-in.
func writeGaussianNetwork(w io.Writer, width, layers int) error {
	random, archive := rand.New(rand.NewPCG(1, 1)), zip.NewWriter(w)
	for k, cols := 0, 10; k <= layers; k, cols = k+1, width {
		rows := width
		if k == layers {
			rows = 10
		}
		header := fmt.Sprintf("%-117s\n", fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", rows, cols))
		content := append([]byte("\x93NUMPY\x01\x00\x76\x00"), header...)
		for range rows * cols {
			content = binary.LittleEndian.AppendUint64(content, math.Float64bits(random.NormFloat64()/math.Sqrt(float64(cols))))
		}
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("W%d.npy", k+1)})
		if err != nil {
			return err
		}
		if _, err := entry.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
