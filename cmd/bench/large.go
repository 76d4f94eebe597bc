package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/modeling/families"
)

// A family draws a problem of any size.
type family func(seed uint64, size int) *conic.Problem

// A drawnCase is one problem of a family.
type drawnCase struct {
	name string
	draw func() *conic.Problem
}

func draws(name string, f family, sizes ...int) (cases []drawnCase) {
	const seed = 1
	for _, size := range sizes {
		cases = append(cases, drawnCase{fmt.Sprintf("%s_%d", name, size), func() *conic.Problem { return f(seed, size) }})
	}
	return cases
}

// sparseTheta has 13,000 edges on 300 nodes, and the same density at other sizes.
func sparseTheta(seed uint64, nodes int) *conic.Problem {
	return families.Theta(seed, nodes, 13*nodes*nodes/90)
}

func correlation(spelling families.Spelling) family {
	return func(seed uint64, order int) *conic.Problem { return families.Correlation(seed, order, spelling) }
}

// writeProblem returns the path of a file that keeps the problem's rows, cones and PSD variables as they are.
func (b *bench) writeProblem(draw func() *conic.Problem) (string, error) {
	p, path := draw(), b.scratchPath("drawn.dat-s")
	if len(p.B) > 0 {
		path = b.scratchPath("drawn.cbf")
	}
	return path, problemfile.Write(path, p)
}

// runLarge times the whole of reins solve, at default settings, against each
// peer's set-up and solve alone.
func runLarge(b *bench) error {
	cases := slices.Concat(
		draws("network", families.Network, 3000, 10000),
		draws("chain", families.Chain, 400, 2000),
		draws("quartic", families.Quartic, 16, 20),
		draws("theta", sparseTheta, 300),
		draws("completion", families.Completion, 80),
		draws("correlation_lmi", correlation(families.Spelling{}), 100, 200),
		draws("correlation_psd", correlation(families.Spelling{PSDVariable: true}), 100, 200),
	)
	t := b.table("problem", "status    ", "backend", "iterations", "reins", "reins peak", "Clarabel", "SCS", "best/reins")
	var worst worstCase
	var mostBytes int64
	for _, c := range cases {
		if !b.selected(c.name) {
			continue
		}
		// The peers take LMIs alone.
		forPeers := slices.IndexFunc(cases, func(d drawnCase) bool { return d.name == strings.Replace(c.name, "_psd", "_lmi", 1) })
		ours, peers, err := b.raceLarge(c, cases[forPeers].draw())
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		ratio := bestPeer(peers) / ours.seconds
		t.row(c.name, string(ours.Status), ours.Backend, strconv.Itoa(ours.Iterations), ours.String(), megabytes(ours.peak),
			peers[0].String(), peers[1].String(), times(ratio))
		worst.note(c.name, ratio)
		mostBytes = max(mostBytes, ours.peak)
	}
	b.printf("\n%s; - not run, for lack of memory or of the peer\n\n", resultLegend)
	worst.report(b, "Worst problem against its best peer", 2)
	b.goal("Largest peak memory", megabytes(mostBytes), "500 MB", mostBytes <= 500e6)
	return nil
}

// raceLarge returns the results of reins, and of Clarabel and SCS. A peer is left out
// where its dense matrices alone would take more than a gigabyte.
func (b *bench) raceLarge(c drawnCase, forPeers *conic.Problem) (ours result, peers []result, err error) {
	const mostValues = 1 << 27
	path, err := b.writeProblem(c.draw)
	if err != nil {
		return ours, nil, err
	}
	if ours.answer, err = b.solve(path); err != nil {
		return ours, nil, err
	}
	// The host has checked our answer, so it is what the peers are held to.
	want := expectation{conic.Optimal, ours.Objective, 1e-5}
	ours.right = b.check(c.name, ours.answer, want)

	largest := slices.MaxFunc(forPeers.LMIs, func(a, b conic.Block) int { return a.Order - b.Order })
	entries := largest.Order * (largest.Order + 1) / 2
	decomposes := 4*(len(largest.Terms)+len(largest.Const)) < entries
	fits := map[string]bool{"Clarabel": decomposes || entries*entries < mostValues, "SCS": 40*entries < mostValues}
	for _, peer := range []string{"Clarabel", "SCS"} {
		var a answer
		if fits[peer] {
			if a, _, err = b.solveInPython(peer, forPeers, 1); ignoreSkip(err) != nil {
				return ours, nil, err
			}
		}
		if !a.timedOut {
			a.seconds = a.SolverSeconds
		}
		right := a.meets(want, peerSlack)
		if a.Status == conic.Optimal && !right {
			b.wrong("%s: %v, but %s finds %v", c.name, ours.answer, peer, a)
		}
		peers = append(peers, result{a, right})
	}
	return ours, peers, nil
}
