package ipm_test

import (
	"testing"

	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/ipm"
)

func TestConformance(t *testing.T) { backendtest.Run(t, ipm.Backend{}, backendtest.Config{}) }
