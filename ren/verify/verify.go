package verify

import (
	"context"
	"errors"
	"io"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/stoppable"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/attention"
	"github.com/reins/reins/ren/verify/incremental"
	"github.com/reins/reins/ren/verify/lipschitz"
	"github.com/reins/reins/ren/verify/proof"
	"github.com/reins/reins/ren/verify/region"
	"github.com/reins/reins/ren/verify/stability"
)

// The types that most programs need, from the packages that own them.
type (
	// Matrix is a list of rows.
	Matrix = proof.Matrix
	// Loop is a linear system in feedback with an activation.
	Loop = stability.Loop
	// Result is a proved upper bound on a figure.
	Result = proof.Bounded
	// Certificate holds a claim, its problem and its witness.
	Certificate = proof.Certificate
)

// Rows copies a gonum matrix.
func Rows(m mat.Matrix) Matrix { return proof.Rows(m) }

// Options are the options of any property, by name. The zero value asks for the defaults.
type Options struct {
	Method  string    // by default the tightest that fits the size
	Lift    int       // steps taken at once by gain, rate and margin; by default 1
	Seed    uint64    // of the simulations
	Threads int       // the most to compute on; by default all cores
	Log     io.Writer // receives the solver's iterations; nil is silent

	// AlwaysSolve is that of [lipschitz.Options].
	AlwaysSolve bool

	// Progress, if not nil, receives the best bound so far after each trial in the
	// search for a region.
	Progress func(bound float64)
}

func (o Options) settings() proof.Settings {
	return proof.Settings{Seed: o.Seed, Threads: o.Threads, Log: o.Log}
}

func (o Options) forStability() stability.Options {
	return stability.Options{Class: stability.Class(o.Method), Lift: o.Lift, Settings: o.settings()}
}

func (o Options) forRegion() region.Options {
	return region.Options{Methods: region.SplitMethods(o.Method), Progress: o.Progress, Settings: o.settings()}
}

func (o Options) forAttention() attention.Options {
	return attention.Options{Method: attention.Method(o.Method), Settings: o.settings()}
}

func (o Options) forIncremental() incremental.Options {
	return incremental.Options{Method: incremental.Method(o.Method), Settings: o.settings()}
}

func (o Options) forLipschitz() lipschitz.Options {
	return lipschitz.Options{Method: lipschitz.Method(o.Method), AlwaysSolve: o.AlwaysSolve, Settings: o.settings()}
}

// Gain is [stability.Gain] with the options by name.
func Gain(ctx context.Context, session backends.Session, l *Loop, o Options) (*Result, error) {
	return stability.Gain(ctx, session, l, o.forStability())
}

// Lipschitz is [lipschitz.Bound] for all inputs of a network, with the options by name.
func Lipschitz(ctx context.Context, session backends.Session, n *network.Network, o Options) (*Result, error) {
	r, err := lipschitz.Bound(ctx, session, &lipschitz.Problem{Network: *n}, o.forLipschitz())
	if err != nil {
		return nil, err
	}
	return &r.Bounded, nil
}

// EigenvaluePenalty is [lipschitz.EigenvaluePenalty].
func EigenvaluePenalty(n *network.Network, zeta, gamma float64, t, lambda []float64) (float64, error) {
	return lipschitz.EigenvaluePenalty(n, zeta, gamma, t, lambda)
}

// Load reads the kind of problem that the named property is stated of. It also
// returns the other files that the problem was read from. It returns as soon as ctx ends.
func Load(ctx context.Context, property, path string) (problem proof.Problem, named []string, err error) {
	p, err := findProperty(property)
	if err != nil {
		return nil, nil, err
	}
	type loaded struct {
		problem proof.Problem
		named   []string
	}
	l, err := stoppable.Call(ctx, func() (l loaded, err error) {
		l.problem, l.named, err = p.load(ctx, path)
		return l, err
	})
	return l.problem, l.named, err
}

// Certify calls the function of the named property, such as [stability.Rate] for
// "rate", and returns its result. It returns within a second of the end of ctx, even from
// within a product of large matrices, which then ends in the background.
func Certify(ctx context.Context, session backends.Session, property string, problem proof.Problem, o Options) (proof.Result, error) {
	p, err := findProperty(property)
	if err != nil {
		return nil, err
	}
	if _, lifts := problem.(*Loop); o.Lift > 1 && !lifts {
		return nil, errors.New("a lift applies only to gain, rate and margin")
	}
	return stoppable.Soon(ctx, func(context.Context) (proof.Result, error) { return p.certify(ctx, session, problem, o) })
}

// LoadCertificate reads a certificate of any property, without checking it. The
// error wraps [proof.ErrInvalid] if its problem is not well formed.
func LoadCertificate(path string) (*Certificate, error) {
	return proof.Load(path, func(property string) (proof.Problem, error) {
		p, err := findProperty(property)
		if err != nil {
			return nil, err
		}
		return p.blank(), nil
	})
}

// Check is [proof.Certificate.Check] on all cores and to the end.
func Check(c *Certificate) (claim string, err error) { return c.Check(context.Background(), 0) }
