package region

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/proof"
)

// stored is a Feedback as files and certificates have it.
type stored struct {
	fields
	// ThetaBound is short for a [Sine] that reads the first state and has the first column of Bq.
	ThetaBound float64 `json:"theta_bound"`
}

// fields is Feedback without its methods.
type fields Feedback

func (s *stored) feedback() (*Feedback, error) {
	f := Feedback(s.fields)
	if s.ThetaBound == 0 {
		return &f, nil
	}
	rows, cols := f.Bq.Dims()
	switch {
	case !(s.ThetaBound > 0 && s.ThetaBound <= math.Pi):
		return nil, fmt.Errorf("theta_bound is %g, but must be from 0 to π", s.ThetaBound)
	case cols == 0 || cols > 1 && f.DeltaGain == 0:
		return nil, errors.New("theta_bound needs one column of Bq, with a row for each state")
	}
	bq := f.Bq.Dense()
	sine := Uncertainty{Type: Sine, Bound: s.ThetaBound, Bq: proof.Rows(bq.ColView(0)), Cp: proof.Matrix{make([]float64, rows)}}
	sine.Cp[0][0] = 1
	f.Uncertainty, f.Bq = append([]Uncertainty{sine}, f.Uncertainty...), nil
	if cols > 1 {
		f.Bq = proof.Rows(bq.Slice(0, rows, 1, cols))
	}
	return &f, nil
}

// UnmarshalJSON reads the problem of a certificate.
func (f *Feedback) UnmarshalJSON(text []byte) error {
	var s stored
	if err := files.Unmarshal(text, &s); err != nil {
		return err
	}
	read, err := s.feedback()
	if err == nil {
		*f = *read
	}
	return err
}

// Load reads a file in which the controller and the plant may also be paths, and
// the controller may also be the keys activation, W and b. It also returns the
// paths that the file names.
func Load(ctx context.Context, path string) (f *Feedback, named []string, err error) {
	var file feedbackFile
	if err := files.Decode(path, &file); err != nil {
		if _, _, notNetwork := network.Read(ctx, path, network.Options{}); notNetwork == nil || errors.Is(notNetwork, network.ErrNoActivation) {
			err = errNoPlant(path)
		}
		return nil, nil, err
	}
	if file.A == nil && file.Plant == nil {
		return nil, nil, errNoPlant(path)
	}
	plantPath := namedPath(path, file.Plant)
	f, err = file.feedback()
	if err == nil {
		f.Plant, err = file.plant(plantPath)
	}
	if err == nil {
		f.Controller, named, err = file.controller(ctx, namedPath(path, file.Controller))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, append(named, plantPath), nil
}

type feedbackFile struct {
	stored
	Plant      json.RawMessage `json:"plant"`
	Controller json.RawMessage `json:"controller"`
	Output     string          `json:"output"` // of an ONNX controller
	Activation *ren.Activation `json:"activation"`
	W          []proof.Matrix  `json:"W"`
	B          []proof.Vector  `json:"b"`
}

// plant reads the model at path or, if that is "", any that the file holds.
func (file *feedbackFile) plant(path string) (m *ren.Model, err error) {
	switch {
	case path != "":
		m, err = ren.Load(path)
	case file.Plant != nil:
		err = json.Unmarshal(file.Plant, &m)
	}
	return m, underKey("plant", err)
}

// controller is plant for the network. It also returns the files that it read.
func (file *feedbackFile) controller(ctx context.Context, path string) (n *network.Network, read []string, err error) {
	switch {
	case file.Output != "" && path == "":
		return nil, nil, errors.New("output applies only to a controller in an ONNX file")
	case file.Controller == nil && file.W != nil && (file.Activation != nil || len(file.W) == 1):
		n, err = file.listedController()
		return n, nil, err
	case file.Controller == nil || file.W != nil || file.B != nil:
		return nil, nil, errors.New("give the network either as controller, or as W with an activation")
	case path == "":
		err = json.Unmarshal(file.Controller, &n)
		if err == nil && n != nil && file.Activation != nil && len(n.Layers) > 1 {
			err = errors.New("it names its own activations, so leave out activation")
		}
		return n, nil, underKey("controller", err)
	}
	n, source, err := network.Read(ctx, path, network.Options{Activation: file.Activation, Output: file.Output})
	switch {
	case errors.Is(err, network.ErrNoActivation):
		err = fmt.Errorf("%w, so give one as activation", err)
	case len(source.Outputs) > 1 && file.Output == "":
		err = fmt.Errorf("it has the outputs %q, so name the action as output", source.Outputs)
	}
	return n, source.Files, underKey("controller", err)
}

func (file *feedbackFile) listedController() (*network.Network, error) {
	var weights []*mat.Dense
	var biases [][]float64
	for _, w := range file.W {
		weights = append(weights, w.Dense())
	}
	for _, b := range file.B {
		biases = append(biases, b)
	}
	return network.New(*cmp.Or(file.Activation, &ren.Activation{}), weights, biases)
}

func errNoPlant(path string) error {
	return fmt.Errorf("%s has no plant: give a YAML file with A and Bu, and with the network's path as controller", path)
}

// namedPath returns the file that a value in the file at path names, or "" if
// the value is not a name.
func namedPath(path string, value json.RawMessage) string {
	var name string
	if json.Unmarshal(value, &name) != nil || name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(path), name)
}

func underKey(key string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}
