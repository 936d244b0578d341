// Package setting finds the hosts in a variable's value or in a command line.
//
// Such text often holds a password, and a password may look like anything. So nothing is searched for: the text is taken apart
// from left to right, and only what stands in the place of a host is kept. Where that place cannot be told, nothing is.
package setting

import (
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// longest is more than any address or list of them. Longer text is a file or a program.
const longest = 16 << 10

// A Value is all that is kept of a setting.
type Value struct {
	Hosts []Host `json:"Hosts"`
	// IsBare is set if it is only short names, which are hosts in a variable that ends in HOST, and in no other.
	IsBare bool `json:"IsBare"`
	// Port is set if it is only a number that a port can have.
	Port int32 `json:"Port"`
	// IsUnclear is set if it has a host of AWS that cannot be told from a password.
	IsUnclear bool `json:"IsUnclear"`
}

// IsEmpty reports whether the value says nothing of an address.
func (v Value) IsEmpty() bool { return len(v.Hosts) == 0 && v.Port == 0 && !v.IsUnclear }

// Parse reads a value before it is known which variable gets it. What it returns may be a secret until it has been through In.
func Parse(text string) Value {
	text = strings.TrimSpace(text)
	if mayNameHost(text) {
		var s scanner
		s.scan("", text)
		return s.value()
	}
	if port := parsePort(text); port != 0 || len(text) > longestName {
		return Value{Port: port}
	}
	hosts, isList := parseHosts(text, true)
	if !isList {
		return Value{}
	}
	return Value{Hosts: hosts, IsBare: len(hosts) > 0}
}

// In returns what counts of the value in a variable with the name.
func (v Value) In(variable string) Value {
	if IsSecret(variable) && !endsInAny(variable, passwordEndings) {
		// TOKEN_STORE or VALKEY holds no secret in the host of a URL that names AWS.
		return Value{Hosts: xslices.Filter(v.Hosts, func(h Host) bool { return h.Scheme != "" && h.IsOfAWS() })}
	}
	if v.IsEmpty() || IsSecret(variable) || isNotCalled(variable) || (v.IsBare && !endsIn(variable, "HOST")) ||
		(v.Port != 0 && !endsIn(variable, "PORT")) {
		return Value{}
	}
	return v
}

// Variable returns what counts of a variable's value. For nearly all, that is nothing, and costs no memory.
func Variable(name, text string) Value {
	if !mayNameHost(text) && !endsIn(name, "HOST") && !endsIn(name, "PORT") {
		return Value{}
	}
	return Parse(text).In(name)
}

// Arguments returns the hosts in a command line.
func Arguments(words []string) Value {
	var s scanner
	for i, word := range words {
		isPort := len(s.found) > 0 || i > 0 && parsePort(word) != 0
		if !isPort && !mayNameHost(word) && !strings.Contains(word, "port=") {
			continue
		}
		flag := ""
		if name, value, isPair := strings.Cut(word, "="); isPair && isFlag(name) {
			flag, word = name, value
		}
		if previous := words[max(i-1, 0)]; i > 0 && isFlag(previous) && (flag == "" || IsSecret(previous)) {
			flag = previous
		}
		if port := parsePort(word); port != 0 {
			s.notePort(flag, port)
		} else if !IsSecret(flag) && !isNotCalled(flag) && mayNameHost(word) {
			s.scan(flag, word)
		}
	}
	return s.value()
}

// mayNameHost spares the scanner nearly every value.
func mayNameHost(text string) bool {
	return len(text) <= longest && (strings.Contains(text, "://") || strings.Contains(text, "tcp(") ||
		holds(text, awsSuffix) || holds(text, serviceSuffix))
}

// holds is strings.Contains in any case, for a part that begins with a dot.
func holds(text, part string) bool {
	for {
		i := strings.IndexByte(text, '.')
		if i < 0 || len(text)-i < len(part) {
			return false
		}
		if strings.EqualFold(text[i:i+len(part)], part) {
			return true
		}
		text = text[i+1:]
	}
}

// parsePort returns 0 for anything but a port.
func parsePort(text string) int32 {
	if text == "" || len(text) > len("65535") || strings.Trim(text, "0123456789") != "" {
		return 0
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}
