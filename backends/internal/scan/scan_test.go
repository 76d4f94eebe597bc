package scan

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

// FuzzFloat compares Float with the standard library, bit for bit.
func FuzzFloat(f *testing.F) {
	for _, s := range []string{"", ".", "-", "-.", "-0", "5.", ".1", "1..2", "+1", "0.3", "999999999999999", "1.0000000000001", "9007199254740993", "1D-3", "1e999",
		"0.250000e+01", "-.3E-09", "7e+01", ".e+01", "1e101", "1e+0x", "1.234567890123e-09"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if strings.ContainsAny(s, "xX") {
			return // D is a hexadecimal digit
		}
		want, err := strconv.ParseFloat(strings.NewReplacer("d", "e", "D", "e").Replace(s), 64)
		got, ok := Float([]byte(s))
		if ok != (err == nil || math.IsInf(want, 0)) || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Errorf("%q: got %v, %v; want %v, %v", s, got, ok, want, err)
		}
	})
}
