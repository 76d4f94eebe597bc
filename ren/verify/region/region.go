package region

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/verify/internal/attempt"
	"github.com/reins/reins/ren/verify/internal/steady"
	"github.com/reins/reins/ren/verify/proof"
)

// The properties, as certificates name them.
const (
	attraction = "roa"
	invariance = "invariant"
)

// Options choose how a region is found. The zero value asks for the defaults.
type Options struct {
	Methods []Method // by default all that the problem justifies
	// Progress, if not nil, receives the least trace so far after each trial.
	Progress func(trace float64)
	proof.Settings
}

// Ellipsoid is the set (x - Centre)'P(x - Centre) ≤ 1.
type Ellipsoid struct {
	Centre []float64
	P      *mat.SymDense
	// Runs are simulated from its boundary, with a state in each row.
	Runs []*mat.Dense
}

// Level returns (x - Centre)'P(x - Centre).
func (e *Ellipsoid) Level(x []float64) float64 {
	level := 0.0
	for i, centre := range e.Centre {
		for j, other := range e.Centre {
			level += (x[i] - centre) * e.P.At(i, j) * (x[j] - other)
		}
	}
	return level
}

// Shape returns the inverse of P.
func (e *Ellipsoid) Shape() *mat.Dense { return steady.Inverse(e.P) }

// HalfWidths returns how far each state can be from the centre.
func (e *Ellipsoid) HalfWidths() []float64 { return steady.HalfWidths(e.P, 1) }

// Result is the outcome of a search for a region. The figures are NaN unless it is certified.
type Result struct {
	proof.Verdict
	Ellipsoid *Ellipsoid
	Trace     float64 // bounds that of P, so smaller is better
	// Escape is 1/r², where r is the distance to the nearest start found from which
	// the loop does not return, or 0. No trace can be below it.
	Escape float64
	Box    float64 // the widest side of the box on the first layer
	Rate   float64 // of the proof
}

// Attraction finds an ellipsoid of states from which the loop converges to its
// equilibrium, for every uncertainty described.
func Attraction(ctx context.Context, session backends.Session, f *Feedback, o Options) (*Result, error) {
	return certify(ctx, session, attraction, f, o)
}

// Invariant finds an ellipsoid that the state never leaves, despite the errors of f.Perception.
func Invariant(ctx context.Context, session backends.Session, f *Feedback, o Options) (*Result, error) {
	return certify(ctx, session, invariance, f, o)
}

func certify(ctx context.Context, session backends.Session, property string, f *Feedback, o Options) (*Result, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	chosen, err := f.forms(property, o.Methods)
	if err != nil {
		return nil, err
	}
	run := attempt.Begin(ctx, session, o.Settings)
	defer run.End()
	method, unknown := chosen.name(f), math.NaN()
	failed := func(why string) *Result {
		return &Result{run.Failed(method, why), nil, unknown, unknown, unknown, unknown}
	}

	equilibrium := f.findEquilibrium(ctx)
	loop, err := f.close(run.Host, chosen, equilibrium)
	if err == nil {
		err = loop.checkLinearisation()
	}
	s := search{loop: loop, solver: run.Solver, progress: o.Progress, trace: math.Inf(1), obstacle: err}
	if err == nil {
		s.run(ctx)
	}
	if s.witness == nil {
		if err := cmp.Or(ctx.Err(), s.fault); err != nil {
			return nil, err
		}
		return failed(s.obstacle.Error()), nil
	}
	s.witness["equilibrium"] = equilibrium
	proved, err := run.Conclude(&proof.Certificate{Property: property, Method: method, Bound: s.trace, Problem: f, Witness: s.witness})
	if err != nil {
		return nil, err
	}
	if !proved.Certified {
		return failed(proved.Reason), nil
	}
	nx, _, _ := f.dims()
	e := &Ellipsoid{Centre: equilibrium[:nx], P: s.witness.Symmetric("P", nx)}
	return &Result{proved.Verdict, e, s.trace, loop.explore(ctx, e, run.Random()), slices.Max(s.witness["box"]), s.witness["rho"][0]}, nil
}

// traceOf returns an upper bound on the trace of the block of P on x.
func traceOf(witness lmi.Point, nx int) float64 {
	var trace ball.Num
	p := witness.Symmetric("P", nx)
	for i := range nx {
		trace = trace.Add(ball.Exact(p.At(i, i)))
	}
	return trace.Upper()
}

// Prove implements [proof.Problem] for roa and invariant.
func (f *Feedback) Prove(ctx context.Context, c *proof.Certificate, threads int) (claim string, err error) {
	if c.Property != attraction && c.Property != invariance {
		return "", attempt.WrongProperty(c)
	}
	chosen, err := f.forms(c.Property, SplitMethods(c.Method))
	if err != nil {
		return "", err
	}
	host, release := attempt.Host(ctx, threads)
	defer release()
	witness := lmi.Point(c.Witness)
	loop, err := f.close(host, chosen, witness["equilibrium"])
	if err != nil {
		return "", err
	}
	// A constraint that holds only in sum allows no rate below 1.
	rate := witness["rho"]
	if len(rate) != 1 || !(rate[0] == 1 || c.Property == invariance && rate[0] > 0 && rate[0] < 1) {
		return "", errors.New("rho must be 1, or for an invariant set between 0 and 1")
	}
	program, trace, err := loop.region(witness["box"], witness["envelope"], rate[0])
	if err != nil {
		return "", err
	}
	if err := program.Prove(witness); err != nil {
		return "", err
	}
	nx := len(trace)
	return loop.claim(c, chosen), cmp.Or(steady.Sharp(loop.rest.x, witness.Symmetric("P", nx)), attempt.Covers(c, traceOf(witness, nx)))
}

func (l *closedLoop) claim(c *proof.Certificate, chosen forms) string {
	ellipsoid := fmt.Sprintf("an ellipsoid about %.6g with trace P ≤ %g", steady.Midpoints(l.rest.x), proof.RoundUp(c.Bound))
	switch {
	case c.Property == invariance && l.NoiseGain > 0:
		const noise = "|n|² ≤ %g² + %g² |E(x - x*)|², where x* is that centre"
		return fmt.Sprintf("the state never leaves %s, if the perception error has "+noise, ellipsoid, l.NoiseBound, l.NoiseGain)
	case c.Property == invariance && l.NoiseBound > 0:
		return fmt.Sprintf("the state never leaves %s, if the perception error has |n| ≤ %g", ellipsoid, l.NoiseBound)
	case c.Property == invariance:
		return "the state never leaves " + ellipsoid
	case chosen.lti && l.DeltaGain > 0:
		return "the loop converges from every state in " + ellipsoid + ", if Δ is linear and time-invariant"
	}
	return "the loop converges from every state in " + ellipsoid
}
