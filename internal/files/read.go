package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText is the size in bytes of the largest text that ReadText accepts.
const maxText = 1 << 30

// Text returns r as UTF-8: a byte order mark is dropped, and UTF-16 that begins
// with one is converted.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText returns the content of a text file as UTF-8.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, Named(path, err)
	}
	defer f.Close()
	tooLarge := fmt.Errorf("%s: larger than the limit of %d MiB", path, maxText>>20)
	if info, err := f.Stat(); err == nil && info.Size() > maxText {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(Text(f), maxText+1))
	if err != nil {
		return nil, Named(path, err)
	}
	if len(text) > maxText {
		return nil, tooLarge
	}
	return text, nil
}

// Named returns err as "path: cause", without the system call and the
// temporary names that package os adds. It returns nil if err is nil.
func Named(path string, err error) error {
	switch e := err.(type) { //nolint:errorlint // a wrapped error has context that must stay
	case nil:
		return nil
	case *fs.PathError, *os.LinkError:
		err = errors.Unwrap(e)
	}
	return fmt.Errorf("%s: %w", path, err)
}
