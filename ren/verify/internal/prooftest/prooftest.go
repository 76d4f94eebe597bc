// Package prooftest holds what the tests of every kind of verification share.
package prooftest

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/verify/proof"
)

// Recheck fails the test if a search failed, if its bound is passed by its sampled
// figure, or if its certificate does not check after a trip through a file.
func Recheck(t *testing.T, result proof.Result, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	v := result.Outcome()
	if r, ok := result.(interface{ Figures() (float64, float64) }); ok {
		if bound, sampled := r.Figures(); sampled > bound {
			t.Errorf("by %s: bound %v, but %v was sampled", v.Method, bound, sampled)
		}
	}
	if !v.Certified {
		return
	}
	path := filepath.Join(t.TempDir(), "certificate.json")
	saveErr := v.Certificate.Save(t.Context(), path)
	loaded, err := proof.Load(path, func(string) (proof.Problem, error) {
		return reflect.New(reflect.TypeOf(v.Certificate.Problem).Elem()).Interface().(proof.Problem), nil
	})
	if err := errors.Join(saveErr, err); err != nil {
		t.Fatal(err)
	}
	if _, err := loaded.Check(t.Context(), 0); err != nil {
		t.Errorf("%s by %s: %v", loaded.Property, v.Method, err)
	}
}

// Attempt runs a search on the built-in solver, and rechecks its result.
func Attempt[P, O any, R proof.Result](t *testing.T, search func(context.Context, backends.Session, P, O) (R, error), problem P, o O) R {
	t.Helper()
	r, err := search(t.Context(), nil, problem, o)
	Recheck(t, r, err)
	return r
}

// Certify is Attempt for a problem that has the property.
func Certify[P, O any, R proof.Result](t *testing.T, search func(context.Context, backends.Session, P, O) (R, error), problem P, o O) R {
	t.Helper()
	r := Attempt(t, search, problem, o)
	if v := r.Outcome(); !v.Certified {
		t.Fatalf("by %s: %s", v.Method, v.Reason)
	}
	return r
}

// Example returns the path of an example system, from the folder of a kind of problem.
func Example(name string) string { return filepath.Join("..", "..", "..", "testdata", "verify", name) }

// Decode reads an example system whose file is its struct.
func Decode[T any](t *testing.T, name string) *T {
	t.Helper()
	problem := new(T)
	if err := files.Decode(Example(name), problem); err != nil {
		t.Fatal(err)
	}
	return problem
}

// Square returns (b - a)'P(b - a), for the P of a certificate.
func Square(c *proof.Certificate, a, b []float64) float64 {
	d := mat.NewVecDense(len(a), floats.SubTo(make([]float64, len(a)), b, a))
	return mat.Inner(d, lmi.Point(c.Witness).Symmetric("P", len(a)), d)
}

// RandomRows returns a matrix of normal entries with that deviation.
func RandomRows(rng *rand.Rand, rows, cols int, scale float64) proof.Matrix {
	m := make(proof.Matrix, rows)
	for i := range m {
		for range cols {
			m[i] = append(m[i], scale*rng.NormFloat64())
		}
	}
	return m
}
