package backends

import (
	"context"
	"sync"
	"time"

	"github.com/reins/reins/backends/conic"
)

// unitFit is the search for a problem's units.
type unitFit struct {
	await   func() *conic.Units
	seconds float64 // that it took, once await has returned
}

// Units returns [conic.UnitsOf] p, which the host has usually found already.
func (o Options) Units(ctx context.Context, p *conic.Problem) *conic.Units {
	if o.unitsOf == p {
		return o.units.await()
	}
	return conic.UnitsOf(ctx, p)
}

// WithUnits returns o with the answer that [Options.Units] gives for p. It serves to
// pass them on, as to another process.
func (o Options) WithUnits(p *conic.Problem, units *conic.Units) Options {
	o.unitsOf, o.units = p, &unitFit{await: func() *conic.Units { return units }}
	return o
}

// findUnits returns o with the units of p. If it lacks them they are sought in the background,
// while a form is chosen and a plugin starts. Await them before handing p back to its owner.
func (o Options) findUnits(ctx context.Context, p *conic.Problem) Options {
	if o.unitsOf == p {
		return o
	}
	ctx, release := o.Limit(ctx)
	fit := &unitFit{}
	fit.await = sync.OnceValue(func() *conic.Units {
		defer release()
		start := time.Now()
		units := conic.UnitsOf(ctx, p)
		fit.seconds = time.Since(start).Seconds()
		return units
	})
	go fit.await()
	o.unitsOf, o.units = p, fit
	return o
}
