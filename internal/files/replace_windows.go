package files

import (
	"bytes"
	"io"

	"github.com/google/renameio/v2/maybe"
)

// replace touches path only once the content is complete, which is the most
// that can be promised without an atomic rename.
func replace(path string, content func(io.Writer) error) error {
	var whole bytes.Buffer
	if err := content(&whole); err != nil {
		return err
	}
	return maybe.WriteFile(path, whole.Bytes(), 0o666)
}
