package backends_test

import (
	"context"
	"errors"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
)

// fake is the native backend with other features, or with its answers altered.
type fake struct {
	features *conic.Features // or nil for all
	alter    func(*conic.Solution)
	err      error // of Solve
	missing  bool

	opened, closed int
	problems       []*conic.Problem
	options        backends.Options
}

func (f *fake) Open(context.Context) (backends.Session, error) {
	if f.missing {
		return nil, errors.New("not installed")
	}
	f.opened++
	return f, nil
}

func (f *fake) Features() conic.Features {
	if f.features != nil {
		return *f.features
	}
	return conic.Features{Quadratic: true, SOC: true, LMI: true, PSDVariable: true, Factored: true, Solves: true}
}

func (f *fake) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	f.problems, f.options = append(f.problems, p), o
	if f.err != nil {
		return nil, f.err
	}
	native, _ := ipm.Backend{}.Open(ctx)
	s, err := native.Solve(ctx, p, o)
	if err == nil && f.alter != nil {
		f.alter(s)
	}
	return s, err
}

func (f *fake) Close() error {
	f.closed++
	return nil
}

func named(name string, f *fake) backends.Named { return backends.Named{Name: name, Backend: f} }

func linearOnly() *fake { return &fake{features: &conic.Features{Solves: true}} }
func broken() *fake     { return &fake{err: backends.ErrFailed} }
func liar() *fake       { return &fake{alter: func(s *conic.Solution) { s.X[0]++ }} }
func sloppy() *fake     { return &fake{alter: func(s *conic.Solution) { s.X[0] += 3e-5 }} }

func exporter() *fake {
	return &fake{features: &conic.Features{}, alter: func(s *conic.Solution) { *s = conic.Solution{Stop: conic.StopExported} }}
}

func lp() *conic.Problem {
	return backendtest.Feasible(1, backendtest.Shape{Variables: 4, Inequalities: 9}).Problem
}

func factoredSDP() *conic.Problem {
	return backendtest.Feasible(1, backendtest.Shape{Variables: 3, Equalities: 2, LMIs: []int{4}, PSD: []int{2}, Factored: true}).Problem
}
