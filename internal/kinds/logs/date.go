package logs

import (
	"cmp"
	"regexp"
	"strconv"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

var (
	// The date leads the line, as a runtime or kubectl writes it, or is a field of a JSON line.
	fullDate     = regexp.MustCompile(`(?:^(?:\[[^\] ]+\] )?|"(?:ts|time)":"|\btime=")(\d{4}-\d\d-\d\d)[T ]\d\d:`)
	epochSeconds = regexp.MustCompile(`"ts":(\d{10})\b`)
	klogDay      = regexp.MustCompile(`\b[IWEF](\d{4}) \d\d:\d\d:\d\d`)
	journalDay   = regexp.MustCompile(`^([A-Z][a-z]{2} +\d\d?) \d\d:\d\d:\d\d`)
)

// DateOf returns the day on which a line was logged, as far as it tells, or "". klog and the journal leave the year out.
func DateOf(line []byte) string {
	if match := fullDate.FindSubmatch(line); match != nil {
		return string(match[1])
	}
	if match := epochSeconds.FindSubmatch(line); match != nil {
		seconds, _ := strconv.ParseInt(string(match[1]), 10, 64) // ten digits always parse
		return time.Unix(seconds, 0).UTC().Format(time.DateOnly)
	}
	for _, form := range []struct {
		words  *regexp.Regexp
		layout string
	}{{klogDay, "0102"}, {journalDay, "Jan _2"}} {
		if match := form.words.FindSubmatch(line); match != nil {
			if day, err := time.Parse(form.layout, string(match[1])); err == nil {
				return day.Format("2 January") + ", of a year that the log does not give"
			}
		}
	}
	return ""
}

// DateFact is how evidence speaks of a line's date.
const DateFact = "logged on"

// Dated shows when a line was logged. A finding that rests on a log has it, since the fault may have been mended since.
func Dated(date string, from fact.Origin) fact.Evidence {
	return fact.Shows(DateFact, cmp.Or(date, "a day that is not known"), from)
}

// Dated shows when the line was logged, or the event last seen.
func (l *Line) Dated() fact.Evidence {
	if !l.Last.IsZero() {
		return Dated(l.Last.UTC().Format(time.DateOnly), l.From)
	}
	return Dated(l.Date.Fact(l.From).Or(""), l.From)
}
