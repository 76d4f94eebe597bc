package network

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/reins/reins/internal/files"
)

// readFolder reads W1.csv, b1.csv, W2.csv and so on, and no files of other types.
func readFolder(path string) (*Network, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var a archive
	for _, entry := range entries {
		name, ending := entry.Name(), filepath.Ext(entry.Name())
		if !strings.EqualFold(ending, ".csv") || strings.HasPrefix(name, ".") {
			continue
		}
		text, err := files.ReadText(filepath.Join(path, name))
		if err != nil {
			return nil, err
		}
		t, err := readGrid(text)
		if err == nil {
			err = a.add(strings.TrimSuffix(name, ending), t)
		}
		if err != nil {
			return nil, files.Named(name, err)
		}
	}
	return a.network()
}

// readGrid reads rows of numbers. Semicolons or tabs between them make a comma
// the decimal mark; otherwise commas or spaces separate them. # begins a comment line.
func readGrid(text []byte) (tensor, error) {
	decimalComma := bytes.ContainsAny(text, ";\t")
	separates := func(r rune) bool { return r == ';' || r == '"' || r == ',' && !decimalComma || unicode.IsSpace(r) }
	t := tensor{shape: []int{0, 0}}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for i, line := range strings.Split(lines, "\n") {
		fields := strings.FieldsFunc(line, separates)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		if t.shape[0] > 0 && len(fields) != t.shape[1] {
			return t, fmt.Errorf("line %d has %d numbers, and the lines above have %d", i+1, len(fields), t.shape[1])
		}
		for _, field := range fields {
			value, err := strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
			if err != nil {
				return t, fmt.Errorf("line %d: %.40q is not a number; the file is a bare matrix, with no header", i+1, field)
			}
			t.values = append(t.values, value)
		}
		t.shape[0], t.shape[1] = t.shape[0]+1, len(fields)
	}
	return t, nil
}
