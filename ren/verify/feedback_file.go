package verify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network"
)

// loadFeedback reads a file in which the controller and the plant may also be
// paths, and the controller may also be the keys activation, W and b.
func loadFeedback(path string) (*Feedback, error) {
	var file struct {
		Feedback
		Plant      json.RawMessage     `json:"plant"`
		Controller json.RawMessage     `json:"controller"`
		Activation *network.Activation `json:"activation"`
		W          []Matrix            `json:"W"`
		B          []Vector            `json:"b"`
	}
	if err := files.Decode(path, &file); err != nil {
		if _, notNetwork := network.Load(path); notNetwork == nil {
			err = errNoPlant(path)
		}
		return nil, err
	}
	if file.A == nil && file.Plant == nil {
		return nil, errNoPlant(path)
	}
	f := &file.Feedback
	var err error
	if f.Plant, err = inlineOrLoad(path, "plant", file.Plant, ren.Load); err != nil {
		return nil, err
	}
	switch {
	case file.Controller != nil && file.W == nil && file.B == nil:
		if f.Controller, err = inlineOrLoad(path, "controller", file.Controller, network.Load); f.Controller == nil {
			return f, err
		}
		if f.Controller.AssumedReLU && file.Activation != nil {
			return f, files.Named(path, f.Controller.SetActivation(*file.Activation))
		}
		if file.Activation != nil && len(f.Controller.Layers) > 1 {
			return nil, fmt.Errorf("%s: the controller names its own activations, so leave out activation", path)
		}
		return f, nil
	case file.Controller != nil || file.W == nil || file.Activation == nil && len(file.W) > 1:
		return nil, fmt.Errorf("%s: give the network either as controller, or as W with an activation", path)
	}
	var weights []*mat.Dense
	var biases [][]float64
	for _, w := range file.W {
		weights = append(weights, w.Dense())
	}
	for _, b := range file.B {
		biases = append(biases, b)
	}
	f.Controller, err = network.New(*cmp.Or(file.Activation, &network.Activation{}), weights, biases)
	return f, files.Named(path, err)
}

func errNoPlant(path string) error {
	return fmt.Errorf("%s has no plant: give a YAML file with A and Bu, and with the network's path as controller", path)
}

// inlineOrLoad reads the value of a key in the file at path: an object, or the
// name of another file, relative to that one.
func inlineOrLoad[T any](path, key string, text json.RawMessage, load func(string) (*T, error)) (value *T, err error) {
	var name string
	switch {
	case text == nil:
	case json.Unmarshal(text, &name) != nil:
		err = json.Unmarshal(text, &value)
	case filepath.IsAbs(name):
		value, err = load(name)
	case name != "":
		value, err = load(filepath.Join(filepath.Dir(path), name))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", path, key, err)
	}
	return value, nil
}
