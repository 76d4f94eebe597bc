package verify

import (
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/ipm"
)

func native(t *testing.T) backends.Session {
	t.Helper()
	session, err := ipm.Backend{}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// attempt certifies a problem. It fails the test if a bound is passed by the
// sampled figure, or if a certificate does not check after a trip through its file.
func attempt(t *testing.T, property string, problem Problem, o Options) *Result {
	t.Helper()
	r, err := Certify(t.Context(), native(t), property, problem, o)
	if err != nil {
		t.Fatal(err)
	}
	if property == "margin" && r.Sampled < r.Bound || property != "margin" && r.Sampled > r.Bound {
		t.Errorf("%s by %s: bound %v, but %v was sampled", property, r.Method, r.Bound, r.Sampled)
	}
	if r.Certified {
		if _, err := Check(reloaded(t, r.Certificate)); err != nil {
			t.Errorf("%s by %s: %v", property, r.Method, err)
		}
	}
	return r
}

// mustCertify is attempt for a problem that has the property.
func mustCertify(t *testing.T, property string, problem Problem, o Options) *Result {
	t.Helper()
	r := attempt(t, property, problem, o)
	if !r.Certified {
		t.Fatalf("%s by %s: %s", property, r.Method, r.Reason)
	}
	return r
}

func reloaded(t *testing.T, c *Certificate) *Certificate {
	t.Helper()
	path := filepath.Join(t.TempDir(), "certificate.json")
	saveErr := c.Save(path)
	loaded, err := LoadCertificate(path)
	if err := errors.Join(saveErr, err); err != nil {
		t.Fatal(err)
	}
	return loaded
}

// sample loads one of the example systems.
func sample[P Problem](t *testing.T, property, name string) P {
	t.Helper()
	problem, err := Load(property, filepath.Join("..", "..", "testdata", "verify", name))
	if err != nil {
		t.Fatal(err)
	}
	return problem.(P)
}

func randomRows(rng *rand.Rand, rows, cols int, scale float64) Matrix {
	m := make(Matrix, rows)
	for i := range m {
		for range cols {
			m[i] = append(m[i], scale*rng.NormFloat64())
		}
	}
	return m
}

func termOf(r *Result, name string) float64 {
	for _, term := range r.Terms {
		if term.Name == name {
			return term.Value
		}
	}
	return math.NaN()
}
