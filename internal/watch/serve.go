package watch

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/webpage"
)

// Audience says who is served the report, which shows the network's layout.
type Audience int

// The values of Audience.
const (
	Nobody Audience = iota
	ThisMachine
	Everybody
)

const notYet = "The first run has not ended yet."

// Handler serves the routes.
func (w *Watcher) Handler(audience Audience) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{w}, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, _ *http.Request) { say(out, http.StatusOK, "ok") })
	mux.HandleFunc("GET /readyz", w.serveReadiness)
	mux.Handle("GET /{$}", w.serveReport(audience, "text/html; charset=utf-8", webpage.Write))
	mux.Handle("GET /report.json",
		w.serveReport(audience, "application/json", func(out io.Writer, r *report.Report) error { return r.WriteJSON(out) }))
	return mux
}

func say(out http.ResponseWriter, status int, text string) { http.Error(out, text, status) }

// serveReadiness names only the source, since the cause may hold addresses.
func (w *Watcher) serveReadiness(out http.ResponseWriter, _ *http.Request) {
	health := w.Source.Health()
	switch down := slices.IndexFunc(health, isDown); {
	case w.latest.Load() == nil:
		say(out, http.StatusServiceUnavailable, notYet)
	case down >= 0:
		say(out, http.StatusServiceUnavailable, "The source "+health[down].Name+" is stale; the log says why.")
	default:
		say(out, http.StatusOK, "ok")
	}
}

// isLocalName keeps out a web page that has pointed its own host name at this machine.
func isLocalName(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || strings.EqualFold(host, "localhost")
}

func (w *Watcher) serveReport(
	audience Audience,
	contentType string,
	write func(io.Writer, *report.Report) error,
) http.HandlerFunc {
	return func(out http.ResponseWriter, request *http.Request) {
		last := w.latest.Load()
		switch {
		case audience == Nobody || (audience == ThisMachine && !isLocalName(request.Host)):
			say(out, http.StatusForbidden,
				"The report shows the network's layout, so beyond this machine it is served only with --serve-report.")
			return
		case last == nil:
			say(out, http.StatusServiceUnavailable, notYet)
			return
		}
		var body bytes.Buffer
		if err := write(&body, w.dated(*last.report)); err != nil {
			say(out, http.StatusInternalServerError, "The report cannot be written: "+err.Error())
			return
		}
		out.Header().Set("Content-Type", contentType)
		out.Header().Set("X-Content-Type-Options", "nosniff")
		out.Header().Set("Cache-Control", "no-store")
		_, _ = body.WriteTo(out) // the client has gone
	}
}

// dated says how fresh the sources are at this moment, which the last run may not know.
func (w *Watcher) dated(r report.Report) *report.Report {
	var stale []string
	for _, h := range w.Source.Health() {
		r.Sources = append(r.Sources, report.Source{
			Name: h.Name, Up: h.Fault == "", LastSuccess: h.LastGood.UTC().Truncate(time.Second), Detail: h.Fault,
		})
		switch {
		case !isDown(h):
		case h.LastGood.IsZero():
			stale = append(stale, "The source "+h.Name+" has never been read: "+h.Fault+".")
		default:
			stale = append(
				stale,
				"The source "+h.Name+" is stale since "+h.LastGood.UTC().
					Format(time.DateTime)+
					" UTC: "+h.Fault+". Findings that rest on it are from then.",
			)
		}
	}
	r.Banner = strings.Join(stale, " ")
	return &r
}
