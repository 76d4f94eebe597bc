package cbf

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/reins/reins/backends/conic"
)

// markQuadratic is the comment of a file whose problem had a quadratic cost.
const markQuadratic = "reins: the last variable and the last cone stand for a quadratic cost"

// Features returns what a CBF file can hold, which is every problem.
func Features() conic.Features {
	return conic.Features{Quadratic: true, SOC: true, Exp: true, Power: true, LMI: true, PSDVariable: true, Factored: true}
}

// file is a problem that is ready to be written.
type file struct {
	problem *conic.Problem // with its products multiplied out
	root    conic.Columns  // L, where P = LL'
}

// Write writes p with numbers that parse back exactly. Its variables are free,
// and they, the rows and the blocks keep their order.
func Write(w io.Writer, p *conic.Problem) error {
	if err := p.Validate(); err != nil {
		return err
	}
	root, err := conic.SquareRoot(&p.P)
	if err != nil {
		return fmt.Errorf("CBF needs the square root of the cost, so write MPS: %w", err)
	}
	f := &file{p.Flatten(), root}
	return f.write(w)
}

func (f *file) write(w io.Writer) error {
	p, out := f.problem, bufio.NewWriterSize(w, 64<<10)
	if f.isQuadratic() {
		fmt.Fprintln(out, "#", markQuadratic)
	}
	f.writeStructure(out)
	sign := p.Shown(1)
	writeCoordinates(out, "OBJFCOORD", func(emit emitter) { emitConstants(emit, p.PSD, sign) })
	writeCoordinates(out, "OBJACOORD", f.emitCost)
	if p.Constant != 0 {
		fmt.Fprintf(out, "\nOBJBCOORD\n%v\n", sign*p.Constant)
	}
	writeCoordinates(out, "FCOORD", f.emitPSDRows)
	writeCoordinates(out, "ACOORD", f.emitRows)
	writeCoordinates(out, "BCOORD", f.emitRowConstants)
	writeCoordinates(out, "HCOORD", f.emitLMIs)
	writeCoordinates(out, "DCOORD", func(emit emitter) { emitConstants(emit, p.LMIs, 1) })
	return out.Flush()
}

func (f *file) isQuadratic() bool { return f.root.Cols() > 0 }

func (f *file) writeStructure(out io.Writer) {
	p := f.problem
	fmt.Fprint(out, "VER\n3\n")
	exponents := slices.Compact(slices.Sorted(slices.Values(p.Cones.Power)))
	if len(exponents) > 0 {
		fmt.Fprintf(out, "\nPOWCONES\n%d %d\n", len(exponents), 2*len(exponents))
	}
	for _, alpha := range exponents {
		fmt.Fprintf(out, "2\n%v\n%v\n", alpha, 1-alpha)
	}
	sense := "MIN"
	if p.Maximize {
		sense = "MAX"
	}
	fmt.Fprintf(out, "\nOBJSENSE\n%s\n", sense)

	variables, rows := product{}, product{}
	rows.add("L=", p.Cones.Zero)
	rows.add("L+", p.Cones.Nonneg)
	for _, size := range p.Cones.SOC {
		rows.add("Q", size)
	}
	for range p.Cones.Exp {
		rows.add("EXP", 3)
	}
	for _, alpha := range p.Cones.Power {
		k, _ := slices.BinarySearch(exponents, alpha)
		rows.add(fmt.Sprintf("@%d:POW", k), 3)
	}
	if f.isQuadratic() {
		variables.add("F", len(p.Q)+1)
		rows.add("QR", 2+f.root.Cols())
	} else {
		variables.add("F", len(p.Q))
	}
	writeOrders(out, "PSDVAR", p.PSD)
	variables.write(out, "VAR")
	writeOrders(out, "PSDCON", p.LMIs)
	rows.write(out, "CON")
}

func (p *product) add(kind string, size int) {
	if size > 0 {
		p.size, p.cones = p.size+size, append(p.cones, cone{kind: kind, size: size})
	}
}

func (p *product) write(out io.Writer, keyword string) {
	if p.size > 0 {
		fmt.Fprintf(out, "\n%s\n%d %d\n", keyword, p.size, len(p.cones))
	}
	for _, c := range p.cones {
		fmt.Fprintln(out, c.kind, c.size)
	}
}

func writeOrders(out io.Writer, keyword string, blocks []conic.Block) {
	if len(blocks) > 0 {
		fmt.Fprintf(out, "\n%s\n%d\n", keyword, len(blocks))
	}
	for _, b := range blocks {
		fmt.Fprintln(out, b.Order)
	}
}

// emitter takes a value and its coordinates, of which a line has the first count.
type emitter func(value float64, count int, at [4]int32)

// writeCoordinates writes a section with the nonzeros that content emits, if any.
// It calls content twice, since the number of lines comes first.
func writeCoordinates(out *bufio.Writer, keyword string, content func(emitter)) {
	lines := 0
	content(func(value float64, _ int, _ [4]int32) {
		if value != 0 {
			lines++
		}
	})
	if lines == 0 {
		return
	}
	_, err := fmt.Fprintf(out, "\n%s\n%d\n", keyword, lines)
	content(func(value float64, count int, at [4]int32) {
		if value == 0 || err != nil { // Flush reports the failure
			return
		}
		line := out.AvailableBuffer()
		for _, index := range at[:count] {
			line = append(strconv.AppendInt(line, int64(index), 10), ' ')
		}
		_, err = out.Write(append(strconv.AppendFloat(line, value, 'g', -1, 64), '\n'))
	})
}

// fileRows returns the function that gives a canonical row's number and sign in
// the file. An exponential cone is reversed, and an equality reads Ax - b = 0.
func (f *file) fileRows() func(i int32) (row int32, sign float64) {
	cones := f.problem.Cones
	from, to := int32(cones.ExpStart()), int32(cones.PowerStart())
	return func(i int32) (int32, float64) {
		switch {
		case int(i) < cones.Zero:
			return i, -1
		case from <= i && i < to:
			return i + 2 - 2*((i-from)%3), 1
		}
		return i, 1
	}
}

func (f *file) emitCost(emit emitter) {
	p := f.problem
	for j, q := range p.Q {
		emit(p.Shown(q), 1, [4]int32{int32(j)})
	}
	if f.isQuadratic() {
		emit(p.Shown(1), 1, [4]int32{int32(len(p.Q))})
	}
}

// emitRows emits A, and then t and L'x of the cone (t, 1, L'x).
func (f *file) emitRows(emit emitter) {
	p, fileRow := f.problem, f.fileRows()
	for j := range p.A.Cols() {
		rows, values := p.A.Column(j)
		for k, i := range rows {
			row, sign := fileRow(i)
			emit(-sign*values[k], 2, [4]int32{row, int32(j)})
		}
	}
	if f.isQuadratic() {
		emit(1, 2, [4]int32{int32(len(p.B)), int32(len(p.Q))})
	}
	for square := range f.root.Cols() {
		variables, values := f.root.Column(square)
		for k, j := range variables {
			emit(values[k], 2, [4]int32{int32(len(p.B) + 2 + square), j})
		}
	}
}

func (f *file) emitRowConstants(emit emitter) {
	fileRow := f.fileRows()
	for i, b := range f.problem.B {
		row, sign := fileRow(int32(i))
		emit(sign*b, 1, [4]int32{row})
	}
	if f.isQuadratic() {
		emit(1, 1, [4]int32{int32(len(f.problem.B) + 1)})
	}
}

func (f *file) emitPSDRows(emit emitter) {
	fileRow := f.fileRows()
	for k, b := range f.problem.PSD {
		for _, t := range b.Terms {
			row, sign := fileRow(t.Index)
			emit(-sign*entryOf(t), 4, [4]int32{row, int32(k), t.B, t.A})
		}
	}
}

func (f *file) emitLMIs(emit emitter) {
	for k, b := range f.problem.LMIs {
		for _, t := range b.Terms {
			emit(entryOf(t), 4, [4]int32{int32(k), t.Index, t.B, t.A})
		}
	}
}

func emitConstants(emit emitter, blocks []conic.Block, sign float64) {
	for k, b := range blocks {
		for _, t := range b.Const {
			emit(sign*entryOf(t), 3, [4]int32{int32(k), t.B, t.A})
		}
	}
}

// entryOf returns the entry of a matrix that a term on unit atoms stands for.
func entryOf(t conic.Term) float64 {
	if t.A == t.B {
		return t.Coef
	}
	return t.Coef / 2
}
