package lipschitz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/lmi"
)

// search says where semidefinite programs are solved, and when.
type search struct {
	lmi.Solver
	always bool // even where the ascent would settle them
	solved bool // whether any has been
}

// finding is the outcome of a search.
type finding struct {
	method  Method
	bound   float64
	witness lmi.Point

	proved   bool    // by the very calculation that a check repeats
	bySolver bool    // the multipliers are a solver's
	floor    float64 // see [Result.Floor]
}

// trial is a method to run on a chain.
type trial struct {
	chain  chain
	method Method
}

// trials returns the ways to a bound, by the given method or else by those that are
// quick. The last gives the bound for all inputs, unless the method is too large for that.
func (p *Problem) trials(method Method, host dense.Runner) (trials []trial, err error) {
	global := newChain(&p.Network, globalSlopes(&p.Network), nil, host)
	last := trial{global, cmp.Or(method, global.defaultOf(Complete, Neuron, Penalty))}
	if p.Box == nil {
		return []trial{last}, global.fits(last.method)
	}
	local := newLocalChain(&p.Network, p.localSlopes(host, true), nil, host)
	if method == "" {
		for _, quick := range []Method{Jacobian, Complete} {
			if local.defaultOf(quick) == quick {
				trials = append(trials, trial{local, quick})
			}
		}
		method = local.defaultOf(Neuron, Penalty)
	}
	if err := local.fits(method); err != nil {
		return nil, err
	}
	trials = append(trials, trial{local, method})
	if global.fits(last.method) == nil {
		trials = append(trials, last)
	}
	return trials, nil
}

// best returns the least bound of the trials, skipping those that cannot gain much
// on it. The Lipschitz constant is known to be at least sampled.
func (s *search) best(ctx context.Context, trials []trial, sampled float64) (finding, error) {
	best, failure := finding{method: trials[0].method, bound: math.Inf(1)}, lmi.ErrNotFound
	for k, t := range trials {
		const narrowGap = 1e-4 // that rounding leaves to multipliers on a small box
		tight := t.chain.onBox != nil && t.method != Complete && best.bound <= (1+narrowGap)*sampled
		if k > 0 && (ctx.Err() != nil || tight || best.bound <= t.chain.floor(t.method)) {
			continue
		}
		found, err := s.find(ctx, t.chain, t.method)
		switch {
		case err == nil && found.bound < best.bound:
			best, failure = found, nil
		case err != nil && ctx.Err() == nil && !errors.Is(err, lmi.ErrNotFound):
			return best, err
		}
	}
	return best, failure
}

// find runs a method that fits. If ctx ends, it returns the best so far where there
// is one. The error is [lmi.ErrNotFound] if the method fails.
func (s *search) find(ctx context.Context, whole chain, method Method) (f finding, err error) {
	f = finding{method: method, witness: lmi.Point{}}
	var found candidate
	c, direct, settled := whole.reduced(method)
	switch {
	case settled:
		found.bound, f.proved = direct, true
	case method == Complete:
		found.bound, err = c.cornerBound(ctx)
		f.proved = true
	case method == Neuron && c.reflects():
		found, f.witness, err = s.reflected(ctx, c)
	case method == Neuron || method == Layer:
		found, err = s.optimal(ctx, c, method == Layer)
	case method == Eclipse:
		found, err = s.eclipse(ctx, c)
	case method == Penalty:
		found, f.floor = c.penalty(ctx, s.Log, false)
		if c.reflects() { // for which Neuron is another program
			f.floor = 0
		}
	default:
		found = c.fast()
	}
	f.bound, f.floor, f.bySolver = whole.unscaled(found.bound), math.Ldexp(f.floor, whole.exponent()), found.bySolver
	if err == nil && !(f.bound < math.MaxFloat64/2) {
		err = lmi.ErrNotFound
	}
	if err != nil {
		return finding{}, err
	}
	for k, t := range found.t {
		f.witness[multiplierKey(k)] = t
	}
	maps.Copy(f.witness, whole.witness())
	return f, nil
}

// floor returns, at little cost, a value that the method cannot go below.
func (c chain) floor(method Method) float64 {
	if method == Product || method == Jacobian || method == Complete || c.reflects() {
		return 0
	}
	reduced, _, settled := c.reduced(method)
	if settled {
		return 0
	}
	return math.Ldexp(reduced.climbBriefly(false).gain, c.exponent())
}

// reduced returns the chain that a method works on or, where that settles it, the bound.
func (c chain) reduced(method Method) (reduced chain, bound float64, settled bool) {
	if method == Product || len(c.layers) == 1 {
		return c, c.product(), true
	}
	c, connected := c.pruned()
	if !connected {
		return c, 0, true
	}
	if method == Jacobian {
		return c, c.narrowed().jacobianBound(), true
	}
	if c.narrow && method != Complete && (method != Neuron || !c.reflects()) {
		c = c.widened()
	}
	return c.narrowed(), 0, false
}

// prove returns nil if the witness proves the bound by a method that fits.
func (c chain) prove(ctx context.Context, method Method, bound float64, witness lmi.Point) error {
	within := func(least float64, err error) error {
		if least = c.unscaled(least); err == nil && !(least <= bound) {
			err = fmt.Errorf("the method %s gives %.9g, which is more than the bound", method, least)
		}
		return err
	}
	reduced, direct, settled := c.reduced(method)
	scaled := min(math.Ldexp(bound, -c.exponent()), math.MaxFloat64)
	switch {
	case settled:
		return within(direct, nil)
	case method == Complete:
		return within(reduced.cornerBound(ctx))
	case method == Neuron && reduced.reflects():
		program, _ := reduced.program()
		if err := program.Prove(witness); err != nil {
			return err
		}
		return within(ball.Exact(witness[squareKey][0]).Sqrt().Upper(), nil)
	case !(scaled >= negligible):
		return errors.New("the bound must be positive")
	}
	t := make(multipliers, len(reduced.hidden()))
	for k := range t {
		t[k] = witness[multiplierKey(k)]
	}
	if err := reduced.admits(t); err != nil {
		return err
	}
	return reduced.proveWith(t, scaled)
}

// admits checks that the multipliers are positive, and equal within each block.
func (c chain) admits(t multipliers) error {
	for k, l := range c.hidden() {
		valid := len(t[k]) == l.w.Rows
		for i, ti := range t[k] {
			valid = valid && ti > 0 && ti < math.Inf(1) && ti == t[k][i-i%l.block]
		}
		if !valid {
			return fmt.Errorf("%s must hold %d positive multipliers, equal within a Householder block", multiplierKey(k), l.w.Rows)
		}
	}
	return nil
}
