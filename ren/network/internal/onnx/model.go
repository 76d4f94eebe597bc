package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network/internal/array"
	"github.com/reins/reins/ren/network/internal/onnx/schema"
)

// Layer is the map x ↦ σ(Wx + B).
type Layer struct {
	W          mat.Matrix
	B          []float64
	Activation ren.Activation
	Passed     int // the last outputs, which skip σ
}

// Model is a decoded file.
type Model struct {
	graph     *schema.GraphProto
	opset     int             // the version of the standard operators
	functions map[string]bool // the names of the model's own

	folder   string
	external map[string]bool // the files of weights that the budget has counted
	budget   *array.Budget
}

// Decode decodes a model whose external weights, if any, are under folder.
func Decode(data []byte, folder string, budget *array.Budget) (*Model, error) {
	var file schema.ModelProto
	left := maxMessages
	if !withinCount(data, file.ProtoReflect().Descriptor(), &left, 0) {
		return nil, fmt.Errorf("the model has more than the limit of %d parts, or of %d levels", maxMessages, maxNesting)
	}
	decoder := proto.UnmarshalOptions{DiscardUnknown: true}
	if err := decoder.Unmarshal(data, &file); err != nil || file.GetGraph() == nil {
		return nil, errors.New("not an ONNX model, or one that is cut short")
	}
	m := &Model{graph: file.GetGraph(), functions: map[string]bool{}, folder: folder, external: map[string]bool{}, budget: budget}
	for _, f := range file.GetFunctions() {
		m.functions[f.GetName()] = true
	}
	for _, set := range file.GetOpsetImport() {
		if !isStandard(set.GetDomain()) {
			continue
		}
		if m.opset != 0 && m.opset != int(set.GetVersion()) {
			return nil, errors.New("the model states two versions of its operators")
		}
		m.opset = int(set.GetVersion())
	}
	if len(m.graph.GetOutput()) == 0 {
		return nil, errors.New("the model has no output")
	}
	return m, nil
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

const maxMessages, maxNesting = 500_000, 64

// withinCount reports whether data has no more messages than are left. It guards
// the decoder, which makes hundreds of bytes of each two that an empty message takes.
func withinCount(data []byte, message protoreflect.MessageDescriptor, left *int, depth int) bool {
	for len(data) > 0 && *left >= 0 && depth < maxNesting {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			return true // for the decoder to report
		}
		if field := message.Fields().ByNumber(number); field != nil && wireType == protowire.BytesType {
			*left--
			content, _ := protowire.ConsumeBytes(data[protowire.SizeTag(number):size])
			if field.Message() != nil && !withinCount(content, field.Message(), left, depth+1) {
				return false
			}
		}
		data = data[size:]
	}
	return len(data) == 0
}

// Outputs returns the names of the outputs, of which there is at least one.
func (m *Model) Outputs() (names []string) {
	for _, output := range m.graph.GetOutput() {
		names = append(names, output.GetName())
	}
	return names
}

// ExternalFiles returns the paths of the files of weights that have been read.
func (m *Model) ExternalFiles() (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(m.external)) {
		paths = append(paths, filepath.Join(m.folder, name))
	}
	return paths
}

// Layers returns the layers that compute the named tensor. Several inputs are
// joined into one vector, in their order.
func (m *Model) Layers(output string) ([]Layer, error) {
	inputs, err := m.inputs()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(inputs, func(in input) bool { return in.batch != noBatch }) {
		layers, err := m.trace(inputs, output, 0)
		var only onlyBatchError
		if !errors.As(err, &only) {
			return layers, err
		}
		for k, in := range inputs {
			inputs[k].frame = in.whole(int(only))
		}
	}
	if batched, samples := asBatch(inputs); samples > 1 {
		layers, err := m.trace(batched, output, samples)
		if !errors.Is(err, errMixesSamples) {
			return layers, err
		}
	}
	return m.trace(inputs, output, 1)
}

// input is an input of the model that has no stored value.
type input struct {
	frame
	name string
	kind dataType
}

func (m *Model) inputs() (inputs []input, err error) {
	stored := map[string]bool{}
	for _, t := range m.graph.GetInitializer() {
		stored[t.GetName()] = true
	}
	for _, info := range m.graph.GetInput() {
		if stored[info.GetName()] {
			continue
		}
		tensor := info.GetType().GetTensorType()
		in := input{frame{batch: noBatch}, info.GetName(), dataType(tensor.GetElemType())}
		if tensor.GetShape() == nil {
			return nil, fmt.Errorf("the input %q states no shape", in.name)
		}
		for axis, dim := range tensor.GetShape().GetDim() {
			if dim.GetDimValue() <= 0 {
				if in.batch != noBatch {
					return nil, fmt.Errorf("the input %q needs a fixed length on every axis but the batch", in.name)
				}
				in.batch = axis
			}
			in.shape = append(in.shape, int(max(dim.GetDimValue(), 1)))
		}
		if _, err := array.Count(in.shape...); err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	free := func(in input) bool { return in.batch != noBatch }
	if slices.ContainsFunc(inputs, free) && slices.ContainsFunc(inputs, func(in input) bool { return !free(in) }) {
		return nil, errors.New("some inputs have an axis of free length and others have none: export the model with fixed shapes")
	}
	return inputs, nil
}

// asBatch takes the first axis of fixed inputs as a batch, and returns its length,
// or 0 if it cannot be one.
func asBatch(inputs []input) (batched []input, samples int) {
	for _, in := range inputs {
		if len(in.shape) < 2 || in.shape[0] != inputs[0].shape[0] {
			return nil, 0
		}
		samples = in.shape[0]
		in.frame = frame{slices.Concat([]int{1}, in.shape[1:]), 0}
		batched = append(batched, in)
	}
	return batched, samples
}

// trace evaluates the output for a batch of so many samples, or of any number if that is 0.
func (m *Model) trace(inputs []input, output string, samples int) ([]Layer, error) {
	t := &tracer{Model: m, samples: samples, input: &layer{}, batchSize: &layer{width: 1}}
	s, err := newScope(t, m.graph, nil)
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if _, err := array.Count(in.shape...); err != nil || t.input.width+in.size() > array.MaxWidth {
			return nil, array.ErrTooLarge
		}
		x := &value{frame: in.frame, kind: in.kind, layer: t.input, entries: outputsFrom(t.input.width, in.size())}
		t.input.width += in.size()
		if err := s.define(in.name, &definition{value: x}); err != nil {
			return nil, err
		}
	}
	if s.definitions[output] == nil {
		return nil, fmt.Errorf("the model has no tensor %q; its outputs are %q", output, m.Outputs())
	}
	y, err := s.evaluate(output)
	if err != nil {
		return nil, err
	}
	if y.layer == nil || y.layer.first() != t.input {
		return nil, cmp.Or(y.unknown, fmt.Errorf("the output %q does not depend on the input", output))
	}
	return t.layers(y)
}
