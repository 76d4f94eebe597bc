package main

import (
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify"
)

//go:embed complete.py
var completeScript string

const (
	// completeNeurons is the size at which the goal is set, and the largest given to Clarabel.
	completeNeurons = 10
	// completeTolerance is how far, relatively, the two gains may differ.
	completeTolerance = 1e-3
)

// randomReLULoop draws a loop that is stable by the small-gain theorem.
func randomReLULoop(states, neurons int) *verify.Loop {
	rng := rand.New(rand.NewPCG(uint64(states), uint64(neurons)))
	draw := func(rows, cols int, norm float64) verify.Matrix {
		m := mat.NewDense(rows, cols, nil)
		m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
		var svd mat.SVD
		svd.Factorize(m, mat.SVDNone)
		m.Scale(norm/svd.Values(nil)[0], m)
		return verify.Rows(m)
	}
	return &verify.Loop{
		Activation: network.Activation{Kind: network.ReLU},
		A:          draw(states, states, 0.5), B1: draw(states, neurons, 0.49), B2: draw(states, 2, 1),
		C1: draw(neurons, states, 1), C2: draw(2, states, 1),
	}
}

func runComplete(b *bench) error {
	t := b.table("loop", "neurons", "gain", "reins", "memory", "Clarabel", "its gain", "Clarabel/reins")
	var worst worstCase
	for _, size := range []struct{ states, neurons, lift int }{{4, 2, 4}, {4, 2, 5}, {3, 5, 2}, {8, 10, 1}, {12, 10, 1}, {4, 2, 6}, {4, 2, 7}} {
		name, neurons := fmt.Sprintf("x%d-w%d-lift%d", size.states, size.neurons, size.lift), size.neurons*size.lift
		if !b.selected(name) {
			continue
		}
		path, lift := b.scratchPath(name+".json"), strconv.Itoa(size.lift)
		if err := files.WriteJSON(path, randomReLULoop(size.states, size.neurons)); err != nil {
			return err
		}
		var ours struct {
			Certified bool    `json:"certified"`
			Bound     float64 `json:"bound"`
		}
		e, err := b.runReins(&ours, "certify", "gain", path, "--method", "complete", "--lift", lift)
		if err != nil {
			return err
		}
		peer := struct{ Gain, Seconds float64 }{math.NaN(), math.NaN()}
		if neurons <= completeNeurons {
			if _, err := b.runPython(&peer, completeScript, path, lift); ignoreSkip(err) != nil {
				return err
			}
		}
		ratio := peer.Seconds / e.seconds
		if !ours.Certified || math.Abs(ours.Bound/peer.Gain-1) > completeTolerance {
			b.wrong("%s: certified is %v with the gain %.6g, and Clarabel has %.6g", name, ours.Certified, ours.Bound, peer.Gain)
		} else if neurons == completeNeurons {
			worst.note(name, ratio)
		}
		peerGain := "-"
		if ratio > 0 {
			peerGain = fmt.Sprintf("%.6f", peer.Gain)
		}
		t.row(name, strconv.Itoa(neurons), fmt.Sprintf("%.6f", ours.Bound), duration(e.seconds), megabytes(e.peak),
			duration(peer.Seconds), peerGain, times(ratio))
	}
	b.printf("\nreins is the whole command, with its proof. Clarabel is its own solve time.\n\n")
	worst.report(b, fmt.Sprintf("Worst loop of %d neurons", completeNeurons), 10)
	return nil
}
