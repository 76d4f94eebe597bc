package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const pluginPrefix = "reins-backend-"

// ownDirectory returns the directory of this program, or "".
func ownDirectory() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	return filepath.Dir(self)
}

// locate returns a plugin's executable: the configured one, or else
// reins-backend-NAME beside this program or on PATH. Like exec.LookPath it
// never takes one from a relative entry of PATH.
func locate(name, configured string) (string, error) {
	if dir := ownDirectory(); configured == "" && dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, pluginPrefix+name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(cmp.Or(configured, pluginPrefix+name))
	switch {
	case err == nil:
		return path, nil
	case configured != "":
		return "", fmt.Errorf("cannot run %s: %w", configured, errors.Unwrap(err))
	case name == "clp":
		return "", errors.New("not installed; install libClp (Debian: apt install coinor-libclp-dev zlib1g-dev pkg-config), " +
			"run 'go install -tags clp ./cmd/reins-backend-clp' in the reins source, and keep the result beside reins or on PATH")
	}
	return "", fmt.Errorf("there is no %s%s beside this program or on PATH", pluginPrefix, name)
}

// discover returns the names of the plugins that locate would find.
func discover() (names []string) {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), ownDirectory()) {
		entries, _ := os.ReadDir(dir) // PATH may list what does not exist
		for _, file := range entries {
			name, found := strings.CutPrefix(strings.TrimSuffix(file.Name(), ".exe"), pluginPrefix)
			if found && isName(name) && installed(name, "") {
				names = append(names, name)
			}
		}
	}
	return names
}

func installed(name, configured string) bool {
	_, err := locate(name, configured)
	return err == nil
}
