package region

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/proof"
)

// maxNeurons limits the neurons of a controller and plant together.
const maxNeurons = 2000

// Feedback is an uncertain plant under a neural controller:
//
//	x₊ = A x + Bu u + Bq q + Offset,   u = sat(Controller(C x + n)),   q = Δ(p)
//
// A REN may take the place of A and Bu.
type Feedback struct {
	A      proof.Matrix `json:"A,omitempty"`
	Bu     proof.Matrix `json:"Bu,omitempty"`
	Plant  *ren.Model   `json:"plant,omitempty"`
	Offset proof.Vector `json:"offset,omitempty"` // by default 0

	Controller *network.Network `json:"controller"`
	C          proof.Matrix     `json:"C,omitempty"`    // by default the identity
	UMax       proof.Vector     `json:"umax,omitempty"` // one limit on |u|, or one per input

	// Equilibrium is a guess at the state to be held, by default 0.
	Equilibrium proof.Vector `json:"equilibrium,omitempty"`
	// Box bounds how far each neuron of the first layer moves from the
	// equilibrium. By default it is searched for.
	Box float64 `json:"v1_bound,omitzero"`

	// DeltaGain, if given, bounds the ℓ2 gain of q = Δ(u), and Bq has a column per input.
	Bq        proof.Matrix `json:"Bq,omitempty"`
	DeltaGain float64      `json:"delta_gain,omitzero"`
	// MaxDelay bounds the number of steps, which may vary, that u takes to arrive.
	MaxDelay    int           `json:"max_delay,omitzero"`
	Uncertainty []Uncertainty `json:"uncertainty,omitempty"`

	Perception
}

// Perception bounds the error n in what the controller reads, at each step:
// |n|² ≤ NoiseBound² + NoiseGain²·|E(x - x*)|², where x* is the equilibrium.
type Perception struct {
	NoiseBound float64      `json:"n_bound,omitzero"`
	NoiseGain  float64      `json:"n_gain,omitzero"`
	E          proof.Matrix `json:"E,omitempty"`      // by default the identity
	EBound     float64      `json:"e_bound,omitzero"` // a limit on |E(x - x*)|, which NoiseGain needs
	Rho        float64      `json:"rho,omitzero"`     // the rate of the proof; by default searched for
}

func (p Perception) noisy() bool { return p.NoiseBound > 0 || p.NoiseGain > 0 }

// dims returns the numbers of states, inputs and measurements.
func (f *Feedback) dims() (nx, nu, ny int) {
	ny, nu = f.Controller.Dims()
	if f.Plant != nil {
		nx, _, _, _ = f.Plant.Dims()
		return nx, nu, ny
	}
	return max(len(f.A), 1), nu, ny
}

// Validate checks that the parts fit together.
func (f *Feedback) Validate() error {
	if err := f.validateNetworks(); err != nil {
		return err
	}
	nx, nu, ny := f.dims()
	if err := given.States(nx); err != nil {
		return err
	}
	switch {
	case len(f.C) == 0 && ny != nx:
		return fmt.Errorf("the controller reads %d signals and the plant has %d states, so C is needed", ny, nx)
	case len(f.UMax) > 1 && len(f.UMax) != nu:
		return fmt.Errorf("umax has %d entries, but there are %d inputs", len(f.UMax), nu)
	case len(f.Equilibrium) > 0 && len(f.Equilibrium) != nx:
		return fmt.Errorf("equilibrium has %d entries, but there are %d states", len(f.Equilibrium), nx)
	case len(f.Offset) > 0 && len(f.Offset) != nx:
		return fmt.Errorf("offset has %d entries, but there are %d states", len(f.Offset), nx)
	case len(f.Bq) > 0 && f.DeltaGain == 0:
		return errors.New("nothing says what q is: with Bq, give theta_bound or delta_gain")
	case !(f.Rho >= 0 && f.Rho < 1):
		return fmt.Errorf("rho is %g, but must be between 0 and 1", f.Rho)
	case (f.NoiseGain > 0) != (f.EBound > 0):
		return errors.New("n_gain and e_bound, a limit on |E(x - equilibrium)|, go together")
	}
	err := cmp.Or(given.Optional(f.C, "C", ny, nx), given.Optional(f.E, "E", len(f.E), nx),
		given.Nonnegative("v1_bound", f.Box), given.Nonnegative("delta_gain", f.DeltaGain), given.Nonnegative("max_delay", float64(f.MaxDelay)),
		given.Nonnegative("n_bound", f.NoiseBound), given.Nonnegative("n_gain", f.NoiseGain), given.Nonnegative("e_bound", f.EBound))
	if f.DeltaGain != 0 {
		err = cmp.Or(err, f.Bq.Check("Bq", nx, nu))
	}
	if f.Plant == nil {
		err = cmp.Or(f.A.Check("A", nx, nx), f.Bu.Check("Bu", nx, nu), err)
	}
	for _, limit := range f.UMax {
		err = cmp.Or(err, given.Positive("umax", limit))
	}
	for k, u := range f.Uncertainty {
		if problem := u.validate(nx, nu); problem != nil {
			err = cmp.Or(err, fmt.Errorf("uncertainty %d: %w", k+1, problem))
		}
	}
	return err
}

func (f *Feedback) validateNetworks() error {
	if f.Controller == nil {
		return errors.New("the controller is missing")
	}
	if err := f.Controller.Validate(); err != nil {
		return fmt.Errorf("controller: %w", err)
	}
	neurons := 0
	for _, layer := range f.Controller.Layers {
		if layer.Activation.Kind == ren.Householder {
			return errors.New("controller: local sectors need an activation that acts on each neuron alone")
		}
		neurons += layer.Width()
	}
	if f.Plant != nil {
		if err := f.Plant.Validate(); err != nil {
			return fmt.Errorf("plant: %w", err)
		}
		_, outputs := f.Controller.Dims()
		_, inputs, nz, _ := f.Plant.Dims()
		neurons += nz
		if len(f.Plant.Disturbances.Names) > 0 || f.Plant.Taps != nil {
			return errors.New("a plant with dead time or disturbances is not covered; max_delay describes a late input, and certify terminal takes such a model")
		}
		if inputs != outputs {
			return fmt.Errorf("the controller has %d outputs, but the plant has %d inputs", outputs, inputs)
		}
		if len(f.A)+len(f.Bu) > 0 {
			return errors.New("give either a plant, or A and Bu")
		}
	}
	if neurons > maxNeurons {
		return fmt.Errorf("the loop has %d neurons, and the limit is %d", neurons, maxNeurons)
	}
	return nil
}
