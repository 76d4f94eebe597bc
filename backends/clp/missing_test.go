//go:build !clp

package clp

import (
	"strings"
	"testing"
)

func TestOpenSaysHowToGetCLP(t *testing.T) {
	if _, err := (Backend{}).Open(t.Context()); err == nil || !strings.Contains(err.Error(), "coinor-libclp-dev") {
		t.Errorf("got %v", err)
	}
}
