package network

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// readNPZ reads what numpy.savez and savez_compressed write. Every length is
// checked against the data before anything is allocated, and nothing is unpickled.
func readNPZ(data []byte) (*Network, error) {
	zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("not an NPZ file: %w", err)
	}
	a, budget := archive{ordered: true}, byteBudget(maxBytes)
	for _, f := range zipped.File {
		name := strings.TrimSuffix(f.Name, ".npy")
		content, err := unzip(f, &budget)
		if err == nil {
			err = a.addNPY(name, content)
		}
		if err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
	}
	return a.network()
}

func unzip(f *zip.File, budget *byteBudget) ([]byte, error) {
	if f.UncompressedSize64 > uint64(*budget) {
		return nil, errTooManyBytes
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return budget.readAll(r)
}

// addNPY reads one array. Its header is a line of Python, such as
//
//	{'descr': '<f8', 'fortran_order': False, 'shape': (80, 4), }
func (a *archive) addNPY(name string, content []byte) error {
	const magic = "\x93NUMPY"
	if len(content) < 12 || !bytes.HasPrefix(content, []byte(magic)) {
		return errors.New("it is not in NumPy's format")
	}
	start, length := 10, int(binary.LittleEndian.Uint16(content[8:]))
	if version := content[len(magic)]; version > 1 {
		start, length = 12, int(binary.LittleEndian.Uint32(content[8:]))
	}
	if start+length > len(content) {
		return errTruncated
	}
	header, data := strings.ReplaceAll(string(content[start:start+length]), " ", ""), content[start+length:]
	between := func(before, after string) string {
		_, rest, _ := strings.Cut(header, before)
		value, _, _ := strings.Cut(rest, after)
		return value
	}
	var shape []int
	for field := range strings.FieldsFuncSeq(between("'shape':(", ")"), func(r rune) bool { return r == ',' || r == 'L' }) {
		size, err := strconv.Atoi(field)
		if err != nil {
			return errTruncated
		}
		shape = append(shape, size)
	}
	descr := between("'descr':'", "'")
	switch {
	case descr == "|O":
		return errors.New("it is a pickled list: save each matrix under a name of its own, as in savez(file, W1=..., W2=...)")
	case len(descr) < 3:
		return errNotReal
	case descr[1] == 'U' || descr[1] == 'S':
		return a.addText(name, strings.ReplaceAll(string(data), "\x00", ""))
	}
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	size, _ := strconv.Atoi(descr[2:])
	t, err := numberType{descr[1], size}.decode(data, order, shape)
	if err != nil {
		return err
	}
	if between("'fortran_order':", ",") == "True" {
		t = fromColumns(t)
	}
	return a.add(name, t)
}
