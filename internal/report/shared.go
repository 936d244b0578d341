package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Folded returns the report as people read it. A finding that several clusters share stands once, ahead of the others,
// with the commands for each. A cluster that could not be read has its row in the table, in place of all that it leaves unknown.
func (r *Report) Folded() *Report {
	if r.Fleet == nil {
		return r
	}
	own := *r.labelled()
	own.Unknown = xslices.Without(own.Unknown, func(u check.Missing) bool {
		return slices.ContainsFunc(r.Fleet, func(c Cluster) bool { return c.Failure != "" && c.Context == u.Context })
	})
	causes := groupAlike(own.Findings)
	slices.SortStableFunc(causes, func(a, b *alike) int {
		if len(a.copies) == 1 && len(b.copies) == 1 {
			return 0
		}
		return cmp.Or(len(b.copies)-len(a.copies), slices.Compare(clustersOf(a.copies), clustersOf(b.copies)))
	})
	own.Findings, own.copies = nil, map[string][]check.Finding{}
	own.addFolded(causes, "")
	return &own
}

// CopiesOf returns each cluster's own finding, for one of a folded report.
func (r *Report) CopiesOf(f check.Finding) []check.Finding {
	if copies := r.copies[f.ID]; len(copies) > 1 {
		return copies
	}
	return []check.Finding{f}
}

func clustersOf(copies []check.Finding) []string {
	return xslices.Map(copies, func(f check.Finding) string { return cmp.Or(f.Cluster, "the one without a name") })
}

// alike holds findings that say the same, at most one of each cluster.
type alike struct {
	copies   []check.Finding
	symptoms []*alike
}

// groupAlike takes symptoms to be alike only if their causes are. It expects each cause before its symptoms.
func groupAlike(findings []check.Finding) (causes []*alike) {
	type key struct {
		cause   *alike
		wording string
		// repeat counts a cluster's earlier findings with the same words.
		repeat int
	}
	type inCluster struct {
		cluster string
		key
	}
	groups, repeats, byID := map[key]*alike{}, map[inCluster]int{}, map[string]*alike{}
	for _, f := range findings {
		k := key{cause: byID[f.CausedBy], wording: wordingOf(f)}
		repeats[inCluster{f.Cluster, k}]++
		k.repeat = repeats[inCluster{f.Cluster, k}]
		if groups[k] == nil {
			groups[k] = &alike{}
			if k.cause == nil {
				causes = append(causes, groups[k])
			} else {
				k.cause.symptoms = append(k.cause.symptoms, groups[k])
			}
		}
		groups[k].copies, byID[f.ID] = append(groups[k].copies, f), groups[k]
	}
	return causes
}

// wordingOf is all that findings have to agree in. Their evidence and commands may differ, and so may the pods of one workload.
func wordingOf(f check.Finding) string {
	steps := xslices.Map(f.Remedy, func(s check.Step) string { return s.Text })
	var stage, acceptance string
	if f.Stage != nil {
		stage = f.Stage.Version
	}
	if f.Accepted != nil {
		acceptance = describeAcceptance(f.Accepted)
	}
	return fmt.Sprintf("%q", [][]string{
		{f.Check, f.Severity.String(), f.Summary, f.Why, string(f.Change), stage, acceptance},
		subject.Strings(f.WithoutReplicas().Subjects), subject.Strings(f.AcceptedSubjects), steps,
	})
}

func (r *Report) addFolded(groups []*alike, cause string) {
	for _, group := range groups {
		f := merge(group.copies)
		if cause != "" {
			f.CausedBy = cause
		}
		r.Findings, r.copies[f.ID] = append(r.Findings, f), group.copies
		r.addFolded(group.symptoms, f.ID)
	}
}

func merge(copies []check.Finding) check.Finding {
	f := copies[0]
	if len(copies) == 1 {
		return f
	}
	if slices.ContainsFunc(copies, func(other check.Finding) bool { return !slices.Equal(other.Subjects, f.Subjects) }) {
		f = f.WithoutReplicas()
	}
	f.Cluster, f.Evidence = prose.List(clustersOf(copies)), mergeEvidence(copies)
	f.Remedy = mergeRemedies(copies)
	return f
}

// mergeRemedies gives each step the commands of one cluster after another. One may use a variable that an earlier one sets,
// so a cluster's commands are left out only if another has them all.
func mergeRemedies(copies []check.Finding) check.Remedy {
	remedy := slices.Clone(copies[0].Remedy)
	for i := range remedy {
		remedy[i].Commands = nil
		isGiven := map[string]bool{}
		for _, own := range copies {
			commands := own.Remedy[i].Commands
			if key := fmt.Sprintf("%q", commands); !isGiven[key] {
				isGiven[key], remedy[i].Commands = true, append(remedy[i].Commands, commands...)
			}
		}
	}
	return remedy
}

// mergeEvidence gives each fact and value once, and names the clusters of those that not all have.
func mergeEvidence(copies []check.Finding) (merged []check.Evidence) {
	type row struct{ sources, clusters []string }
	rows := map[[2]string]*row{}
	for i, cluster := range clustersOf(copies) {
		for _, e := range copies[i].Evidence {
			key := [2]string{e.Fact, e.Value}
			if rows[key] == nil {
				rows[key], merged = &row{}, append(merged, e)
			}
			rows[key].sources = xslices.AppendNew(rows[key].sources, e.Source)
			rows[key].clusters = xslices.AppendNew(rows[key].clusters, cluster)
		}
	}
	for i, e := range merged {
		own := rows[[2]string{e.Fact, e.Value}]
		merged[i].Source = prose.Some(own.sources, 1)
		if len(own.clusters) < len(copies) {
			merged[i].Source += ", in " + prose.Some(own.clusters, mostSubjects)
		}
	}
	return merged
}
