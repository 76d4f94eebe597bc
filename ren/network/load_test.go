package network

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/network/internal/array"
)

func TestFilesComputeWhatTheirWritersDo(t *testing.T) {
	var cases map[string]struct {
		X []float64 `json:"x"`
		Y []float64 `json:"y"`
	}
	if err := files.Decode("testdata/expected.json", &cases); err != nil {
		t.Fatal(err)
	}
	for name, c := range cases {
		path := filepath.Join("testdata", name)
		n, err := Load(path)
		if want := slices.Contains([]string{"torch.npz", "keras.npz", "numbered.mat"}, name); errors.Is(err, ErrNoActivation) != want {
			t.Errorf("%s: with no activation given, the error is %v", name, err)
		} else if want {
			n, err = loadReLU(t, path)
		}
		if err != nil {
			t.Error(err)
			continue
		}
		text, err := json.Marshal(n)
		var again Network
		if err != nil || json.Unmarshal(text, &again) != nil {
			t.Fatalf("%s does not pass through JSON: %s", name, text)
		}
		if y := n.Apply(c.X); !floats.EqualApprox(y, c.Y, 1e-5) || !floats.Equal(y, again.Apply(c.X)) {
			t.Errorf("%s gives %v, and through JSON %v; want %v", name, y, again.Apply(c.X), c.Y)
		}
	}
}

func TestCorpusNetworksHaveTheirPublishedShapes(t *testing.T) {
	corpus := os.Getenv("REINS_CORPUS")
	if corpus == "" {
		t.Skip("REINS_CORPUS is not set")
	}
	for name, want := range map[string]string{
		"arch/controller_single_pendulum.onnx":  "2-25-25-1 relu",
		"arch/controller_5_20.onnx":             "5-20×5-1 relu",
		"arch/controllerTora.onnx":              "4-100-100-100-1 relu, also on the output",
		"arch/cartpole_model.onnx":              "4-64-64-1 tanh, also on the output",
		"arch/attitude_control_3_64_torch.onnx": "6-64-64-64-3 sigmoid",
		"eclipse/lyr2n80test1.npz":              "4-80-1 relu",
		"lipsdp/mnist_weights.mat":              "784-50-10 relu",
		"lipsdp/random_weights.mat":             "2-10-30-20-2 relu",
		"timing/net_10-100-100-10.json":         "10-100-100-10 relu",
		"yin/vehicle_tanh":                      "4-32-32-1 relu",
	} {
		path := filepath.Join(corpus, "networks", name)
		n, err := Load(path)
		if errors.Is(err, ErrNoActivation) {
			n, err = loadReLU(t, path)
		}
		if err != nil || n.String() != want {
			t.Errorf("%s is %v, %v; want %s", name, n, err, want)
		}
	}
}

func loadReLU(t *testing.T, path string) (*Network, error) {
	n, _, err := Read(t.Context(), path, Options{Activation: &Activation{Kind: ReLU}})
	return n, err
}

func write(t *testing.T, folder, name, content string) string {
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// requireRefusal requires an error that begins with the path and has the wanted text.
func requireRefusal(t *testing.T, name, content, want string) {
	t.Helper()
	path := write(t, t.TempDir(), name, content)
	if n, err := loadReLU(t, path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, %v; want the path and %s", name, n, err, want)
	}
}

func zipped(t *testing.T, content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := w.Write([]byte(content)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"a.npz", "text", "not an NPZ file"},
		{"a.mat", "MATLAB 7.3 MAT-file" + strings.Repeat(" ", 200), "-v7"},
		{"a.pt", "", "ONNX"},
		{"a.json", `{"W": [[[1, 2]], [[1, 2]]]}`, "layer 2 takes 2 inputs"},
		{"a.json", `{"W": [[[1]]], "bias": [[1]]}`, "bias"},
		{"a.json", `{"W": [[]]}`, "no weights"},
		{"a.json", `{"version": 4, "W": [[[1]]]}`, "version 4"},
		{"a.json", `{"activation": "relu", "W": [[[1]], [[1]]], "passed": [1, 0]}`, "cannot pass"},
		{"a.json", `{"version": 2, "W": [[[1]]], "diagonal": [2]}`, "diagonal"},
		{"a.yaml", "{version: 2, W: [[[1]]], diagonal: [1], activations: [{type: householder, h: [1]}]}", "entrywise"},
		{"a.yaml", "activation: mish\nW: [[[1]], [[1]]]", "mish"},
		{"a.yaml", "activation: tanh\nW: [[[1]], [[1]]]", "names its own"},
		{"a.json.gz", zipped(t, strings.Repeat(" ", 40<<20)), "uncompressed"},
	} {
		requireRefusal(t, c.name, c.content, c.want)
	}
}

func TestReadingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Read(ctx, "testdata/conv.onnx", Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFolderOfCSVFilesInAnySpelling(t *testing.T) {
	for _, c := range [][3]string{
		{"0.5,1\n-2,3\n", "0\n1.5\n", "1,10"},
		{"\ufeff0,5;1\r\n-2;3;\r\n\r\n", "0,0\r\n1,5\r\n", "1;10"},
		{"# W1; trained\n 0.5  1\n-2 3", "0 1.5", "1 10"},
		{"% a;b\n0.5,1\n-2,3", "0,1.5", "1, 10"},
		{"0,5\t1\n-2\t3", "0\n1,5", "1\t10"},
		{`"0.5","1"` + "\r-2,3", "0\r1.5", "1,10"},
	} {
		folder := t.TempDir()
		for name, content := range map[string]string{"W1.csv": c[0], "b1.CSV": c[1], "W2.csv": c[2], "notes.txt": "x"} {
			write(t, folder, name, content)
		}
		n, err := loadReLU(t, folder)
		if err != nil || n.Apply([]float64{1, 1})[0] != 26.5 {
			t.Errorf("%q: read %v, %v", c, n, err)
		}
	}
	for content, want := range map[string]string{
		"0,1\n0.5,2.5": "pandas", "a,b\n1,2": "not a number", "1,2\n3,4\n5": "line 3", "1,,2\n1,2,3": "not a number", "1.000;2,5": "decimal marks", "": "no numbers",
		"#DIV/0!,2\n3,4": "not a number",
	} {
		folder := t.TempDir()
		write(t, folder, "W1.csv", content)
		if _, err := Load(folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestNoDamagedByteCausesAPanic(t *testing.T) {
	for name, read := range map[string]func([]byte) (*Network, error){
		"dense.onnx": readTestONNX, "conv.onnx": readTestONNX, "column.onnx": readTestONNX, "clip.onnx": readTestONNX,
		"numbered.mat": readTestMAT,
	} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		for i, b := range data {
			for _, data[i] = range []byte{0, b + 1, b - 1, b ^ 0x80, b} {
				requireUsable(t, read, data)
			}
		}
	}
}

func testReader() *reader {
	return &reader{Options: Options{Activation: &Activation{Kind: ReLU}}, budget: array.NewBudget(context.Background(), 0)}
}

func readTestONNX(data []byte) (*Network, error) { return testReader().readONNX(data, "testdata") }
func readTestMAT(data []byte) (*Network, error)  { return testReader().readMAT(data) }

// requireUsable requires that whatever is read as valid can be run.
func requireUsable(t *testing.T, read func([]byte) (*Network, error), data []byte) {
	n, err := read(data)
	if err != nil || n.Validate() != nil {
		return
	}
	if inputs, outputs := n.Dims(); len(n.Apply(make([]float64, inputs))) != outputs {
		t.Errorf("%v does not give %d outputs", n, outputs)
	}
}

func fuzzReader(f *testing.F, pattern string, read func([]byte) (*Network, error)) {
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireUsable(t, read, data) })
}

func FuzzONNX(f *testing.F) { fuzzReader(f, "*.onnx", readTestONNX) }

func FuzzMAT(f *testing.F) { fuzzReader(f, "*.mat", readTestMAT) }

func FuzzDocument(f *testing.F) { fuzzReader(f, "version*.json", testReader().readDocument) }

// FuzzNPY goes past the archive, whose checksums would stop most changes.
func FuzzNPY(f *testing.F) {
	f.Add([]byte("\x93NUMPY\x01\x00\x38\x00{'descr': '<i2', 'fortran_order': True, 'shape': (2, 1)}abcd"))
	fuzzReader(f, "none", func(data []byte) (*Network, error) {
		var a archive
		if err := a.addNPY("W1", data, testReader().budget); err != nil {
			return nil, err
		}
		return a.network(nil)
	})
}
