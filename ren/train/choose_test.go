package train

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/plant"
)

const logLength, sensorNoise = 1500, 0.02

// stairs holds random levels for random times.
func stairs(rng *rand.Rand) (u []float64) {
	for len(u) < logLength {
		u = append(u, slices.Repeat([]float64{2*rng.Float64() - 1}, 10+rng.IntN(50))...)
	}
	return u[:logLength]
}

// lagged returns the answer of a lag with unit gain and the given dead time, from rest.
func lagged(u []float64, pole float64, delay int) []float64 {
	y := slices.Repeat(u[:1], len(u))
	for k := 1; k < len(u); k++ {
		y[k] = pole*y[k-1] + (1-pole)*u[max(0, k-1-delay)]
	}
	return y
}

func sum(parts ...[]float64) []float64 {
	total := make([]float64, len(parts[0]))
	for _, part := range parts {
		floats.Add(total, part)
	}
	return total
}

func times(c float64, v []float64) []float64 { return floats.ScaleTo(make([]float64, len(v)), c, v) }

func noisy(rng *rand.Rand, y []float64) []float64 { return sum(y, normal(rng, len(y), sensorNoise)) }

// logOf returns one record with inputs u, v and outputs y, z, as far as they are given.
func logOf(inputs [][]float64, outputs ...[]float64) *dataset.Data {
	matrix := func(columns [][]float64) *mat.Dense {
		return mat.DenseCopyOf(mat.NewDense(len(columns), len(columns[0]), slices.Concat(columns...)).T())
	}
	return &dataset.Data{
		Inputs: []string{"u", "v"}[:len(inputs)], Outputs: []string{"y", "z"}[:len(outputs)],
		Records: []dataset.Record{{U: matrix(inputs), Y: matrix(outputs)}},
	}
}

// stepResponse returns how far the first output has moved, n samples after a unit step in the first input.
func stepResponse(t *testing.T, m *ren.Model, n int) float64 {
	t.Helper()
	var ends [2]float64
	for level := range ends {
		u := slices.Repeat([]float64{float64(level)}, n+2)
		u[0] = 0
		sim, err := Simulate(t.Context(), m, logOf([][]float64{u}, u), 0)
		if err != nil {
			t.Fatal(err)
		}
		ends[level] = sim.Predicted.At(n+1, 0)
	}
	return ends[1] - ends[0]
}

func TestEachPathGetsItsDeadTimeInAnyUnits(t *testing.T) {
	for _, unit := range []float64{1, 1e-9, 1e9} {
		rng := rand.New(rand.NewPCG(1, 1))
		u, v := stairs(rng), stairs(rng)
		y := noisy(rng, sum(lagged(u, 0.9, 3), times(0.5, lagged(v, 0.9, 70))))
		z := noisy(rng, sum(lagged(u, 0.8, 25), times(-1, lagged(v, 0.8, 70))))
		y[200], z[201] = math.NaN(), math.NaN()
		r := fit(t, logOf([][]float64{times(unit, u), v}, times(1/unit, y), z), Options{})
		m := r.Model
		if nx, _, _, _ := m.Dims(); nx != 2 || !m.IsLinear() || !slices.Equal(m.Taps, []ren.Tap{{Signal: 0, Delay: 3}, {Signal: 0, Delay: 25}, {Signal: 1, Delay: 70}}) || r.Doubts != nil {
			t.Errorf("unit %g: %d states, linear %v, taps %v, doubts %q", unit, nx, m.IsLinear(), m.Taps, r.Doubts)
		}
		if got := m.Noise.Sensor[0] * unit; math.Abs(got/sensorNoise-1) > 0.15 || mat.Norm(m.By, 1) != 0 {
			t.Errorf("unit %g: sensor noise %g, By %v", unit, got, m.By)
		}
	}
}

func TestAGivenDelayAndOrderAreKept(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	u := stairs(rng)
	m := fit(t, logOf([][]float64{u}, noisy(rng, lagged(u, 0.9, 12))), Options{Order: 2, Delays: []int{11}}).Model
	if nx, _, _, _ := m.Dims(); nx != 2 || m.LongestDelay() != 11 {
		t.Errorf("%d states, taps %v", nx, m.Taps)
	}
}

func TestNeuronsAreUsedWhereThePlantBends(t *testing.T) {
	skipIfShort(t)
	rng := rand.New(rand.NewPCG(3, 3))
	u := stairs(rng)
	flow := make([]float64, len(u))
	for k := range u {
		flow[k] = math.Exp(u[k])
	}
	r := fit(t, logOf([][]float64{u}, noisy(rng, lagged(flow, 0.9, 5))), Options{})
	if nx, _, nz, _ := r.Model.Dims(); nx != 1 || nz > 4 || r.Model.LongestDelay() != 5 || 3*r.ValidationNRMSE > r.LinearNRMSE {
		t.Errorf("%d states, %d neurons, taps %v; NRMSE %g, linear %g", nx, nz, r.Model.Taps, r.ValidationNRMSE, r.LinearNRMSE)
	}
}

func TestOneStepFromRestGivesTheGain(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	u := slices.Repeat([]float64{1}, 200)
	u[0] = 0
	r := fit(t, logOf([][]float64{u}, noisy(rng, times(5, lagged(u, 0.95, 0)))), Options{})
	if gain := stepResponse(t, r.Model, 300); !r.FromRest || math.Abs(gain-5) > 0.1 || r.Doubts != nil {
		t.Errorf("gain %g; %+v", gain, r)
	}
}

func TestDriftIsNotLearnedByHeart(t *testing.T) {
	skipIfShort(t)
	rng := rand.New(rand.NewPCG(5, 5))
	u, drift := stairs(rng), normal(rng, logLength, 0.02)
	r := fit(t, logOf([][]float64{u}, noisy(rng, sum(lagged(u, 0.9, 5), floats.CumSum(drift, drift)))), Options{})
	if got, want := stepResponse(t, r.Model, 25), 1-math.Pow(0.9, 20); r.Loss != Filtered || !r.Model.IsLinear() || math.Abs(got-want) > 0.1 {
		t.Errorf("step response %g, want %g; %+v", got, want, r)
	}
}

// controlled logs a lag with a wandering load under PI control.
func controlled(rng *rand.Rand, setPoint []float64) *dataset.Data {
	u, y := make([]float64, logLength), make([]float64, logLength)
	var x, load, integral float64
	for k := range y {
		y[k] = x + sensorNoise*rng.NormFloat64()
		integral += 0.15 * (setPoint[k] - y[k])
		u[k] = integral + 2*(setPoint[k]-y[k])
		load = 0.99*load + 0.05*rng.NormFloat64()
		x = 0.9*x + 0.1*(u[k]+load)
	}
	return logOf([][]float64{u}, y)
}

func TestFeedbackDoesNotBiasTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	r := fit(t, controlled(rng, stairs(rng)), Options{})
	if got, want := stepResponse(t, r.Model, 10), 1-math.Pow(0.9, 10); r.Loss != Filtered || math.Abs(got-want) > 0.05 || r.Doubts != nil {
		t.Errorf("step response %g, want %g; %+v", got, want, r)
	}
}

func TestUselessLogsRaiseDoubts(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	u, v, zero := stairs(rng), stairs(rng), make([]float64, logLength)
	y := noisy(rng, lagged(u, 0.9, 0))
	for want, d := range map[string]*dataset.Data{
		"explains little":      logOf([][]float64{u}, noisy(rng, zero)),
		"v never changes":      logOf([][]float64{u, zero}, y),
		"v moves only in step": logOf([][]float64{u, times(-3, u)}, y),
		"no effect of v":       logOf([][]float64{u, v}, y),
		"fixed set point":      controlled(rng, zero),
	} {
		if got := strings.Join(fit(t, d, Options{}).Doubts, "; "); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDeadTimeNearAndPastTheEndOfTheSearch(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	u := stairs(rng)
	if r := fit(t, logOf([][]float64{u}, noisy(rng, lagged(u, 0.8, 102))), Options{Linear: true, Order: 1}); !strings.Contains(strings.Join(r.Warnings, ""), "--delay") {
		t.Errorf("taps %v, with warnings %q", r.Model.Taps, r.Warnings)
	}
	u = slices.Concat(u, stairs(rng), stairs(rng), stairs(rng))
	if r := fit(t, logOf([][]float64{u}, noisy(rng, lagged(u, 0.8, 1000))), Options{Linear: true, Delays: []int{1000}}); r.Doubts != nil || r.ValidationNRMSE > 0.1 {
		t.Errorf("NRMSE %v, with doubts %q", r.ValidationNRMSE, r.Doubts)
	}
}

func TestConstantDisturbanceIsReportedAndHasNoEffect(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	u := stairs(rng)
	d := logOf([][]float64{u}, noisy(rng, lagged(u, 0.9, 0)))
	d.Disturbances, d.Records[0].D = []string{"wind"}, mat.NewDense(logLength, 1, slices.Repeat([]float64{7}, logLength))
	r := fit(t, d, Options{Hidden: 2, Order: 1, Restarts: 1})
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "wind never changes") || r.Doubts != nil {
		t.Errorf("warnings %q, doubts %q", r.Warnings, r.Doubts)
	}
	for _, weights := range []*mat.Dense{r.Model.Bx, r.Model.Bv, r.Model.By} {
		if effect := mat.Norm(weights.ColView(1), 2); effect != 0 {
			t.Errorf("it has weights of size %g", effect)
		}
	}
}

func TestTheUnstableReactorIsPredictedNearItsNoise(t *testing.T) {
	skipIfShort(t)
	rig := plant.Reactor()
	r := fit(t, dataset.Log(rig, 1), Options{})
	if inputs, disturbances := r.Model.SignalCounts(); inputs != 1 || disturbances != 1 || r.Model.IsLinear() || r.Doubts != nil {
		t.Fatalf("%d inputs and %d disturbances; %+v", inputs, disturbances, r)
	}
	for ahead, most := range map[int]float64{1: 0.2, 5: 0.6} { // the sensor's noise is 0.1
		sim, err := Predict(t.Context(), r.Model, dataset.Log(rig, 2), 20, ahead)
		if err != nil {
			t.Fatal(err)
		}
		if !(sim.RMSE[0] > 0.1 && sim.RMSE[0] < most) {
			t.Errorf("RMSE %g at %d steps ahead", sim.RMSE[0], ahead)
		}
	}
}

func TestTheBallAndBeamRunsFreelyWithinBounds(t *testing.T) {
	corpus := os.Getenv("REINS_CORPUS")
	if corpus == "" {
		t.Skip("REINS_CORPUS is not set")
	}
	d, err := dataset.Read(dataset.Selection{Inputs: []string{"u"}, Outputs: []string{"y"}}, filepath.Join(corpus, "sysid", "daisy_ball-and-beam.csv"))
	if err != nil {
		t.Fatal(err)
	}
	if sim, err := Simulate(t.Context(), fit(t, d, Options{}).Model, d, 50); err != nil || !(sim.RMSE[0] < 0.1) {
		t.Errorf("%+v, %v", sim, err)
	}
}
