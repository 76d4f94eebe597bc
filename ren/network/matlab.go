package network

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// Types of the elements of a level 5 MAT file, and classes of its arrays.
const (
	matMatrix     = 14
	matCompressed = 15

	classCell   = 1
	classChar   = 4
	classDouble = 6 // the first numeric class
	classUint64 = 15
	flagComplex = 1 << 11
)

// matNumberType returns the zero type for an element that holds no numbers.
func matNumberType(element uint32) numberType {
	return map[uint32]numberType{
		1: {'i', 1}, 2: {'u', 1}, 3: {'i', 2}, 4: {'u', 2}, 5: {'i', 4}, 6: {'u', 4},
		7: {'f', 4}, 9: {'f', 8}, 12: {'i', 8}, 13: {'u', 8},
	}[element]
}

// matReader walks a sequence of elements.
type matReader struct {
	order binary.ByteOrder
	rest  []byte
	err   error
}

// next returns the type and content of the next element, or sets r.err.
func (r *matReader) next() (element uint32, content []byte) {
	if len(r.rest) < 8 {
		r.rest, r.err = nil, errTruncated
		return 0, nil
	}
	element = r.order.Uint32(r.rest)
	start, size := 8, int(r.order.Uint32(r.rest[4:]))
	if element>>16 != 0 { // up to four bytes share the tag
		element, start, size = element&0xffff, 4, int(element>>16)
	}
	end := start + size
	if end > len(r.rest) {
		r.rest, r.err = nil, errTruncated
		return 0, nil
	}
	content = r.rest[start:end]
	if element != matCompressed {
		end = min((end+7)&^7, len(r.rest))
	}
	r.rest = r.rest[end:]
	return element, content
}

// readMAT reads the formats that MATLAB calls -v6 and -v7, and SciPy calls 5.
func readMAT(data []byte) (*Network, error) {
	const headerSize = 128
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte("MATLAB 5.0")) {
		return nil, errors.New("not a MAT file of version 6 or 7: save it with save(file, '-v7')")
	}
	r := matReader{order: binary.LittleEndian, rest: data[headerSize:]}
	if data[headerSize-2] == 'M' {
		r.order = binary.BigEndian
	}
	var a archive
	for budget := byteBudget(maxBytes); len(r.rest) > 0; {
		element, content := r.next()
		if element == matCompressed {
			inflated, err := inflate(content, &budget)
			if err != nil {
				return nil, err
			}
			inner := matReader{order: r.order, rest: inflated}
			element, content = inner.next()
		}
		if element != matMatrix {
			return nil, errTruncated
		}
		if err := a.addMatrix("", matReader{order: r.order, rest: content}); err != nil {
			return nil, err
		}
	}
	return a.network()
}

func inflate(content []byte, budget *byteBudget) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, errTruncated
	}
	inflated, err := budget.readAll(r)
	if err != nil && !errors.Is(err, errTooManyBytes) {
		return nil, errTruncated
	}
	return inflated, err
}

// addMatrix adds a variable or, if cell names it, one entry of a cell array.
func (a *archive) addMatrix(cell string, r matReader) error {
	_, flags := r.next()
	_, dimensions := r.next()
	_, ownName := r.next()
	if r.err != nil || len(flags) < 4 {
		return errTruncated
	}
	name, class := cell+string(ownName), r.order.Uint32(flags)&(flagComplex|0xff)
	if class == classCell && cell == "" {
		for k := 1; len(r.rest) > 0; k++ {
			_, content := r.next()
			if err := a.addMatrix(fmt.Sprintf("%s{%d}", name, k), matReader{order: r.order, rest: content}); err != nil {
				return err
			}
		}
		return nil
	}
	shape := make([]int, len(dimensions)/4)
	for axis := range shape {
		shape[axis] = int(r.order.Uint32(dimensions[4*axis:]))
	}
	if err := a.addValue(name, class, shape, r); err != nil {
		return fmt.Errorf("variable %q: %w", name, err)
	}
	return nil
}

func (a *archive) addValue(name string, class uint32, shape []int, r matReader) error {
	element, content := r.next()
	switch {
	case class != classChar && (class < classDouble || class > classUint64):
		return errors.New("only full real matrices, and cell arrays of them, are read")
	case r.err != nil:
		return r.err
	case class == classChar:
		return a.addText(name, strings.ReplaceAll(string(content), "\x00", ""))
	}
	t, err := matNumberType(element).decode(content, r.order, shape)
	if err != nil {
		return err
	}
	return a.add(name, fromColumns(t))
}
