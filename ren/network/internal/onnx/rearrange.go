package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/ren/network/internal/array"
)

func transpose(n *node) (*value, error) {
	x, order := n.inputs[0], n.integers("perm")
	if !n.has("perm") {
		for axis := range slices.Backward(x.shape) {
			order = append(order, axis)
		}
	}
	if _, err := marked(order, x.rank()); err != nil || len(order) != x.rank() || slices.ContainsFunc(order, func(axis int) bool { return axis < 0 }) {
		return nil, fmt.Errorf("%v is not a permutation of the axes of %v", order, x.shape)
	}
	return n.permuted(x, order...)
}

func (t *tracer) permuted(x *value, order ...int) (*value, error) {
	f := frame{array.Pick(x.shape, order), slices.Index(order, x.batch)}
	return t.pick(x, f, func() []int { return array.Offsets(f.shape, array.Pick(array.Strides(x.shape), order)) })
}

func expand(n *node) (*value, error) {
	x := n.inputs[0]
	f, err := n.frameIn(n.inputs[1])
	if err == nil {
		f, err = broadcast(x.frame, f)
	}
	if err != nil {
		return nil, err
	}
	return n.pick(x, f, func() []int { return x.placesIn(f) })
}

// tile is the operator Tile, as far as it repeats only axes of length 1.
func tile(n *node) (*value, error) {
	x := n.inputs[0]
	repeats, err := n.frameIn(n.inputs[1])
	if err != nil {
		return nil, err
	}
	if repeats.rank() != x.rank() {
		return nil, fmt.Errorf("the repeats %v do not fit the shape %v", repeats.shape, x.shape)
	}
	for axis, count := range repeats.shape {
		if (count != 1 || axis == repeats.batch) && (x.shape[axis] != 1 || axis == x.batch) {
			return nil, errors.New("only an axis of length 1 can be repeated")
		}
	}
	return expand(n)
}

// along replaces an axis of x, which is not the batch, by its entries at the indices.
func (t *tracer) along(x *value, axis int, indices []int, shape ...int) (*value, error) {
	f := x.spliced(axis, axis+1, shape...)
	return t.pick(x, f, func() (places []int) {
		inner := size(x.shape[axis+1:])
		for k := range f.size() {
			outer, index := k/inner/len(indices), indices[k/inner%len(indices)]
			places = append(places, (outer*x.shape[axis]+index)*inner+k%inner)
		}
		return places
	})
}

func gather(n *node) (*value, error) { return n.gatherAlong(n.integer("axis", 0), n.inputs[1].shape) }

// gatherRows is the operator GatherND, as far as it indexes only the first axis.
func gatherRows(n *node) (*value, error) {
	shape := n.inputs[1].shape
	if len(shape) == 0 || shape[len(shape)-1] != 1 || n.integer("batch_dims", 0) != 0 {
		return nil, errors.New("only indices into the first axis are supported")
	}
	return n.gatherAlong(0, shape[:len(shape)-1])
}

func extractFeatures(n *node) (*value, error) {
	if n.inputs[0].rank() < 2 {
		return nil, errors.New("it needs rows of features")
	}
	return n.gatherAlong(-1, []int{n.inputs[1].size()})
}

func (n *node) gatherAlong(axis int, shape []int) (*value, error) {
	x, indices := n.inputs[0], n.indices(1)
	axis, err := x.innerAxis(axis)
	if err != nil || n.err != nil {
		return nil, err
	}
	length := x.shape[axis]
	for k, index := range indices {
		if index < -length || index >= length {
			return nil, fmt.Errorf("axis %d of the shape %v has no index %d", axis, x.shape, index)
		}
		indices[k] = (index + length) % length
	}
	return n.along(x, axis, indices, shape...)
}

func slice(n *node) (*value, error) {
	x := n.inputs[0]
	starts, ends, axes := n.list("starts", 1, 10), n.list("ends", 2, 10), n.list("axes", 3, 10)
	steps := n.indices(4)
	if axes == nil && n.input(3) == nil {
		axes = indicesOf(len(starts), 0, endless, 1)
	}
	if n.input(4) == nil {
		steps = slices.Repeat([]int{1}, len(starts))
	}
	_, err := marked(axes, x.rank())
	if err != nil || len(starts) == 0 || len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) || slices.Contains(steps, 0) {
		return nil, errors.New("its starts, ends, axes and steps do not fit its input")
	}
	for k, given := range axes {
		if starts[k] == 0 && ends[k] == endless && steps[k] == 1 {
			continue
		}
		if steps[k] < 0 && ends[k] == endless {
			return nil, errors.New("it steps backward to the largest integer, which runtimes read in different ways")
		}
		axis, err := x.innerAxis(given)
		if err != nil {
			return nil, err
		}
		indices := indicesOf(x.shape[axis], starts[k], ends[k], steps[k])
		if x, err = n.along(x, axis, indices, len(indices)); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// indicesOf returns the indices of a slice of an axis.
func indicesOf(length, start, end, step int) (indices []int) {
	if start < 0 {
		start += length
	}
	if end < 0 {
		end += length
	}
	if step > 0 {
		for i := max(start, 0); i < min(end, length); i += step {
			indices = append(indices, i)
		}
		return indices
	}
	for i := min(max(start, 0), length-1); i > max(end, -1); i += step {
		indices = append(indices, i)
	}
	return indices
}

func split(n *node) (*value, error) {
	x, lengths, parts := n.inputs[0], n.list("split", 1, 13), len(n.source.GetOutput())
	axis, err := x.innerAxis(n.integer("axis", 0))
	if err != nil {
		return nil, err
	}
	total := x.shape[axis]
	if lengths == nil {
		each := total / parts
		if n.opset >= 18 && n.integer("num_outputs", 0) == parts {
			each = (total + parts - 1) / parts
		}
		for k := range parts {
			lengths = append(lengths, min(each, total-k*each))
		}
	}
	var outputs []*value
	start := 0
	for _, length := range lengths {
		if length < 0 || start+length > total {
			break
		}
		part, err := n.along(x, axis, indicesOf(total, start, start+length, 1), length)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, part)
		start += length
	}
	if start != total || len(outputs) != parts || len(lengths) != parts {
		return nil, fmt.Errorf("an axis of length %d cannot be split into %d parts of the lengths %v", total, parts, lengths)
	}
	n.moreOutputs = outputs[1:]
	return outputs[0], nil
}

func concat(n *node) (*value, error) {
	if slices.Contains(n.inputs, nil) {
		return nil, errors.New("an input is missing")
	}
	n.requireOneType(n.inputs...)
	axis, err := n.inputs[0].innerAxis(n.integer("axis", endless))
	if err != nil {
		return nil, err
	}
	return n.joined(axis, n.inputs...)
}

// joined concatenates values along an axis that is not the batch.
func (t *tracer) joined(axis int, parts ...*value) (*value, error) {
	first, total := parts[0], 0
	for _, part := range parts {
		if part.batch != first.batch {
			return nil, errMixesSamples
		}
		if part.rank() != first.rank() || !slices.Equal(part.spliced(axis, axis+1).shape, first.spliced(axis, axis+1).shape) {
			return nil, fmt.Errorf("the shapes %v and %v do not fit together", first.shape, part.shape)
		}
		total += part.shape[axis]
	}
	parts, err := t.together(parts...)
	if err != nil {
		return nil, err
	}
	v, err := t.allocate(first.spliced(axis, axis+1, total), parts...)
	if err != nil || v.unknown != nil {
		return v, err
	}
	stride, start := size(v.shape[axis:]), 0
	for _, part := range parts {
		run := size(part.shape[axis:])
		for k := range part.size() {
			v.set(k/run*stride+start+k%run, part.at(k))
		}
		start += run
	}
	return v, nil
}

func pad(n *node) (*value, error) {
	x, pads := n.inputs[0], n.list("pads", 1, 11)
	filling := x.scalarLike(n.scalar(2, 0))
	if n.opset < 11 {
		filling = x.scalarLike(n.float("value", 0))
	}
	mode := n.text("mode", "constant")
	if len(pads) != 2*x.rank() || slices.ContainsFunc(pads, func(p int) bool { return p < 0 || p > array.MaxWidth }) {
		return nil, fmt.Errorf("it needs two pads for each axis of %v, each from 0 to %d", x.shape, array.MaxWidth)
	}
	for axis, length := range x.shape {
		before, after := pads[axis], pads[x.rank()+axis]
		if before+after == 0 {
			continue
		}
		if axis == x.batch {
			return nil, errMixesSamples
		}
		indices, err := paddedIndices(mode, length, before, after)
		if err != nil {
			return nil, err
		}
		f := x.spliced(axis, axis+1, 1)
		margin := n.must(n.pick(filling, f, func() []int { return make([]int, f.size()) }))
		if n.err != nil {
			return nil, n.err
		}
		if x, err = n.joined(axis, x, margin); err != nil {
			return nil, err
		}
		if x, err = n.along(x, axis, indices, len(indices)); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// paddedIndices says where each entry of a padded axis comes from. The index length
// stands for the constant.
func paddedIndices(mode string, length, before, after int) (indices []int, err error) {
	for i := -before; i < length+after; i++ {
		index := i
		switch {
		case 0 <= i && i < length:
		case mode == "constant":
			index = length
		case mode == "edge" && length > 0:
			index = min(max(i, 0), length-1)
		case mode == "wrap" && max(before, after) <= length:
			index = (i + length) % length
		case mode == "reflect" && max(before, after) < length:
			index = min(max(i, -i), 2*(length-1)-i)
		default:
			return nil, fmt.Errorf("its mode %q is unknown, or its pads are too long for it", mode)
		}
		indices = append(indices, index)
	}
	return indices, nil
}
