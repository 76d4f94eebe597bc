package verify

import (
	"context"
	"fmt"
	"strings"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/network"
)

// properties lists what can be certified.
func properties() []property {
	return []property{
		define("gain", decodeFile[Loop], Gain, proveGain),
		define("rate", decodeFile[Loop], Rate, proveRate),
		define("margin", decodeFile[Loop], Margin, proveMargin),
		define("multiplier", decodeFile[Multiplier], ValidMultiplier, proveMultiplier),
		define("lipschitz", network.Load, Lipschitz, proveLipschitz),
		define("roa", loadFeedback, RegionOfAttraction, proveRegion),
		define("invariant", loadFeedback, Invariant, proveRegion),
		define("attention", decodeFile[Transformer], Sensitivity, proveSensitivity),
		define("small-gain", decodeFile[AttentionLoop], SmallGain, proveSmallGain),
		define("wellposed", loadREN, WellPosed, proveWellPosed),
		define("nonexpansive", loadREN, Nonexpansive, proveNonexpansive),
		define("dissipative", loadREN, Dissipative, proveDissipative),
	}
}

// property joins the name of a property to its problem files, search and proof.
type property struct {
	name    string
	load    func(path string) (Problem, error)
	decode  func(text []byte) (Problem, error)
	certify func(context.Context, backends.Session, Problem, Options) (*Result, error)
	prove   func(*Certificate) (claim string, err error)
}

// define makes a property of problems of type *T. The proof is given a valid
// problem and a certificate that is otherwise not to be trusted.
func define[T any, P interface {
	*T
	Problem
}](
	name string,
	load func(path string) (P, error),
	certify func(context.Context, backends.Session, P, Options) (*Result, error),
	prove func(P, *Certificate) (claim string, err error),
) property {
	wrongType := func(problem Problem) error {
		return fmt.Errorf("%s is a property of a %T, not a %T", name, P(nil), problem)
	}
	return property{
		name: name,
		load: func(path string) (Problem, error) { return load(path) },
		decode: func(text []byte) (Problem, error) {
			problem := P(new(T))
			return problem, files.Unmarshal(text, problem)
		},
		certify: func(ctx context.Context, session backends.Session, problem Problem, o Options) (*Result, error) {
			typed, ok := problem.(P)
			if !ok {
				return nil, wrongType(problem)
			}
			return certify(ctx, session, typed, o)
		},
		prove: func(c *Certificate) (string, error) {
			typed, ok := c.Problem.(P)
			if !ok {
				return "", wrongType(c.Problem)
			}
			if err := typed.Validate(); err != nil {
				return "", err
			}
			return prove(typed, c)
		},
	}
}

// decodeFile reads a problem whose file is its struct, in JSON or YAML.
func decodeFile[T any](path string) (*T, error) {
	problem := new(T)
	return problem, files.Decode(path, problem)
}

// Properties lists the names that [Load] and [Certify] accept.
func Properties() []string {
	var names []string
	for _, p := range properties() {
		names = append(names, p.name)
	}
	return names
}

func findProperty(name string) (property, error) {
	for _, p := range properties() {
		if p.name == name {
			return p, nil
		}
	}
	return property{}, fmt.Errorf("unknown property %q: use %s", name, strings.Join(Properties(), ", "))
}

// Load reads the kind of problem that the named property is stated of.
func Load(property, path string) (Problem, error) {
	p, err := findProperty(property)
	if err != nil {
		return nil, err
	}
	problem, err := p.load(path)
	if err != nil {
		return nil, err
	}
	return problem, nil
}

// Certify calls the function of the named property, such as [Gain] for "gain".
func Certify(ctx context.Context, session backends.Session, property string, problem Problem, o Options) (*Result, error) {
	p, err := findProperty(property)
	if err != nil {
		return nil, err
	}
	return p.certify(ctx, session, problem, o)
}
