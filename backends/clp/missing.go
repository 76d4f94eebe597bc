//go:build !clp

package clp

import (
	"context"
	"errors"

	"github.com/reins/reins/backends"
)

// Open implements [backends.Backend]. It fails, since this build has no CLP.
func (Backend) Open(context.Context) (backends.Session, error) {
	return nil, errors.New("this build has no CLP; install it (apt install coinor-libclp-dev zlib1g-dev pkg-config) and build with -tags clp")
}
