package userdata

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

func (s Substitution) regexp() *regexp.Regexp { return regexp.MustCompile("(?m)" + s.pattern) }

// Count returns at how many places it would change the text.
func (s Substitution) Count(text string) int { return len(s.regexp().FindAllStringIndex(text, -1)) }

// Apply returns the changed text.
func (s Substitution) Apply(text string) string {
	return s.regexp().ReplaceAllString(text, strings.NewReplacer(`$`, `$$`, `\1`, "${1}", `\2`, "${2}").Replace(s.put))
}

// Script returns the command for sed -E.
func (s Substitution) Script() string { return "s#" + s.pattern + "#" + s.put + "#g" }

// BootstrapLine matches the start of a line that calls bootstrap.sh, which takes options ahead of the cluster's name too.
const BootstrapLine = `^([[:blank:]]*(sudo +)?/etc/eks/bootstrap\.sh )`

// Replace gives each use of an address or a range another. Neither has a character that means something to sed.
func Replace(from, to string) Substitution {
	return Substitution{`(^|[^0-9a-f.])` + regexp.QuoteMeta(from) + `([^0-9a-f]|$)`, `\1` + to + `\2`}
}

// AddDNSOption gives the line that calls bootstrap.sh the DNS address.
func AddDNSOption(address string) Substitution {
	return Substitution{BootstrapLine, `\1--dns-cluster-ip ` + address + " "}
}
