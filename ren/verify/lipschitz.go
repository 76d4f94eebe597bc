package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/internal/lipschitz"
)

// Lipschitz proves |f(x) - f(y)| ≤ L·|x - y| for all inputs of a network f, in the
// Euclidean norm. The methods, roughly from the loosest, are
//
//	product    the product of the layers' norms
//	fast       ECLipsE-Fast
//	layer      LipSDP with one multiplier per layer
//	eclipse    ECLipsE
//	penalty    LipSDP-Neuron by an eigenvalue penalty, with a bounded amount of work
//	neuron     LipSDP-Neuron
//	complete   the optimum of all incremental quadratic constraints
//
// Their semidefinite programs are solved by a method of their own, with a check of
// the duality gap, and reach the session only where that falls short or
// o.AlwaysSolve is set. If ctx ends, the result is the best bound so far, if any.
func Lipschitz(ctx context.Context, session backends.Session, n *network.Network, o Options) (*Result, error) {
	if err := n.Validate(); err != nil {
		return nil, err
	}
	chain := lipschitz.New(n)
	method := cmp.Or(o.Method, chain.Default())
	if err := checkLipschitzMethod(chain, method); err != nil {
		return nil, err
	}
	sampled := lipschitz.Sample(ctx, n, o.random())
	found, err := chain.Search(ctx, lipschitz.Solver{Solver: o.solver(session), Always: o.AlwaysSolve}, method)
	switch {
	case err != nil && errors.Is(err, ctx.Err()):
		return notCertified(method, sampled, "the search was stopped"), nil
	case err != nil:
		return notFound(method, sampled, err)
	}
	c := &Certificate{Property: "lipschitz", Method: method, Bound: portable(found.Bound), Problem: n, Witness: found.Witness}
	if found.Witness == nil {
		return certified(c, sampled, lipschitzClaim(n, c)), nil
	}
	r := conclude(c, sampled)
	if found.Floor > 0 {
		r.Terms = []Term{{"lipsdp_at_least", found.Floor}}
	}
	return r, nil
}

func checkLipschitzMethod(chain lipschitz.Chain, method string) error {
	return cmp.Or(checkMethod(method, lipschitz.Methods()...), chain.Fits(method))
}

func lipschitzClaim(n *network.Network, c *Certificate) string {
	claim := fmt.Sprintf("|f(x) - f(y)| ≤ %.7g |x - y| for all inputs of the network (%v)", RoundUp(c.Bound), n)
	if n.AssumedReLU {
		claim += "; both bounds assume ReLU, which the file does not state"
	}
	return claim
}

func proveLipschitz(n *network.Network, c *Certificate) (string, error) {
	chain := lipschitz.New(n)
	if err := checkLipschitzMethod(chain, c.Method); err != nil {
		return "", err
	}
	return lipschitzClaim(n, c), chain.Prove(c.Method, c.Bound, c.Witness)
}

// EigenvaluePenalty evaluates the objective of EP-LipSDP (LipDiff), for a network
// with one output and slopes in [0, 1], for use with other optimisers. The point has
// any zeta, gamma ≥ 0, and t ≥ 0 and lambda ≥ 0 for each hidden neuron. Every value
// bounds the Lipschitz constant, up to rounding that is not accounted for, and the
// least is that of LipSDP-Neuron.
func EigenvaluePenalty(n *network.Network, zeta, gamma float64, t, lambda []float64) (float64, error) {
	if err := n.Validate(); err != nil {
		return 0, err
	}
	return lipschitz.New(n).PublishedPenalty(zeta, gamma, t, lambda)
}
