package verify

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/mpc"
	"github.com/reins/reins/ren/verify/attention"
	"github.com/reins/reins/ren/verify/incremental"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/lipschitz"
	"github.com/reins/reins/ren/verify/proof"
	"github.com/reins/reins/ren/verify/region"
	"github.com/reins/reins/ren/verify/stability"
	"github.com/reins/reins/ren/verify/terminal"
)

// properties lists what can be certified.
func properties() []property {
	return []property{
		define("gain", alone(decodeFile[Loop]), Options.forStability, stability.Gain),
		define("rate", alone(decodeFile[Loop]), Options.forStability, stability.Rate),
		define("margin", alone(decodeFile[Loop]), Options.forStability, stability.Margin),
		define("multiplier", alone(decodeFile[stability.Multiplier]), Options.settings, stability.ValidMultiplier).only(stability.MultiplierMethod),
		define("lipschitz", lipschitz.Load, Options.forLipschitz, lipschitz.Bound),
		define("roa", region.Load, Options.forRegion, region.Attraction),
		define("invariant", region.Load, Options.forRegion, region.Invariant),
		define("attention", alone(decodeFile[attention.Transformer]), Options.forAttention, attention.Sensitivity),
		define("small-gain", alone(decodeFile[attention.Loop]), Options.forAttention, attention.SmallGain),
		define("wellposed", alone(incremental.Load), Options.forIncremental, incremental.WellPosed),
		define("nonexpansive", alone(incremental.Load), Options.forIncremental, incremental.Nonexpansive),
		define("dissipative", alone(incremental.Load), Options.forIncremental, incremental.Dissipative),
		define("terminal", loadTerminal, Options.settings, terminal.Certify).only(terminal.Method),
	}
}

// property joins the name of a property to its problem files and its search.
type property struct {
	name    string
	blank   func() proof.Problem
	load    func(ctx context.Context, path string) (proof.Problem, []string, error)
	certify func(context.Context, backends.Session, proof.Problem, Options) (proof.Result, error)
}

// define makes a property of problems of type *T, whose search has options of type O.
func define[T, O any, R proof.Result, P interface {
	*T
	proof.Problem
}](
	name string,
	load func(ctx context.Context, path string) (P, []string, error),
	options func(Options) O,
	certify func(context.Context, backends.Session, P, O) (R, error),
) property {
	return property{
		name:  name,
		blank: func() proof.Problem { return P(new(T)) },
		load:  func(ctx context.Context, path string) (proof.Problem, []string, error) { return load(ctx, path) },
		certify: func(ctx context.Context, session backends.Session, problem proof.Problem, o Options) (proof.Result, error) {
			typed, ok := problem.(P)
			if !ok {
				return nil, fmt.Errorf("%s is a property of a %T, not a %T", name, P(nil), problem)
			}
			result, err := certify(ctx, session, typed, options(o))
			if err != nil {
				return nil, err
			}
			return result, nil
		},
	}
}

// only makes a property that has one method refuse any other.
func (p property) only(method string) property {
	certify := p.certify
	p.certify = func(ctx context.Context, session backends.Session, problem proof.Problem, o Options) (proof.Result, error) {
		if err := given.Method(cmp.Or(o.Method, method), method); err != nil {
			return nil, err
		}
		return certify(ctx, session, problem, o)
	}
	return p
}

// decodeFile reads a problem whose file is its struct, in JSON or YAML.
func decodeFile[T any](path string) (*T, error) {
	problem := new(T)
	return problem, files.Decode(path, problem)
}

// loadTerminal reads a control task.
func loadTerminal(_ context.Context, path string) (*terminal.Problem, []string, error) {
	task, err := mpc.LoadTask(path)
	if err != nil {
		return nil, nil, err
	}
	problem, err := task.TerminalProblem()
	return problem, task.Files, files.Named(path, err)
}

// alone adapts the reader of a file that names no others.
func alone[P any](load func(path string) (P, error)) func(context.Context, string) (P, []string, error) {
	return func(_ context.Context, path string) (P, []string, error) {
		problem, err := load(path)
		return problem, nil, err
	}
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
