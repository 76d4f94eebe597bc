//go:build !windows

package files

import (
	"io"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replace streams content to a temporary file and renames it to path.
func replace(path string, content func(io.Writer) error) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only runs after another error
	if err := writeBuffered(pending, content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
