package onnx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/reins/reins/ren/network/internal/array"
	"github.com/reins/reins/ren/network/internal/onnx/schema"
)

type dataType = schema.TensorProto_DataType

// numberOf returns the zero Number for a type that is not supported.
func numberOf(kind dataType) array.Number {
	switch kind {
	case schema.TensorProto_DOUBLE:
		return array.Number{Kind: 'f', Size: 8}
	case schema.TensorProto_FLOAT:
		return array.Number{Kind: 'f', Size: 4}
	case schema.TensorProto_FLOAT16:
		return array.Number{Kind: 'f', Size: 2}
	case schema.TensorProto_BFLOAT16:
		return array.Number{Kind: 'g', Size: 2}
	case schema.TensorProto_INT64:
		return array.Number{Kind: 'i', Size: 8}
	case schema.TensorProto_INT32:
		return array.Number{Kind: 'i', Size: 4}
	case schema.TensorProto_INT8:
		return array.Number{Kind: 'i', Size: 1}
	case schema.TensorProto_UINT8, schema.TensorProto_BOOL:
		return array.Number{Kind: 'u', Size: 1}
	}
	return array.Number{}
}

var errIntegers = errors.New("it computes with the input in whole numbers, which have no slope")

// rounded finishes the result of arithmetic. A constant is rounded to its type, as
// a runtime does, while a signal is taken as exact.
func (t *tracer) rounded(v *value) *value {
	number := numberOf(v.kind)
	if v.layer != nil && !number.IsFloat() {
		fractional := func(e entry) bool { return e.scale != math.Trunc(e.scale) || e.bias != math.Trunc(e.bias) }
		if v.layer != t.batchSize || number.Size < 4 || slices.ContainsFunc(v.entries, fractional) {
			return &value{frame: v.frame, kind: v.kind, unknown: t.mismatch(v.layer, nil, errIntegers)}
		}
	}
	v = v.settled()
	for k, x := range v.numbers {
		if v.kind == schema.TensorProto_BOOL {
			x = truth(x != 0)
		}
		v.numbers[k] = number.Round(x)
	}
	return v
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *Model) readTensor(source *schema.TensorProto) (*value, error) {
	kind, shape := dataType(source.GetDataType()), toInts(widen(source.GetDims()))
	number := numberOf(kind)
	n, err := array.Count(shape...)
	if err != nil {
		return nil, err
	}
	if number.Size == 0 || source.GetSegment() != nil {
		return nil, fmt.Errorf("its type %v is not supported", kind)
	}
	data := source.GetRawData()
	if source.GetDataLocation() == schema.TensorProto_EXTERNAL {
		if data, err = m.readExternal(source.GetExternalData(), n*number.Size); err != nil {
			return nil, err
		}
	}
	v := &value{frame: fixed(shape...), kind: kind}
	if data != nil {
		decoded, err := number.Decode(data, binary.LittleEndian, shape, m.budget)
		v.numbers = decoded.Values
		return v, err
	}
	v.numbers = listedNumbers(source)
	if len(v.numbers) != n {
		return nil, fmt.Errorf("%w: %d numbers do not fill the shape %v", array.ErrDamaged, len(v.numbers), shape)
	}
	return v, m.budget.Store(n)
}

// listedNumbers returns the numbers in the list that belongs to a tensor's type.
func listedNumbers(source *schema.TensorProto) []float64 {
	kind := dataType(source.GetDataType())
	switch kind {
	case schema.TensorProto_DOUBLE:
		return source.GetDoubleData()
	case schema.TensorProto_FLOAT:
		return widen(source.GetFloatData())
	case schema.TensorProto_INT64:
		return widen(source.GetInt64Data())
	}
	number := numberOf(kind)
	fromBits, numbers := number.FromBits(), make([]float64, len(source.GetInt32Data()))
	for k, bits := range source.GetInt32Data() {
		numbers[k] = fromBits(uint64(bits) & (1<<(8*number.Size) - 1))
	}
	return numbers
}

// readExternal reads size bytes from a file, which may not lie outside the model's folder.
func (m *Model) readExternal(entries []*schema.StringStringEntryProto, size int) ([]byte, error) {
	place := map[string]string{"offset": "0", "length": strconv.Itoa(size)}
	for _, entry := range entries {
		place[entry.GetKey()] = entry.GetValue()
	}
	offset, err := strconv.ParseInt(place["offset"], 10, 64)
	if err != nil || offset < 0 || offset > math.MaxInt64/2 || place["length"] != strconv.Itoa(size) {
		return nil, array.ErrDamaged
	}
	name := path.Clean(place["location"])
	root, err := os.OpenRoot(m.folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("its data is in %q, which must be a file in the model's folder", name)
	}
	if !m.external[name] {
		m.external[name] = true
		m.budget.AddFile(info.Size())
	}
	f, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return m.budget.ReadAll(io.NewSectionReader(f, offset, int64(size)))
}

func constantNode(n *node) (*value, error) {
	if len(n.source.GetAttribute()) != 1 {
		return nil, errors.New("it must have one value")
	}
	v := &value{frame: fixed(), kind: schema.TensorProto_FLOAT}
	switch name := n.source.GetAttribute()[0].GetName(); name {
	case "value_float":
		v.numbers = []float64{n.float(name, 0)}
	case "value_floats":
		v.numbers = n.floats(name)
		v.frame = fixed(len(v.numbers))
	case "value_int":
		v.kind, v.numbers = schema.TensorProto_INT64, []float64{float64(n.attribute(name, schema.AttributeProto_INT).GetI())}
	case "value_ints":
		v.kind, v.numbers = schema.TensorProto_INT64, widen(n.attribute(name, schema.AttributeProto_INTS).GetInts())
		v.frame = fixed(len(v.numbers))
	case "value":
		return n.readTensor(n.attribute(name, schema.AttributeProto_TENSOR).GetT())
	}
	return v, nil
}

func constantOfShape(n *node) (*value, error) {
	filling := &value{frame: fixed(), kind: schema.TensorProto_FLOAT, numbers: []float64{0}}
	f, err := n.frameIn(n.inputs[0])
	if a := n.attribute("value", schema.AttributeProto_TENSOR); a != nil && err == nil {
		filling, err = n.readTensor(a.GetT())
	}
	if err != nil {
		return nil, err
	}
	if filling.size() != 1 {
		return nil, errors.New("its value must be one number")
	}
	return n.pick(filling, f, func() []int { return make([]int, f.size()) })
}

// countUp is the operator Range.
func countUp(n *node) (*value, error) {
	start, limit, step := n.scalar(0, 0), n.scalar(1, 0), n.scalar(2, 1)
	length := math.Ceil((limit - start) / step)
	if n.err != nil || math.IsNaN(length) {
		return nil, errors.New("its step is not valid")
	}
	v, err := n.allocate(fixed(max(clamped(length), 0)), n.inputs[0])
	if err != nil {
		return nil, err
	}
	for k := range v.numbers {
		v.numbers[k] = start + float64(k)*step
	}
	return n.rounded(v), nil
}

// shapeOf is the operator Shape.
func shapeOf(n *node) (*value, error) {
	x := n.inputs[0]
	within := func(axis int) int {
		if axis < 0 {
			axis += x.rank()
		}
		return min(max(axis, 0), x.rank())
	}
	v := &value{kind: schema.TensorProto_INT64, layer: n.batchSize}
	start, end := within(n.integer("start", 0)), within(n.integer("end", endless))
	for axis := start; axis < end; axis++ {
		if length := float64(x.shape[axis]); axis == x.batch {
			v.entries = append(v.entries, entry{scale: length})
		} else {
			v.entries = append(v.entries, entry{bias: length})
		}
	}
	v.frame = fixed(len(v.entries))
	return v.settled(), nil
}

// frameIn reads a list of lengths, of which one may be a multiple of the batch size.
func (t *tracer) frameIn(list *value) (frame, error) {
	if list.unknown != nil {
		return frame{}, list.unknown
	}
	if list.rank() != 1 || list.batch != noBatch || list.kind != schema.TensorProto_INT64 || list.layer != nil && list.layer != t.batchSize {
		return frame{}, errors.New("its shape must be a list of whole numbers that do not depend on the input")
	}
	f := fixed()
	for axis := range list.size() {
		e := list.at(axis)
		if math.IsNaN(e.bias) {
			return frame{}, errors.New("its shape is not a number")
		}
		if e.varies() {
			if e.row != nil || e.bias != 0 || e.scale < 1 || f.batch != noBatch {
				return frame{}, errMixesSamples
			}
			f.batch = axis
		}
		f.shape = append(f.shape, clamped(e.scale+e.bias))
	}
	return f, nil
}

func cast(n *node) (*value, error) {
	x, to := n.inputs[0], dataType(n.integer("to", 0))
	if like := n.input(1); like != nil {
		to = like.kind
	}
	n.ignore("saturate", "round_mode") // for floats of 8 bits
	if numberOf(to).Size == 0 {
		return nil, fmt.Errorf("the type %v is not supported", to)
	}
	if to == x.kind {
		return x, nil
	}
	v := x.as(to)
	v.numbers = slices.Clone(x.numbers)
	if err := n.budget.Store(len(v.numbers)); err != nil {
		return nil, err
	}
	return n.rounded(v), nil
}

var errTraining = errors.New("it is in training mode: export the model for inference")

func dropout(n *node) (*value, error) {
	n.ignore("ratio", "seed")
	if n.scalar(2, 0) != 0 || n.opset < 7 && !n.flag("is_test", false) {
		return nil, errTraining
	}
	return n.inputs[0], nil
}
