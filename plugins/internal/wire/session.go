package wire

import (
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

// Prepare builds the tables that protobuf otherwise builds as each message is
// first used. Beside the handshake it takes a millisecond off the first solve.
func Prepare() {
	for _, m := range []proto.Message{
		&Reply{}, &Features{}, &Request{}, &Solve{}, &Problem{}, &Columns{}, &Block{}, &Spans{}, &Solution{},
	} {
		proto.Size(m)
	}
}

// DescribeFeatures returns the message for f.
func DescribeFeatures(f conic.Features) *Features {
	return &Features{
		Quadratic: f.Quadratic, Soc: f.SOC, Exp: f.Exp, Power: f.Power, Lmi: f.LMI, PsdVariable: f.PSDVariable,
		Factored: f.Factored, WarmStart: f.WarmStart, Solves: f.Solves, Method: text(string(f.Method)),
		Units: f.Solves,
	}
}

// Features undoes [DescribeFeatures].
func (m *Features) Features() conic.Features {
	return conic.Features{
		Quadratic: m.Quadratic, SOC: m.Soc, Exp: m.Exp, Power: m.Power, LMI: m.Lmi, PSDVariable: m.PsdVariable,
		Factored: m.Factored, WarmStart: m.WarmStart, Solves: m.Solves, Method: conic.Method(m.Method),
	}
}

// DescribeSolve returns the message that begins a solve. The units may be nil.
func DescribeSolve(p *conic.Problem, units *conic.Units, o backends.Options) *Solve {
	m := &Solve{
		Problem:              describeProblem(p),
		Tolerance:            o.Tolerance,
		MaxIterations:        int64(o.MaxIterations),
		TimeLimitNanoseconds: int64(o.TimeLimit),
		Log:                  o.Log != nil,
		Budget:               int64(o.Budget),
	}
	if units != nil {
		m.ObjectiveUnit, m.EvenUnits = units.Objective, units.Even
	}
	return m
}

// Solve receives the problem of m. Its options have the given log if m asks for one.
func (u *Unpacker) Solve(m *Solve, log io.Writer) (*conic.Problem, backends.Options, error) {
	o := backends.Options{
		Tolerance:     m.Tolerance,
		MaxIterations: int(m.MaxIterations),
		TimeLimit:     time.Duration(m.TimeLimitNanoseconds),
		Budget:        int(m.Budget),
	}
	if m.Log {
		o.Log = log
	}
	p, err := u.Problem(m.GetProblem())
	if err != nil || m.ObjectiveUnit == 0 {
		return p, o, err
	}
	units, err := u.units(m, p)
	return p, o.WithUnits(p, units), err
}

// DescribeFailure returns the message for a backend's error.
func DescribeFailure(err error) *Failure {
	m := &Failure{Message: text(err.Error())}
	switch {
	case errors.Is(err, backends.ErrFailed):
		m.Cause = Failure_CAUSE_FAILED
	case errors.Is(err, errors.ErrUnsupported):
		m.Cause = Failure_CAUSE_UNSUPPORTED
	}
	return m
}

// Err undoes [DescribeFailure], as far as the text and [errors.Is] can tell.
func (m *Failure) Err() error { return remoteError{m} }

type remoteError struct{ *Failure }

func (e remoteError) Error() string { return e.Message }

func (e remoteError) Unwrap() error {
	switch e.Cause {
	case Failure_CAUSE_REFUSED:
		return nil
	case Failure_CAUSE_UNSUPPORTED:
		return errors.ErrUnsupported
	}
	return backends.ErrFailed
}
