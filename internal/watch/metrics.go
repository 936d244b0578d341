package watch

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("kubeseam_"+name, help, labels, nil)
}

// The names and labels are a public contract.
var (
	findingsMetric = describe("findings", "Findings that are not accepted.", "cluster", "check", "severity")
	acceptedMetric = describe("accepted_findings", "Findings that are accepted.", "cluster", "check", "severity")
	unknownsMetric = describe("unknowns", "Missing facts that kept a check from a verdict, by the check's usual severity.",
		"cluster", "check", "severity")
	upMetric      = describe("source_up", "Whether the source's facts are whole and current.", "cluster", "source")
	successMetric = describe("source_last_success_timestamp_seconds", "When the source was last read well, or 0.", "cluster",
		"source")
	lastRunMetric = describe("last_run_timestamp_seconds", "When the checks last ran, or 0.", "cluster")
	runsMetric    = describe("runs_total", "Runs of the checks.")
	buildMetric   = describe("build_info", "Always 1.", "version")
)

// A collector makes the metrics at each scrape, so that none outlives its finding.
type collector struct{ *Watcher }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{findingsMetric, acceptedMetric, unknownsMetric, upMetric, successMetric, lastRunMetric, runsMetric, buildMetric} {
		out <- d
	}
}

func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.Unix())
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		for i := range labels {
			labels[i] = report.Plain(labels[i]) // which also makes it valid UTF-8
		}
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	last := c.latest.Load()
	if last == nil {
		last = &outcome{report: &report.Report{}}
	}
	gauge(buildMetric, 1, c.Engine.Version)
	gauge(lastRunMetric, seconds(last.at), last.cluster)
	out <- prometheus.MustNewConstMetric(runsMetric, prometheus.CounterValue, float64(last.number))
	for _, h := range c.Source.Health() {
		up := 0.0
		if h.Fault == "" {
			up = 1
		}
		gauge(upMetric, up, last.cluster, h.Name)
		gauge(successMetric, seconds(h.LastGood), last.cluster, h.Name)
	}
	for s, n := range count(last.report) {
		gauge(s.metric, float64(n), last.cluster, s.check, s.severity.String())
	}
}

type series struct {
	metric   *prometheus.Desc
	check    string
	severity check.Severity
}

// count has a zero for each check that ran, so that none is told from no data.
func count(r *report.Report) map[series]int {
	counts, usual := map[series]int{}, map[string]check.Severity{}
	for _, c := range r.Catalogue {
		usual[c.Name] = c.Severity
		for _, metric := range []*prometheus.Desc{findingsMetric, acceptedMetric, unknownsMetric} {
			counts[series{metric, c.Name, c.Severity}] = 0
		}
	}
	for _, f := range r.Findings {
		if f.Accepted != nil {
			counts[series{acceptedMetric, f.Check, f.Severity}]++
		} else {
			counts[series{findingsMetric, f.Check, f.Severity}]++
		}
	}
	for _, u := range r.Unknown {
		counts[series{unknownsMetric, u.Check, usual[u.Check]}]++
	}
	return counts
}
