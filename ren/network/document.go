package network

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
)

// format is that of JSON and YAML. Version 2 added diagonal weights, and 3 passed outputs.
var format = files.Format{Name: "network", Version: 3}

// document is a network in JSON or YAML.
type document struct {
	Version     int            `json:"version,omitzero"`
	Activation  *Activation    `json:"activation,omitzero"`  // of every layer but the last
	Activations []Activation   `json:"activations,omitzero"` // or of each layer
	W           []files.Matrix `json:"W"`
	B           []files.Vector `json:"b,omitzero"`
	// Diagonal lists the layers, from 1, whose W is one row that holds a diagonal.
	Diagonal []int `json:"diagonal,omitzero"`
	Passed   []int `json:"passed,omitzero"` // of each layer
}

// MarshalJSON writes the keys version, W, b, and activation or, where one does
// not describe the network, activations. It writes the oldest version that can.
func (n *Network) MarshalJSON() ([]byte, error) {
	d := document{Version: 1}
	biased, plain := false, true
	for k, layer := range n.Layers {
		if diagonal := layer.Diagonal(); diagonal != nil {
			d.Version, d.Diagonal = 2, append(d.Diagonal, k+1)
			d.W = append(d.W, files.Matrix{diagonal})
		} else {
			d.W = append(d.W, files.Rows(layer.W))
		}
		bias := make([]float64, layer.Width())
		copy(bias, layer.B)
		d.B, d.Activations = append(d.B, bias), append(d.Activations, layer.Activation)
		d.Passed = append(d.Passed, layer.Passed)
		biased = biased || layer.B != nil
		expected := n.Layers[0].Activation
		if k == len(n.Layers)-1 {
			expected = Activation{}
		}
		plain = plain && layer.Activation.Equal(expected)
	}
	if n.Skips() {
		d.Version = 3
	} else {
		d.Passed = nil
	}
	if !biased {
		d.B = nil
	}
	if plain && len(d.W) > 0 {
		d.Activation, d.Activations = &d.Activations[0], nil
	}
	return json.Marshal(d)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (n *Network) UnmarshalJSON(text []byte) error {
	read, err := new(reader).readDocument(text)
	if err == nil {
		*n = *read
	}
	return err
}

func (r *reader) readDocument(data []byte) (*Network, error) {
	text, err := io.ReadAll(files.Text(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	var d document
	switch err := format.Unmarshal(text, &d); {
	case err != nil:
		return nil, err
	case len(d.W) == 0:
		return nil, errors.New("the list W of the layers' weights is missing")
	case d.Activations != nil && (d.Activation != nil || len(d.Activations) != len(d.W)):
		return nil, fmt.Errorf("give either activation, or %d activations, one for each layer", len(d.W))
	case d.B != nil && len(d.B) != len(d.W):
		return nil, fmt.Errorf("there are %d weight matrices but %d bias vectors", len(d.W), len(d.B))
	case d.Passed != nil && len(d.Passed) != len(d.W):
		return nil, fmt.Errorf("passed needs %d numbers, one for each layer", len(d.W))
	}
	n := &Network{Layers: make([]Layer, len(d.W))}
	for k, w := range d.W {
		if dense := w.Dense(); dense != nil {
			n.Layers[k].W = dense
		}
		if d.B != nil {
			n.Layers[k].B = d.B[k]
		}
	}
	for k, passed := range d.Passed {
		n.Layers[k].Passed = passed
	}
	for _, k := range d.Diagonal {
		if k < 1 || k > len(d.W) || len(d.W[k-1]) != 1 || len(d.W[k-1][0]) == 0 {
			return nil, fmt.Errorf("diagonal: layer %d does not have one row of weights", k)
		}
		diagonal := d.W[k-1][0]
		n.Layers[k-1].W = mat.NewDiagDense(len(diagonal), diagonal)
	}
	if err := n.Validate(); err != nil {
		return nil, err
	}
	return n, n.setActivations(d.Activations, cmp.Or(d.Activation, r.Activation))
}

// setActivations gives the layers those of a list, which may leave out a linear
// last one, or else gives one activation to all but the last.
func (n *Network) setActivations(list []Activation, hidden *Activation) error {
	count := len(n.Layers)
	switch {
	case list != nil:
	case hidden != nil:
		list = slices.Repeat([]Activation{*hidden}, count-1)
	case count > 1:
		return ErrNoActivation
	}
	if len(list) != count && len(list) != count-1 {
		return fmt.Errorf("there are %d layers but %d activations", count, len(list))
	}
	for k, activation := range list {
		n.Layers[k].Activation = activation
	}
	return n.Validate()
}
