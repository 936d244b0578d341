package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

const pluginCommand = "kubectl seam"

// adoptName makes root act as the file name that started it asks, and returns the arguments to run.
// kubectl runs kubectl-seam for the plugin, and kubectl_complete-seam for its completion.
func adoptName(root *cobra.Command, program string, args []string) []string {
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe") {
	case "kubectl-seam":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: pluginCommand}
		renameInExamples(root)
	case "kubectl_complete-seam":
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}

func renameInExamples(cmd *cobra.Command) {
	cmd.Example = strings.ReplaceAll(cmd.Example, " kubeseam ", " "+pluginCommand+" ")
	for _, child := range cmd.Commands() {
		renameInExamples(child)
	}
}
