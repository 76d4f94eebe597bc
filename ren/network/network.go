package network

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// Layer is the map x ↦ σ(Wx + B).
type Layer struct {
	// W is outputs × inputs. It is a *mat.DiagDense in a layer that acts entry by
	// entry, which then costs no more than its width.
	W          mat.Matrix
	B          []float64 // nil means zero
	Activation Activation
	// Passed is how many outputs, the last ones, skip σ. They carry a skip connection
	// or a parallel branch to a later layer.
	Passed int
}

// Network is a feedforward network: its layers, applied in order.
type Network struct {
	Layers []Layer
}

// New returns the network with the given activation after every layer but the
// last. biases is nil or has one entry per layer.
func New(activation Activation, weights []*mat.Dense, biases [][]float64) (*Network, error) {
	if biases != nil && len(biases) != len(weights) {
		return nil, fmt.Errorf("there are %d weight matrices but %d bias vectors", len(weights), len(biases))
	}
	n := &Network{Layers: make([]Layer, len(weights))}
	for k, w := range weights {
		if w != nil {
			n.Layers[k].W = w
		}
		if biases != nil {
			n.Layers[k].B = biases[k]
		}
	}
	if err := n.Validate(); err != nil {
		return nil, err
	}
	return n, n.setActivations(nil, &activation)
}

// Dims returns the numbers of inputs and outputs of a valid network.
func (n *Network) Dims() (inputs, outputs int) {
	_, inputs = n.Layers[0].W.Dims()
	return inputs, n.Layers[len(n.Layers)-1].Width()
}

// String returns the widths and activations of a valid network, as in
// "2-32-32-1 tanh" or "5-20×6-1 relu".
func (n *Network) String() string {
	inputs, _ := n.Dims()
	text := strconv.Itoa(inputs)
	var kinds []string
	repeats := 0
	for k, layer := range n.Layers {
		width := layer.Neurons()
		repeats++
		if k == len(n.Layers)-1 || n.Layers[k+1].Neurons() != width {
			if repeats > 3 {
				text += fmt.Sprintf("-%d×%d", width, repeats)
			} else {
				text += strings.Repeat("-"+strconv.Itoa(width), repeats)
			}
			repeats = 0
		}
		if kind := layer.Activation.Kind.String(); layer.Activation.Kind != Linear && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	text += " " + cmp.Or(strings.Join(kinds, " and "), "linear")
	if n.Layers[len(n.Layers)-1].Activation.Kind != Linear {
		text += ", also on the output"
	}
	if n.Skips() {
		text += ", with skip connections"
	}
	return text
}

// Skips reports whether some layer passes outputs around its activation.
func (n *Network) Skips() bool {
	return slices.ContainsFunc(n.Layers, func(l Layer) bool { return l.Passed > 0 })
}

// Validate checks that the layers fit together and that every number is finite.
func (n *Network) Validate() error {
	if len(n.Layers) == 0 {
		return errors.New("the network has no layers")
	}
	width := 0
	for k, layer := range n.Layers {
		if w, isDense := layer.W.(*mat.Dense); layer.W == nil || isDense && w == nil || layer.Width() == 0 {
			return fmt.Errorf("layer %d has no weights", k+1)
		}
		rows, cols := layer.W.Dims()
		switch {
		case k > 0 && cols != width:
			return fmt.Errorf("layer %d takes %d inputs, but layer %d gives %d; weights are outputs × inputs", k+1, cols, k, width)
		case layer.B != nil && len(layer.B) != rows:
			return fmt.Errorf("layer %d has %d outputs but %d biases", k+1, rows, len(layer.B))
		case layer.Passed < 0 || layer.Passed >= rows || layer.Passed > 0 && layer.Activation.Kind == ren.Householder:
			return fmt.Errorf("layer %d cannot pass %d of its %d outputs around its activation", k+1, layer.Passed, rows)
		case !layer.finite():
			return fmt.Errorf("layer %d has a weight or bias that is not finite", k+1)
		}
		if err := layer.Activation.Validate(rows); err != nil {
			return fmt.Errorf("layer %d: %w", k+1, err)
		}
		if layer.Diagonal() != nil && (layer.Activation.Kind == ren.Householder || k > 0 && n.Layers[k-1].Activation.Kind == ren.Householder) {
			return fmt.Errorf("layer %d is diagonal, and needs entrywise activations before and after it", k+1)
		}
		width = rows
	}
	return nil
}

func (l Layer) finite() bool {
	finite := func(numbers []float64) bool {
		return !slices.ContainsFunc(numbers, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	}
	if diagonal := l.Diagonal(); diagonal != nil {
		return finite(diagonal) && finite(l.B)
	}
	_, inputs := l.W.Dims()
	row := make([]float64, inputs)
	for i := range l.Width() {
		if !finite(mat.Row(row, i, l.W)) {
			return false
		}
	}
	return finite(l.B)
}

// Width returns the number of outputs.
func (l Layer) Width() int {
	rows, _ := l.W.Dims()
	return rows
}

// Neurons returns the number of outputs that are not passed.
func (l Layer) Neurons() int { return l.Width() - l.Passed }

// ActivationOf returns the activation that output i goes through.
func (l Layer) ActivationOf(i int) Activation {
	if i >= l.Neurons() {
		return Activation{}
	}
	return l.Activation
}

// Diagonal returns the diagonal of W if the layer acts entry by entry, and otherwise nil.
func (l Layer) Diagonal() []float64 {
	w, entrywise := l.W.(*mat.DiagDense)
	if !entrywise {
		return nil
	}
	diagonal := make([]float64, w.Diag())
	for i := range diagonal {
		diagonal[i] = w.At(i, i)
	}
	return diagonal
}

// Dense returns W if that is a *mat.Dense, and otherwise a copy of it as one.
func (l Layer) Dense() *mat.Dense {
	if w, isDense := l.W.(*mat.Dense); isDense {
		return w
	}
	return mat.DenseCopyOf(l.W)
}

// Affine returns Wx + B.
func (l Layer) Affine(x []float64) []float64 {
	v := make([]float64, l.Width())
	copy(v, l.B)
	diagonal := l.Diagonal()
	if diagonal == nil {
		dense.MulVec(dense.NoTrans, 1, dense.Matrix(l.Dense().RawMatrix()), x, 1, v)
	}
	for i, w := range diagonal {
		v[i] += w * x[i]
	}
	return v
}

// Apply returns the network's output at x.
func (n *Network) Apply(x []float64) []float64 {
	for _, layer := range n.Layers {
		x = layer.Affine(x)
		neurons := x[:layer.Neurons()]
		layer.Activation.Apply(neurons, neurons)
	}
	return x
}
