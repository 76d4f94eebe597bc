package relax

import "math"

// linear is an affine function of one neuron's t and e.
type linear struct {
	neuron      int
	t, e, c     float64
	size, doubt float64 // bound its magnitude, and its distance from the signal that it stands for
}

// quadratic is a function of one neuron's t and e, with terms in t², te, e², t, e and 1.
type quadratic struct {
	neuron int
	terms  [6]float64
	doubt  float64
}

const constantTerm = 5

func (f linear) length() float64 { return math.Sqrt(f.t*f.t+f.e*f.e+f.c*f.c) + 1e-100 }

// unit returns f scaled to about unit length.
func (f linear) unit() linear {
	length := f.length()
	return linear{f.neuron, f.t / length, f.e / length, f.c / length, f.size / length, f.doubt / length}
}

func (f linear) times(g linear) quadratic {
	terms := [...]float64{f.t * g.t, f.t*g.e + f.e*g.t, f.e * g.e, f.t*g.c + f.c*g.t, f.e*g.c + f.c*g.e, f.c * g.c}
	return quadratic{f.neuron, terms, f.doubt*g.size + g.doubt*f.size + f.doubt*g.doubt}
}

// combine returns a·q + b·r.
func (q quadratic) combine(a, b float64, r quadratic) quadratic {
	for i := range q.terms {
		q.terms[i] = a*q.terms[i] + b*r.terms[i]
	}
	q.doubt = math.Abs(a)*q.doubt + math.Abs(b)*r.doubt
	return q
}

// loosened returns a q that is nonnegative wherever the signal that it stands for is.
func (q quadratic) loosened() quadratic {
	q.terms[constantTerm] += q.doubt
	return q
}
