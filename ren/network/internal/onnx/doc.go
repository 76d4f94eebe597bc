// Package onnx reduces an ONNX model to a chain of layers, or says why it cannot.
//
// It evaluates the chosen output, and so only the nodes that this needs. Each
// tensor is a [value] of one of three sorts. A constant has numbers. A signal is
// an affine function of the outputs of a layer: affine operators are multiplied
// into it, and an activation closes a new layer. Anything else is unknown but for
// its shape, which is an error only if its content reaches the output.
//
// Skip connections and parallel branches fit the chain because a layer can pass
// outputs on unchanged; see [tracer.together].
//
// An axis is taken as a batch only if every operator is seen to treat each sample
// alone and alike; see [frame]. Otherwise a model of fixed shape is read as one
// function of its whole input, and a model with an axis of free length is refused.
//
// Activations that exporters spell out in several nodes, such as SiLU and GELU,
// are recognised by algebra and not by the order of the nodes; see [formula].
//
// Nothing in a node is ignored: an attribute or input that its operator does not
// read is an error.
package onnx
