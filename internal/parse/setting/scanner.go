package setting

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	spaces     = " \t\r\n"
	separators = spaces + `,;&|"'(){}[]\` + "`"
)

// A key stands before its value, as in a DSN, a flag, JSON or YAML. A flag with a space after it is one too.
var keyPattern = regexp.MustCompile(
	`^(?:([\w.-]+(?: (?i:id|name|source))?)(?:["']?[ \t]*=|\\?["'][ \t]*:|:[ \t])|(--?[A-Za-z][\w.-]*)[ \t])[ \t]*`)

// driverPattern begins a DSN of PHP's PDO.
var driverPattern = regexp.MustCompile(`^(?:pgsql|mysql|sqlsrv|dblib):((?i:host|server|dbname|port)=)`)

// A scanner takes apart text in which addresses stand alone, in lists, or after keys.
type scanner struct {
	found []keyedHost
	// ports holds the numbers that keys have, by the key in upper case.
	ports     map[string]int32
	isUnclear bool
}

type keyedHost struct {
	Host
	key string
}

// scan reads the value of a key, which may be "".
func (s *scanner) scan(key, text string) {
	// A password without quotes may go on after a space or a comma. So once one is met, only a key can announce a host.
	isAfterSecret := false
	if strings.Contains(text, "=") {
		text = driverPattern.ReplaceAllString(text, "$1")
	}
	for {
		rest := strings.TrimLeft(text, separators)
		if rest == "" {
			return
		}
		if match := findKey(rest); match != nil && !isUser(match[0], rest) {
			key, text = cmp.Or(match[1], match[2]), rest[len(match[0]):]
			s.notePort(key, parsePort(text[:indexAny(text, separators)]))
			if isHidden := IsSecret(key) || isNotCalled(key); isHidden && isFlag(key) { // a shell's word ends at a space
				text = afterValue(text)
				key, text = "", text[indexAny(text, spaces):]
			} else if isHidden {
				key, text, isAfterSecret = "", afterValue(text), true
			}
			continue
		}
		a := cutAddress(rest)
		if !isAfterSecret || IsAddress(key) || isFlag(key) {
			s.isUnclear = s.isUnclear || a.isUnclear
			for _, host := range a.hosts {
				s.found = append(s.found, keyedHost{host, key})
			}
		}
		key, text, isAfterSecret = "", a.rest, isAfterSecret || a.mayGoOn
	}
}

// findKey spares the pattern a lone address, which has none of the characters that end a key.
func findKey(text string) []string {
	if !strings.ContainsAny(text, "=\"' \t") {
		return nil
	}
	return keyPattern.FindStringSubmatch(text)
}

// isUser reports whether what looks like a key of YAML is MySQL's USER: before a password that begins with a space.
func isUser(key, text string) bool {
	return strings.HasSuffix(strings.TrimSpace(key), ":") && !strings.Contains(key, `"`) && strings.Contains(text, "@tcp(")
}

// afterValue passes over one value, with or without quotes.
func afterValue(text string) string {
	if text == "" {
		return ""
	}
	closing, isQuoted := map[byte]byte{'"': '"', '\'': '\'', '{': '}'}[text[0]]
	if !isQuoted {
		return text[indexAny(text, spaces+";"):]
	}
	for i := 1; i < len(text); i++ {
		isDoubled := text[i] == closing && i+1 < len(text) && text[i+1] == closing
		if text[i] == '\\' || isDoubled {
			i++
		} else if text[i] == closing {
			return text[i+1:]
		}
	}
	return ""
}

// indexAny returns the text's length if it has none of the characters.
func indexAny(text, characters string) int {
	if i := strings.IndexAny(text, characters); i >= 0 {
		return i
	}
	return len(text)
}

func (s *scanner) notePort(key string, port int32) {
	if key == "" || port == 0 {
		return
	}
	if s.ports == nil {
		s.ports = map[string]int32{}
	}
	s.ports[strings.ToUpper(key)] = port
}

func (s *scanner) value() Value {
	hosts := xslices.Map(s.found, func(h keyedHost) Host {
		h.Port = cmp.Or(h.Port, s.ports[PortBeside(h.key)])
		return h.Host
	})
	if len(hosts) > 1 {
		hosts = slices.Clip(xslices.Distinct(hosts))
	}
	return Value{Hosts: hosts, IsUnclear: s.isUnclear}
}
