package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/demo"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// addCompletion adds the completion command, and teaches the others' flags and arguments their values.
// It comes after root has its commands and its streams.
func addCompletion(root *cobra.Command) {
	completeValues(root)
	root.InitDefaultCompletionCmd()
	scripts, _, _ := root.Find([]string{"completion"}) // it was just added
	scripts.Short = "Print the completion script for a shell"
	// Otherwise a misspelt shell would put the help text where the script belongs, and succeed.
	scripts.Args, scripts.RunE = rejectUnknownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

func completeValues(cmd *cobra.Command) {
	for name, complete := range map[string]cobra.CompletionFunc{
		"only":    listOf(checkNames),
		"skip":    listOf(checkNames),
		"output":  oneOf(formatsOf(cmd)...),
		"fail-on": oneOf(check.Error.String(), check.Warning.String(), check.Note.String()),
		"os":      oneOf(xslices.SortedKeys(bootstrap.Systems)...),
	} {
		if cmd.Flags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only if the command has a better one
		}
	}
	switch cmd.Name() {
	case "explain":
		cmd.ValidArgsFunction = onlyArgument(checkNames)
	case "demo":
		cmd.ValidArgsFunction = onlyArgument(incidentNames)
	}
	for _, child := range cmd.Commands() {
		completeValues(child)
	}
}

func formatsOf(cmd *cobra.Command) []string {
	switch cmd.Name() {
	case "check", "demo":
		return checkFormats
	case "why":
		return whyFormats
	case "fix":
		return fixFormats
	default:
		return []string{"text", "json"}
	}
}

// names gives each name its description.
type names func() map[string]string

func checkNames() map[string]string {
	described := map[string]string{}
	for _, c := range checks.All() {
		described[c.Name], described[c.Topic] = c.Title, "Every check of this topic"
	}
	return described
}

func incidentNames() map[string]string {
	described := map[string]string{}
	for _, incident := range demo.Incidents {
		described[incident.Name] = incident.Story
	}
	return described
}

// offer returns what can follow the items of a list that are already typed.
func (all names) offer(earlier, begun string) (offers []cobra.Completion) {
	for name, description := range all() {
		if strings.HasPrefix(name, begun) && !slices.Contains(strings.Split(earlier, ","), name) {
			offers = append(offers, cobra.CompletionWithDesc(earlier+name, description))
		}
	}
	slices.Sort(offers)
	return offers
}

func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func listOf(all names) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		last := strings.LastIndex(typed, ",") + 1
		return all.offer(typed[:last], typed[last:]), cobra.ShellCompDirectiveNoFileComp
	}
}

func onlyArgument(all names) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return all.offer("", typed), cobra.ShellCompDirectiveNoFileComp
	}
}
