package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/internal/stage"
	"github.com/reins/reins/ren/verify/internal/attempt"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/internal/steady"
	"github.com/reins/reins/ren/verify/proof"
)

const (
	property = "terminal"
	// Method is the one method: a sector for each neuron.
	Method = "sector"
)

// Prove implements [proof.Problem]. The bound of the certificate is the level.
func (p *Problem) Prove(ctx context.Context, c *proof.Certificate, threads int) (claim string, err error) {
	if c.Property != property {
		return "", attempt.WrongProperty(c)
	}
	host, release := attempt.Host(ctx, threads)
	defer release()
	plant := newPlant(host, p)
	if err := cmp.Or(given.Method(c.Method, Method), steady.WellPosed(host, p.Model), plant.prove(c.Witness, c.Bound)); err != nil {
		return "", err
	}
	nx, _, _, _ := p.Model.Dims()
	claim = fmt.Sprintf("on the model, wherever V ≤ %g about the steady state %.6g with the input %.6g, the linear law keeps every limit and V falls by the stage cost",
		proof.RoundDown(c.Bound), c.Witness["equilibrium"][:nx], c.Witness["input"])
	if slices.ContainsFunc(p.Leads, func(lead int) bool { return lead > 0 }) {
		claim += fmt.Sprintf("; the inputs are sent %d steps ahead", p.Leads)
	}
	if len(p.Disturbance) > 0 {
		claim += fmt.Sprintf("; the disturbances stay at %g", p.Disturbance)
	}
	return claim, nil
}

// prove proves the claim of the package comment, for a well-posed model.
func (p *plant) prove(witness lmi.Point, level float64) error {
	for name, size := range map[string]int{"equilibrium": p.n + p.nz, "input": p.nu, "K": p.nu * p.n, "reach": p.nz} {
		if len(witness[name]) != size {
			return errors.New("the sizes of equilibrium, input, K and reach do not fit the problem")
		}
	}
	reach := witness["reach"]
	if !(level > 0) || slices.ContainsFunc(reach, func(r float64) bool { return !(r >= 0) }) {
		return errors.New("the level must be positive, and no reach may be negative")
	}
	law := ball.From(mat.NewDense(p.nu, p.n, witness["K"]))
	point, err := p.encloseSteadyState(witness["equilibrium"], witness["input"], law)
	if err != nil {
		return err
	}
	at := p.restAt(point)
	l, err := p.local(at, reach)
	if err != nil {
		return err
	}
	bounds, err := p.bounds(at, l, reach)
	if err != nil {
		return err
	}

	program, pick := lmi.New(p.host), ball.Coordinates(p.n, len(l.sectors.Bent))
	state, e := pick[0], pick[1]
	closed := ball.Stack(state, law.Mul(state), e)
	goals := l.goals.Mul(closed)
	storage, decrease := stage.Storage(program, state, l.next.Mul(closed), ball.Exact(1))
	cost := lmi.Dot(lmi.One, goals, p.weight.Mul(goals))
	program.Positive("decrease", decrease.Sub(cost).Sub(steady.SectorForm(l.sectors, program, l.v.Mul(closed), e)))
	identity := ball.Identity(p.n)
	for _, b := range bounds {
		row := b.row.Mul(ball.Stack(identity, law))
		program.Positive(b.name, storage.Of(identity).Sub(lmi.Square(lmi.One, row).Scale(ball.Exact(level).Mul(ball.Exact(2)))))
	}
	if err := program.Prove(witness); err != nil {
		return err
	}
	shape := witness.Symmetric("P", p.n)
	shape.ScaleSym(0.5/level, shape)
	return steady.Sharp(point.Slice(0, p.n, 0, 1), shape)
}

// encloseSteadyState returns a box of points [ξ; z; u] that holds an exact equilibrium
// of the law u = input + K(ξ - guess).
func (p *plant) encloseSteadyState(guess, input []float64, law ball.Mat) (ball.Mat, error) {
	pick := ball.Coordinates(p.n, p.nz)
	slopes := ball.Stack(pick[0], pick[1], law.Mul(pick[0]))
	withInput := func(s ball.Mat) ball.Mat {
		moved := s.Sub(ball.Column(guess)).Slice(0, p.n, 0, 1)
		return ball.Stack(s, ball.Column(input).Add(law.Mul(moved)))
	}
	box, found := steady.Equations(func(s ball.Mat) (ball.Mat, ball.Mat) {
		point := withInput(s)
		z, dz := steady.Activate(steady.Neurons(p.Model), p.v.at(point), p.v.rows.Mul(slopes))
		return ball.Stack(p.next.at(point), z).Sub(s), ball.Stack(p.next.rows.Mul(slopes), dz).Sub(ball.Identity(p.n + p.nz))
	}).Enclose(guess)
	if !found {
		return box, errors.New("no exact steady state could be proved near the one found")
	}
	return withInput(box), nil
}
