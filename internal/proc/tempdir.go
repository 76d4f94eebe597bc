package proc

import "os"

// TempDir is [os.MkdirTemp] for a directory that goes when remove is called,
// and on Unix also when this process is killed.
func TempDir(pattern string) (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", pattern); err != nil {
		return "", nil, err
	}
	if remove, err = guardDir(dir); err != nil {
		_ = os.Remove(dir) // the failure to report is the first
	}
	return dir, remove, err
}
