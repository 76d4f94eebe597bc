package onnx

import (
	"cmp"
	"slices"

	"github.com/reins/reins/ren/network/internal/array"
)

// value is a tensor: a signal if it has a layer, unknown if it has that error, and
// otherwise a constant. It does not change once its node has returned it.
type value struct {
	frame
	kind dataType

	numbers []float64 // of a constant
	layer   *layer    // whose outputs the entries of a signal depend on
	entries []entry
	unknown error // why it is neither

	formulas []*formula // that give it from earlier values, the nearest last
}

func (v *value) isConstant() bool { return v.layer == nil && v.unknown == nil }

// at returns entry k of a constant or a signal.
func (v *value) at(k int) entry {
	if v.layer == nil {
		return entry{bias: v.numbers[k]}
	}
	return v.entries[k]
}

// constantLike returns a constant of v's type.
func (v *value) constantLike(numbers []float64, shape ...int) *value {
	return &value{frame: fixed(shape...), kind: v.kind, numbers: numbers}
}

func (v *value) scalarLike(x float64) *value { return v.constantLike([]float64{x}) }

// reframed returns the same entries in another frame of the same size.
func (v *value) reframed(f frame) *value {
	return &value{frame: f, kind: v.kind, numbers: v.numbers, layer: v.layer, entries: v.entries, unknown: v.unknown}
}

// as returns the same entries with another type, and rounds none.
func (v *value) as(kind dataType) *value {
	cast := v.reframed(v.frame)
	cast.kind = kind
	return cast
}

// allocate returns a value of the first source's type with room for its content.
// It is a signal if any source is one, and unknown if they cannot be combined.
func (t *tracer) allocate(f frame, sources ...*value) (*value, error) {
	const entrySize = 4 // numbers
	n, err := array.Count(f.shape...)
	if err != nil {
		return nil, err
	}
	v := &value{frame: f, kind: sources[0].kind}
	for _, source := range sources {
		v.unknown = cmp.Or(v.unknown, source.unknown)
		if v.layer != nil && source.layer != nil && v.layer != source.layer {
			v.unknown = cmp.Or(v.unknown, t.mismatch(v.layer, source.layer, errNotAffine))
		}
		v.layer = cmp.Or(v.layer, source.layer)
	}
	switch {
	case !v.isConstant() && n > array.MaxWidth:
		return nil, array.ErrTooLarge
	case v.unknown != nil:
		v.layer = nil
		return v, t.budget.Work(n)
	case v.layer != nil:
		if err := t.budget.Store(entrySize * n); err != nil {
			return nil, err
		}
		v.entries = make([]entry, n)
	default:
		if err := t.budget.Store(n); err != nil {
			return nil, err
		}
		v.numbers = make([]float64, n)
	}
	return v, nil
}

// mismatch returns err, unless the trouble with two layers is that one is the batch size.
func (t *tracer) mismatch(a, b *layer, err error) error {
	if a == t.batchSize || b == t.batchSize {
		return errMixesSamples
	}
	return err
}

// set sets entry k of a value that has just been allocated.
func (v *value) set(k int, e entry) {
	if v.layer == nil {
		v.numbers[k] = e.bias
	} else {
		v.entries[k] = e
	}
}

// settled returns a signal that depends on nothing as a constant.
func (v *value) settled() *value {
	if v.layer == nil || slices.ContainsFunc(v.entries, entry.varies) {
		return v
	}
	numbers := make([]float64, len(v.entries))
	for k, e := range v.entries {
		numbers[k] = e.bias
	}
	return &value{frame: v.frame, kind: v.kind, numbers: numbers}
}

// pick returns the entries of x at the given places, which are asked for only if
// the budget allows.
func (t *tracer) pick(x *value, f frame, places func() []int) (*value, error) {
	v, err := t.allocate(f, x)
	if err != nil || v.unknown != nil {
		return v, err
	}
	for k, place := range places() {
		v.set(k, x.at(place))
	}
	return v.settled(), nil
}

// uniform returns the number that fills a constant, if one does.
func (v *value) uniform() (float64, bool) {
	if !v.isConstant() || len(v.numbers) == 0 {
		return 0, false
	}
	return v.numbers[0], !slices.ContainsFunc(v.numbers, func(x float64) bool { return x != v.numbers[0] })
}
