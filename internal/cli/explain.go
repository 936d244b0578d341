package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/report"
)

func newExplainCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "explain [CHECK]",
		Short:   "List the checks, or print one's page",
		Example: "  kubeseam explain\n  kubeseam explain lb-zone-missing",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			selected, err := check.Select(checks.All(), names, nil)
			switch {
			case err != nil:
				return err
			case len(names) == 1 && selected[0].Name == names[0]:
				return report.WritePage(streams.Out, selected[0].Page, styleOf(streams.Out))
			}
			return listChecks(streams.Out, selected)
		},
	}
}

func listChecks(w io.Writer, list []*check.Check) error {
	var rows strings.Builder
	for i, c := range list {
		if i == 0 || c.Topic != list[i-1].Topic {
			fmt.Fprintln(&rows, c.Topic)
		}
		fmt.Fprintf(&rows, "  %s\t%s\t%s\n", c.Name, c.Severity, c.Title)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, rows.String()+"\nkubeseam explain CHECK prints a check's page.\n"); err != nil {
		return err
	}
	return table.Flush()
}
