package logs

import "testing"

func TestDateOf(t *testing.T) {
	const noYear = ", of a year that the log does not give"
	for line, want := range map[string]string{
		`2026-03-05T09:00:00.1Z stderr F E0305 09:00:00.1 1 a.go:1] x`: "2026-03-05",
		`[pod/a/b] 2026-03-05T09:00:00Z x`:                             "2026-03-05",
		`{"level":"error","ts":"2026-03-05T09:00:00Z"}`:                "2026-03-05",
		`{"level":"error","ts":1772701200.5}`:                          "2026-03-05",
		`time="2026-03-05T09:00:00Z" level=error`:                      "2026-03-05",
		`E0305 09:00:00.000000 1 a.go:1] x`:                            "5 March" + noYear,
		`Feb 29 09:00:00 a kubelet[1]: x`:                              "29 February" + noYear,
		`E1345 09:00:00.000000 1 a.go:1] x`:                            "",
		`the certificate expired on 2026-03-05 09:00:00`:               "",
	} {
		if got := DateOf([]byte(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
