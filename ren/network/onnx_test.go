package network

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/network/internal/onnx/schema"
)

// model encodes a model from x to y. In its shape, 0 is a free length.
func model(t *testing.T, shape []int, parts ...string) string {
	dims := ""
	for _, length := range shape {
		dims += fmt.Sprintf("dim {dim_value: %d}", length)
	}
	text := fmt.Sprintf(`opset_import {version: 13} graph {input {name: "x" type {tensor_type {elem_type: 1 shape {%s}}}} output {name: "y"} %s}`, dims, strings.Join(parts, " "))
	var m schema.ModelProto
	if err := prototext.Unmarshal([]byte(text), &m); err != nil {
		t.Fatal(err)
	}
	data, err := proto.Marshal(&m)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// node writes "y = Add a b" as a node, with any further fields.
func node(line string, fields ...string) string {
	outputs, call, _ := strings.Cut(line, " = ")
	words := strings.Fields(call)
	text := fmt.Sprintf("op_type: %q", words[0])
	for _, input := range words[1:] {
		text += fmt.Sprintf(" input: %q", input)
	}
	for output := range strings.FieldsSeq(outputs) {
		text += fmt.Sprintf(" output: %q", output)
	}
	return "node {" + text + " " + strings.Join(fields, " ") + "}"
}

func stored(name, dims, numbers string) string {
	return fmt.Sprintf("initializer {name: %q data_type: 1 dims: [%s] float_data: [%s]}", name, dims, numbers)
}

func TestBadModelsAreRefusedWithTheCause(t *testing.T) {
	row, free := []int{1, 2}, []int{0, 2}
	pair := stored("c", "2", "1, 2")
	outside := `initializer {name: "c" data_type: 1 data_location: EXTERNAL external_data {key: "location" value: "../weights"}}`
	for _, c := range []struct{ content, want string }{
		{model(t, row, node("a = Relu x"), node("y = Softmax a")), `Softmax is not supported; the tensor before it is "a"`},
		{model(t, row, node("y = Relu x", `domain: "my"`)), "my.Relu"},
		{model(t, row, node("a = Relu x"), node("y = Mul a x")), "not affine"},
		{model(t, row, node("y = Mul x x")), "not affine"},
		{model(t, row, pair, node("y = Div c x")), "not affine"},
		{model(t, row, node("a = Softplus x"), node("b = Tanh a"), node("y = Mul x b")), "not affine"},
		{model(t, row, pair, node("a = Mul x c"), node("b = Sigmoid a"), node("y = Mul x b")), "not affine"},
		{model(t, row, node("a = Cast x", `attribute {name: "to" type: INT i: 7}`), node("y = Cast a", `attribute {name: "to" type: INT i: 1}`)), "whole numbers"},
		{model(t, row, node("y = Relu x"), node("y = Tanh x")), "defined twice"},
		{model(t, row, node("y = Relu y")), "itself"},
		{model(t, row, pair, node("y = Relu c")), "does not depend"},
		{model(t, row, node("y = LeakyRelu x", `attribute {name: "alpha" type: INT i: 3}`)), "stored as INT"},
		{model(t, row, node("y = Relu x", `attribute {name: "max_value" type: FLOAT f: 3}`)), "max_value"},
		{model(t, row, node("y = Clip x", `attribute {name: "max" type: FLOAT f: 3}`)), "version 13"},
		{model(t, row, pair, node("y m v = BatchNormalization x c c c c")), "training"},
		{model(t, row, stored("c", "", "1"), node("y = Dropout x c c")), "training"},
		{model(t, free, node("y = ReduceMean x")), "free length"},
		{model(t, free, node("s = Shape x"), node("n = Cast s", `attribute {name: "to" type: INT i: 1}`), node("y = Mul x n")), "free length"},
		{model(t, free, node("a = Transpose x"), node("y = MatMul a x")), "free length"},
		{model(t, []int{0, 0, 2}, node("y = Relu x")), "fixed length"},
		{model(t, []int{1 << 40}, node("y = Relu x")), "limit"},
		{model(t, []int{300, 300}, node("y = Transpose x"), node("z = Relu x"))[:20], "cut short"},
		{model(t, []int{1, 80, 100}, node("y = Transpose x")), "limit"},
		{model(t, row, outside, node("y = Add x c")), "in the model's folder"},
		{model(t, row) + "\x3a\x80\x89\x7a" + strings.Repeat("\x0a\x00", 1e6), "parts"},
	} {
		requireRefusal(t, "a.onnx", c.content, c.want)
	}
}

func TestOnlyTheChosenOutputIsRead(t *testing.T) {
	content := model(t, []int{0, 2}, `output {name: "label"} output {name: "z"}`, node("y = Relu x"), node("label = ArgMax x"), node("z = Tanh x"))
	path := write(t, t.TempDir(), "a.onnx.gz", zipped(t, content))
	for output, want := range map[string]string{"": "relu", "z": "tanh", "label": "ArgMax", "w": "no tensor"} {
		n, source, err := Read(t.Context(), path, Options{Output: output})
		if got := fmt.Sprint(n, err); !strings.Contains(got, want) || err == nil && source.Output != cmp.Or(output, "y") {
			t.Errorf("output %q: got %s from %v, want %s", output, got, source, want)
		}
	}
}

func TestEntrywiseLayersStayDiagonal(t *testing.T) {
	n, err := Load(write(t, t.TempDir(), "a.onnx", model(t, []int{1, 100_000}, node("y = Relu x"))))
	if err != nil || len(n.Layers) != 1 || len(n.Layers[0].Diagonal()) != 100_000 {
		t.Errorf("got %v, %v", n, err)
	}
}

// runtimeCase is a model with what ONNX Runtime makes of it.
type runtimeCase struct {
	File string `json:"file"`
	// Verdict is read, refuse, or either.
	Verdict string `json:"verdict"`
	Runs    []struct {
		X       []float64   `json:"x"`
		Samples [][]float64 `json:"samples"` // x cut along the axis that may be a batch
		Y       []float64   `json:"y"`
	} `json:"runs"`
}

func TestRandomGraphsAgreeWithONNXRuntime(t *testing.T) {
	python := os.Getenv("REINS_PYTHON")
	if python == "" {
		t.Skip("REINS_PYTHON does not name a Python with onnx and onnxruntime")
	}
	folder := t.TempDir()
	// REINS_GRAPHS="FIRST COUNT" draws others.
	arguments := append([]string{"testdata/random_graphs.py", folder}, strings.Fields(cmp.Or(os.Getenv("REINS_GRAPHS"), "0 300"))...)
	if output, err := exec.CommandContext(t.Context(), python, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	compareWithRuntime(t, folder)
}

// The models are from both of PyTorch's exporters, with fixed and free batches, and from Keras,
// Stable-Baselines3 and skl2onnx.
func TestExportsAgreeWithONNXRuntime(t *testing.T) { compareWithRuntime(t, "testdata/exports") }

func compareWithRuntime(t *testing.T, folder string) {
	var all struct {
		Cases []runtimeCase `json:"cases"`
	}
	if err := files.Decode(filepath.Join(folder, "cases.json"), &all); err != nil {
		t.Fatal(err)
	}
	read := 0
	for _, c := range all.Cases {
		n, err := Load(filepath.Join(folder, c.File))
		if c.Verdict == "read" && err != nil || c.Verdict == "refuse" && err == nil {
			t.Errorf("%s: got %v, %v; the verdict is to %s it", c.File, n, err, c.Verdict)
		}
		if err == nil {
			read++
			c.compare(t, n)
		}
	}
	t.Logf("read %d of %d models", read, len(all.Cases))
	if 2*read <= len(all.Cases) {
		t.Errorf("read only %d of %d models", read, len(all.Cases))
	}
}

func (c runtimeCase) compare(t *testing.T, n *Network) {
	inputs, _ := n.Dims()
	compared := false
	for _, run := range c.Runs {
		var got []float64
		want := run.Y
		switch {
		case len(run.X) == inputs:
			got = n.Apply(run.X)
		case len(run.Samples[0]) == inputs: // where each sample lies in y is not known
			for _, sample := range run.Samples {
				got = append(got, n.Apply(sample)...)
			}
			slices.Sort(got)
			want = slices.Sorted(slices.Values(want))
		}
		compared = true
		if len(got) != len(want) || !(floats.Distance(got, want, math.Inf(1)) <= 2e-5*(1+floats.Norm(want, math.Inf(1)))) {
			t.Errorf("%s, read as %v, gives %.6g; want %.6g", c.File, n, got, want)
		}
	}
	if !compared && c.Verdict != "refuse" {
		t.Errorf("%s has no runs", c.File)
	}
}
