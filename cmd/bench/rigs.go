package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/ren/plant"
	"github.com/reins/reins/ren/trial"
)

// runRigs controls each rig beside its PID, from five seeds, each with its own logs and noise.
func runRigs(b *bench) error {
	const seeds = 5
	t := b.table("rig      ", "seed", "PID/ours", "slowest", "offset")
	var means []float64
	var slowest time.Duration
	for seed := uint64(1); seed <= seeds; seed++ {
		var gains []float64
		for _, rig := range plant.Rigs() {
			if rig.Jy == nil || !b.selected(rig.Name) {
				continue
			}
			model, err := trial.Train(b.ctx, rig, seed, 0)
			if err != nil {
				return err
			}
			ours, pid, err := trial.Compare(b.ctx, rig, model, seed)
			if err != nil {
				return fmt.Errorf("%s, seed %d: %w", rig.Name, seed, err)
			}
			gain := pid.MeanError() / ours.MeanError()
			gains, slowest = append(gains, gain), max(slowest, ours.Slowest)
			t.row(rig.Name, fmt.Sprint(seed), times(gain), duration(ours.Slowest.Seconds()), fmt.Sprintf("%.2g", ours.Offset()))
		}
		if gains != nil {
			means = append(means, geometricMean(gains))
		}
	}
	b.printf("\n")
	if means != nil {
		b.goal("The PID's mean error over ours, geometric mean of the rigs, worst seed", times(slices.Min(means)), "1.6×", slices.Min(means) >= 1.6)
	}
	b.goal("Slowest step", duration(slowest.Seconds()), "50 ms", slowest < 50*time.Millisecond)
	return nil
}
