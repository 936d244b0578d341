package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/demo"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

func newDemoCommand(streams Streams) *cobra.Command {
	var long strings.Builder
	long.WriteString(
		"demo runs the real check on the saved files of an example incident. It needs no\ncluster and no network, and exits 0. The first incident is the default:\n",
	)
	for _, incident := range demo.Incidents {
		fmt.Fprintf(&long, "\n  %s\n      %s", incident.Name, incident.Story)
	}
	o := checkOptions{failOn: check.Error}
	cmd := &cobra.Command{
		Use:   "demo [NAME]",
		Short: "Run check on an example incident",
		Long:  long.String(),
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			incident, err := demo.Find(strings.Join(names, ""))
			if err != nil {
				return err
			}
			if o.Source.Files, err = files.FindIn(incident.Files()); err != nil {
				return err
			}
			o.only = strings.Split(incident.Only, ",")
			flags := "--only " + incident.Only
			if incident.UpgradeTo != "" {
				o.Source.UpgradeTo, flags = &incident.UpgradeTo, "--upgrade-to "+incident.UpgradeTo+" "+flags
			}
			_, _ = fmt.Fprintf(streams.Err, "Demo %s: %s\nThis is check %s, on its saved files.\n\n", incident.Name,
				incident.Story, flags)
			if err := o.run(cmd.Context(), streams); !errors.Is(err, exitCode(exitFindings)) {
				return err
			}
			return nil
		},
	}
	o.addOutputFlag(cmd.Flags(), checkFormats)
	return cmd
}
