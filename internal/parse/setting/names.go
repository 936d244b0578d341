package setting

import (
	"regexp"
	"slices"
	"strings"
)

// These are the endings of the names of variables, keys and flags.
var (
	passwordEndings = strings.Fields("PASSWORD PASSWD PASS PWD PW PASSPHRASE SECRET")
	secretEndings   = slices.Concat(passwordEndings,
		strings.Fields("TOKEN KEY CREDENTIAL CREDENTIALS AUTH USER USERNAME UID USERID LOGIN"))
	hostEndings    = strings.Fields("HOSTNAME HOST ENDPOINT ADDRESS ADDR SERVER")
	addressEndings = slices.Concat(hostEndings, strings.Fields("HOSTS ENDPOINTS SERVERS BROKERS URL URLS URI DSN SOURCE"))
	// A program lists these hosts to let them in, or to say who it is, and does not call them.
	uncalledEndings = strings.Fields(`NO_PROXY NONPROXYHOSTS ALLOWED_HOSTS ORIGIN ORIGINS AUDIENCE AUDIENCES ISSUER
		DNS_NAMES DNS-NAMES`)
)

// The clients of MySQL, PostgreSQL and Redis take a user or a password after these.
var secretFlags = []string{"-p", "-P", "-a", "-u", "-U", "-w"}

func endsIn(name, ending string) bool {
	return len(name) >= len(ending) && strings.EqualFold(name[len(name)-len(ending):], ending)
}

func endsInAny(name string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return endsIn(name, ending) })
}

// IsSecret reports whether a name is that of a user, a password or the like.
func IsSecret(name string) bool {
	if endsInAny(name, secretEndings) || slices.Contains(secretFlags, name) {
		return true
	}
	upper := strings.ToUpper(name)
	return !IsAddress(name) && !endsIn(name, "PORT") &&
		(strings.Contains(upper, "PASS") || strings.Contains(upper, "SECRET") || strings.Contains(upper, "TOKEN"))
}

// IsAddress reports whether a name says that its value is an address.
func IsAddress(name string) bool { return endsInAny(name, addressEndings) }

func isNotCalled(name string) bool { return endsInAny(name, uncalledEndings) }

var flagPattern = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)

func isFlag(word string) bool { return strings.HasPrefix(word, "-") && flagPattern.MatchString(word) }

// PortBeside returns, in upper case, the name that has the port for a host: DB_PORT for DB_HOST. It is "" if there is none.
func PortBeside(name string) string {
	if name == "-h" {
		return "-P"
	}
	for _, ending := range hostEndings {
		prefix := strings.ToUpper(name[:max(len(name)-len(ending), 0)])
		// Beside a lone ENDPOINT or SERVER, PORT is more often the one that the program itself listens on.
		if endsIn(name, ending) && (strings.Trim(prefix, "-") != "" || strings.HasPrefix(ending, "HOST")) {
			return prefix + "PORT"
		}
	}
	return ""
}
