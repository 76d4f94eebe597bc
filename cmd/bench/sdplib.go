package main

import (
	"fmt"
	"strconv"

	"github.com/reins/reins/backends/conic"
)

const (
	// timedSeconds is the least time of the best peer at which a problem measures more than start-up.
	timedSeconds = 0.05
	// weighedBytes is the peak of SDPA above which memory is compared.
	weighedBytes = 50e6
)

// A contest is one problem given to reins and to each of sdpPeers.
type contest struct {
	name  string
	reins result
	peers []result
}

// speedUp is the best peer's time over that of reins.
func (c contest) speedUp() float64 { return bestPeer(c.peers) / c.reins.seconds }

func runSDPLIB(b *bench) error {
	contests, err := b.runContests("sdplib")
	if err != nil {
		return err
	}
	b.reportSpeed(contests)
	b.reportMemory(contests)
	var inaccurate, partial int
	for _, c := range contests {
		if c.reins.Status == conic.Inaccurate {
			inaccurate++
		}
		if c.peers[csdp].Status == conic.Inaccurate {
			partial++
		}
	}
	b.goal("Inaccurate results", strconv.Itoa(inaccurate), fmt.Sprintf("at most CSDP's %d partial successes", partial), inaccurate <= partial)
	return nil
}

func runHard(b *bench) error {
	_, err := b.runContests("hard")
	return err
}

// runContests prints a row for each problem of a folder, and how many each solver got right.
func (b *bench) runContests(folder string) ([]contest, error) {
	references, err := b.references(folder)
	if err != nil {
		return nil, err
	}
	t := b.table("problem", "status    ", "iterations", "reins", "CSDP", "SDPA", "DSDP", "best/reins", "reins peak", "SDPA peak")
	var contests []contest
	right := make([]int, 1+len(sdpPeers()))
	for _, r := range references {
		a, err := b.solve(r.path)
		if err != nil {
			return nil, err
		}
		c := contest{name: r.name, reins: result{a, b.check(r.name, a, r.expectation())}}
		if c.peers, err = b.runPeers(r.path, r.expectation()); err != nil {
			return nil, err
		}
		t.row(c.name, string(a.Status), strconv.Itoa(a.Iterations), c.reins.String(), c.peers[csdp].String(), c.peers[sdpa].String(),
			c.peers[dsdp].String(), times(c.speedUp()), megabytes(a.peak), megabytes(c.peers[sdpa].peak))
		for k, r := range append([]result{c.reins}, c.peers...) {
			if r.right {
				right[k]++
			}
		}
		contests = append(contests, c)
	}
	b.printf("\n%s\n\n", resultLegend)
	b.goal("Expected results", fmt.Sprintf("%d of %d; CSDP %d, SDPA %d, DSDP %d", right[0], len(contests), right[1+csdp], right[1+sdpa], right[1+dsdp]),
		"all", right[0] == len(contests))
	return contests, nil
}

func (b *bench) reportSpeed(contests []contest) {
	ratios := make([][]float64, len(sdpPeers()))
	var worst worstCase
	for _, c := range contests {
		if bestPeer(c.peers) < timedSeconds {
			continue
		}
		for k, peer := range c.peers {
			if peer.counts() {
				ratios[k] = append(ratios[k], peer.seconds/c.reins.seconds)
			}
		}
		worst.note(c.name, c.speedUp())
	}
	for k, peer := range sdpPeers() {
		if mean := geometricMean(ratios[k]); len(ratios[k]) > 0 {
			b.goal(fmt.Sprintf("Geometric mean against %s on %d problems", peer.name, len(ratios[k])), times(mean), "2×", mean >= 2)
		}
	}
	worst.report(b, "Worst problem against its best peer", 0.5)
}

func (b *bench) reportMemory(contests []contest) {
	var worst worstCase
	for _, c := range contests {
		if theirs := float64(c.peers[sdpa].peak); theirs > weighedBytes {
			worst.note(c.name, theirs/float64(c.reins.peak))
		}
	}
	worst.report(b, "SDPA's peak memory over ours, at worst", 1)
}
