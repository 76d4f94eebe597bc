package conic

import (
	"errors"
	"fmt"
	"math"
)

// Limits on a problem, far above what any solver can handle.
const (
	MaxOrder     = 100_000 // of one block
	MaxMagnitude = 1e100   // of any number, so that products cannot overflow
)

// Validate reports the first reason why p is not a problem that backends
// accept: shapes that disagree, indices out of range or order, numbers that
// are not finite, or a cost that is not convex.
func (p *Problem) Validate() error {
	_, err := p.Concavity()
	return err
}

// Concavity validates p, and returns nil if its cost [IsConvex]. A cost is also
// valid if no eigenvalue is below -1e-10 times its largest diagonal entry. Then the
// result is what the diagonal must gain to be convex, and backends.Solve decides
// whether that is only noise.
func (p *Problem) Concavity() ([]float64, error) {
	if err := p.validateData(); err != nil {
		return nil, err
	}
	return concavity(&p.P)
}

func (p *Problem) validateData() error {
	if p == nil {
		return errors.New("no problem was given")
	}
	variables, rows := len(p.Q), len(p.B)
	parts := []struct {
		name string
		err  error
	}{
		{"linear cost", validNumbers(p.Q)},
		{"objective constant", validNumbers([]float64{p.Constant})},
		{"right-hand side", validNumbers(p.B)},
		{"cones", p.Cones.validate(rows)},
		{"constraint matrix", p.A.validate(rows, variables)},
		{"quadratic cost", p.P.validate(variables, variables)},
		{"names", p.validateNames()},
	}
	for _, part := range parts {
		if part.err != nil {
			return fmt.Errorf("%s: %w", part.name, part.err)
		}
	}
	if err := validateBlocks("LMI", p.LMIs, p.Names.LMIs, variables); err != nil {
		return err
	}
	if err := validateBlocks("PSD variable", p.PSD, p.Names.PSD, rows); err != nil {
		return err
	}
	for j := range p.P.Cols() {
		rows, _ := p.P.Column(j)
		if len(rows) > 0 && int(rows[0]) < j {
			return fmt.Errorf("quadratic cost: row %d, column %d lies above the diagonal", rows[0], j)
		}
	}
	return nil
}

func validNumber(v float64) error {
	switch {
	case math.Abs(v) <= MaxMagnitude:
		return nil
	case math.IsNaN(v) || math.IsInf(v, 0):
		return fmt.Errorf("%v is not a finite number", v)
	}
	return fmt.Errorf("%v is beyond the limit of %v", v, MaxMagnitude)
}

func validNumbers(values []float64) error {
	for i, v := range values {
		if err := validNumber(v); err != nil {
			return fmt.Errorf("entry %d: %w", i, err)
		}
	}
	return nil
}

func (c Cones) validate(rows int) error {
	if min(c.Zero, c.Nonneg) < 0 || max(c.Zero, c.Nonneg) > rows {
		return fmt.Errorf("%d equalities and %d inequalities do not fit %d rows", c.Zero, c.Nonneg, rows)
	}
	for i, size := range c.SOC {
		if size < 1 || size > rows {
			return fmt.Errorf("second-order cone %d has size %d", i, size)
		}
	}
	if c.Exp < 0 || c.Exp > rows {
		return fmt.Errorf("%d exponential cones do not fit %d rows", c.Exp, rows)
	}
	for i, alpha := range c.Power {
		if !(alpha > 0 && alpha < 1) {
			return fmt.Errorf("power cone %d has the exponent %v, which is not strictly between 0 and 1", i, alpha)
		}
	}
	if c.Rows() != rows {
		return fmt.Errorf("they cover %d rows of %d", c.Rows(), rows)
	}
	return nil
}

// validate accepts a well-formed rows × cols matrix, or one with no columns.
func (c *Columns) validate(rows, cols int) error {
	if c.Cols() == 0 && len(c.Index)+len(c.Value) == 0 {
		return nil
	}
	if c.Rows != rows || c.Cols() != cols {
		return fmt.Errorf("it is %d×%d and should be %d×%d", c.Rows, c.Cols(), rows, cols)
	}
	if cols == 0 || c.Start[0] != 0 || int(c.Start[cols]) != len(c.Index) || len(c.Index) != len(c.Value) {
		return errors.New("its column starts do not match its entries")
	}
	for j := range cols {
		if c.Start[j] > c.Start[j+1] || int(c.Start[j+1]) > len(c.Index) {
			return fmt.Errorf("column %d ends out of order", j)
		}
		index, values := c.Column(j)
		last := int32(-1)
		for k, i := range index {
			if i <= last || int(i) >= rows {
				return fmt.Errorf("column %d: row %d is out of range or order", j, i)
			}
			if err := validNumber(values[k]); err != nil {
				return fmt.Errorf("row %d, column %d: %w", i, j, err)
			}
			last = i
		}
	}
	return nil
}

func (p *Problem) validateNames() error {
	for _, part := range []struct {
		spans []Span
		size  int
	}{{p.Names.Variables, len(p.Q)}, {p.Names.Rows, len(p.B)}} {
		for _, s := range part.spans {
			if s.Start < 0 || s.Len < 0 || s.Len > part.size-s.Start {
				return fmt.Errorf("%q lies outside the problem", s.Name)
			}
		}
	}
	return nil
}

func validateBlocks(kind string, blocks []Block, names []string, matrices int) error {
	if len(names) != 0 && len(names) != len(blocks) {
		return fmt.Errorf("names: %d for %d blocks of kind %s", len(names), len(blocks), kind)
	}
	for i := range blocks {
		err := blocks[i].validate(matrices)
		if err != nil && len(names) > 0 && names[i] != "" {
			return fmt.Errorf("%s %q: %w", kind, names[i], err)
		} else if err != nil {
			return fmt.Errorf("%s %d: %w", kind, i, err)
		}
	}
	return nil
}

func (b *Block) validate(matrices int) error {
	if b.Order < 1 || b.Order > MaxOrder {
		return fmt.Errorf("order %d is not between 1 and %d", b.Order, MaxOrder)
	}
	if err := b.Atoms.validate(b.Order, b.Atoms.Cols()); err != nil {
		return fmt.Errorf("atoms: %w", err)
	}
	atoms := b.Order + b.Atoms.Cols()
	for _, terms := range [][]Term{b.Const, b.Terms} {
		for _, t := range terms {
			if min(t.A, t.B) < 0 || int(max(t.A, t.B)) >= atoms {
				return fmt.Errorf("a term uses atoms %d and %d of %d", t.A, t.B, atoms)
			}
			if err := validNumber(t.Coef); err != nil {
				return fmt.Errorf("the term on atoms %d and %d: %w", t.A, t.B, err)
			}
		}
	}
	last := int32(0)
	for _, t := range b.Terms {
		if t.Index < last || int(t.Index) >= matrices {
			return fmt.Errorf("matrix index %d is out of range or order", t.Index)
		}
		last = t.Index
	}
	return nil
}
