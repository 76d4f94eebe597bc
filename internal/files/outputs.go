package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// CheckOutputs refuses, before any work is done, an output that cannot be
// written, that would replace an input, or that shares its file with another
// output. Empty paths are skipped.
func CheckOutputs(outputs, inputs []string) error {
	for i, path := range outputs {
		if info, err := os.Stat(path); path == "" || err == nil && isStream(info) {
			continue
		}
		isSame := func(other string) bool { return sameFile(path, other) }
		switch {
		case slices.ContainsFunc(inputs, isSame):
			return fmt.Errorf("%s: is also an input, and would be overwritten", path)
		case slices.ContainsFunc(outputs[:i], isSame):
			return fmt.Errorf("%s: is named for two outputs, and one would be lost", path)
		}
		if err := writable(resolve(path)); err != nil {
			return Named(path, err)
		}
	}
	return nil
}

// isStream reports whether a file is a device or a pipe, where writing replaces nothing.
func isStream(info fs.FileInfo) bool { return !info.Mode().IsRegular() && !info.IsDir() }

// sameFile reports whether two paths name one file, which need not exist yet.
func sameFile(a, b string) bool {
	if b == "" {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return filepath.Base(a) == filepath.Base(b) && (a == b || sameFile(filepath.Dir(a), filepath.Dir(b)))
}

// writable finds out whether [Write] could replace path, by making a file beside it
// with as long a name as Write needs.
func writable(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return errors.New("is a folder")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return errors.New("its folder does not exist")
	}
	probe, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-writable-")
	if err != nil {
		return fmt.Errorf("cannot be written: %w", errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
