package userdata

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

const psSubexpression = `\$\((?:[^()]|\([^()]*\))*\)`

var (
	psScript = regexp.MustCompile(`(?is)<powershell>(.*?)(?:</powershell>|$)`)
	// What is never closed runs to the end, so that it is scanned once.
	psToken = regexp.MustCompile("(?s)" + strings.Join([]string{
		`<#.*?(?:#>|$)`, `#[^\n]*`, "`\r?\n", // comments, and a continued line
		`@"\r?\n.*?(?:\n"@|$)`, `@'\r?\n.*?(?:\n'@|$)`, // here-strings
		`'(?:[^']|'')*'?`, `"(?:` + psSubexpression + "|[^\"`]|`.|\"\")*\"?",
		`\$\{[^}]*\}?`, `\+=`, `[\n;{}()=|&]`, `[^\s;{}()=|&'"` + "`]+",
	}, "|"))
	psVariable = regexp.MustCompile("`.|\"\"|" + psSubexpression + `|\$\(.*|\$\{[^}]*\}|\$[\w:]+`)
	psTarget   = regexp.MustCompile(`^(?:\[[\w.\[\]]+\])?(\$\{?[\w:]+\}?)$`)
	psHarmless = regexp.MustCompile(
		`(?i)^(?:(?:Write|Get|Set|New|Add|Remove|Test|Out|Copy|Move|Select|Tee|Install|Enable|Disable|Rename|Import)-\w+|` +
			`Start-(?:Sleep|Transcript)|Stop-Transcript|Invoke-WebRequest|if|else|elseif|try|catch|finally|foreach|echo|mkdir|exit|throw|\[.*|\d+|\$Error\b.*)$`,
	)
)

// A psWord is a token of PowerShell. Text is its value, and Raw is how it was written.
type psWord struct{ raw, text string }

type psState struct {
	*reader
	variables map[string]string // by lower-case name, with the $
	branches  int
}

// powershell follows plain assignments up to the call of the bootstrap script.
// No parser of PowerShell exists for Go, and all that is not plain counts as computed.
func (r *reader) powershell(text string, at place) {
	bounds := psScript.FindStringSubmatchIndex(text)
	script := text[bounds[2]:bounds[3]] + "\n"
	ps := &psState{reader: r, variables: map[string]string{}}
	ps.follow(script, place{at.at(1 + strings.Count(text[:bounds[2]], "\n")), at.plain})
	if rest := strings.ToLower(text[:bounds[0]] + text[bounds[1]:]); strings.Contains(rest, "<script>") ||
		strings.Contains(rest, "<powershell>") {
		r.unseen("has a second script")
	}
	// The bootstrap script takes its default from this variable of the machine.
	if strings.Contains(script, "SERVICE_IPV4_CIDR") {
		for _, b := range r.Bootstraps {
			b.Open = true
		}
	}
}

// follow cuts a script into statements. All that stands in parentheses is one computed word.
func (ps *psState) follow(script string, at place) {
	var words []psWord
	var line, first, parentheses, counted, wordEnd int
	add := func(word psWord, span []int) {
		isOperator := strings.Contains("+=|&", word.raw)
		if last := len(words) - 1; last < 0 {
			words, first = []psWord{word}, line
		} else if wordEnd == span[0] && !isOperator {
			words[last].text = bounded(words[last].text + word.text)
		} else {
			words = append(words, word)
		}
		wordEnd = span[1]
		if isOperator {
			wordEnd = -1
		}
	}
	for _, span := range psToken.FindAllStringIndex(script, -1) {
		token := script[span[0]:span[1]]
		line, counted = line+strings.Count(script[counted:span[0]], "\n"), span[0]
		switch {
		case !ps.spend(1):
			return
		case token[0] == '#' || token[0] == '`' || strings.HasPrefix(token, "<#"):
		case token == "(":
			if parentheses++; parentheses == 1 {
				add(psWord{token, cmdline.Computed}, span)
			}
		case token == ")":
			parentheses, wordEnd = max(parentheses-1, 0), span[1]
		case parentheses > 0:
			ps.Edits = ps.Edits || kubeletFiles.MatchString(ps.value(token))
		case token == "\n" || token == ";" || token == "{" || token == "}":
			ps.statement(words, at.at(1+first))
			words, ps.branches = nil, max(ps.branches+strings.Count(token, "{")-strings.Count(token, "}"), 0)
		default:
			add(psWord{token, ps.value(token)}, span)
		}
	}
	if len(words) > 0 {
		ps.lose("has a PowerShell script that does not parse")
	}
}

// psName returns a variable's name in one spelling. A script's top level has one scope, whatever it is called.
var psName = strings.NewReplacer("{", "", "}", "", "script:", "", "global:", "").Replace

func (ps *psState) value(token string) string {
	switch {
	case token[0] == '\'':
		return strings.ReplaceAll(strings.TrimSuffix(token[1:], "'"), "''", "'")
	case token[0] == '"':
		token = strings.TrimSuffix(token[1:], `"`)
	case token[0] == '@' || (token[0] == '$' && strings.ContainsAny(token, ".[")):
		return cmdline.Computed
	}
	return bounded(psVariable.ReplaceAllStringFunc(token, func(part string) string {
		if part[0] != '$' {
			return part[1:]
		}
		if value, ok := ps.variables[psName(strings.ToLower(part))]; ok && ps.spend(1+len(value)/bytesPerStep) {
			return value
		}
		return cmdline.Computed
	}))
}

func (ps *psState) statement(words []psWord, from fact.Origin) {
	if len(words) > 2 && strings.HasPrefix(words[0].raw, "[") && words[2].raw == "=" {
		words = words[1:] // a type, and a space
	}
	if len(words) > 1 && (words[1].raw == "=" || words[1].raw == "+=") {
		value := cmdline.Computed
		if len(words) == 3 && words[1].raw == "=" && ps.branches == 0 && strings.ContainsAny(words[2].raw[:1], `"'$`) {
			value = words[2].text
		}
		if target := psTarget.FindStringSubmatch(words[0].raw); target != nil {
			ps.variables[psName(strings.ToLower(target[1]))] = value
		}
		words = words[2:]
		if len(words) == 0 || strings.ContainsAny(words[0].raw[:1], `"'$@(0123456789`) {
			return
		}
	}
	for {
		end := slices.IndexFunc(words, func(word psWord) bool { return word.raw == "|" })
		if end < 0 {
			ps.command(words, from)
			return
		}
		ps.command(words[:end], from)
		words = words[end+1:]
	}
}

func (ps *psState) command(words []psWord, from fact.Origin) {
	if len(words) > 1 && (words[0].raw == "&" || words[0].raw == ".") {
		words = words[1:]
	}
	switch {
	case len(words) == 0:
	case cmdline.Program(words[0].text) == "start-eksbootstrap.ps1":
		ps.bootstrap(words[1:], from)
	default:
		if !psHarmless.MatchString(words[0].raw) {
			ps.unseen("runs a program or a script that is not part of it")
		}
		for _, word := range words {
			ps.Edits = ps.Edits || kubeletFiles.MatchString(word.text)
		}
	}
}

var psParameters = map[string]machine.Key{
	"-eksclustername": machine.ClusterName, "-apiserverendpoint": machine.APIEndpoint, "-base64clusterca": machine.ClusterCA,
	"-dnsclusterip": machine.DNSAddress, "-servicecidr": machine.ServiceRange,
}

func (ps *psState) bootstrap(words []psWord, from fact.Origin) {
	b := newBootstrap(machine.WindowsScript, from)
	b.Conditional = ps.branches > 0
	for i := 0; i < len(words); i++ {
		if words[i].raw[0] != '-' {
			b.Open = b.Open || !strings.ContainsAny(words[i].raw[:1], "0123456789*>&") // all but redirections
			continue
		}
		name, value, _ := strings.Cut(words[i].text, ":")
		if value == "" && i+1 < len(words) && words[i+1].raw[0] != '-' {
			i++
			value = words[i].text
		}
		switch name = strings.ToLower(name); name {
		case "-kubeletextraargs":
			b.KubeletFlags = *cmdline.Parse(cmdline.Fields(value), from)
		case "-kubeproxyextraargs":
			b.ProxyFlags = *cmdline.Parse(cmdline.Fields(value), from)
		default:
			for parameter, key := range psParameters {
				if len(name) > 3 && strings.HasPrefix(parameter, name) { // PowerShell takes any unique beginning
					give(b, key, value, from)
				}
			}
		}
	}
	ps.Bootstraps = append(ps.Bootstraps, b)
}
