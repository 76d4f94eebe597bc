package qc

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/reins/reins/ren/ball"
	"github.com/reins/reins/ren/lmi"
)

// Class is a set of quadratic forms in (v, w) that are nonnegative whenever
// w = relu(v), entry by entry. The first two also hold for any one function
// through the origin with slopes in [0, 1], such as tanh.
//
// The forms are written in p = w and q = w - v; see [Complements].
type Class string

// The classes. Each contains those before it.
const (
	ClassSector   Class = "sector"   // -p'Tq, T diagonal and nonnegative
	ClassDHD      Class = "dhd"      // -p'Qq, Q doubly hyperdominant
	ClassReLU     Class = "relu"     // nonnegative weights on products of two of p and q; any on p_i q_i
	ClassTriples  Class = "triples"  // the same plus a complete multiplier on every three neurons
	ClassComplete Class = "complete" // semidefinite plus nonnegative on every pattern of signs
)

// Classes lists the classes from the smallest to the largest.
func Classes() []Class {
	return []Class{ClassSector, ClassDHD, ClassReLU, ClassTriples, ClassComplete}
}

// On returns the factor as a signal, given the signals v and w.
func (f Factor) On(v, w ball.Mat) ball.Mat {
	return v.Scale(ball.Exact(f.V)).Add(w.Scale(ball.Exact(f.W)))
}

// SlopeMultiplier declares nonnegative weights T in the program and returns a
// form that is nonnegative whenever each w_i/v_i is between least and greatest.
func SlopeMultiplier(program *lmi.Program, v, w ball.Mat, least, greatest float64) lmi.Form {
	a, b := SlopeFactors(least, greatest)
	return lmi.Products(program.Nonneg("T", v.Rows()), a.On(v, w), b.On(v, w))
}

// Multiplier declares an unknown member of the class in the program, with the
// inequalities that make it one, and returns its form on the signals v and w.
func (c Class) Multiplier(program *lmi.Program, v, w ball.Mat) lmi.Form {
	p, q := w, w.Sub(v)
	switch {
	case c == ClassSector:
		return SlopeMultiplier(program, v, w, 0, 1)
	case c == ClassDHD:
		return hyperdominant(program, p, q)
	case c == ClassReLU:
		return crossProducts(program, p, q)
	case c == ClassTriples && p.Rows() > 3:
		return triples(program, p.Rows()).Of(ball.Stack(p, q))
	case c == ClassTriples || c == ClassComplete:
		return complete(program, "M", p.Rows()).Of(ball.Stack(p, q))
	}
	panic(fmt.Sprintf("qc: unknown class %q", c))
}

// hyperdominant declares the magnitudes of the entries of Q, by rows.
func hyperdominant(program *lmi.Program, p, q ball.Mat) lmi.Form {
	m := p.Rows()
	var terms []lmi.Term
	rows, columns := make([][]lmi.Term, m), make([][]lmi.Term, m)
	for k, size := range program.Nonneg("Q", m*m) {
		i, j, sign := k/m, k%m, -1.0
		if i == j {
			sign = 1
		}
		terms = append(terms, lmi.Term{Of: size, Left: i, Right: j, Coef: -sign})
		rows[i] = append(rows[i], lmi.Term{Of: size, Coef: sign})
		columns[j] = append(columns[j], lmi.Term{Of: size, Coef: sign})
	}
	for i := range m {
		program.Positive("row sum", lmi.Linear(rows[i]...))
		program.Positive("column sum", lmi.Linear(columns[i]...))
	}
	return lmi.Bilinear(p, q, terms)
}

func crossProducts(program *lmi.Program, p, q ball.Mat) lmi.Form {
	m := p.Rows()
	both := ball.Stack(p, q)
	crossed := belowDiagonal(program, 2*m, func(i, j int) bool { return i != j+m })
	return lmi.Products(program.Free("T", m), p, q).Add(lmi.Bilinear(both, both, crossed))
}

// belowDiagonal declares nonnegative weights N for the chosen products of two
// different entries of a signal of length n.
func belowDiagonal(program *lmi.Program, n int, chosen func(i, j int) bool) []lmi.Term {
	terms := make([]lmi.Term, 0, n*(n-1)/2)
	for i := range n {
		for j := range i {
			if chosen(i, j) {
				terms = append(terms, lmi.Term{Left: i, Right: j, Coef: 1})
			}
		}
	}
	for k, weight := range program.Nonneg("N", len(terms)) {
		terms[k].Of = weight
	}
	return terms
}

// Nonnegative declares weights N in the program and returns a form in y, of
// length n, that is nonnegative whenever the first signed entries of y are.
func Nonnegative(program *lmi.Program, y ball.Mat, signed int) lmi.Form {
	return lmi.Bilinear(y, y, belowDiagonal(program, signed, func(int, int) bool { return true }))
}

// complete declares a multiplier on [p; q]. A pattern of signs leaves one of p_i
// and q_i for each neuron, so it picks a principal submatrix.
func complete(program *lmi.Program, name string, m int) lmi.Symmetric {
	multiplier := program.Symmetric(name, 2*m)
	identity, active := ball.Identity(m), make([]int, m)
	for pattern := range 1 << m {
		for i := range active {
			active[i] = i + m*(pattern>>i&1)
		}
		program.Positive("sign pattern", multiplier.Pick(active).Of(identity).Sub(Nonnegative(program, identity, m)))
	}
	return multiplier
}

// triples declares a multiplier that exceeds, entry by entry, a sum of complete
// ones. Naming the total keeps their unknowns out of the main inequality.
func triples(program *lmi.Program, m int) lmi.Symmetric {
	total := program.Symmetric("M", 2*m)
	shares := map[lmi.Unknown][]lmi.Term{}
	for _, neurons := range combin.Combinations(m, 3) {
		local := complete(program, "triples", 3)
		global := total.Pick(slices.Concat(neurons, []int{neurons[0] + m, neurons[1] + m, neurons[2] + m}))
		for i := range 6 {
			for j := range i + 1 {
				shares[global.At(i, j)] = append(shares[global.At(i, j)], lmi.Term{Of: local.At(i, j), Coef: -1})
			}
		}
	}
	for i := range 2 * m {
		for j := range i + 1 {
			if entry := total.At(i, j); i != j+m {
				program.Positive("sum of triples", lmi.Linear(append(shares[entry], lmi.Term{Of: entry, Coef: 1})...))
			}
		}
	}
	return total
}
