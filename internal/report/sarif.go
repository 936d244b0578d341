package report

import (
	"io"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// GitHub reads results and not notifications, so a run that fell short says so in both. These are those results' rules.
var (
	runFailedRule = &check.Check{
		Name:     "kubeseam/run-failed",
		Topic:    "kubeseam",
		Severity: check.Error,
		Title:    "kubeseam could not check all that it was given",
		Page:     "# kubeseam/run-failed\n\nAn input could not be read, or there was nothing to check. Findings may be missing from this report.\n",
	}
	undecidedRule = &check.Check{
		Name:     "kubeseam/undecided",
		Topic:    "kubeseam",
		Severity: check.Note,
		Title:    "Some checks could not be decided",
		Page:     "# kubeseam/undecided\n\nThese checks lack a fact, and have not passed. The message gives the commands or permissions that supply them.\n",
	}
	leftOutRule = &check.Check{
		Name:     "kubeseam/left-out",
		Topic:    "kubeseam",
		Severity: check.Note,
		Title:    "The run's options hide some findings",
		Page:     "# kubeseam/left-out\n\nThe cluster has findings that `--new-only` or `--namespace` keeps out of this report.\n",
	}
)

var baselineStates = map[check.Change]string{check.Introduced: "new", check.Existing: "unchanged", check.Resolved: "absent"}

// WriteSARIF prints the report as SARIF 2.1.0.
func (r *Report) WriteSARIF(w io.Writer) error {
	r = r.labelled()
	failures := r.failures()
	run := sarifRun{
		Invocations: []sarifInvocation{{ExecutionSuccessful: len(failures) == 0, Notifications: r.sarifNotifications(failures)}},
	}
	checks := slices.Concat(r.Catalogue, []*check.Check{runFailedRule, undecidedRule, leftOutRule})
	run.Tool.Driver = sarifDriver{Name: "kubeseam", Version: r.Version, Rules: xslices.Map(checks, sarifRuleOf)}

	if len(failures) > 0 {
		run.Results = append(run.Results, sarifFailure(failures))
	}
	places := newLocator(r.reads)
	for _, f := range r.Findings {
		run.Results = append(run.Results, sarifFinding(f, places))
	}
	if hiding := xslices.Filter(r.LeftOut, Omission.HidesFindings); len(hiding) > 0 {
		lines := xslices.Map(hiding, func(o Omission) string { return o.Message + "." })
		run.Results = append(run.Results, newSARIFResult(leftOutRule.Name, "left-out", check.Note, clusterPlace(""), lines))
	}
	if len(r.Unknown) > 0 {
		run.Results = append(run.Results, r.sarifUndecided())
	}
	return writeJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

func sarifRuleOf(c *check.Check) sarifRule {
	_, body, _ := strings.Cut(c.Page, "\n\n")
	opening, _, _ := strings.Cut(body, "\n\n")
	rule := sarifRule{
		ID:               c.Name,
		ShortDescription: sarifMessage{Text: c.Title},
		FullDescription:  sarifMessage{Text: strings.Join(strings.Fields(opening), " ")},
		Help:             sarifMessage{Text: c.Page, Markdown: c.Page},
	}
	rule.DefaultConfiguration.Level, rule.Properties.Tags = c.Severity.String(), []string{c.Topic}
	return rule
}

func newSARIFResult(rule, id string, severity check.Severity, place filePlace, lines []string) sarifResult {
	return sarifResult{
		RuleID: rule, Level: severity.String(), Message: sarifText(lines...), Locations: []sarifLocation{sarifLocationOf(place)},
		Fingerprints: map[string]string{"kubeseamId/v1": id},
		// GitHub tells alerts apart by this key alone. A real hash of the line would join all findings on one object.
		PartialFingerprints: map[string]string{"primaryLocationLineHash": id + ":1"},
	}
}

func sarifFinding(f check.Finding, places locator) sarifResult {
	place, ok := places.primary(f)
	if !ok {
		place = clusterPlace(f.Cluster)
	}
	lines := []string{f.Summary, "", "Affects " + describeSubjects(f.Subjects) + inCluster(f.Cluster) + "."}
	if len(f.AcceptedSubjects) > 0 {
		lines = append(lines, describePartialAcceptance(f))
	}
	var related []sarifLocation
	for _, e := range xslices.Head(f.Evidence, mostEvidence) {
		lines = append(lines, "- "+e.Fact+": "+e.Value+" ("+e.Source+")")
		if place, ok := places.find(e.From); ok {
			location := sarifLocationOf(place)
			location.ID, location.Message = len(related)+1, sarifText(e.Fact+": "+e.Value)
			related = append(related, location)
		}
	}
	if more := len(f.Evidence) - mostEvidence; more > 0 {
		lines = append(lines, "- and "+prose.Count(more, "more fact")+", which -o json lists")
	}
	lines = append(lines, "", "Why: "+f.Why, "")
	lines = append(lines, sarifRemedy(f.Remedy)...)

	result := newSARIFResult(f.Check, f.ID, f.Severity, place, lines)
	result.RelatedLocations, result.BaselineState = related, baselineStates[f.Change]
	result.Properties = sarifProperties{
		Cluster:  f.Cluster,
		Subjects: subject.Strings(f.Subjects),
		Remedy:   f.Remedy.String(),
		CausedBy: f.CausedBy,
	}
	if f.Change == check.Resolved {
		result.Kind = "pass"
		result.Level = "none"
		result.Message = sarifText("Resolved: " + f.Summary)
	}
	if f.Accepted != nil {
		result.Suppressions = []sarifSuppression{
			{Kind: "external", Status: "accepted", Justification: Plain(describeAcceptance(f.Accepted))},
		}
	}
	return result
}

func sarifRemedy(remedy check.Remedy) (lines []string) {
	// Where a viewer shows the escapes, a pasted command would do something else.
	isSpoilt := func(command shell.Command) bool { return sarifText(command.String()).Text != command.String() }
	label := "Fix: "
	for _, step := range remedy {
		lines, label = append(lines, label+step.Text), ""
		if len(step.Commands) > mostCommands || slices.ContainsFunc(step.Commands, isSpoilt) {
			step.Commands = []shell.Command{shell.Format("# -o json lists the commands")}
		}
		for _, command := range step.Commands {
			lines = append(lines, check.CommandIndent+command.String())
		}
	}
	return lines
}

func sarifFailure(failures []check.Notice) sarifResult {
	lines := []string{"The run failed, so findings may be missing."}
	for _, failure := range failures {
		lines = append(lines, "- "+failure.String())
	}
	return newSARIFResult(runFailedRule.Name, "run-failed", runFailedRule.Severity, clusterPlace(""), lines)
}

func (r *Report) sarifUndecided() sarifResult {
	runs, _ := r.Undecided()
	lines := []string{prose.Count(len(runs), "check") + " could not be decided."}
	for _, need := range r.needs() {
		lines = append(lines, "- "+need.sentence()+": "+need.get)
	}
	severity := undecidedRule.Severity
	if r.failsUndecided() {
		severity = check.Error
	}
	return newSARIFResult(undecidedRule.Name, "undecided", severity, clusterPlace(""), lines)
}

func (r *Report) sarifNotifications(failures []check.Notice) (all []sarifNotification) {
	for _, failure := range failures {
		all = append(all, sarifNotification{Level: "error", Message: sarifText(failure.String())})
	}
	for _, unknown := range r.Unknown {
		n := sarifNotification{
			Level:   "warning",
			Message: sarifText(unknown.Check + inCluster(unknown.Cluster) + " needs " + unknown.Needs + ": " + unknown.Get),
		}
		n.AssociatedRule.ID = unknown.Check
		all = append(all, n)
	}
	for _, caveat := range r.caveats() {
		all = append(all, sarifNotification{Level: "warning", Message: sarifText(caveat.String())})
	}
	return all
}

// clusterPlace stands in where there is no file, since GitHub refuses a result without one.
func clusterPlace(cluster string) filePlace {
	return filePlace{path: strings.TrimSuffix("cluster/"+cluster, "/")}
}

func sarifLocationOf(place filePlace) (location sarifLocation) {
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = fileURI(place.path), max(place.line,
		1) // GitHub needs a line
	return location
}

// In a SARIF message, brackets make a link and braces a placeholder (sections 3.11.5 and 3.11.6).
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifText(lines ...string) sarifMessage {
	return sarifMessage{Text: sarifEscapes.Replace(strings.Join(xslices.Map(lines, Plain), "\n"))}
}
