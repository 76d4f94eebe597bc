package proof

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/internal/stoppable"
)

var format = files.Format{Name: "certificate", Version: 1}

// ErrInvalid reports a certificate that does not prove what it states.
var ErrInvalid = errors.New("the certificate is not valid")

// Problem is a system or network of which a property is stated.
type Problem interface {
	// Validate checks that the parts of the problem fit together.
	Validate() error
	// Prove is the part of [Certificate.Check] that is particular to a valid problem.
	Prove(ctx context.Context, c *Certificate, threads int) (claim string, err error)
}

// Certificate states that a problem has a property with some bound, and holds
// all that is needed to prove it.
type Certificate struct {
	Property string
	Method   string
	Lift     int
	Bound    float64
	Problem  Problem
	Witness  map[string][]float64

	edited bool // its file did not match its checksum
}

// Check proves what the certificate states, with no solver and on at most that
// many threads, and returns the claim in words. The error wraps [ErrInvalid]
// unless ctx ended.
func (c *Certificate) Check(ctx context.Context, threads int) (claim string, err error) {
	claim, err = stoppable.Call(ctx, func() (string, error) { return c.prove(ctx, threads) })
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	case c.edited:
		return "", fmt.Errorf("%w: it was edited after it was saved; to check it as it now stands, remove the key sha256", ErrInvalid)
	}
	return claim, nil
}

func (c *Certificate) prove(ctx context.Context, threads int) (claim string, err error) {
	switch {
	case c.Problem == nil:
		return "", errors.New("the problem is missing")
	case math.IsNaN(c.Bound) || math.IsInf(c.Bound, 0):
		return "", errors.New("the bound is not finite")
	}
	if err := c.Problem.Validate(); err != nil {
		return "", err
	}
	return c.Problem.Prove(ctx, c, threads)
}

// certificateFile is the format of a certificate.
type certificateFile struct {
	Version  int                  `json:"version"`
	Property string               `json:"property"`
	Method   string               `json:"method"`
	Lift     int                  `json:"lift,omitzero"`
	Bound    *float64             `json:"bound"`
	Checksum string               `json:"sha256,omitzero"`
	Problem  json.RawMessage      `json:"problem"`
	Witness  map[string][]float64 `json:"witness"`
}

// checksum returns the SHA-256 of the other keys in the canonical form of RFC 8785,
// which does not depend on their order or on how numbers are written.
func (f certificateFile) checksum() (string, error) {
	f.Checksum = ""
	text, err := json.Marshal(f)
	if err == nil {
		err = (*jsontext.Value)(&text).Canonicalize()
	}
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// Save creates or atomically replaces a file with the certificate, as JSON. A moment
// after ctx ends it gives up, and leaves the file as it was.
func (c *Certificate) Save(ctx context.Context, path string) error {
	later, release := stoppable.Linger(ctx)
	defer release()
	return files.Write(path, func(w io.Writer) error { return stoppable.Write(later, w, c.write) })
}

func (c *Certificate) write(w io.Writer) (err error) {
	file := certificateFile{Version: format.Version, Property: c.Property, Method: c.Method, Lift: c.Lift, Bound: &c.Bound, Witness: c.Witness}
	if file.Problem, err = json.Marshal(c.Problem); err != nil {
		return err
	}
	if file.Checksum, err = file.checksum(); err != nil {
		return err
	}
	text, err := files.JSON(file)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// Load reads a certificate without checking it. blank returns an empty problem of
// the type that a property is stated of; verify.LoadCertificate knows them all. The
// error wraps [ErrInvalid] if the file is a certificate but its problem is not well formed.
func Load(path string, blank func(property string) (Problem, error)) (*Certificate, error) {
	var file certificateFile
	if err := format.Decode(path, &file); err != nil {
		return nil, err
	}
	if file.Version < 1 || file.Bound == nil || file.Problem == nil {
		return nil, fmt.Errorf("%s: a certificate needs a version, a bound and a problem", path)
	}
	problem, err := blank(file.Property)
	if err != nil {
		return nil, files.Named(path, err)
	}
	c := &Certificate{Property: file.Property, Method: file.Method, Lift: file.Lift, Bound: *file.Bound, Problem: problem, Witness: file.Witness}
	if err := files.Unmarshal(file.Problem, problem); err != nil {
		return nil, fmt.Errorf("%s: %w: in its problem, %w", path, ErrInvalid, err)
	}
	if file.Checksum != "" {
		sum, err := file.checksum()
		c.edited = err != nil || sum != file.Checksum
	}
	return c, nil
}
