package region

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/internal/prooftest"
	"github.com/reins/reins/ren/verify/internal/simulate"
	"github.com/reins/reins/ren/verify/proof"
)

var plainReLU = ren.Activation{Kind: ren.ReLU}

func pendulum(t *testing.T) *Feedback {
	t.Helper()
	f, _, err := Load(t.Context(), prooftest.Example("pendulum.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// onBoundary returns a random point of the boundary.
func (r *Ellipsoid) onBoundary(rng *rand.Rand) []float64 {
	direction := simulate.Gaussian(rng, len(r.Centre))
	level := r.Level(floats.AddTo(make([]float64, len(direction)), r.Centre, direction))
	return floats.AddScaledTo(direction, r.Centre, 1/math.Sqrt(level), direction)
}

// swing is a step of the example pendulum, written without the loop's matrices.
func swing(x []float64, u float64) []float64 {
	return []float64{x[0] + 0.02*x[1], x[1] + 0.02*(9.81*math.Sin(x[0])-0.5*x[1]+u)}
}

func torque(f *Feedback, x []float64) float64 {
	return min(max(f.Controller.Apply(x)[0], -f.UMax[0]), f.UMax[0])
}

// requireAttraction runs from the boundary; newRun returns the steps of one run.
func requireAttraction(t *testing.T, r *Ellipsoid, newRun func(*rand.Rand) func(x []float64) []float64) {
	t.Helper()
	rng := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		x, step := r.onBoundary(rng), newRun(rng)
		for range 2000 {
			x = step(x)
		}
		if !(floats.Distance(x, r.Centre, 2) < 1e-6) {
			t.Fatalf("a run ends at %v, not at %v", x, r.Centre)
		}
	}
}

func TestSearchBeatsEveryFixedBox(t *testing.T) {
	f := pendulum(t)
	searched := prooftest.Certify(t, Attraction, f, Options{})
	for _, f.Box = range []float64{0.05, 0.2, 0.4, 0.6, 0.8, 2} {
		if r := prooftest.Attempt(t, Attraction, f, Options{}); r.Trace < searched.Trace || f.Box == 2 && r.Certified {
			t.Errorf("the box %g gives %v, and the search %v", f.Box, r.Trace, searched.Trace)
		}
	}
	requireAttraction(t, searched.Ellipsoid, func(*rand.Rand) func([]float64) []float64 {
		return func(x []float64) []float64 { return swing(x, torque(f, x)) }
	})
}

func TestRegionsHoldUnderTheirUncertainty(t *testing.T) {
	input := Uncertainty{Bq: proof.Matrix{{0}, {0.02}}, Dpu: proof.Matrix{{1}}}
	with := func(kind UncertaintyType, lower, upper, gain float64) func(*Feedback) {
		u := input
		u.Type, u.Lower, u.Upper, u.Gain = kind, lower, upper, gain
		return func(f *Feedback) { f.Uncertainty = append(f.Uncertainty, u) }
	}
	// Each actuator is given the inputs so far, latest last.
	cases := map[string]struct {
		describe func(*Feedback)
		actuator func(u []float64, rng *rand.Rand) float64
	}{
		"delay":  {func(f *Feedback) { f.MaxDelay = 1 }, func(u []float64, rng *rand.Rand) float64 { return u[len(u)-1-rng.IntN(2)] }},
		"sector": {with(SectorBounded, -0.2, 0.2, 0), func(u []float64, rng *rand.Rand) float64 { return u[len(u)-1] * (0.8 + 0.1*rng.Float64()) }},
		"slope":  {with(SlopeRestricted, -0.2, 0.2, 0), func(u []float64, _ *rand.Rand) float64 { return u[len(u)-1] - 0.2*math.Sin(u[len(u)-1]) }},
		"gain":   {with(GainBounded, 0, 0, 0.2), func(u []float64, _ *rand.Rand) float64 { return u[len(u)-1] - 0.2*math.Abs(u[len(u)-2]) }},
		"lti":    {with(LTI, 0, 0, 0.2), func(u []float64, _ *rand.Rand) float64 { return u[len(u)-1] - 0.2*u[len(u)-2] }},
	}
	bounds := map[string]float64{}
	for name, c := range cases {
		f := pendulum(t)
		f.Box = 0.3
		nominal := prooftest.Certify(t, Attraction, f, Options{}).Trace
		c.describe(f)
		r := prooftest.Certify(t, Attraction, f, Options{})
		if bounds[name] = r.Trace; r.Trace < nominal*(1-1e-4) {
			t.Errorf("%s: %v is better than %v with no uncertainty", name, r.Trace, nominal)
		}
		requireAttraction(t, r.Ellipsoid, func(rng *rand.Rand) func([]float64) []float64 {
			inputs := []float64{0}
			return func(x []float64) []float64 {
				inputs = append(inputs, torque(f, x))
				return swing(x, c.actuator(inputs, rng))
			}
		})
	}
	if bounds["slope"] > bounds["sector"]*(1+1e-4) || bounds["lti"] > bounds["gain"]*(1+1e-4) {
		t.Errorf("knowing more made a region smaller: %v", bounds)
	}
}

func TestBiasesMoveTheEquilibrium(t *testing.T) {
	for _, kind := range []ren.ActivationKind{network.Tanh, network.Sigmoid, network.ReLU, ren.Softplus, ren.SiLU, ren.GELU} {
		f := pendulum(t)
		hidden, last := &f.Controller.Layers[0], &f.Controller.Layers[1]
		hidden.Activation.Kind, hidden.B = kind, []float64{0.3, 0.2, -0.25, 0.1}
		last.Dense().Scale(map[ren.ActivationKind]float64{network.Sigmoid: 3, ren.Softplus: 1, ren.SiLU: 1, ren.GELU: 1}[kind]+1, last.W)
		last.B = []float64{0.5 - f.Controller.Apply([]float64{0, 0})[0]}
		r := prooftest.Certify(t, Attraction, f, Options{})
		if angle := r.Ellipsoid.Centre[0]; angle < 0.01 || r.Trace > 200 {
			t.Errorf("%s: the equilibrium is at %v and the trace is %v", kind, angle, r.Trace)
		}
		requireAttraction(t, r.Ellipsoid, func(*rand.Rand) func([]float64) []float64 {
			return func(x []float64) []float64 { return swing(x, torque(f, x)) }
		})
	}
}

func TestALinearLawWithANeuralCorrection(t *testing.T) {
	f := pendulum(t)
	f.Controller.Layers = []network.Layer{
		{W: mat.NewDense(3, 2, []float64{1, 0.2, -0.6, 0.3, -16, -5}), B: []float64{0.1, -0.2, 0}, Activation: ren.Activation{Kind: ren.ELU, Leak: 1}, Passed: 1},
		{W: mat.NewDense(1, 3, []float64{-2, 1, 1})},
	}
	r := prooftest.Certify(t, Attraction, f, Options{})
	if angle := r.Ellipsoid.HalfWidths()[0]; angle < 0.5 {
		t.Errorf("the region reaches an angle of only %v", angle)
	}
	requireAttraction(t, r.Ellipsoid, func(*rand.Rand) func([]float64) []float64 {
		return func(x []float64) []float64 { return swing(x, torque(f, x)) }
	})
}

func TestTheActionOfAnActorCriticMustBeNamed(t *testing.T) {
	policy, _ := filepath.Abs("../../network/testdata/exports/ppo_script.onnx")
	path := filepath.Join(t.TempDir(), "loop.json")
	load := func(output string) (*Feedback, error) {
		if err := files.WriteJSON(path, map[string]any{"A": 1, "Bu": 1, "controller": policy, "output": output}); err != nil {
			t.Fatal(err)
		}
		f, _, err := Load(t.Context(), path)
		return f, err
	}
	if _, err := load(""); err == nil || !strings.Contains(err.Error(), "name the action") {
		t.Errorf("with no output: %v", err)
	}
	want, source, err := network.Read(t.Context(), policy, network.Options{})
	if err != nil {
		t.Fatal(err)
	}
	x := []float64{1, 2, 3}
	for k, output := range source.Outputs[:2] {
		if f, err := load(output); err != nil || floats.Equal(f.Controller.Apply(x), want.Apply(x)) != (k == 0) {
			t.Errorf("output %d was not the one read: %v", k+1, err)
		}
	}
}

func TestAStopKeepsTheRegionSoFar(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r, err := Attraction(ctx, nil, pendulum(t), Options{Progress: func(trace float64) {
		if trace < math.Inf(1) {
			stop()
		}
	}})
	prooftest.Recheck(t, r, err)
	if !r.Certified {
		t.Error(r.Reason)
	}
}

func TestNoEquilibriumIsNotCertified(t *testing.T) {
	f := pendulum(t)
	f.Controller.Layers[1].B = []float64{100}
	if r := prooftest.Attempt(t, Attraction, f, Options{}); r.Certified || !strings.Contains(r.Reason, "equilibrium") {
		t.Errorf("%+v", r)
	}
}

func TestRENAsThePlant(t *testing.T) {
	plant, err := ren.Load(prooftest.Example("ren.json"))
	if err != nil {
		t.Fatal(err)
	}
	plant.Ax.Set(1, 0, 2) // now it falls over
	f := pendulum(t)
	f = &Feedback{Plant: plant, Controller: f.Controller, UMax: proof.Vector{3}}
	f.Controller.Layers[1].Dense().Scale(0.3, f.Controller.Layers[1].W)
	region := prooftest.Certify(t, Attraction, f, Options{}).Ellipsoid
	s, rng := ren.NewEvaluator(plant), rand.New(rand.NewPCG(3, 3))
	for range 500 {
		x := region.onBoundary(rng)
		if err := s.Step(x, x, []float64{torque(f, x)}); err != nil || region.Level(x) > 1 {
			t.Fatalf("a step from the boundary reaches the level %v: %v", region.Level(x), err)
		}
	}
	if region.P.Trace() > 10 {
		t.Errorf("the region is needlessly small: trace %v", region.P.Trace())
	}
}

func TestInvariantUnderPerceptionErrors(t *testing.T) {
	for _, perception := range []Perception{{NoiseBound: 0.03}, {NoiseGain: 0.05, EBound: 1}, {NoiseBound: 0.01, NoiseGain: 0.1, E: proof.Matrix{{1, 0}}, EBound: 0.5}} {
		f := pendulum(t)
		f.Perception, f.Box = perception, 0.5
		region, rng := prooftest.Certify(t, Invariant, f, Options{}).Ellipsoid, rand.New(rand.NewPCG(4, 4))
		for range 5000 {
			x, seen := region.onBoundary(rng), simulate.Gaussian(rng, 2)
			source := floats.Norm(x[:2-len(f.E)], 2)
			simulate.Resize(seen, math.Hypot(f.NoiseBound, f.NoiseGain*source))
			floats.Add(seen, x)
			if level := region.Level(swing(x, torque(f, seen))); level > 1 {
				t.Fatalf("%+v: a step from the boundary reaches the level %v", perception, level)
			}
		}
	}
}

func TestDeepControllersNeverLeaveTheirRegion(t *testing.T) {
	activations := []network.Activation{plainReLU, ren.Kinked(0.2, 1), {Kind: network.Tanh}, {Kind: network.Sigmoid}}
	rng, certified := rand.New(rand.NewPCG(6, 6)), 0
	for trial := range 8 {
		f := &Feedback{A: proof.Matrix{{0.9, 0.2}, {-0.1, 0.8}}, Bu: prooftest.RandomRows(rng, 2, 2, 0.15), C: prooftest.RandomRows(rng, 3, 2, 1), UMax: proof.Vector{1, 2}, Controller: &network.Network{}}
		for k, shape := range [][2]int{{5, 3}, {4, 5}, {2, 4}} {
			layer := network.Layer{W: prooftest.RandomRows(rng, shape[0], shape[1], 0.6).Dense(), B: prooftest.RandomRows(rng, 1, shape[0], 0.2)[0]}
			if k < 2 || trial >= 4 {
				layer.Activation = activations[(trial+k)%4]
			}
			f.Controller.Layers = append(f.Controller.Layers, layer)
		}
		region := prooftest.Attempt(t, Attraction, f, Options{}).Ellipsoid
		if region == nil {
			continue
		}
		certified++
		for range 2000 {
			x, y, next := region.onBoundary(rng), make([]float64, 3), make([]float64, 2)
			simulate.AddProduct(y, f.C, x)
			u := f.Controller.Apply(y)
			simulate.AddProduct(next, f.A, x)
			simulate.AddProduct(next, f.Bu, []float64{min(max(u[0], -1), 1), min(max(u[1], -2), 2)})
			if level := region.Level(next); level > 1 {
				t.Fatalf("trial %d: a step from the boundary reaches the level %v", trial, level)
			}
		}
	}
	if certified < 5 {
		t.Errorf("only %d loops were certified", certified)
	}
}

func TestOffsetMovesTheEquilibrium(t *testing.T) {
	f := pendulum(t)
	f.Offset, f.Box = proof.Vector{0, 0.02}, 0.3
	requireAttraction(t, prooftest.Certify(t, Attraction, f, Options{}).Ellipsoid, func(*rand.Rand) func([]float64) []float64 {
		return func(x []float64) []float64 { return swing(x, torque(f, x)+1) }
	})
}

// The tracker's reach must hold where its assumptions do, and should beat intervals.
func TestTrackerEnclosesEveryLayer(t *testing.T) {
	const noise = 0.02
	rng := rand.New(rand.NewPCG(7, 7))
	for _, activation := range []network.Activation{plainReLU, ren.Kinked(0.2, 1), {Kind: network.Tanh}, {Kind: network.Sigmoid}} {
		f := &Feedback{A: prooftest.RandomRows(rng, 2, 2, 1), Bu: prooftest.RandomRows(rng, 2, 1, 1), Controller: &network.Network{}}
		for _, shape := range [][2]int{{8, 2}, {8, 8}, {8, 8}, {1, 8}} {
			f.Controller.Layers = append(f.Controller.Layers,
				network.Layer{W: prooftest.RandomRows(rng, shape[0], shape[1], 0.7).Dense(), B: prooftest.RandomRows(rng, 1, shape[0], 0.3)[0], Activation: activation})
		}
		first, rest := ball.From(f.Controller.Layers[0].W), f.operatingPoint(ball.Zeros(2, 1))
		box := make([]float64, 8)
		for i := range box {
			box[i] = (0.2 + noise) * first.Pick(i).Frobenius()
		}
		wide, _ := f.controllerSectors(rest, box, nil)
		narrow, _ := f.controllerSectors(rest, box, &tracker{
			ofState: first, ofErrors: first.Scale(ball.Exact(noise)), envelope: ball.Identity(2).Scale(ball.Exact(0.2)),
		})
		if !(narrow[3].Reach[0] < 0.75*wide[3].Reach[0]) {
			t.Errorf("%v: the reach is %v, and %v by intervals", activation, narrow[3].Reach, wide[3].Reach)
		}
		for range 1000 {
			x, n := simulate.Gaussian(rng, 2), simulate.Gaussian(rng, 2)
			simulate.Resize(x, 0.2)
			simulate.Resize(n, noise)
			floats.Add(x, n)
			for k, layer := range f.Controller.Layers {
				x = layer.Affine(x)
				for i, v := range x {
					if moved := math.Abs(v - rest.layers[k].At(i, 0).Mid); moved > narrow[k].Reach[i]+1e-14 {
						t.Fatalf("%v: neuron %d of layer %d moves by %v, past %v", activation, i, k, moved, narrow[k].Reach[i])
					}
				}
				activation.Apply(x, x)
			}
		}
	}
}

func TestAnUnstableEquilibriumNeedsNoSearch(t *testing.T) {
	weak := pendulum(t)
	weak.Controller.Layers[1].W.(*mat.Dense).Scale(0.3, weak.Controller.Layers[1].W)
	plant, err := ren.Load(prooftest.Example("ren.json"))
	if err != nil {
		t.Fatal(err)
	}
	plant.Ax.Set(1, 0, 30)
	// The Δ takes at least half of the input away, so that the pole is 1.2 - 0.3/2.
	robbed := scalarLoop(t, 1.2, -0.3, 0)
	robbed.Uncertainty = []Uncertainty{{Type: SectorBounded, Lower: -0.6, Upper: -0.5, Bq: proof.Matrix{{1}}, Dpu: proof.Matrix{{1}}}}
	for _, f := range []*Feedback{weak, {Plant: plant, Controller: weak.Controller}, robbed} {
		if r := prooftest.Attempt(t, Attraction, f, Options{}); !strings.Contains(r.Reason, "unstable") || r.Backend != proof.NoBackend {
			t.Errorf("%+v", r)
		}
	}
	// Here the loop without its Δ is unstable, but no Δ in the sector is zero.
	robbed.A[0][0], robbed.Uncertainty[0].Lower, robbed.Uncertainty[0].Upper = 1.4, 0.5, 0.6
	prooftest.Certify(t, Attraction, robbed, Options{})
}

// scalarLoop is x₊ = a x + u, with u = gain·x + bias.
func scalarLoop(t *testing.T, a, gain, bias float64) *Feedback {
	t.Helper()
	controller, err := network.New(ren.Activation{}, []*mat.Dense{proof.Matrix{{gain}}.Dense()}, [][]float64{{bias}})
	if err != nil {
		t.Fatal(err)
	}
	return &Feedback{A: proof.Matrix{{a}}, Bu: proof.Matrix{{1}}, Controller: controller}
}

// About x = 100, an error of a tenth of x itself would leave the set at once.
func TestTheClaimSaysFromWhereAnErrorIsMeasured(t *testing.T) {
	f := scalarLoop(t, 1, -0.5, 50)
	f.Perception = Perception{NoiseBound: 0.01, NoiseGain: 0.1, EBound: 2}
	if r := prooftest.Certify(t, Invariant, f, Options{}); !strings.Contains(r.Claim, "about [100]") || !strings.Contains(r.Claim, "|E(x - x*)|") {
		t.Error(r.Claim)
	}
}

func TestARegionDoesNotDependOnUnits(t *testing.T) {
	widths := func(state, input float64) []float64 {
		f := scalarLoop(t, 1.2, -0.5*input/state, 0.1*input)
		f.Bu[0][0], f.UMax, f.NoiseBound = state/input, proof.Vector{input}, 0.01*state
		r := prooftest.Certify(t, Invariant, f, Options{})
		return []float64{r.Ellipsoid.Centre[0] / state, r.Ellipsoid.HalfWidths()[0] / state}
	}
	want := widths(1, 1)
	for _, units := range [][2]float64{{1e9, 1}, {1e-9, 1}, {1, 1e-9}, {1e-9, 1e9}} {
		if got := widths(units[0], units[1]); !floats.EqualApprox(got, want, 1e-2) {
			t.Errorf("in the units %v the centre and the width are %v, not %v", units, got, want)
		}
	}
}

func TestAPlantWithDeadTimeIsRefused(t *testing.T) {
	plant, err := ren.Load(prooftest.Example("ren.json"))
	if err != nil {
		t.Fatal(err)
	}
	plant.Taps = []ren.Tap{{Delay: 3}}
	if _, err := Attraction(t.Context(), nil, &Feedback{Plant: plant, Controller: pendulum(t).Controller}, Options{}); err == nil {
		t.Error("the dead time was ignored")
	}
}
