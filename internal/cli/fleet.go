package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/source"
)

// addFleetFlags is for the commands that take several clusters at once.
func (o *checkOptions) addFleetFlags(flags *pflag.FlagSet) {
	flags.Lookup("context").Usage = "a kubeconfig context, or a pattern with * and ?; can be repeated"
	flags.BoolVar(&o.allContexts, "all-contexts", false, "take every context of the kubeconfig")
}

// chooseContexts refuses, with a fleet, the options that speak of one cluster.
func (o *checkOptions) chooseContexts() error {
	if o.allContexts && len(o.Source.Contexts) > 0 {
		return errors.New("--all-contexts takes every context, so leave it or --context out")
	} else if o.allContexts {
		o.Source.Contexts, o.allContexts = []string{"*"}, false
	}
	if err := o.Source.ChooseContexts(); err != nil {
		return err
	}
	switch {
	case o.forOneCluster != "":
		return o.Source.RequireOneCluster(o.forOneCluster)
	case len(o.Source.Files) > 0:
		return o.Source.RequireOneCluster("a PATH")
	case o.node:
		return o.Source.RequireOneCluster("--node")
	case o.Source.ClusterName != "":
		return o.Source.RequireOneCluster("--cluster-name")
	}
	return nil
}

// complainOfFleet gives one line to each cluster that could not be read in full, and reports whether that fails the run.
func complainOfFleet(streams Streams, input source.Input) (failed bool) {
	for _, c := range input.Clusters {
		causes, isFatal := report.Shortfall(input.ReadsOf(c.Member))
		if causes != "" {
			streams.complain("context " + c.Member.Context + ": " + causes)
		}
		failed = failed || isFatal
	}
	// Files beside a fleet's snapshot that gave nothing.
	for _, read := range input.Reads {
		if read.Fatal && read.Member() == nil {
			streams.complain(read.Source + ": " + read.Detail)
			failed = true
		}
	}
	return failed
}
