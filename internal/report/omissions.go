package report

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An Omission is what an option keeps out of a report. Without it a narrow report would read as a healthy cluster.
type Omission struct {
	// Option is "--new-only", "--namespace", or "--only" for that and --skip.
	Option  string `json:"option"`
	Message string `json:"message"`
	// Errors, Warnings and Notes count the open findings that are left out.
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Notes    int `json:"notes"`
	// Checks names those of the findings, or those that did not run.
	Checks []string `json:"checks"`

	// brief is for the headline.
	brief string
}

const newOnly = "--new-only"

// NotNew returns the omission of findings that were there before the change, or that the baseline at a path has.
func NotNew(findings []check.Finding, baseline string) Omission {
	o, counted := omit(newOnly, findings)
	since := "the cluster has without the change"
	if baseline != "" {
		since = "the baseline " + baseline + " has too"
	}
	o.brief = counted + " existing"
	o.Message = newOnly + " hides " + counted + " marked existing, which " + since + ": " + prose.Some(o.Checks, mostSubjects)
	return o
}

// OtherNamespaces returns the omission of all namespaces but one, with the findings that are known in them.
func OtherNamespaces(namespace string, findings []check.Finding) Omission {
	o, counted := omit("--namespace", findings)
	o.brief, o.Message = "namespace "+namespace+" only", "--namespace hides the objects of every namespace but "+namespace
	if len(findings) > 0 {
		o.brief = counted + " outside namespace " + namespace
		o.Message += ", and with them " + counted + ": " + prose.Some(o.Checks, mostSubjects)
	}
	return o
}

// NotRun returns the omission of checks.
func NotRun(checks []*check.Check) Omission {
	names := xslices.Map(checks, func(c *check.Check) string { return c.Name })
	brief := prose.Count(len(names), "check") + " not run"
	return Omission{
		Option:  "--only",
		Checks:  names,
		brief:   brief,
		Message: "--only or --skip passed over " + prose.Count(len(names), "check") + ": " + prose.Some(names, mostSubjects),
	}
}

// omit also returns the findings' numbers in words.
func omit(option string, findings []check.Finding) (Omission, string) {
	counts := bySeverity(findings)
	return Omission{
		Option: option, Errors: counts[check.Error], Warnings: counts[check.Warning], Notes: counts[check.Note],
		Checks: xslices.Distinct(xslices.Map(findings, func(f check.Finding) string { return f.Check })),
	}, describeCounts(counts)
}

// HidesFindings reports whether anything is known to be left out that would ask for action.
func (o Omission) HidesFindings() bool { return o.Errors+o.Warnings+o.Notes > 0 }

func (o Omission) notice() check.Notice { return check.Notice{Source: "Left out", Message: o.Message} }
