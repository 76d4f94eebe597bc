package lipschitz

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/proof"
)

// Problem is a network whose Lipschitz constant is in question.
type Problem struct {
	network.Network
	Box *Box // the inputs in question; nil means all
}

// Box is the inputs x with each |x[i] - Centre[i]| ≤ Radius[i].
type Box struct {
	Centre proof.Vector `json:"centre"`
	Radius proof.Vector `json:"radius"`
}

// Load reads a network file that names its activations. It also returns the paths
// of all the files that it read.
func Load(ctx context.Context, path string) (*Problem, []string, error) {
	n, source, err := network.Read(ctx, path, network.Options{})
	if err != nil {
		return nil, nil, err
	}
	return &Problem{Network: *n}, source.Files, nil
}

// Validate checks the network, and that the box fits it.
func (p *Problem) Validate() error {
	if err := p.Network.Validate(); err != nil || p.Box == nil {
		return err
	}
	inputs, _ := p.Dims()
	centre, radius := p.Box.Centre, p.Box.Radius
	switch {
	case len(centre) != inputs || len(radius) != inputs:
		return fmt.Errorf("the network has %d inputs, but the centre has %d entries and the radius %d", inputs, len(centre), len(radius))
	case slices.ContainsFunc(slices.Concat(centre, radius), func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }):
		return errors.New("the centre and the radius must be finite")
	case slices.Min(radius) < 0:
		return errors.New("the radius must not be negative")
	}
	const widestReflection = 2048 // whose blocks are written out as dense matrices
	for k, l := range p.Layers {
		if l.Activation.Kind == ren.Householder && l.Width() > widestReflection {
			return fmt.Errorf("on a box, a Householder layer has at most %d neurons, and layer %d has %d", widestReflection, k+1, l.Width())
		}
	}
	return nil
}

// boxed is a problem with a box, as a certificate holds it.
type boxed struct {
	Box     *Box             `json:"box"`
	Network *network.Network `json:"network"`
}

// MarshalJSON writes the network alone, or the keys box and network.
func (p *Problem) MarshalJSON() ([]byte, error) {
	if p.Box == nil {
		return p.Network.MarshalJSON()
	}
	return json.Marshal(boxed{p.Box, &p.Network})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (p *Problem) UnmarshalJSON(text []byte) error {
	var keys struct {
		Box json.RawMessage `json:"box"`
	}
	*p = Problem{}
	if json.Unmarshal(text, &keys) != nil || keys.Box == nil {
		return p.Network.UnmarshalJSON(text)
	}
	stored := boxed{Network: &p.Network}
	err := files.Unmarshal(text, &stored)
	p.Box = stored.Box
	return err
}

func (p *Problem) claim(bound float64) string {
	inputs := "all inputs"
	if box := p.Box; box != nil {
		const mostShown = 8
		centre, radius := "the given centre", "the given radius"
		if len(box.Centre) <= mostShown {
			centre, radius = fmt.Sprint(box.Centre), fmt.Sprint(box.Radius)
		}
		if slices.Min(box.Radius) == slices.Max(box.Radius) {
			radius = fmt.Sprint(box.Radius[0])
		}
		inputs += fmt.Sprintf(", with each entry within %s of %s,", radius, centre)
	}
	return fmt.Sprintf("|f(x) - f(y)| ≤ %.7g |x - y| for %s of the network (%v)", proof.RoundUp(bound), inputs, &p.Network)
}
