package edit

import (
	"regexp"
	"strings"
)

// A Substitution changes text. Go and sed -E read it alike, so that the printed command does what --apply does.
type Substitution struct {
	pattern string
	// put takes the place of a match, and has \1 and \2 for its groups.
	put string
}

// BootstrapLine matches the start of a line that calls bootstrap.sh, which takes options ahead of the cluster's name too.
const BootstrapLine = `^([[:blank:]]*(sudo +)?/etc/eks/bootstrap\.sh )`

// Replace gives each use of an address or a range another. Neither has a character that means something to sed.
func Replace(from, to string) Substitution {
	return Substitution{`(^|[^0-9a-f.])` + regexp.QuoteMeta(from) + `([^0-9a-f]|$)`, `\1` + to + `\2`}
}

// Substitution returns how a UserData or FileDNS edit changes its text.
func (e Edit) Substitution() Substitution {
	if !e.Old.IsSet {
		return Substitution{BootstrapLine, `\1--dns-cluster-ip ` + e.New.Text + " "}
	}
	return Replace(e.Old.Text, e.New.Text)
}

func (s Substitution) regexp() *regexp.Regexp { return regexp.MustCompile("(?m)" + s.pattern) }

// Count returns at how many places it would change the text.
func (s Substitution) Count(text string) int { return len(s.regexp().FindAllStringIndex(text, -1)) }

// Apply returns the changed text.
func (s Substitution) Apply(text string) string {
	return s.regexp().ReplaceAllString(text, strings.NewReplacer(`$`, `$$`, `\1`, "${1}", `\2`, "${2}").Replace(s.put))
}

func (s Substitution) script() string { return "s#" + s.pattern + "#" + s.put + "#g" }
