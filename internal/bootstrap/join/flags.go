package join

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A flag is one of the command line, with the words that it was typed as.
type flag struct {
	name, value string
	words       []string
}

type flags []flag

const unsafeFlag = "discovery-token-unsafe-skip-ca-verification"

var (
	discoveryFlags = []string{
		"token",
		"discovery-token",
		"tls-bootstrap-token",
		"discovery-token-ca-cert-hash",
		"discovery-file",
	}
	controlPlaneFlags = []string{"control-plane", "certificate-key", "apiserver-advertise-address", "apiserver-bind-port"}
	nodeFlags         = []string{"node-name", "cri-socket", "patches"}
	globalFlags       = []string{"v", "vmodule", "rootfs"}
	// keptBack are the flags that kubeadm never sees.
	keptBack = slices.Concat(discoveryFlags, []string{
		"certificate-key", "config", "dry-run", "help", unsafeFlag, "tls-server-name", "discovery-timeout",
	})

	switches   = []string{"control-plane", "dry-run", "help", unsafeFlag}
	knownFlags = slices.Concat(keptBack, controlPlaneFlags, nodeFlags, globalFlags, []string{
		"ignore-preflight-errors", "skip-phases",
	})
)

// splitWords parts a command line as kubeadm would. pflag cannot, since it drops the flags that it does not know.
func splitWords(words []string) (all flags, operands []string, err error) {
	var guessed []int
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			operands = append(operands, words...)
			break
		}
		if !strings.HasPrefix(word, "-") || word == "-" {
			operands = append(operands, word)
			continue
		}
		f, hasValue := readFlag(word)
		switch isKnown := slices.Contains(knownFlags, f.name); {
		case slices.Contains(switches, f.name):
			isOn, err := strconv.ParseBool(f.value)
			if hasValue && err != nil {
				return nil, nil, fmt.Errorf("--%s is true or false", f.name)
			}
			f.value = strconv.FormatBool(isOn || !hasValue)
		case hasValue:
		case isKnown && len(words) == 0:
			return nil, nil, fmt.Errorf("--%s needs a value", f.name)
		case isKnown, len(words) > 0 && !strings.HasPrefix(words[0], "-"):
			if !isKnown {
				guessed = append(guessed, len(all))
			}
			f.value = words[0]
			f.words = append(f.words, words[0])
			words = words[1:]
		}
		all = append(all, f)
	}
	// An unknown flag may be a switch, and the word after it the address.
	isNeeded := len(operands) == 0 && all.last("config") == "" && all.last("discovery-file") == ""
	guessed = slices.DeleteFunc(guessed, func(i int) bool { _, err := parseAddress(all[i].value); return err != nil })
	if isNeeded && len(guessed) == 1 {
		f := &all[guessed[0]]
		operands = []string{f.value}
		f.value = ""
		f.words = f.words[:1]
	}
	return all, operands, nil
}

func readFlag(word string) (f flag, hasValue bool) {
	f.words = []string{word}
	switch {
	case word == "-h":
		f.name = "help"
	case strings.HasPrefix(word, "-v"):
		f.name = "v"
		f.value = strings.TrimPrefix(word[2:], "=")
		hasValue = word != "-v"
	default:
		f.name, f.value, hasValue = strings.Cut(strings.TrimPrefix(word, "--"), "=")
		f.name = strings.ReplaceAll(f.name, "_", "-") // kubeadm takes both spellings
	}
	return f, hasValue
}

func (all flags) only(names ...string) flags {
	return xslices.Filter(all, func(f flag) bool { return slices.Contains(names, f.name) })
}

func (all flags) without(names ...string) flags {
	return xslices.Without(all, func(f flag) bool { return slices.Contains(names, f.name) })
}

func (all flags) last(name string) (value string) {
	for _, f := range all.only(name) {
		value = f.value
	}
	return value
}

// list returns the values of a flag that may be repeated, or hold several with commas.
func (all flags) list(name string) (values []string) {
	for _, f := range all.only(name) {
		values = append(values, strings.FieldsFunc(f.value, func(r rune) bool { return r == ',' })...)
	}
	return values
}

func (all flags) words() (words []string) {
	for _, f := range all {
		words = append(words, f.words...)
	}
	return words
}

// parseAddress does not quote what it refuses, which may be a token in the wrong place.
func parseAddress(text string) (inet.Address, error) {
	host, port, err := net.SplitHostPort(text)
	number, _ := strconv.ParseUint(port, 10, 32)
	if err != nil || number == 0 || number > 65535 || !(inet.Address{Host: host}).IsPlain() || strings.Trim(host, ".") == "" {
		return inet.Address{}, errors.New(
			"the API server's address must be HOST:PORT, as in 203.0.113.7:6443 or [2001:db8::7]:6443")
	}
	return inet.ParseAddress(net.JoinHostPort(host, strconv.FormatUint(number, 10)), ""), nil
}
