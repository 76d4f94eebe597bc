package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/lmi"
)

// certificateVersion is the version of the certificate format.
const certificateVersion = 1

// ErrInvalid reports a certificate that does not prove what it states.
var ErrInvalid = errors.New("the certificate is not valid")

// Problem is a system or network of which a property is stated. Each property
// takes one type, such as *[Loop].
type Problem interface {
	Validate() error
}

// Certificate states that a problem has a property with some bound, and holds
// all that is needed to prove it.
type Certificate struct {
	Version  int       `json:"version"`
	Property string    `json:"property"`
	Method   string    `json:"method"`
	Lift     int       `json:"lift,omitzero"`
	Bound    float64   `json:"bound"`
	Problem  Problem   `json:"problem"`
	Witness  lmi.Point `json:"witness"`
}

// Check proves what the certificate states, with no solver, and returns that
// claim in words. Every error wraps [ErrInvalid].
func Check(c *Certificate) (claim string, err error) {
	if claim, err = c.prove(); err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return claim, nil
}

func (c *Certificate) prove() (claim string, err error) {
	p, err := findProperty(c.Property)
	if err != nil {
		return "", err
	}
	if math.IsNaN(c.Bound) || math.IsInf(c.Bound, 0) {
		return "", errors.New("the bound is not finite")
	}
	return p.prove(c)
}

// covers returns an error unless the stated upper bound is at least the proved one.
func (c *Certificate) covers(proved float64) error {
	if proved <= c.Bound {
		return nil
	}
	return fmt.Errorf("it states a bound of %v, but proves only %v", c.Bound, proved)
}

// Save creates or atomically replaces a file with the certificate, as JSON.
func (c *Certificate) Save(path string) error { return files.WriteJSON(path, c) }

// LoadCertificate reads a certificate without checking it. The error wraps
// [ErrInvalid] if the file is a certificate but its problem is not well formed.
func LoadCertificate(path string) (*Certificate, error) {
	var file struct {
		Version  int             `json:"version"`
		Property string          `json:"property"`
		Method   string          `json:"method"`
		Lift     int             `json:"lift"`
		Bound    *float64        `json:"bound"`
		Problem  json.RawMessage `json:"problem"`
		Witness  lmi.Point       `json:"witness"`
	}
	err := files.Decode(path, &file)
	switch {
	case file.Version > certificateVersion:
		return nil, fmt.Errorf("%s: the certificate has version %d, and this program reads version %d", path, file.Version, certificateVersion)
	case err != nil:
		return nil, err
	case file.Version < 1 || file.Bound == nil || file.Problem == nil:
		return nil, fmt.Errorf("%s: a certificate needs a version, a bound and a problem", path)
	}
	p, err := findProperty(file.Property)
	if err != nil {
		return nil, files.Named(path, err)
	}
	problem, err := p.decode(file.Problem)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: in its problem, %w", path, ErrInvalid, err)
	}
	return &Certificate{file.Version, file.Property, file.Method, file.Lift, *file.Bound, problem, file.Witness}, nil
}
