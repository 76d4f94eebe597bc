package network

import (
	"encoding/binary"
	"fmt"
	"math"
)

// tensor is an array of numbers, with its last index running fastest.
type tensor struct {
	shape  []int
	values []float64
}

// count returns the number of entries of a shape, if that is within the limits.
func count(shape ...int) (int, error) {
	n := 1
	for _, size := range shape {
		if size < 0 {
			return 0, errTruncated
		}
		if size > MaxWidth || n*size > MaxWeights {
			return 0, errTooManyWeights
		}
		n *= size
	}
	return n, nil
}

// numberType is a way to store a number, in NumPy's notation: f4 is a float of
// four bytes, i and u are integers, and g2 stands for bfloat16.
type numberType struct {
	kind byte
	size int
}

// decode reads a tensor that fills data exactly.
func (t numberType) decode(data []byte, order binary.ByteOrder, shape []int) (tensor, error) {
	n, err := count(shape...)
	if err != nil {
		return tensor{}, err
	}
	var word func([]byte) uint64
	switch t.size {
	case 1:
		word = func(b []byte) uint64 { return uint64(b[0]) }
	case 2:
		word = func(b []byte) uint64 { return uint64(order.Uint16(b)) }
	case 4:
		word = func(b []byte) uint64 { return uint64(order.Uint32(b)) }
	case 8:
		word = order.Uint64
	}
	number := t.converter()
	if word == nil || number == nil {
		return tensor{}, errNotReal
	}
	if len(data) != n*t.size {
		return tensor{}, fmt.Errorf("%w: %d bytes do not fill the shape %v", errTruncated, len(data), shape)
	}
	values := make([]float64, n)
	for k := range values {
		values[k] = number(word(data[k*t.size:]))
	}
	return tensor{shape, values}, nil
}

// converter returns the function from bits to values, or nil for an unknown type.
func (t numberType) converter() func(bits uint64) float64 {
	switch {
	case t == numberType{'f', 8}:
		return math.Float64frombits
	case t == numberType{'f', 4}:
		return func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }
	case t == numberType{'f', 2}:
		return halfValue
	case t == numberType{'g', 2}:
		return func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits) << 16)) }
	case t.kind == 'u':
		return func(bits uint64) float64 { return float64(bits) }
	case t.kind == 'i':
		unused := 64 - 8*t.size
		return func(bits uint64) float64 { return float64(int64(bits<<unused) >> unused) }
	}
	return nil
}

func halfValue(bits uint64) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15&1), int(bits>>10&31), float64(bits&1023)
	switch exponent {
	case 0:
		return sign * math.Ldexp(fraction, -24)
	case 31:
		return math.NaN() // or infinite, and refused either way
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}

// strides returns how far apart neighbours along each axis are stored.
func strides(shape []int) []int {
	steps, step := make([]int, len(shape)), 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		steps[axis], step = step, step*shape[axis]
	}
	return steps
}

// offsets returns Σ index[axis]·steps[axis] for every index of a shape, in order.
func offsets(shape, steps []int) []int {
	all := []int{0}
	for axis, size := range shape {
		longer := make([]int, 0, len(all)*size)
		for _, offset := range all {
			for i := range size {
				longer = append(longer, offset+i*steps[axis])
			}
		}
		all = longer
	}
	return all
}

// pick returns the values at the given places.
func pick[T any](values []T, places []int) []T {
	picked := make([]T, len(places))
	for k, place := range places {
		picked[k] = values[place]
	}
	return picked
}

// fromColumns reorders a tensor that was stored with its first index running fastest.
func fromColumns(t tensor) tensor {
	if len(t.values) == 0 {
		return t
	}
	steps, step := make([]int, len(t.shape)), 1
	for axis, size := range t.shape {
		steps[axis], step = step, step*size
	}
	return tensor{t.shape, pick(t.values, offsets(t.shape, steps))}
}
