package cli

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/reins/reins/plugins"
)

type versionReport struct {
	Version        string `json:"version"`
	Go             string `json:"go"`
	Platform       string `json:"platform"`
	PluginProtocol int    `json:"plugin_protocol"`
}

// version is the module's: Go records the tag, or the commit, when it builds.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of reins and of its plugin protocol",
		Example: "  reins version --json",
		Args:    arguments(),
		RunE: func(*cobra.Command, []string) error {
			return a.print(versionReport{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, plugins.ProtocolVersion})
		},
	}
}

func (r versionReport) summarize(w io.Writer) {
	fmt.Fprintf(w, "reins %s (%s, %s, plugin protocol %d)\n", r.Version, r.Go, r.Platform, r.PluginProtocol)
}
