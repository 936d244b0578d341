package userdata

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/cmdline"
)

var (
	psScript = regexp.MustCompile(`(?is)<powershell>(.*?)(?:</powershell>|$)`)
	psToken  = regexp.MustCompile("(?s)<#.*?#>|#[^\n]*|`\r?\n|@\"\r?\n.*?\n\"@|@'\r?\n.*?\n'@|'(?:[^']|'')*'|\"(?:[^\"`]|`.|\"\")*\"|" +
		`\$\{[^}]*\}|\+=|[\n;{}()=|&]|[^\s;{}()=|&'"` + "`]+")
	psVariable = regexp.MustCompile("`.|" + `\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|\$[\w:]+`)
	psTarget   = regexp.MustCompile(`^(?:\[[\w.\[\]]+\])?(\$[\w:]+)$`)
	psHarmless = regexp.MustCompile(`(?i)^(?:(?:Write|Get|Set|New|Add|Remove|Test|Out|Copy|Move|Install|Enable|Disable|Rename|Import)-\w+|` +
		`Start-(?:Sleep|Transcript)|Stop-Transcript|Invoke-WebRequest|if|else|elseif|try|catch|finally|foreach|echo|mkdir|exit|throw|\[.*)$`)
)

// A psWord is a token of PowerShell. Text is its value, and Raw is how it was written.
type psWord struct{ raw, text string }

type psState struct {
	*reader
	variables map[string]string // by lower-case name, with the $
	doubt     int
}

// powershell follows plain assignments up to the call of the bootstrap script.
// No parser of PowerShell exists for Go, and all that is not plain counts as computed.
func (r *reader) powershell(text string, at place) {
	bounds := psScript.FindStringSubmatchIndex(text)
	script, line := text[bounds[2]:bounds[3]]+"\n", 1+strings.Count(text[:bounds[2]], "\n")
	ps := &psState{reader: r, variables: map[string]string{}}
	var words []psWord
	first, parentheses, counted := line, 0, 0
	for _, span := range psToken.FindAllStringIndex(script, -1) {
		token := script[span[0]:span[1]]
		line, counted = line+strings.Count(script[counted:span[0]], "\n"), span[0]
		switch {
		case token == "(":
			if parentheses++; parentheses == 1 {
				words = append(words, psWord{token, cmdline.Computed})
			}
		case token == ")":
			parentheses = max(parentheses-1, 0)
		case parentheses > 0:
			r.Edits = r.Edits || kubeletFiles.MatchString(ps.value(token))
		case token[0] == '#' || token[0] == '`' || strings.HasPrefix(token, "<#"):
		case token == "\n" || token == ";" || token == "{" || token == "}":
			ps.statement(words, at.at(first))
			words, ps.doubt = nil, max(ps.doubt+strings.Count(token, "{")-strings.Count(token, "}"), 0)
		default:
			if len(words) == 0 {
				first = line
			}
			words = append(words, psWord{token, ps.value(token)})
		}
	}
	if strings.Contains(script, "SERVICE_IPV4_CIDR") {
		for _, b := range r.Bootstraps {
			b.Open = true
		}
	}
}

func (ps *psState) value(token string) string {
	switch {
	case token[0] == '\'':
		return strings.ReplaceAll(token[1:len(token)-1], "''", "'")
	case token[0] == '"':
		token = token[1 : len(token)-1]
	case token[0] == '@' || (token[0] == '$' && strings.ContainsAny(token, ".[")):
		return cmdline.Computed
	}
	return bounded(psVariable.ReplaceAllStringFunc(token, func(part string) string {
		if part[0] == '`' {
			return part[1:]
		}
		ps.steps++
		if value, ok := ps.variables[strings.ToLower(strings.NewReplacer("{", "", "}", "").Replace(part))]; ok && ps.steps <= maxSteps {
			ps.steps += len(value) >> 10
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
		if len(words) == 3 && words[1].raw == "=" && ps.doubt == 0 && strings.ContainsAny(words[2].raw[:1], `"'$`) {
			value = words[2].text
		}
		if target := psTarget.FindStringSubmatch(words[0].raw); target != nil {
			ps.variables[strings.ToLower(target[1])] = value
		}
		if words = words[2:]; len(words) == 0 || strings.ContainsAny(words[0].raw[:1], `"'$@(0123456789`) {
			return
		}
	}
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

var psParameters = map[string]snapshot.Key{
	"-eksclustername": snapshot.ClusterName, "-apiserverendpoint": snapshot.APIEndpoint, "-base64clusterca": snapshot.ClusterCA,
	"-dnsclusterip": snapshot.DNSAddress, "-servicecidr": snapshot.ServiceRange,
}

func (ps *psState) bootstrap(words []psWord, from fact.Origin) {
	b := newBootstrap(snapshot.WindowsScript, from)
	b.Conditional = ps.doubt > 0
	for i := 0; i < len(words) && words[i].raw != "|"; i++ {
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
