package mpc

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

func openSession(t testing.TB) backends.Session {
	t.Helper()
	session, err := ipm.Backend{}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}

func loadTask(t testing.TB, name string) *Task {
	t.Helper()
	task, err := LoadTask("../../testdata/control/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func mustPlan(t testing.TB, task *Task, o Options) *Result {
	t.Helper()
	r, err := Plan(t.Context(), task, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// dice draws small models and tasks.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 7))} }

func (d dice) vector(n int, size float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = size * d.NormFloat64()
	}
	return v
}

func (d dice) matrix(rows, cols int, size float64) *mat.Dense {
	return mat.NewDense(rows, cols, d.vector(rows*cols, size))
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

func activations() []ren.Activation {
	return []ren.Activation{{Kind: ren.ReLU}, {Kind: ren.Tanh}, {Kind: ren.LeakyReLU, Leak: 0.2}, {Kind: ren.Sigmoid}}
}

// model returns a well-posed and strongly nonlinear model, often an unstable one.
func (d dice) model(act ren.Activation, nx, nu, nz int) *ren.Model {
	a, b := d.matrix(nz, nz, 0.6), d.matrix(nz, nz, 0.6)
	var wv mat.Dense
	wv.Mul(a, a.T())
	wv.Apply(func(i, j int, square float64) float64 {
		w := b.At(i, j) - b.At(j, i) - square
		if i == j {
			w += 0.7
		}
		return w / act.MaxSlope()
	}, &wv)
	m := &ren.Model{
		Activation: act, H: 0.4,
		Wx: d.matrix(nx, nz, 1.5), Ax: d.matrix(nx, nx, 0.6), Bx: d.matrix(nx, nu, 1), BiasX: d.vector(nx, 0.3),
		Wv: &wv, Av: d.matrix(nz, nx, 1.5), Bv: d.matrix(nz, nu, 1.5), BiasV: d.vector(nz, 0.7),
	}
	if d.chance(0.4) {
		ny := 1 + d.IntN(2)
		m.Wy, m.Ay, m.By, m.BiasY = d.matrix(ny, nz, 0.7), d.matrix(ny, nx, 1), d.matrix(ny, nu, 0.3), d.vector(ny, 0.3)
	}
	return m
}

// weight returns a full weight, which may be singular.
func (d dice) weight(n int, size float64) mat.Matrix {
	var w mat.SymDense
	w.SymOuterK(size, d.matrix(n, 1+d.IntN(n), 1))
	return &w
}

// task returns a task with a random mix of everything that a task can have. Its
// inputs lie in [-1, 1], and it is short enough to search exhaustively.
func (d dice) task(act ren.Activation) *Task {
	nx, nu := 1+d.IntN(3), 1+d.IntN(5)/4
	t := &Task{Model: d.model(act, nx, nu, 2+d.IntN(4)), X0: d.vector(nx, 1), Horizon: 1 + d.IntN(4)/nu}
	if d.chance(0.4) {
		t.Norm = OneNorm + Norm(d.IntN(2))
	}
	limit := func(c channel, size float64) {
		g, n := t.goal(c), t.size(c)
		g.Min, g.Max = slices.Repeat([]float64{math.Inf(-1)}, n), slices.Repeat([]float64{math.Inf(1)}, n)
		g.Min[d.IntN(n)], g.Max[d.IntN(n)] = -size*(0.2+d.Float64()), size*(0.2+d.Float64())
		if d.chance(0.4) {
			g.Soft = slices.Repeat([]float64{10 * d.Float64()}, n)
		}
	}
	for _, c := range []channel{state, output, rate} {
		if g := t.goal(c); d.chance(0.6) || c == output && t.State.Weight == nil {
			g.Weight = d.weight(t.size(c), 1)
			for k := 0; c != rate && k <= t.Horizon; k++ {
				g.Reference = append(g.Reference, d.vector(t.size(c), 1))
			}
		}
		if d.chance(0.3) {
			limit(c, 1.5)
		}
	}
	if d.chance(0.3) {
		t.Terminal = d.weight(nx, 3)
	}
	t.Input = Goal{Weight: d.weight(nu, 0.1), Min: slices.Repeat([]float64{-1}, nu), Max: slices.Repeat([]float64{1}, nu)}
	t.PreviousInput = d.vector(nu, 0.3)
	if d.chance(0.3) {
		rescaleCosts(t, math.Pow(10, 12*d.Float64()-6))
	}
	return t
}

func rescaleCosts(t *Task, factor float64) {
	for _, weight := range []mat.Matrix{t.State.Weight, t.Output.Weight, t.Input.Weight, t.Rate.Weight, t.Terminal} {
		if w, ok := weight.(*mat.SymDense); ok {
			w.ScaleSym(factor, w)
		}
	}
	for c := range channels {
		floats.Scale(factor, t.goal(c).Soft)
	}
}

// judge prices inputs straight from the definition of a task, sharing no code with the planner.
type judge struct {
	*Task
	evaluator *ren.Evaluator
}

func newJudge(t *Task) judge { return judge{t, ren.NewEvaluator(t.Model)} }

// price returns the cost of the inputs and their greatest violation of a hard limit.
func (j judge) price(inputs [][]float64) (cost, violation float64) {
	charge := func(g Goal, weight mat.Matrix, value []float64, k int, limited bool) {
		if weight != nil {
			cost += j.distance(weight, value, g.ReferenceAt(k))
		}
		for i, x := range value {
			lo, hi := g.LimitsAt(k, i)
			switch over := max(0, lo-x, x-hi); {
			case !limited:
			case g.hard(i):
				violation = max(violation, over)
			case j.Norm == Quadratic:
				cost += g.Soft[i] * over * over / 2
			default:
				cost += g.Soft[i] * over
			}
		}
	}
	x, last, y := slices.Clone(j.start()), j.previousInput(), make([]float64, j.size(output))
	deadTime := math.MaxInt
	for _, tap := range j.Model.Wiring() {
		if tap.Signal < len(last) {
			deadTime = min(deadTime, tap.Delay)
		}
	}
	for k, u := range inputs {
		charge(j.State, j.State.Weight, x, k, k > deadTime)
		if j.evaluator.Step(x, x, j.taps(inputs, k)) != nil {
			return math.Inf(1), math.Inf(1)
		}
		j.evaluator.Output(y)
		charge(j.Output, j.Output.Weight, y, k, k > deadTime || k == deadTime && j.Model.HasOutput())
		charge(j.Input, j.Input.Weight, u, k, true)
		change := floats.SubTo(make([]float64, len(u)), u, last)
		charge(j.Rate, j.Rate.Weight, change, k, true)
		if j.ControlHorizon > 0 && k >= j.ControlHorizon {
			violation = max(violation, floats.Norm(change, math.Inf(1)))
		}
		if j.Price != nil {
			cost += floats.Dot(rowAt(j.Price, k), u)
		}
		last = u
	}
	charge(j.State, j.terminalWeight(), x, len(inputs), len(inputs) > deadTime)
	return cost, violation
}

// taps returns what the model reads at step k.
func (j judge) taps(inputs [][]float64, k int) (taps []float64) {
	for _, tap := range j.Model.Wiring() {
		u := j.previousInput()
		if k >= tap.Delay {
			u = inputs[k-tap.Delay]
		}
		taps = append(taps, slices.Concat(u, rowAt(j.Disturbance, max(k-tap.Delay, 0)))[tap.Signal])
	}
	return taps
}

func (j judge) distance(weight mat.Matrix, value, reference []float64) float64 {
	var difference, weighted mat.VecDense
	if difference.CloneFromVec(mat.NewVecDense(len(value), value)); reference != nil {
		difference.SubVec(&difference, mat.NewVecDense(len(value), reference))
	}
	weighted.MulVec(weight, &difference)
	return [...]float64{mat.Dot(&difference, &weighted) / 2, weighted.Norm(1), weighted.Norm(math.Inf(1))}[j.Norm]
}

// exhaust tries a grid of inputs in [-1, 1], and returns the feasible plans from
// the cheapest to the dearest.
func (j judge) exhaust(plans int) (found [][][]float64) {
	nu := j.size(input)
	n := nu * j.Horizon
	levels := int(math.Pow(float64(plans), 1/float64(n)))
	var costs []float64
	for index := range int(math.Pow(float64(levels), float64(n))) {
		flat := make([]float64, n)
		for i := range flat {
			flat[i], index = -1+2*float64(index%levels)/float64(levels-1), index/levels
		}
		inputs := slices.Collect(slices.Chunk(flat, nu))
		if cost, violation := j.price(inputs); violation < ocp.Tolerance {
			found, costs = append(found, inputs), append(costs, cost)
		}
	}
	order := make([]int, len(costs))
	floats.ArgsortStable(costs, order)
	sorted := make([][][]float64, len(found))
	for place, i := range order {
		sorted[place] = found[i]
	}
	return sorted
}
