package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/ren/lmi"
	"github.com/reins/reins/ren/qc"
)

// loopAnalysis is a loop that has been proved well-posed, with the class and the
// lift that will be used on it.
type loopAnalysis struct {
	loop  *Loop
	stage stage
	class qc.Class
	lift  int
}

func newLoopAnalysis(l *Loop, method string, lift int) (a loopAnalysis, err error) {
	if err := l.Validate(); err != nil {
		return a, err
	}
	a = loopAnalysis{loop: l, lift: cmp.Or(lift, 1)}
	if a.class, err = l.class(method, a.lift); err != nil {
		return a, err
	}
	a.stage, err = l.stage(1)
	return a, err
}

// certifyLoop settles well-posedness, and leaves the rest to search, which
// returns a result with all but the certificate and the claim.
func certifyLoop(ctx context.Context, session backends.Session, property string, l *Loop, o Options,
	search func(loopAnalysis, lmi.Solver, *Result) (lmi.Point, error),
) (*Result, error) {
	solver := o.solver(session)
	a, err := newLoopAnalysis(l, o.Method, o.Lift)
	r := notCertified(string(a.class), math.NaN(), "")
	var wellPosed, witness lmi.Point
	if err == nil {
		wellPosed, err = a.stage.findWellPosed(ctx, solver)
	}
	if err == nil {
		witness, err = search(a, solver, r)
	}
	switch {
	case errors.Is(err, errIllPosed):
		r.Reason = err.Error()
	case errors.Is(err, lmi.ErrNotFound):
		r.Reason = fmt.Sprintf("%v with the %s class and a lift of %d; a larger class or lift may find one", err, a.class, a.lift)
	case err != nil:
		return nil, err
	default:
		maps.Copy(witness, wellPosed)
		r.conclude(&Certificate{Property: property, Method: r.Method, Lift: a.lift, Bound: r.Bound, Problem: l, Witness: witness})
	}
	return r, nil
}

// proveLoop proves the loop well-posed and the witness a point of the program.
func proveLoop(l *Loop, c *Certificate, program func(loopAnalysis) (*lmi.Program, error)) error {
	a, err := newLoopAnalysis(l, c.Method, c.Lift)
	if err != nil {
		return err
	}
	p, err := program(a)
	if err != nil {
		return err
	}
	return cmp.Or(a.stage.proveWellPosed(c.Witness), p.Prove(c.Witness))
}

// Gain bounds the ℓ2 gain from d to e, and so also proves the loop stable. The
// method is a [qc.Class].
func Gain(ctx context.Context, session backends.Session, l *Loop, o Options) (*Result, error) {
	return certifyLoop(ctx, session, "gain", l, o, func(a loopAnalysis, solver lmi.Solver, r *Result) (lmi.Point, error) {
		program, g, err := a.gain()
		if err != nil {
			return nil, err
		}
		r.Sampled = sampleGain(a.simulator(a.stage), o.random())
		witness, err := program.Minimize(ctx, solver, []lmi.Unknown{g})
		if err == nil {
			r.Bound = gainOf(witness)
		}
		return witness, err
	})
}

func (a loopAnalysis) gain() (*lmi.Program, lmi.Unknown, error) {
	if a.stage.d.Rows() == 0 || a.stage.e.Rows() == 0 {
		return nil, 0, errors.New("a gain needs an input (B2, D12 or D22) and an output (C2, D21 or D22)")
	}
	lifted := a.stage.lift(a.lift)
	program, g := lifted.dissipation(a.class.Multiplier, lifted.gainSupply())
	return program, g, nil
}

func proveGain(l *Loop, c *Certificate) (string, error) {
	err := proveLoop(l, c, func(a loopAnalysis) (*lmi.Program, error) {
		program, _, err := a.gain()
		return program, err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("the loop is well-posed and stable, and its ℓ2 gain from d to e is at most %g", RoundUp(c.Bound)), c.covers(gainOf(c.Witness))
}

// Rate bounds the factor by which the state decays in each step when d = 0. If
// the least that can be proved is above 1, that is the Bound of a result that is
// not certified.
func Rate(ctx context.Context, session backends.Session, l *Loop, o Options) (*Result, error) {
	return certifyLoop(ctx, session, "rate", l, o, func(a loopAnalysis, solver lmi.Solver, r *Result) (lmi.Point, error) {
		rate, witness, err := leastRate(a.decay, nil).run(ctx, solver)
		if err != nil {
			return nil, err
		}
		r.Bound = rate
		r.Sampled = sampleRate(a.simulator(a.stage), symmetricOf(witness["P"], len(l.A)), a.lift, o.random())
		return witness, nil
	})
}

func (a loopAnalysis) decay(rate float64) *lmi.Program {
	return a.stage.decay(a.class.Multiplier, rate, a.lift)
}

func proveRate(l *Loop, c *Certificate) (string, error) {
	// The inequality is strict, so it proves stability at a rate of 1 too.
	if err := checkRate(c.Bound); err != nil {
		return "", err
	}
	return fmt.Sprintf("the loop is well-posed and stable, and with d = 0 its state decays by a factor below %g per step", RoundUp(c.Bound)),
		proveLoop(l, c, func(a loopAnalysis) (*lmi.Program, error) { return a.decay(c.Bound), nil })
}

func checkRate(rate float64) error {
	switch {
	case rate <= 0:
		return errors.New("the rate is not positive")
	case rate > 1:
		return tooWeak{fmt.Errorf("the rate bound, %g, is above 1", RoundUp(rate))}
	}
	return nil
}

// Margin finds the largest α for which the loop is proved stable with α·B1 in
// place of B1. The claim is for that α; smaller ones are only simulated. The
// term "growth_seen_at" is the least α at which a simulated run grew.
func Margin(ctx context.Context, session backends.Session, l *Loop, o Options) (*Result, error) {
	return certifyLoop(ctx, session, "margin", l, o, func(a loopAnalysis, solver lmi.Solver, r *Result) (lmi.Point, error) {
		const least, most = 0x1p-20, 0x1p20
		growing := firstGrowth(func(alpha float64) simulator { return a.simulator(a.scaled(alpha)) }, least, most, o.random())
		r.Terms = []Term{{"growth_seen_at", growing}}
		hardest := min(growing, most)
		alpha, witness, err := bisection{program: a.margin, start: min(1, hardest), easiest: least, hardest: hardest}.run(ctx, solver)
		if err == nil {
			r.Bound = alpha
		}
		return witness, err
	})
}

// scaled returns the stage with alpha·B1. It cannot fail, as D11 is unchanged.
func (a loopAnalysis) scaled(alpha float64) stage {
	s, _ := a.loop.stage(alpha)
	return s
}

func (a loopAnalysis) margin(alpha float64) *lmi.Program {
	return a.scaled(alpha).decay(a.class.Multiplier, 1, a.lift)
}

func proveMargin(l *Loop, c *Certificate) (string, error) {
	return fmt.Sprintf("the loop is well-posed and stable with B1 multiplied by %g", c.Bound),
		proveLoop(l, c, func(a loopAnalysis) (*lmi.Program, error) { return a.margin(c.Bound), nil })
}
