// Reins-backend-kkt is a complete third-party backend. It solves quadratic
// programs with only equality constraints, by one dense linear solve.
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/plugins"
)

func main() { plugins.Serve(kkt{}) }

// kkt keeps nothing between solves, so it is its own session.
type kkt struct{}

func (kkt) Open(context.Context) (backends.Session, error) { return kkt{}, nil }
func (kkt) Features() conic.Features                       { return conic.Features{Quadratic: true, Solves: true} }
func (kkt) Close() error                                   { return nil }

// Solve solves Px + A'y = -q and Ax = b.
func (kkt) Solve(_ context.Context, p *conic.Problem, _ backends.Options) (*conic.Solution, error) {
	n, m := len(p.Q), len(p.B)
	if p.Cones.Nonneg > 0 || n == 0 {
		return nil, fmt.Errorf("kkt needs variables, and takes no inequalities: %w", errors.ErrUnsupported)
	}
	system := mat.NewSymDense(n+m, nil)
	for _, e := range p.P.Entries() {
		system.SetSym(int(e.Row), int(e.Col), e.Value)
	}
	for _, e := range p.A.Entries() {
		system.SetSym(n+int(e.Row), int(e.Col), e.Value)
	}
	xy := slices.Concat(p.Q, p.B)
	for j := range n {
		xy[j] = -xy[j]
	}
	v := mat.NewVecDense(n+m, xy)
	if err := v.SolveVec(system, v); err != nil {
		return nil, fmt.Errorf("kkt needs a unique optimum (%w): %w", err, errors.ErrUnsupported)
	}
	return &conic.Solution{Stop: conic.StopConverged, Claim: conic.Optimal, X: xy[:n], Y: xy[n:], Iterations: 1}, nil
}
