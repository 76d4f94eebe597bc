package network

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers in onnx.proto.
const (
	modelGraph = 7

	graphNode, graphInitializer, graphInput, graphOutput = 1, 5, 11, 12

	nodeInput, nodeOutput, nodeName, nodeOperator, nodeAttribute, nodeDomain = 1, 2, 3, 4, 5, 7

	attributeName, attributeFloat, attributeInt, attributeString = 1, 2, 3, 4
	attributeTensor, attributeInts                               = 5, 8

	tensorDims, tensorType, tensorFloats, tensorInt32s, tensorInt64s = 1, 2, 4, 5, 7
	tensorName, tensorRaw, tensorDoubles, tensorExternal             = 8, 9, 10, 13

	valueName, valueType, typeTensor, tensorTypeShape, shapeDim, dimValue = 1, 2, 1, 2, 1, 1

	entryKey, entryValue = 1, 2
)

// onnxNumberType returns the zero type for one that holds no real numbers.
func onnxNumberType(code int) numberType {
	return map[int]numberType{1: {'f', 4}, 6: {'i', 4}, 7: {'i', 8}, 10: {'f', 2}, 11: {'f', 8}, 16: {'g', 2}}[code]
}

// message is an encoded protocol buffer. Damage in it sets *err, and ends it.
type message struct {
	data []byte
	err  *error
}

// all returns the occurrences of a field, without their tags and lengths. So
// repeated numbers read the same whether or not they are packed.
func (m message) all(field protowire.Number) []message {
	var found []message
	for data := m.data; len(data) > 0; {
		number, wireType, n := protowire.ConsumeTag(data)
		size := -1
		if n > 0 {
			size = protowire.ConsumeFieldValue(number, wireType, data[n:])
		}
		if size < 0 {
			*m.err = errTruncated
			break
		}
		if value := data[n : n+size]; number == field {
			if wireType == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			found = append(found, message{value, m.err})
		}
		data = data[n+size:]
	}
	return found
}

// get follows a path of fields, and returns an empty message if one is absent.
func (m message) get(path ...protowire.Number) message {
	for _, field := range path {
		found := m.all(field)
		if len(found) == 0 {
			return message{nil, m.err}
		}
		m = found[len(found)-1]
	}
	return m
}

func (m message) text(field protowire.Number) string { return string(m.get(field).data) }

func (m message) texts(field protowire.Number) []string {
	var texts []string
	for _, value := range m.all(field) {
		texts = append(texts, string(value.data))
	}
	return texts
}

// joined returns the bytes of a repeated numeric field.
func (m message) joined(field protowire.Number) []byte {
	var data []byte
	for _, value := range m.all(field) {
		data = append(data, value.data...)
	}
	return data
}

func (m message) ints(field protowire.Number) []int {
	var ints []int
	for data := m.joined(field); len(data) > 0; {
		value, n := protowire.ConsumeVarint(data)
		if n < 0 {
			*m.err = errTruncated
			break
		}
		ints, data = append(ints, int(value)), data[n:]
	}
	return ints
}

// integer returns a field, or 0 if it is absent.
func (m message) integer(field protowire.Number) int {
	value, _ := protowire.ConsumeVarint(m.get(field).data)
	return int(value)
}

// readTensor decodes a TensorProto, whose data may be in a file under folder.
func readTensor(m message, folder string) (tensor, error) {
	shape, number := m.ints(tensorDims), onnxNumberType(m.integer(tensorType))
	n, err := count(shape...)
	if err != nil {
		return tensor{}, err
	}
	data := m.get(tensorRaw).data
	if entries := m.all(tensorExternal); entries != nil {
		if data, err = readExternal(entries, folder, n*number.size); err != nil {
			return tensor{}, err
		}
	}
	if data == nil {
		data = append(m.joined(tensorFloats), m.joined(tensorDoubles)...)
		for _, bits := range append(m.ints(tensorInt32s), m.ints(tensorInt64s)...) {
			data = binary.LittleEndian.AppendUint64(data, uint64(bits))[:len(data)+number.size]
		}
	}
	return number.decode(data, binary.LittleEndian, shape)
}

// readExternal reads size bytes from a file, which may not lie outside folder.
func readExternal(entries []message, folder string, size int) ([]byte, error) {
	place := map[string]string{"offset": "0"}
	for _, entry := range entries {
		place[entry.text(entryKey)] = entry.text(entryValue)
	}
	offset, err := strconv.ParseInt(place["offset"], 10, 64)
	if err != nil || offset < 0 || offset > math.MaxInt64/2 {
		return nil, errTruncated
	}
	f, err := os.OpenInRoot(folder, place["location"])
	if err != nil {
		return nil, fmt.Errorf("its data is in %q, which must be in the model's folder: %w", place["location"], errors.Unwrap(err))
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, offset, int64(size)))
}
