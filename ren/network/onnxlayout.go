package network

import (
	"errors"
	"fmt"
	"slices"
)

// layout gives the shape of a node's output and, if the order of the entries
// changes, where each comes from.
type layout func(shape []int, n onnxNode) (newShape, places []int, err error)

// layoutOperator returns nil unless the operator only moves entries.
func layoutOperator(name string) layout {
	switch name {
	case "Identity", "Dropout", "Cast":
		return unchanged
	case "Flatten":
		return flatten
	case "Reshape":
		return reshape
	case "Squeeze":
		return squeeze
	case "Unsqueeze":
		return unsqueeze
	case "Transpose":
		return transpose
	}
	return nil
}

func unchanged(shape []int, n onnxNode) (_, _ []int, err error) {
	if to := onnxNumberType(n.integer("to", 0)); n.operator == "Cast" && to.kind != 'f' {
		err = errors.New("only a cast to a floating-point type is supported")
	}
	if n.input(2).values != nil {
		err = errors.New("it has a training mode: export the model for inference")
	}
	return shape, nil, err
}

func size(shape []int) int {
	n, _ := count(shape...)
	return n
}

func flatten(shape []int, n onnxNode) (_, _ []int, _ error) {
	axis := n.integer("axis", 1)
	if axis < 0 {
		axis += len(shape)
	}
	if axis < 0 || axis > len(shape) {
		return nil, nil, fmt.Errorf("the shape %v has no axis %d", shape, axis)
	}
	return []int{size(shape[:axis]), size(shape[axis:])}, nil, nil
}

func reshape(shape []int, n onnxNode) (_, _ []int, _ error) {
	wanted := n.ints("shape")
	result := slices.Clone(wanted)
	for axis, length := range wanted {
		if length == 0 && axis < len(shape) {
			result[axis] = shape[axis]
		}
	}
	if free := slices.Index(result, -1); free >= 0 {
		result[free] = 1
		result[free] = size(shape) / max(size(result), 1)
	}
	if entries, err := count(result...); err != nil || entries != size(shape) {
		return nil, nil, fmt.Errorf("the shape %v cannot become %v; export the model with a batch of 1", shape, wanted)
	}
	return result, nil, nil
}

// marked returns which of rank axes are listed; negative ones count from the end.
func marked(axes []int, rank int) ([]bool, error) {
	marks := make([]bool, rank)
	for _, axis := range axes {
		if axis < -rank || axis >= rank || marks[(axis+rank)%rank] {
			return nil, fmt.Errorf("the axes %v do not fit a tensor of rank %d", axes, rank)
		}
		marks[(axis+rank)%rank] = true
	}
	return marks, nil
}

func squeeze(shape []int, n onnxNode) (result, _ []int, _ error) {
	axes := n.ints("axes")
	marks, err := marked(axes, len(shape))
	for axis, mark := range marks {
		if shape[axis] != 1 || !mark && axes != nil {
			result = append(result, shape[axis])
		}
	}
	return result, nil, err
}

func unsqueeze(shape []int, n onnxNode) (result, _ []int, _ error) {
	axes := n.ints("axes")
	marks, err := marked(axes, len(shape)+len(axes))
	for _, mark := range marks {
		if mark {
			result = append(result, 1)
		} else {
			result, shape = append(result, shape[0]), shape[1:]
		}
	}
	return result, nil, err
}

func transpose(shape []int, n onnxNode) (result, places []int, _ error) {
	order := n.ints("perm")
	if order == nil {
		for axis := range slices.Backward(shape) {
			order = append(order, axis)
		}
	}
	if _, err := marked(order, len(shape)); err != nil || len(order) != len(shape) || slices.ContainsFunc(order, func(axis int) bool { return axis < 0 }) {
		return nil, nil, fmt.Errorf("%v is not a permutation of the axes of %v", order, shape)
	}
	result = pick(shape, order)
	return result, offsets(result, pick(strides(shape), order)), nil
}
