package cli

import "github.com/spf13/cobra"

func newNodeCommand(streams Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Bring a node up with values that agree",
		Args:  rejectUnknownCommand,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newUserDataCommand(streams), newBootstrapCommand(streams), newJoinCommand(streams))
	return cmd
}
