package setting

import (
	"regexp"
	"strings"
)

var (
	schemePattern = regexp.MustCompile(`^(?:[A-Za-z][\w+.-]*://|(?:jdbc|r2dbc):(?:[\w+-]+:)+//|jdbc:oracle:\w+:)`)
	// parameter begins a query, or the options that JDBC and .NET put after a host.
	parameter = regexp.MustCompile(`[?;&,][\w. -]+=|["']:|\s`)
	option    = regexp.MustCompile(`,[\w.-]+=`)
	// MySQL's driver for Go has tcp(HOST), SQL Server has tcp:HOST, and Oracle //HOST.
	network = regexp.MustCompile(`^(?:tcp[46]?[(:]|//)`)
)

// An address is [SCHEME://][USER[:PASSWORD]@]HOST[:PORT][,HOST…][/PATH][?QUERY], in which nothing need be escaped.
type address struct {
	hosts     []Host
	isUnclear bool
	// rest is the text after it. mayGoOn is set if that may yet be part of a password.
	rest    string
	mayGoOn bool
}

// cutAddress reads the one that the text begins with. The rest is always shorter than the text.
func cutAddress(text string) (a address) {
	prefix := schemePattern.FindString(text)
	text = text[len(prefix):]
	span := text[:endOfSpan(text)]
	start, isClear := startOfHosts(span)
	isOracle := strings.HasPrefix(prefix, "jdbc:oracle:") && strings.HasSuffix(prefix, ":")
	if isOracle { // it has USER/PASSWORD@, and nothing after the host that could hold an @
		start, isClear = strings.LastIndexByte(span, '@')+1, true
	}
	if !isClear {
		return address{isUnclear: holds(span, awsSuffix), rest: text[len(span):], mayGoOn: true}
	}
	tail := span[start:]
	if start > 0 && strings.HasPrefix(tail, "(") { // Oracle's descriptor has keys of its own
		return address{rest: text[start:]}
	}
	wrapper := network.FindString(tail)
	tail = tail[len(wrapper):]
	end := endOfHosts(tail)
	list := tail[:end]
	if isOracle && strings.Count(list, ":") == 2 { // HOST:PORT:SID
		list = list[:strings.LastIndexByte(list, ':')]
	}
	a.hosts, _ = parseHosts(list, prefix != "" || strings.HasSuffix(wrapper, "("))
	// libpq lets a URL leave its host to a parameter, among which a password may look like one.
	a.isUnclear = prefix != "" && list == "" && strings.Contains(tail, "host=") && holds(tail, awsSuffix)
	for i := range a.hosts {
		a.hosts[i].Scheme = knownScheme(strings.TrimSuffix(prefix, "//"))
	}
	if prefix != "" || start > 0 || end == 0 || strings.HasPrefix(tail, "$") || strings.IndexAny(tail[end:], "/?#") == 0 {
		end = indexAny(tail, spaces)
		a.mayGoOn = strings.Contains(tail[:end], "=")
	}
	a.rest = text[len(span)-len(tail)+end:]
	return a
}

// endOfSpan returns how much of the text could belong to one address.
func endOfSpan(text string) int {
	line := text[:indexAny(text, "\n")]
	for from := 0; ; {
		at := strings.Index(line[from:], "://")
		if at < 0 {
			return len(line)
		}
		// A further URL begins after a space, or after a comma unless that is within the first one's parameters.
		before := strings.LastIndexAny(line[from:from+at], spaces+",;")
		if end := from + before; before >= 0 &&
			(!strings.Contains(",;", line[end:end+1]) || !strings.ContainsAny(line[:end], "?=")) {
			return end
		}
		from += at + len("://")
	}
}

// endOfHosts returns where a list of hosts ends.
func endOfHosts(text string) int {
	end := indexAny(text, spaces+`/?#;&|"')}]\`+"`")
	if !strings.Contains(text[:end], ",") {
		return end
	}
	if at := option.FindStringIndex(text[:end]); at != nil {
		return at[0]
	}
	return end
}

// startOfHosts finds the end of the user and password. Those may hold any character, and a path or a query may hold an @.
func startOfHosts(span string) (start int, isClear bool) {
	last, end := strings.LastIndexByte(span, '@'), endOfHosts(span)
	if last < end {
		return last + 1, true
	}
	head := network.ReplaceAllString(span[:end], "")
	hosts, isList := parseHosts(head, false)
	isInParameter := parameter.MatchString(span[end:last])
	switch {
	case isList && !strings.Contains(head, ":") && (len(hosts) > 0 || isInParameter),
		isList && len(hosts) > 0 && isInParameter:
		return 0, true // no password has begun, so the @ belongs to something after the host
	case isInParameter && (isList || strings.Count(span, "@") > 1), len(hosts) > 0:
		return 0, false
	}
	return last + 1, true
}
