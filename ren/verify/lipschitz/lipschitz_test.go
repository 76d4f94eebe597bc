package lipschitz_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify"
	"github.com/reins/reins/ren/verify/lipschitz"
	"github.com/reins/reins/ren/verify/proof"
)

func lipschitzOf(t *testing.T, n *network.Network, o lipschitz.Options) *lipschitz.Result {
	t.Helper()
	return boundOf(t, &lipschitz.Problem{Network: *n}, o)
}

// boundOf requires a bound that is certified, checks, and is no less than the sampled one.
func boundOf(t *testing.T, p *lipschitz.Problem, o lipschitz.Options) *lipschitz.Result {
	t.Helper()
	n := &p.Network
	r, err := lipschitz.Bound(t.Context(), nil, p, o)
	if err != nil || !r.Certified {
		t.Fatalf("%v with %+v: %v, %+v", n, o, err, r)
	}
	if _, err := verify.Check(r.Certificate); err != nil || !(r.Sampled <= r.Bound) {
		t.Fatalf("%v with %+v: the bound %v beside the sampled %v: %v", n, o, r.Bound, r.Sampled, err)
	}
	return r
}

func gaussianNetwork(random *rand.Rand, activation network.Activation, widths ...int) *network.Network {
	n := new(network.Network)
	for k, width := range widths[1:] {
		w, b := mat.NewDense(width, widths[k], nil), make([]float64, width)
		w.Apply(func(int, int, float64) float64 { return random.NormFloat64() / math.Sqrt(float64(widths[k])) }, w)
		for i := range b {
			b[i] = random.NormFloat64()
		}
		n.Layers = append(n.Layers, network.Layer{W: w, B: b, Activation: activation})
	}
	n.Layers[len(n.Layers)-1].Activation = network.Activation{}
	return n
}

// awkwardNetwork draws a small network with mixed activations and scales, and
// often with dead neurons or parts that do not touch.
func awkwardNetwork(random *rand.Rand) *network.Network {
	activations := []network.Activation{
		{Kind: network.ReLU}, {Kind: network.ReLU}, {Kind: network.Tanh}, {Kind: network.Sigmoid}, {}, ren.MaxMin(),
		ren.Kinked(0.2, 1), ren.Kinked(-1, 1), ren.Kinked(2, -0.5),
		{Kind: ren.ELU, Leak: 1.5}, {Kind: ren.Softplus}, {Kind: ren.SiLU}, {Kind: ren.GELU}, {Kind: ren.GELUTanh}, ren.Reflection(-2),
	}
	widths := []int{1 + random.IntN(7)}
	for range 1 + random.IntN(4) {
		widths = append(widths, 2+2*random.IntN(2))
	}
	n := gaussianNetwork(random, network.Activation{}, widths...)
	density, spread := 0.4+random.Float64(), 3*float64(random.IntN(2))
	for k := range n.Layers {
		l, scale := &n.Layers[k], math.Exp(spread*random.NormFloat64())
		l.Activation = activations[random.IntN(len(activations))]
		l.Dense().Apply(func(_, _ int, w float64) float64 {
			if random.Float64() > density {
				return 0
			}
			return scale * w
		}, l.W)
	}
	for k := len(n.Layers) - 1; k >= 0; k-- { // some diagonal layers, as from Clip
		l := n.Layers[k]
		if l.Activation.Kind != ren.Householder && random.IntN(5) == 0 {
			diagonal := mat.NewDiagDense(l.Width(), nil)
			for i := range l.Width() {
				diagonal.SetDiag(i, random.NormFloat64())
			}
			n.Layers = slices.Insert(n.Layers, k+1, network.Layer{W: diagonal, B: l.B, Activation: activations[random.IntN(5)]})
		}
	}
	return n
}

func TestLipschitzBoundsAreOrdered(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 7))
		n := awkwardNetwork(random)
		bounds := make(map[lipschitz.Method]float64)
		for _, method := range lipschitz.Methods() {
			bounds[method] = lipschitzOf(t, n, lipschitz.Options{Method: method, Settings: proof.Settings{Seed: seed}}).Bound
		}
		bounds["solver"] = lipschitzOf(t, n, lipschitz.Options{Method: "neuron", AlwaysSolve: true}).Bound
		floor := 0.0
		if bounds["complete"] < 1e-6*bounds["product"] { // a constant function, whose bound of 0 is not attained
			floor = 1e-3 * bounds["product"]
		}
		for _, pair := range [][2]lipschitz.Method{
			{"complete", "neuron"}, {"complete", "jacobian"}, {"neuron", "penalty"}, {"neuron", "eclipse"}, {"neuron", "layer"},
			{"layer", "fast"}, {"fast", "product"}, {"neuron", "solver"}, {"solver", "neuron"},
		} {
			if pair[0] == "fast" && slices.ContainsFunc(n.Layers, func(l network.Layer) bool { return l.Diagonal() != nil }) {
				continue // the product scales each row by its own slope
			}
			if bounds[pair[0]] > bounds[pair[1]]*(1+1e-4)+floor {
				t.Errorf("seed %d, %v: %s is worse than %s: %v", seed, n, pair[0], pair[1], bounds)
			}
		}
		inputs, _ := n.Dims()
		x, y := make([]float64, inputs), make([]float64, inputs)
		for range 50 {
			for i := range x {
				x[i], y[i] = random.NormFloat64(), random.NormFloat64()
			}
			if slope := floats.Distance(n.Apply(x), n.Apply(y), 2) / floats.Distance(x, y, 2); slope > bounds["complete"]*(1+1e-6)+1e-9 {
				t.Fatalf("seed %d: a pair has the slope %v, above %v", seed, slope, bounds["complete"])
			}
		}
	}
}

func TestLipschitzAscentAgreesWithTheSolver(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, activation := range []network.Activation{{Kind: network.ReLU}, ren.Kinked(0.1, 1)} {
		n := gaussianNetwork(random, activation, 40, 20, 25, 20, 30)
		// Rescaling a ReLU's input and output by 10⁴ changes nothing.
		scaled := gaussianNetwork(random, activation, 40, 20, 25, 20, 30)
		unit := func(layer, i int) float64 {
			if layer == 0 || layer == len(n.Layers) {
				return 1
			}
			return math.Pow(1e4, float64(i%3-1))
		}
		for k, l := range n.Layers {
			scaled.Layers[k].Dense().Apply(func(i, j int, w float64) float64 {
				return w * unit(k+1, i) / unit(k, j)
			}, l.W)
		}
		for _, method := range []lipschitz.Method{"eclipse", "layer", "neuron"} {
			want := lipschitzOf(t, n, lipschitz.Options{Method: method, AlwaysSolve: true}).Bound
			got := []float64{lipschitzOf(t, n, lipschitz.Options{Method: method}).Bound}
			if method == "neuron" {
				got = append(got, lipschitzOf(t, scaled, lipschitz.Options{Method: "penalty"}).Bound,
					lipschitzOf(t, scaled, lipschitz.Options{Method: method, AlwaysSolve: true}).Bound)
			}
			if slices.Max(got) > want*(1+1e-4) || slices.Min(got) < want*(1-1e-4) {
				t.Errorf("%v, %s: %v, and by the solver %v", activation, method, got, want)
			}
		}
	}
}

func TestLipschitzOfUnconnectedPartsNeedsNoSolver(t *testing.T) {
	n := gaussianNetwork(rand.New(rand.NewPCG(2, 3)), network.Activation{Kind: network.ReLU}, 9, 30, 30, 30, 6)
	for _, l := range n.Layers {
		l.Dense().Apply(func(i, j int, w float64) float64 {
			if i%3 != j%3 {
				return 0
			}
			return w * []float64{1, 0.9, 0.1}[i%3]
		}, l.W)
	}
	if r := lipschitzOf(t, n, lipschitz.Options{Method: "penalty"}); r.Bound > r.Floor*(1+1e-5) {
		t.Errorf("the bound %v is far from %v", r.Bound, r.Floor)
	}
}

func TestWideShallowNetworksMatchNarrowOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	for _, activation := range []network.Activation{{Kind: ren.ReLU}, {Kind: ren.SiLU}, ren.Kinked(-1, 1)} {
		// Copies of the neurons, whose outputs are averaged, change no bound.
		const width, copies = 12, 100
		n := gaussianNetwork(random, activation, 3, width, 2)
		in, out := mat.NewDense(width*copies, 3, nil), mat.NewDense(2, width*copies, nil)
		in.Apply(func(i, j int, _ float64) float64 { return n.Layers[0].W.At(i%width, j) }, in)
		out.Apply(func(i, j int, _ float64) float64 { return n.Layers[1].W.At(i, j%width) / copies }, out)
		wide, err := network.New(activation, []*mat.Dense{in, out}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, method := range []lipschitz.Method{lipschitz.Fast, lipschitz.Penalty} {
			o := lipschitz.Options{Method: method}
			got, want := lipschitzOf(t, wide, o), lipschitzOf(t, n, o).Bound
			if math.Abs(got.Bound/want-1) > 1e-4 {
				t.Errorf("%v, %s: got %v, want %v", activation, method, got.Bound, want)
			}
			got.Certificate.Bound *= 1 - 1e-4
			if _, err := verify.Check(got.Certificate); err == nil {
				t.Errorf("%v, %s: a smaller bound passes", activation, method)
			}
		}
	}
}

func TestLipschitzOfDeepNetworks(t *testing.T) {
	for _, weight := range []float64{0.01, 10} {
		layer := mat.NewDense(2, 2, []float64{weight, weight, weight, weight})
		n, err := network.New(network.Activation{Kind: network.ReLU}, slices.Repeat([]*mat.Dense{layer}, 70), nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, method := range []lipschitz.Method{"product", "fast", "eclipse", "layer", "neuron"} {
			if got, want := lipschitzOf(t, n, lipschitz.Options{Method: method}).Bound, math.Pow(2*weight, 70); math.Abs(got/want-1) > 1e-4 {
				t.Errorf("%s: got %v, want %v", method, got, want)
			}
		}
	}
}

func TestLipschitzOfCancellingNeurons(t *testing.T) {
	n, err := network.Load("../../network/testdata/version1.json") // whose constant is 1, and 0 by LipSDP-Network
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range lipschitz.Methods() {
		if r := lipschitzOf(t, n, lipschitz.Options{Method: method}); r.Bound < 1 || r.Sampled != 1 {
			t.Errorf("%s: between %v and %v", method, r.Sampled, r.Bound)
		}
	}
}

func TestLipschitzCertificatesResistTampering(t *testing.T) {
	n := gaussianNetwork(rand.New(rand.NewPCG(3, 4)), network.Activation{Kind: network.Tanh}, 6, 4, 4, 2)
	maxMin := gaussianNetwork(rand.New(rand.NewPCG(3, 4)), ren.MaxMin(), 6, 4, 4, 2)
	changes := map[string]func(c *verify.Certificate){
		"bound":    func(c *verify.Certificate) { c.Bound *= 1 - 1e-4 },
		"negative": func(c *verify.Certificate) { c.Bound = -c.Bound },
		"weights":  func(c *verify.Certificate) { w := c.Problem.(*lipschitz.Problem).Layers[1].Dense(); w.Scale(1.001, w) },
		"slopes": func(c *verify.Certificate) {
			c.Problem.(*lipschitz.Problem).Layers[0].Activation = ren.Kinked(-2, 2)
		},
		"method": func(c *verify.Certificate) { c.Method = "network" },
		"witness": func(c *verify.Certificate) {
			c.Method = "neuron"
			for key, values := range c.Witness {
				c.Witness[key] = values[1:]
			}
		},
	}
	path := filepath.Join(t.TempDir(), "certificate.json")
	for _, n := range []*network.Network{n, maxMin} {
		for _, method := range lipschitz.Methods() {
			if err := lipschitzOf(t, n, lipschitz.Options{Method: method}).Certificate.Save(t.Context(), path); err != nil {
				t.Fatal(err)
			}
			for name, change := range changes {
				c, err := verify.LoadCertificate(path)
				if err != nil {
					t.Fatal(err)
				}
				if _, err := verify.Check(c); err != nil {
					t.Fatalf("%s: %v", method, err)
				}
				change(c)
				if _, err := verify.Check(c); err == nil {
					t.Errorf("%v, %s: a change of %s goes unnoticed", n, method, name)
				}
			}
		}
	}
}

func TestLipschitzMethodFollowsTheSize(t *testing.T) {
	random, relu := rand.New(rand.NewPCG(5, 6)), network.Activation{Kind: network.ReLU}
	for want, widths := range map[string][]int{"product": {3, 2}, "complete": {3, 6, 6, 2}, "neuron": {3, 20, 20, 2}} {
		if got := lipschitzOf(t, gaussianNetwork(random, relu, widths...), lipschitz.Options{}).Method; got != want {
			t.Errorf("%v: got %s, want %s", widths, got, want)
		}
	}
	for _, c := range []struct {
		method lipschitz.Method
		next   string
		widths []int
	}{
		{"complete", "neuron", []int{2, 30, 1}},
		{"neuron", "penalty", slices.Repeat([]int{50}, 100)},
		{"fast", "product", []int{2, 9000, 2, 1}},
	} {
		_, err := lipschitz.Bound(t.Context(), nil, &lipschitz.Problem{Network: *gaussianNetwork(random, relu, c.widths...)}, lipschitz.Options{Method: c.method})
		if err == nil || !strings.HasSuffix(err.Error(), "use "+c.next) {
			t.Errorf("%s: got %v", c.method, err)
		}
	}
}

func TestLipschitzWhenStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	n := gaussianNetwork(rand.New(rand.NewPCG(7, 8)), network.Activation{Kind: network.ReLU}, 3, 8, 8, 2)
	least := lipschitzOf(t, n, lipschitz.Options{Method: "complete"}).Bound
	for _, method := range lipschitz.Methods() {
		r, err := lipschitz.Bound(ctx, nil, &lipschitz.Problem{Network: *n}, lipschitz.Options{Method: method})
		if method == "complete" && errors.Is(err, context.Canceled) { // it has no bound until it ends
			continue
		}
		if err != nil || !r.Certified || r.Bound < least {
			t.Errorf("%s: %+v, %v", method, r, err)
		}
	}
}

func lipschitzCorpus(t *testing.T, name string) string {
	t.Helper()
	corpus := os.Getenv("REINS_CORPUS")
	if corpus == "" {
		t.Skip("REINS_CORPUS is not set")
	}
	return filepath.Join(corpus, name)
}

func TestLipschitzReferenceCases(t *testing.T) {
	methods := map[string]lipschitz.Method{
		"norm_product": "product", "eclipse_fast": "fast", "eclipse": "eclipse", "lipsdp_layer": "layer", "lipsdp_neuron": "neuron",
		"ep_lipsdp": "penalty", "vertex": "complete", "complete_incremental": "complete", "complete_incremental_4n": "complete",
	}
	paths, err := filepath.Glob(lipschitzCorpus(t, "verify/*_lip_*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("the corpus has no reference cases: %v", err)
	}
	for _, path := range paths {
		var c struct {
			Data       map[string]json.RawMessage
			Activation json.RawMessage
			LowerBound float64 `json:"lower_bound"`
			Results    []struct {
				Method      string
				Value, Rtol float64
			}
		}
		text, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(text, &c) != nil {
			t.Fatal(path, err)
		}
		c.Data["activation"] = c.Activation
		n := new(network.Network)
		if text, err = json.Marshal(c.Data); err != nil || n.UnmarshalJSON(text) != nil {
			t.Fatal(path, err)
		}
		for _, row := range c.Results {
			for _, always := range []bool{false, true} {
				var got float64
				if row.Method == "ep_at_point" {
					ones := slices.Repeat([]float64{1}, 8)
					got, err = verify.EigenvaluePenalty(n, 1, 1, ones, slices.Repeat([]float64{0.1}, 8))
				} else {
					r := lipschitzOf(t, n, lipschitz.Options{Method: methods[row.Method], AlwaysSolve: always})
					if got = r.Bound; r.Sampled < c.LowerBound*(1-1e-5) {
						t.Errorf("%s: sampled %v, where %v is known", path, r.Sampled, c.LowerBound)
					}
				}
				if err != nil || math.Abs(got-row.Value) > row.Rtol*row.Value {
					t.Errorf("%s, %s: got %v, %v; want %v", path, row.Method, got, err, row.Value)
				}
			}
		}
	}
}

func TestLipschitzOfPublishedNetworks(t *testing.T) {
	for name, values := range map[string]map[lipschitz.Method]float64{
		"lipsdp/mnist_weights.mat":              {"product": 31.50351, "fast": 26.80887, "layer": 26.25597, "neuron": 24.36635},
		"arch/controller_single_pendulum.onnx":  {"product": 6.496771, "fast": 4.404160, "neuron": 3.074245},
		"arch/controller_5_20.onnx":             {"product": 1135.411, "fast": 327.9913},
		"arch/controllerTora.onnx":              {"product": 21.00781, "fast": 12.53125},
		"arch/cartpole_model.onnx":              {"product": 114.6786, "fast": 104.1045},
		"arch/attitude_control_3_64_torch.onnx": {"product": 2031.216 / 64, "fast": 1400.842 / 64},
	} {
		var options network.Options
		if filepath.Ext(name) == ".mat" {
			options.Activation = &network.Activation{Kind: network.ReLU}
		}
		n, _, err := network.Read(t.Context(), lipschitzCorpus(t, "networks/"+name), options)
		if err != nil {
			t.Fatal(err)
		}
		for method, want := range values {
			if got := lipschitzOf(t, n, lipschitz.Options{Method: method}).Bound; math.Abs(got/want-1) > 2e-6 {
				t.Errorf("%s, %s: got %v, want %v", name, method, got, want)
			}
		}
	}
}

func ExampleBound() {
	n, _ := network.New(network.Activation{Kind: network.ReLU}, []*mat.Dense{
		mat.NewDense(2, 2, []float64{1.2, -1.1, -0.4, 0.8}),
		mat.NewDense(2, 2, []float64{-0.5, -1.5, 0.7, -0.2}),
	}, nil)
	for _, method := range []lipschitz.Method{"product", "neuron", "complete"} {
		r, _ := lipschitz.Bound(context.Background(), nil, &lipschitz.Problem{Network: *n}, lipschitz.Options{Method: method})
		fmt.Printf("%-8s %.4f ≤ L ≤ %.4f\n", method, r.Sampled, r.Bound)
	}
	// Output:
	// product  1.4004 ≤ L ≤ 2.9032
	// neuron   1.4004 ≤ L ≤ 1.4611
	// complete 1.4004 ≤ L ≤ 1.4004
}
