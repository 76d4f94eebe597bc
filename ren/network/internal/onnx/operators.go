package onnx

import "math"

// operator evaluates the nodes of one type, which have from least to most inputs.
type operator struct {
	run         func(*node) (*value, error)
	least, most int
}

// lookUp returns the named operator, or the zero one.
func lookUp(name string) operator {
	const many = math.MaxInt
	switch name {
	case "Constant":
		return operator{constantNode, 0, 0}
	case "ConstantOfShape":
		return operator{constantOfShape, 1, 1}
	case "Shape":
		return operator{shapeOf, 1, 1}
	case "Range":
		return operator{countUp, 3, 3}
	case "If":
		return operator{branch, 1, 1}

	case "Identity":
		return operator{func(n *node) (*value, error) { return n.inputs[0], nil }, 1, 1}
	case "Dropout":
		return operator{dropout, 1, 3}
	case "Cast":
		return operator{cast, 1, 1}
	case "CastLike":
		return operator{cast, 2, 2}

	case "Flatten":
		return operator{flatten, 1, 1}
	case "Reshape":
		return operator{reshape, 1, 2}
	case "Squeeze":
		return operator{squeeze, 1, 2}
	case "Unsqueeze":
		return operator{unsqueeze, 1, 2}
	case "Transpose":
		return operator{transpose, 1, 1}
	case "Expand":
		return operator{expand, 2, 2}
	case "Tile":
		return operator{tile, 2, 2}
	case "GatherND":
		return operator{gatherRows, 2, 2}
	case "Gather":
		return operator{gather, 2, 2}
	case "ai.onnx.ml.ArrayFeatureExtractor":
		return operator{extractFeatures, 2, 2}
	case "Slice":
		return operator{slice, 1, 5}
	case "Split":
		return operator{split, 1, 2}
	case "Concat":
		return operator{concat, 1, many}
	case "Pad":
		return operator{pad, 1, 3}

	case "Add", "Sub", "Mul", "Div", "Pow", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual":
		return operator{arithmetic, 2, 2}
	case "Sum", "Max", "Min":
		return operator{arithmetic, 1, many}
	case "Where":
		return operator{where, 3, 3}
	case "BatchNormalization":
		return operator{normalize, 5, 5}
	case "ai.onnx.ml.Scaler":
		return operator{scaler, 1, 1}
	case "ai.onnx.ml.Imputer":
		return operator{imputer, 1, 1}

	case "MatMul":
		return operator{matMul, 2, 2}
	case "Gemm":
		return operator{gemm, 2, 3}
	case "ai.onnx.ml.LinearRegressor":
		return operator{linearRegressor, 1, 1}
	case "MaxPool":
		return operator{maxPool, 1, 1}
	case "Conv":
		return operator{convolve, 2, 3}
	case "AveragePool":
		return operator{averagePool, 1, 1}
	case "GlobalAveragePool":
		return operator{globalAveragePool, 1, 1}
	case "ReduceSum", "ReduceMean", "ReduceL2", "ReduceProd":
		return operator{reduce, 1, 2}

	case "Relu", "LeakyRelu", "Abs", "Neg", "Tanh", "Sigmoid", "Softplus", "Elu", "Selu", "Celu", "Gelu", "Swish":
		return operator{activation, 1, 1}
	case "PRelu":
		return operator{parametricReLU, 2, 2}
	case "Clip":
		return operator{clip, 1, 3}
	case "HardSigmoid":
		return operator{hardSigmoid, 1, 1}
	}
	if functionOfConstants(name) != nil {
		return operator{function, 1, 1}
	}
	return operator{}
}
