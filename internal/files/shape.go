package files

import (
	"fmt"
	"math"
)

// Dims returns the numbers of rows and columns.
func (m Matrix) Dims() (rows, cols int) {
	if len(m) == 0 {
		return 0, 0
	}
	return len(m), len(m[0])
}

// Check returns an error, under the given name, unless m has the given shape
// and finite entries. A matrix with no entries may be left out.
func (m Matrix) Check(name string, rows, cols int) error {
	r, c := m.Dims()
	switch {
	case r*c == 0 && rows*cols == 0:
		return nil
	case r*c == 0:
		return fmt.Errorf("%s is missing", name)
	case r != rows || c != cols:
		return fmt.Errorf("%s is %d×%d, but must be %d×%d", name, r, c, rows, cols)
	}
	for i, row := range m {
		if len(row) != cols {
			return fmt.Errorf("row %d of %s has %d entries, but row 1 has %d", i+1, name, len(row), cols)
		}
		for _, x := range row {
			if math.IsNaN(x) || math.IsInf(x, 0) {
				return fmt.Errorf("row %d of %s holds %g", i+1, name, x)
			}
		}
	}
	return nil
}
