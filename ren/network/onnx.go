package network

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// onnxGraph follows one signal from a model's input to its output. Whatever else
// a node reads must be a constant.
type onnxGraph struct {
	folder    string
	constants map[string]tensor
	numbers   int    // in the constants
	current   string // the name of the signal
	signal    signal
}

// onnxNode is an operator with its arguments.
type onnxNode struct {
	operator   string
	attributes map[string]message
	at         int      // which input is the signal, or -1
	inputs     []tensor // without values for the signal and for omitted ones
}

func readONNX(data []byte, folder string) (*Network, error) {
	var damage error
	graph := message{data, &damage}.get(modelGraph)
	if graph.data == nil {
		return nil, errors.New("not an ONNX model, or one that is cut short")
	}
	g := onnxGraph{folder: folder, constants: make(map[string]tensor)}
	n, err := g.read(graph)
	if damage != nil {
		return nil, damage
	}
	return n, err
}

func (g *onnxGraph) read(graph message) (*Network, error) {
	nodes := graph.all(graphNode)
	if err := checkOperators(nodes); err != nil {
		return nil, err
	}
	for _, m := range graph.all(graphInitializer) {
		t, err := readTensor(m, g.folder)
		if err == nil {
			err = g.define(m.text(tensorName), t)
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", m.text(tensorName), err)
		}
	}
	if err := g.start(graph.all(graphInput)); err != nil {
		return nil, err
	}
	for k, m := range nodes {
		if err := g.run(m); err != nil {
			name := cmp.Or(m.text(nodeName), fmt.Sprint(k+1))
			return nil, fmt.Errorf("%s node %q: %w", m.text(nodeOperator), name, err)
		}
	}
	if outputs := graph.all(graphOutput); len(outputs) != 1 || outputs[0].text(valueName) != g.current {
		return nil, errors.New("the model must have one output, that of its last node")
	}
	return g.signal.finish()
}

// checkOperators names every operator that is not supported.
func checkOperators(nodes []message) error {
	unsupported := make(map[string]bool)
	for _, m := range nodes {
		name := m.text(nodeOperator)
		if domain := m.text(nodeDomain); domain != "" && domain != "ai.onnx" {
			name = domain + "." + name
		}
		if signalOperator(name) == nil && layoutOperator(name) == nil && name != "Constant" {
			unsupported[name] = true
		}
	}
	if len(unsupported) > 0 {
		return fmt.Errorf("unsupported ONNX operators %q: a network is a chain of affine operators with Relu, LeakyRelu, Tanh, Sigmoid or Clip",
			slices.Sorted(maps.Keys(unsupported)))
	}
	return nil
}

func (g *onnxGraph) define(name string, t tensor) error {
	if g.numbers += len(t.values); g.numbers > 2*MaxWeights { // a transposed copy of each is fair
		return errTooManyWeights
	}
	g.constants[name] = t
	return nil
}

// start finds the input, and takes one sample of its batch.
func (g *onnxGraph) start(inputs []message) error {
	inputs = slices.DeleteFunc(inputs, func(m message) bool { return g.constants[m.text(valueName)].values != nil })
	if len(inputs) != 1 {
		return fmt.Errorf("the model must have one input, and has %d", len(inputs))
	}
	g.current = inputs[0].text(valueName)
	var shape []int
	for _, dim := range inputs[0].get(valueType, typeTensor, tensorTypeShape).all(shapeDim) {
		shape = append(shape, dim.integer(dimValue))
	}
	if len(shape) > 2 || len(shape) == 2 && (shape[0] <= 0 || shape[1] > 1) {
		shape[0] = 1
	}
	if len(shape) == 0 || slices.Min(shape) <= 0 {
		return fmt.Errorf("the input %q needs a fixed size on every axis but the batch", g.current)
	}
	return g.signal.reset(shape)
}

func (g *onnxGraph) run(m message) error {
	n := onnxNode{operator: m.text(nodeOperator), attributes: make(map[string]message), at: -1}
	for _, attribute := range m.all(nodeAttribute) {
		n.attributes[attribute.text(attributeName)] = attribute
	}
	for k, name := range m.texts(nodeInput) {
		t, constant := g.constants[name]
		switch {
		case constant || name == "":
		case name == g.current && n.at < 0:
			n.at = k
		default:
			return fmt.Errorf("its input %q is not a constant or the output of the node before: branches and skip connections are not supported", name)
		}
		n.inputs = append(n.inputs, t)
	}
	outputs := m.texts(nodeOutput)
	if len(outputs) == 0 {
		return errTruncated
	}
	if n.at < 0 {
		t, err := g.fold(n)
		return cmp.Or(err, g.define(outputs[0], t))
	}
	if n.at > 0 && !slices.Contains([]string{"Add", "Sub", "Mul", "MatMul"}, n.operator) || n.at > 1 {
		return errors.New("the signal must be its first input")
	}
	g.current = outputs[0]
	if operator := signalOperator(n.operator); operator != nil {
		return operator(&g.signal, n)
	}
	if operator := layoutOperator(n.operator); operator != nil {
		shape, places, err := operator(g.signal.shape, n)
		if err == nil {
			g.signal.rearrange(shape, places)
		}
		return err
	}
	return errTruncated // a Constant with an input
}

// fold evaluates a node that does not read the signal.
func (g *onnxGraph) fold(n onnxNode) (tensor, error) {
	if value, ok := n.attributes["value"]; ok && n.operator == "Constant" {
		return readTensor(value.get(attributeTensor), g.folder)
	}
	if value, ok := n.attributes["value_ints"]; ok && n.operator == "Constant" {
		var t tensor
		for _, i := range value.ints(attributeInts) {
			t.values = append(t.values, float64(i))
		}
		t.shape = []int{len(t.values)}
		return t, nil
	}
	if _, ok := n.attributes["value_float"]; ok && n.operator == "Constant" {
		return tensor{values: []float64{n.float("value_float", 0)}}, nil
	}
	operator, t := layoutOperator(n.operator), n.input(0)
	if operator == nil || t.values == nil {
		return t, errors.New("it computes with constants alone: export the model with constant folding")
	}
	shape, places, err := operator(t.shape, n)
	if places != nil {
		t.values = pick(t.values, places)
	}
	return tensor{shape, t.values}, err
}

// input returns a constant argument, which has no values if it is omitted.
func (n onnxNode) input(k int) tensor {
	if k >= len(n.inputs) {
		return tensor{}
	}
	return n.inputs[k]
}

func (n onnxNode) integer(name string, otherwise int) int {
	if attribute, ok := n.attributes[name]; ok {
		return attribute.integer(attributeInt)
	}
	return otherwise
}

func (n onnxNode) float(name string, otherwise float64) float64 {
	attribute, ok := n.attributes[name]
	if !ok {
		return otherwise
	}
	if t, err := (numberType{'f', 4}).decode(attribute.get(attributeFloat).data, binary.LittleEndian, nil); err == nil {
		return t.values[0]
	}
	return 0 // which some writers leave out
}

// ints returns a list that is an attribute in older operator sets, and the second
// input in newer ones.
func (n onnxNode) ints(name string) []int {
	if attribute, ok := n.attributes[name]; ok {
		return attribute.ints(attributeInts)
	}
	var ints []int
	if n.operator != "Conv" {
		for _, value := range n.input(1).values {
			ints = append(ints, int(value))
		}
	}
	return ints
}
