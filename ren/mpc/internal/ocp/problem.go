// Package ocp is the form of an optimal control problem that every planning
// method works on.
//
// Stage k has a point s = (x, u), which the model maps to out = (x₊, y). The
// state x ends with a memory of earlier inputs, if rates or delays need one, and y
// is left out when nothing depends on it. An entry of u that is known, such as a
// measured disturbance, has a box of no width. Every cost and limit, other than
// the box on u, is a penalty on the distances of some rows, linear in s and out,
// from their intervals. No penalty is negative, but for the prices of the inputs.
// The terminal cost is a penalty of the last stage on x₊.
package ocp

import (
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
)

// Problem is to minimise the sum of the penalties of all stages.
type Problem struct {
	Model  *ren.Model
	Lambda []float64 // proves the model well-posed
	Layout Layout

	NX, NU, NZ, NOut int
	Drive, Out       Map // v and out

	X0     []float64
	Stages []Stage
	Spans  []float64 // a typical width of each entry of u
	// Turnover is what all prices charge for their inputs' spans. It is 0 if no cost can be negative.
	Turnover float64

	load, drift []float64 // see SetBias
}

// Layout says how a point feeds the model.
type Layout struct {
	Taps     []int // for each column of Bx, the entry of s that it reads
	Memory   []int // for each state after the model's, the entry of s that it takes over
	Previous []int // for each entry of u, the state that holds its last value, or -1
	Outputs  bool  // whether out holds y
}

// Map is an affine function of the neurons and the point.
type Map = enclosure.Map

// Box is a product of intervals.
type Box = ball.Box

// New returns a problem with no stages on a valid model.
func New(m *ren.Model, lambda []float64, layout Layout) *Problem {
	nx, taps, nz, ny := m.Dims()
	p := &Problem{
		Model: m, Lambda: lambda, Layout: layout, NX: nx + len(layout.Memory), NU: len(layout.Previous), NZ: nz,
		load: make([]float64, taps), drift: make([]float64, nx),
	}
	p.NOut = p.NX
	if layout.Outputs {
		p.NOut += ny
	}
	p.X0 = make([]float64, p.NX)
	newMap := func(rows int) Map {
		return Map{Z: dense.New(rows, nz), S: dense.New(rows, p.NS()), C: make([]float64, rows)}
	}
	fill := func(dst Map, at int, scale float64, w, a, b *mat.Dense) {
		for i := range w.RawMatrix().Rows {
			dense.Axpy(scale, w.RawRowView(i), dst.Z.Row(at+i))
			dense.Axpy(scale, a.RawRowView(i), dst.S.Row(at + i)[:nx])
			for j, entry := range layout.Taps {
				dst.S.Row(at + i)[entry] += scale * b.At(i, j)
			}
		}
	}
	p.Drive, p.Out = newMap(nz), newMap(p.NOut)
	fill(p.Drive, 0, 1, m.Wv, m.Av, m.Bv)
	fill(p.Out, 0, m.H, m.Wx, m.Ax, m.Bx)
	for i := range nx {
		p.Out.S.Row(i)[i]++
	}
	for i, entry := range layout.Memory {
		p.Out.S.Set(nx+i, entry, 1)
	}
	if layout.Outputs {
		fill(p.Out, p.NX, 1, m.Wy, m.Ay, m.By)
	}
	p.SetBias(p.load, p.drift)
	return p
}

// SetBias makes the model read each tap higher by its load, and adds drift to its
// next state. An empty slice changes nothing.
func (p *Problem) SetBias(load, drift []float64) {
	copy(p.load, load)
	copy(p.drift, drift)
	m := p.Model
	for i, bias := range m.BiasV {
		p.Drive.C[i] = bias + dense.Dot(m.Bv.RawRowView(i), p.load)
	}
	for i, bias := range m.BiasX {
		p.Out.C[i] = m.H*(bias+dense.Dot(m.Bx.RawRowView(i), p.load)) + p.drift[i]
	}
	for i := range p.NOut - p.NX {
		p.Out.C[p.NX+i] = m.BiasY[i] + dense.Dot(m.By.RawRowView(i), p.load)
	}
}

// Size returns the scale of a plan's cost, in which prices and penalties may cancel.
func (p *Problem) Size(cost float64) float64 { return math.Abs(cost) + p.Turnover }

// ModelStates returns the number of states before the memory.
func (p *Problem) ModelStates() int { return len(p.drift) }

// NS returns the length of a point.
func (p *Problem) NS() int { return p.NX + p.NU }

// MaxRows returns the greatest number of rows in a stage.
func (p *Problem) MaxRows() int {
	most := 0
	for _, stage := range p.Stages {
		most = max(most, len(stage.Rows))
	}
	return most
}

// Deadline says when work must stop. Unlike a derived context, it costs no
// allocation.
type Deadline struct {
	Context context.Context
	At      time.Time // the zero value means never
}

// Passed reports whether it is time to stop.
func (d Deadline) Passed() bool {
	return d.Context.Err() != nil || !d.At.IsZero() && time.Until(d.At) <= 0
}

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
