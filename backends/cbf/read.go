package cbf

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/scan"
)

// newestVersion is the last version of the format that Read knows.
const newestVersion = 4

// reader holds a file's content in the file's own terms.
type reader struct {
	fields
	maximize        bool
	weights         map[string][][]float64 // the parameters of each POW and each POW* cone
	variables, rows product
	psd, lmis       []block
	blockRows       int // of all of them

	constant float64
	cost, b  scan.Cells // with only Row
	a        scan.Cells
}

// block is a PSD variable with its Fs, or a PSD constraint with its D and Hs.
// The cells are upper triangles.
type block struct {
	order            int
	constant, family scan.Cells
}

// Read reads a CBF file of version 1 to 4. Errors name the line.
func Read(source io.Reader) (*conic.Problem, error) {
	r := &reader{fields: fields{Fields: scan.NewFields(source, mostFields+1)}, weights: map[string][][]float64{}}
	r.Uncomment = r.uncomment
	seen := map[string]bool{}
	for r.Next() {
		previous := r.section
		r.section = strings.ToUpper(string(r.Word(0)))
		_, isNumber := scan.Float(r.Word(0))
		switch {
		case previous == "" && r.section != "VER":
			r.Failf("a CBF file starts with VER, not %.40q", r.Word(0))
		case isNumber:
			r.Failf("%s has more lines than it announces", previous)
		case len(r.Words) > 1:
			r.Failf("expected a keyword alone on its line, found %.40q and more", r.Word(0))
		case seen[r.section]:
			r.Failf("%s is given twice", r.section)
		default:
			seen[r.section] = true
			r.readSection()
		}
	}
	if len(seen) == 0 {
		r.Failf("empty file: it holds no problem")
	} else if !seen["OBJSENSE"] {
		r.Failf("the file has no OBJSENSE")
	}
	if size := r.variables.size + r.rows.size + r.blockRows; size > scan.Affordable(int(r.Line())) {
		r.Failf("the file announces %d variables and rows, and has only %d lines to use them", size, r.Line())
	}
	if r.Err != nil {
		return nil, r.Err
	}
	return r.problem(), nil
}

func (r *reader) readSection() {
	switch r.section {
	case "VER":
		r.line(1)
		r.integer(0, "the version", 1, newestVersion)
	case "OBJSENSE":
		r.readSense()
	case "POWCONES", "POW*CONES":
		r.weights[strings.TrimSuffix(r.section, "CONES")] = r.readWeights()
	case "VAR":
		r.variables = r.readProduct()
	case "CON":
		r.rows = r.readProduct()
	case "PSDVAR":
		r.psd = r.readOrders()
	case "PSDCON":
		r.lmis = r.readOrders()
	case "OBJBCOORD":
		r.line(1)
		r.constant = r.Number(0)
	case "OBJACOORD":
		r.cost = r.readVector("a variable", r.variables.size)
	case "BCOORD":
		r.b = r.readVector("a row", r.rows.size)
	case "ACOORD":
		r.readCoefficients()
	case "OBJFCOORD":
		r.readConstants("a PSD variable", r.psd)
	case "DCOORD":
		r.readConstants("a PSD constraint", r.lmis)
	case "FCOORD":
		r.readFamilies(r.psd, func() (block, matrix int32) {
			return r.index(1, "a PSD variable", len(r.psd)), r.index(0, "a row", r.rows.size)
		})
	case "HCOORD":
		r.readFamilies(r.lmis, func() (block, matrix int32) {
			return r.index(0, "a PSD constraint", len(r.lmis)), r.index(1, "a variable", r.variables.size)
		})
	case "INT":
		r.list(math.MaxInt32, 1, func() { r.Failf("integer variables (INT) are not supported") })
	case "CHANGE":
		r.Failf("a sequence of problems (CHANGE) is not supported; give each a file")
	default:
		r.Failf("unknown keyword %.40q", r.Word(0))
	}
}

func (r *reader) readSense() {
	r.line(1)
	sense := strings.ToUpper(string(r.Word(0)))
	if sense != "MIN" && sense != "MAX" {
		r.Failf("OBJSENSE is %.40q, not MIN or MAX", r.Word(0))
	}
	r.maximize = sense == "MAX"
}

func (r *reader) readOrders() (blocks []block) {
	r.list(scan.MaxBlocks, 1, func() {
		order := r.integer(0, "an order", 1, conic.MaxOrder)
		blocks = append(blocks, block{order: order})
		r.blockRows += order
		if r.blockRows > scan.MaxSize {
			r.Failf("the blocks have more than the limit of %d rows in all", scan.MaxSize)
		}
	})
	return blocks
}

// add appends a cell with the value that ends the line.
func (r *reader) add(cells *scan.Cells, cell scan.Cell) {
	cell.Line, cell.Value = r.Line(), r.Number(len(r.Words)-1)
	if !cells.Add(cell) {
		r.sort(*cells)
	}
}

// sort sorts cells, and fails if two share a place.
func (r *reader) sort(cells scan.Cells) {
	if r.Err == nil {
		r.Err = cells.Sort(func(scan.Cell) string { return fmt.Sprintf("this coordinate of %s", r.section) })
	}
}

func (r *reader) readVector(what string, size int) (cells scan.Cells) {
	r.list(math.MaxInt32, 2, func() { r.add(&cells, scan.Cell{Row: r.index(0, what, size)}) })
	r.sort(cells)
	return cells
}

func (r *reader) readCoefficients() {
	r.list(math.MaxInt32, 3, func() {
		r.add(&r.a, scan.Cell{Row: r.index(0, "a row", r.rows.size), Col: r.index(1, "a variable", r.variables.size)})
	})
	r.sort(r.a)
}

// entry returns the place in a block that the line gives before its value.
func (r *reader) entry(matrix int32, order int) scan.Cell {
	i, j := r.index(len(r.Words)-3, "a matrix's row", order), r.index(len(r.Words)-2, "a matrix's column", order)
	return scan.Cell{Matrix: matrix, Row: min(i, j), Col: max(i, j)}
}

func (r *reader) readConstants(what string, blocks []block) {
	r.list(math.MaxInt32, 4, func() {
		k := r.index(0, what, len(blocks))
		if r.Err == nil {
			r.add(&blocks[k].constant, r.entry(0, blocks[k].order))
		}
	})
	for _, b := range blocks {
		r.sort(b.constant)
	}
}

func (r *reader) readFamilies(blocks []block, indices func() (block, matrix int32)) {
	r.list(math.MaxInt32, 5, func() {
		k, matrix := indices()
		if r.Err == nil {
			r.add(&blocks[k].family, r.entry(matrix, blocks[k].order))
		}
	})
	for _, b := range blocks {
		r.sort(b.family)
	}
}
