package modeling

import (
	"cmp"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// key names a number that the solver chooses: a free variable, by its index,
// or the product a'Xb of a PSD variable X with two of its atoms. Keys sort the
// free variables first and then keep the products of each X together.
type key uint64

const (
	atomBits  = 21
	maxAtoms  = 1 << atomBits          // of one PSD variable, the unit vectors included
	maxBlocks = 1<<(64-2*atomBits) - 1 // PSD variables in one model
)

func productKey(block int, a, b int32) key {
	return key(block+1)<<(2*atomBits) | key(min(a, b))<<atomBits | key(max(a, b))
}

// block returns the index of k's PSD variable, or -1 for a free variable.
func (k key) block() int { return int(k>>(2*atomBits)) - 1 }

// atoms returns the atoms of a product, with a ≤ b.
func (k key) atoms() (a, b int32) {
	return int32(k >> atomBits & (maxAtoms - 1)), int32(k & (maxAtoms - 1))
}

type term struct {
	key  key
	coef float64
}

// form is an affine function. Its terms have increasing keys and nonzero
// coefficients, and are never modified.
type form struct {
	constant float64
	terms    []term
}

func variableForm(index int) form { return form{terms: []term{{key(index), 1}}} }

// combine returns a·f + b·g.
func combine(a float64, f form, b float64, g form) form {
	sum := newBuilder(len(f.terms) + len(g.terms))
	sum.add(a, f)
	sum.add(b, g)
	return sum.finish()
}

func (f form) scale(weight float64) form { return combine(weight, f, 0, form{}) }

func (f form) termsFinite() bool {
	for _, t := range f.terms {
		if !finite(t.coef) {
			return false
		}
	}
	return true
}

func (f form) finite() bool { return finite(f.constant) && f.termsFinite() }

// forms is the value of a vector expression.
type forms []form

// variableForms returns n consecutive keys as a vector.
func variableForms(first key, n int) forms {
	terms, rows := make([]term, n), make(forms, n)
	for i := range rows {
		terms[i] = term{first + key(i), 1}
		rows[i].terms = terms[i : i+1]
	}
	return rows
}

func (rows forms) size() int {
	size := len(rows)
	for _, f := range rows {
		size += len(f.terms)
	}
	return size
}

func (rows forms) finite() bool {
	return !slices.ContainsFunc(rows, func(f form) bool { return !f.finite() })
}

func (forms) total(addends []addend[forms]) forms {
	rows := make(forms, len(addends[0].value))
	terms, varying := 0, addend[forms]{}
	for _, a := range addends {
		if n := a.value.size() - len(rows); n > 0 {
			terms, varying = terms+n, a
		}
	}
	if varying.weight == 1 && terms == varying.value.size()-len(rows) { // only constants are added to it
		for i := range rows {
			rows[i].terms = varying.value[i].terms
			for _, a := range addends {
				rows[i].constant += a.weight * a.value[i].constant
			}
		}
		return rows
	}
	sum := newBuilder(terms)
	for i := range rows {
		for _, a := range addends {
			sum.add(a.weight, a.value[i])
		}
		rows[i] = sum.finish()
	}
	return rows
}

// mapped returns a'·rows.
func (rows forms) mapped(a *conic.Columns) forms {
	image, sum := make(forms, a.Cols()), newBuilder(len(a.Value))
	for i := range image {
		picks, weights := a.Column(i)
		for k, j := range picks {
			sum.add(weights[k], rows[j])
		}
		image[i] = sum.finish()
	}
	return image
}

// builder accumulates forms one after another, in shared storage.
type builder struct {
	constant float64
	pending  []term // followed by unused capacity
	chunk    int    // the size of the last allocation
	scratch  []float64
}

func newBuilder(terms int) builder { return builder{pending: make([]term, 0, terms), chunk: terms} }

func (b *builder) reserve(n int) {
	if need := len(b.pending) + n; need > cap(b.pending) {
		b.chunk = max(2*need, min(2*b.chunk, 1<<16))
		b.pending = append(make([]term, 0, b.chunk), b.pending...)
	}
}

func (b *builder) addTerm(k key, coef float64) {
	b.reserve(1)
	b.pending = append(b.pending, term{k, coef})
}

func (b *builder) add(weight float64, f form) {
	b.constant += weight * f.constant
	b.reserve(len(f.terms))
	pending := b.pending
	for _, t := range f.terms {
		pending = append(pending, term{t.key, weight * t.coef})
	}
	b.pending = pending
}

// finish returns the sum of all that was added since the last call.
func (b *builder) finish() form {
	terms := b.collect(b.pending)
	f := form{b.constant, slices.Clip(terms)}
	b.constant, b.pending = 0, terms[len(terms):]
	return f
}

// collect sorts terms in place, sums those of one key and drops zeros.
func (b *builder) collect(terms []term) []term {
	if len(terms) == 0 {
		return terms
	}
	low, high, sorted := terms[0].key, terms[0].key, true
	for _, t := range terms[1:] {
		sorted = sorted && t.key >= high
		low, high = min(low, t.key), max(high, t.key)
	}
	merged := terms[:0]
	if !sorted && len(terms) > 8 && high-low < key(8*len(terms)) {
		span := int(high-low) + 1
		if len(b.scratch) < span {
			b.scratch = make([]float64, 2*span)
		}
		sums := b.scratch[:span]
		for _, t := range terms {
			sums[t.key-low] += t.coef
		}
		for i, sum := range sums {
			if sum != 0 {
				merged, sums[i] = append(merged, term{low + key(i), sum}), 0
			}
		}
		return merged
	}
	if !sorted {
		slices.SortFunc(terms, func(s, t term) int { return cmp.Compare(s.key, t.key) })
	}
	for i := 0; i < len(terms); {
		sum := terms[i]
		for i++; i < len(terms) && terms[i].key == sum.key; i++ {
			sum.coef += terms[i].coef
		}
		if sum.coef != 0 {
			merged = append(merged, sum)
		}
	}
	return merged
}
