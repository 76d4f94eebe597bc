package network

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/internal/files"
)

// Limits on what [Load] reads.
const (
	MaxWeights = 1 << 26 // in all layers, a convolution counting as a dense matrix
	MaxWidth   = 1 << 20 // of the input and of each layer
	maxBytes   = 1 << 30 // of a file, and of its content when decompressed
)

var (
	errTooManyWeights = fmt.Errorf("the network has more than the limit of %d weights, or of %d neurons in a layer", MaxWeights, MaxWidth)
	errTooManyBytes   = fmt.Errorf("the content is larger than the limit of %d MiB", maxBytes>>20)
	errTruncated      = errors.New("the file is damaged or cut short")
	errNotReal        = errors.New("it is not an array of real numbers")
)

// Load reads a network by the ending of its name: .onnx, .npz, .mat, and .json or
// .yaml; or from a folder with a CSV file for each matrix and bias. If the file
// names no activation, it sets [Network.AssumedReLU].
func Load(path string) (*Network, error) {
	n, err := load(path)
	if err == nil {
		err = n.Validate()
	}
	if err != nil {
		return nil, files.Named(path, err)
	}
	return n, nil
}

func load(path string) (*Network, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return readFolder(path)
	case info.Size() > maxBytes:
		return nil, errTooManyBytes
	}
	read := readDocument
	switch ending := strings.ToLower(filepath.Ext(path)); ending {
	case ".onnx":
		read = func(data []byte) (*Network, error) { return readONNX(data, filepath.Dir(path)) }
	case ".npz":
		read = readNPZ
	case ".mat":
		read = readMAT
	case ".csv":
		return nil, errors.New("a CSV file holds one matrix: give the folder that has W1.csv, W2.csv and so on")
	case ".pt", ".pth", ".h5", ".keras", ".pb", ".safetensors", ".pkl", ".nnet":
		return nil, fmt.Errorf("%s files are not read: export the network as ONNX", ending)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	budget := byteBudget(maxBytes)
	data, err := budget.readAll(f)
	if err != nil {
		return nil, err
	}
	return read(data)
}

// byteBudget is how much more may be read or decompressed.
type byteBudget int64

func (b *byteBudget) readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(*b)+1))
	if *b -= byteBudget(len(data)); *b < 0 {
		return nil, errTooManyBytes
	}
	return data, err
}
