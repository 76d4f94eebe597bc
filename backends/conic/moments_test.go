package conic_test

import (
	"slices"
	"testing"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/modeling/families"
)

func TestMomentsKeepEvenUnits(t *testing.T) {
	for seed := range uint64(6) {
		units := conic.UnitsOf(t.Context(), families.Quartic(seed, 12))
		if spread := slices.Max(units.LMIs[0]) / slices.Min(units.LMIs[0]); spread > 100 {
			t.Errorf("seed %d: the units of the diagonal differ by a factor of %.2g", seed, spread)
		}
	}
}
