package lipschitz_test

import (
	"math"
	"math/rand/v2"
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
)

func boxAround(random *rand.Rand, n *network.Network, radius float64) *lipschitz.Problem {
	inputs, _ := n.Dims()
	box := &lipschitz.Box{Centre: make([]float64, inputs), Radius: slices.Repeat([]float64{radius}, inputs)}
	for i := range inputs {
		box.Centre[i] = random.NormFloat64()
	}
	return &lipschitz.Problem{Network: *n, Box: box}
}

// jacobianNorm multiplies out the Jacobian at x.
func jacobianNorm(n *network.Network, x []float64) float64 {
	inputs, outputs := n.Dims()
	jacobian := mat.NewDense(inputs, outputs, nil)
	for i := range inputs {
		h, d := x, make([]float64, inputs)
		d[i] = 1
		for _, l := range n.Layers {
			h, d = l.Affine(h), network.Layer{W: l.W}.Affine(d)
			neurons := l.Width() - l.Passed
			l.Activation.Differentiate(d[:neurons], h[:neurons])
			l.Activation.Apply(h[:neurons], h[:neurons])
		}
		jacobian.SetRow(i, d)
	}
	var svd mat.SVD
	svd.Factorize(jacobian, mat.SVDNone)
	return svd.Values(nil)[0]
}

func TestLocalBoundsLieBetweenSlopesInTheBoxAndTheGlobalBound(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 8))
		n := awkwardNetwork(random)
		for k, l := range n.Layers {
			if seed%2 == 1 && l.Activation.Kind != ren.Householder {
				n.Layers[k].Passed = random.IntN(l.Width())
			}
		}
		p := boxAround(random, n, math.Pow(10, 4*random.Float64()-3))
		steepest := 0.0
		for range 60 {
			x := slices.Clone(p.Box.Centre)
			for i := range x {
				x[i] += p.Box.Radius[i] * math.Tanh(3*random.NormFloat64())
			}
			steepest = max(steepest, jacobianNorm(n, x))
		}
		for _, method := range append(lipschitz.Methods(), "") {
			o := lipschitz.Options{Method: method, AlwaysSolve: seed%4 == 0}
			if local, global := boundOf(t, p, o).Bound, lipschitzOf(t, n, o).Bound; local < steepest*(1-1e-12) || local > global {
				t.Errorf("seed %d, %v, %q: %v on the box, with a slope of %v, and %v for all inputs", seed, n, method, local, steepest, global)
			}
		}
	}
}

func TestASkipConnectionCostsNoTightness(t *testing.T) {
	// 3x - tanh(2x) has slopes from 1 to 3, while its two terms have 3 and 2.
	n := &network.Network{Layers: []network.Layer{
		{W: mat.NewDense(2, 1, []float64{2, 1}), Activation: network.Activation{Kind: ren.Tanh}, Passed: 1},
		{W: mat.NewDense(1, 2, []float64{-1, 3})},
	}}
	for _, method := range []lipschitz.Method{lipschitz.Complete, lipschitz.Neuron, lipschitz.Penalty} {
		if r := lipschitzOf(t, n, lipschitz.Options{Method: method}); r.Bound < 3 || r.Bound > 3.001 || r.Sampled < 2.99 {
			t.Errorf("%s: between %v and %v, and the constant is 3", method, r.Sampled, r.Bound)
		}
	}
}

func TestLocalBoundOnATinyBoxIsTheNormOfTheJacobian(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 1))
	for _, activation := range []network.Activation{{Kind: ren.ReLU}, ren.Kinked(0.1, 1), {Kind: ren.Tanh}, {Kind: ren.GELU}, ren.MaxMin()} {
		for _, widths := range [][]int{{3, 6, 2}, {5, 24, 24, 24, 24, 5}, slices.Repeat([]int{6}, 25)} {
			p := boxAround(random, gaussianNetwork(random, activation, widths...), 1e-9)
			want := jacobianNorm(&p.Network, p.Box.Centre)
			if r := boundOf(t, p, lipschitz.Options{}); r.Bound > want*(1+1e-4) || r.Sampled < want*(1-1e-4) {
				t.Errorf("%v: between %v and %v by %s, and the norm is %v", &p.Network, r.Sampled, r.Bound, r.Method, want)
			}
		}
	}
}

func TestLocalCertificatesResistTampering(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 2))
	p := boxAround(random, gaussianNetwork(random, network.Activation{Kind: ren.Tanh}, 3, 6, 6, 2), 0.05)
	boxOf := func(c *verify.Certificate) *lipschitz.Problem { return c.Problem.(*lipschitz.Problem) }
	changes := map[string]func(c *verify.Certificate){
		"bound":     func(c *verify.Certificate) { c.Bound *= 0.999 },
		"radius":    func(c *verify.Certificate) { boxOf(c).Box.Radius[0] *= 1.001 },
		"centre":    func(c *verify.Certificate) { boxOf(c).Box.Centre[1] += 1e-4 },
		"bias":      func(c *verify.Certificate) { boxOf(c).Layers[1].B[0] += 1e-4 },
		"no box":    func(c *verify.Certificate) { boxOf(c).Box = nil },
		"slopes":    func(c *verify.Certificate) { c.Witness["greatest2"][3] *= 0.999 },
		"no slopes": func(c *verify.Certificate) { delete(c.Witness, "least2") },
		"exponents": func(c *verify.Certificate) { c.Witness["exponents"][0], c.Bound = 3000, c.Bound/2 },
	}
	path := filepath.Join(t.TempDir(), "certificate.json")
	for _, method := range lipschitz.Methods() {
		found := boundOf(t, p, lipschitz.Options{Method: method})
		if err := found.Certificate.Save(t.Context(), path); err != nil {
			t.Fatal(err)
		}
		for name, change := range changes {
			c, err := verify.LoadCertificate(path)
			if err != nil {
				t.Fatal(err)
			}
			if claim, err := verify.Check(c); err != nil || claim != found.Claim || !strings.Contains(claim, "within 0.05 of") {
				t.Fatalf("%s: %s, %v", method, claim, err)
			}
			change(c)
			if _, err := verify.Check(c); err == nil {
				t.Errorf("%s: a change of %s goes unnoticed", method, name)
			}
		}
	}
}

// inUnits returns the problem of a network of positively homogeneous activations,
// with the signal after layer k multiplied by units[k], and the input by units[0].
func inUnits(p *lipschitz.Problem, units []float64) *lipschitz.Problem {
	scaled := new(lipschitz.Problem)
	times := func(c float64, x []float64) []float64 { return floats.ScaleTo(make([]float64, len(x)), c, x) }
	for k, l := range p.Layers {
		var w mat.Dense
		w.Scale(units[k+1]/units[k], l.W)
		scaled.Layers = append(scaled.Layers, network.Layer{W: &w, B: times(units[k+1], l.B), Activation: l.Activation})
	}
	if p.Box != nil {
		scaled.Box = &lipschitz.Box{Centre: times(units[0], p.Box.Centre), Radius: times(units[0], p.Box.Radius)}
	}
	return scaled
}

func TestBoundsDoNotDependOnUnits(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 3))
	for _, activation := range []network.Activation{{Kind: ren.ReLU}, ren.MaxMin()} {
		n := gaussianNetwork(random, activation, 3, 6, 6, 2)
		for _, p := range []*lipschitz.Problem{{Network: *n}, boxAround(random, n, 0.3)} {
			all := [][]float64{{1e9, 1, 1, 1e-9}, {1e-9, 1e9, 1e-9, 1e9}, {1e50, 1, 1e9, 1e-50}}
			if p.Box == nil {
				all = append(all, []float64{1e140, 1, 1, 1e-140}, []float64{1e-100, 1e100, 1, 1e150})
			}
			for _, method := range lipschitz.Methods() {
				want := boundOf(t, p, lipschitz.Options{Method: method}).Bound
				for k, units := range all {
					got := boundOf(t, inUnits(p, units), lipschitz.Options{Method: method, AlwaysSolve: k == 1 && method != lipschitz.Eclipse}).Bound * units[0] / units[3]
					if !(math.Abs(got/want-1) < 2e-4) {
						t.Errorf("%v, box %v, %s: %v in the units %v, and otherwise %v", n, p.Box, method, got, units, want)
					}
				}
			}
		}
	}
}
