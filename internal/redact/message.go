package redact

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// longestMessage is in characters. A message ends with its cause, so a longer one loses its middle.
const longestMessage = 1000

// quote is a quotation mark, escaped once for each logger that the text went through.
const quote = `\\*["']`

// sensitiveWord is the part of a name that speaks of a secret.
const sensitiveWord = `(?:pass(?:wd|word|phrase)?|pwd|secret|token|key|credentials?|signature|auth)`

// hasSensitiveWord spares most messages the patterns with a sensitiveName, which are by far the slowest.
var hasSensitiveWord = regexp.MustCompile(`(?i)` + sensitiveWord).MatchString

// sensitiveName matches a name that speaks of a secret.
const sensitiveName = `[\w.-]*` + sensitiveWord + `(?:[_.-][\w.-]*|[A-Z\d]\w*|s)?`

// secretValue matches a value up to its closing quote, or else one word.
const (
	quotedValue = `(?:\\*"[^"]*"|'[^']*')`
	secretValue = `(?:` + quotedValue + `|[^\s,;)}\]]+)`
)

// secrets holds what is cut out of a message. The first group of each stays.
var secrets = []*regexp.Regexp{
	regexp.MustCompile(`()-----BEGIN [A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)`),
	regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*://[^\s"'?#]*[?#])[^\s"'\\]+`),
	regexp.MustCompile(`(hooks\.slack\.com/|/api/webhooks/)[^\s"'\\]+`),
	regexp.MustCompile(`(?i)((?:authorization|cookie)(?:` + quote + `)?[:=] ?(?:` + quote + `)?)[^"'\\]+`),
	regexp.MustCompile(`((?:Bearer|Basic) )[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(?i)((?:^|[\s"'])--?` + sensitiveName + ` )[^\s-]\S*`),
	regexp.MustCompile(`(?i)(\b(?:password|passphrase|token) )[a-z]*\d[^\s,;:]*`),
	regexp.MustCompile(`(?i)((?:secret_access_key|session_token) )[^\s=:]\S*`),
	regexp.MustCompile(`((?:^|\s)(?:-u|--(?:proxy-)?user) )\S+:\S+`),
	regexp.MustCompile(`(\b(?:mysql\w*|login|sshpass) (?:\S+ ){0,8}?-p ?)\S+`),
	regexp.MustCompile(`(^|[\s"'=])[^\s"'=:]+:\S+@(?:tcp|unix)\([^)]*\)`),
	// A variable as Kubernetes prints it, and one that a shell has put in quotes as a whole.
	regexp.MustCompile(`(?i)(\bname\W{1,6}` + sensitiveName + `\W{1,8}value[\\"' ]*:[\\"' ]*)[^\\"',}]+`),
	regexp.MustCompile(`(?i)('` + sensitiveName + `=)[^']+`),
	regexp.MustCompile(`(?i)(\b` + sensitiveName + `\s*=>?\s*)(?:` + quotedValue + `|[^\s')}\]]+|'\S*)`),
	regexp.MustCompile(`(?i)(\b` + sensitiveName + `:)` + quotedValue),
	regexp.MustCompile(`(?i)(\b` + sensitiveName + `(?:` + quote + `\s*(?::|=>?)|:\b)\s*)` + secretValue),
	// Keys of AWS, tokens of kubeadm, EKS, GitHub, GitLab and Slack, and JSON web tokens.
	regexp.MustCompile(`()\b(?:A[KS]IA[A-Z0-9]{16}|[a-z0-9]{6}\.[a-z0-9]{16}|k8s-aws-v1\.[\w-]+|` +
		`(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-)[\w-]{16,}|eyJ[\w-]{8,}\.[\w.-]{8,})\b`),
}

var (
	// userInURL lets a password hold a slash, unless it then reads as a port and a path.
	userInURL = regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*://)(?:[^\s"'/]*|[^\s"'/:]*:\d*[^\d\s"'/][^\s"']*)@`)
	// afterColon matches the form of YAML, which is also how Go wraps errors: "fetch token: unexpected status 403".
	afterColon = regexp.MustCompile(`(?i)(\b` + sensitiveName + `: +)(` + secretValue + `)( ?)`)
	plainWord  = regexp.MustCompile(`^(?:[A-Z]?[a-z]+|[A-Z]{2,5}|[A-Za-z]+:)$`)
	// settingName matches a name that is no part of a sentence, nor the code of an error, such as clientSecret or X-Api-Key.
	settingName = regexp.MustCompile(`(?i:pass)|^[a-z]+[A-Z]|[_-](?i:secret|token|key): `)
	// ofSecretsManager matches an action or the rest of an ARN, which only looks like a name with its value.
	ofSecretsManager = regexp.MustCompile(`^secretsmanager:(?:[A-Z][A-Za-z]+|[a-z0-9-]+:\d+:secret:[\w/+.@-]+)[.:"]?$`)
	longWord         = regexp.MustCompile(`[A-Za-z0-9+/_-]{40,}=*`)
)

// Message returns other people's text in the form in which it may be kept and quoted: on one line, without
// control characters, and without what may be a secret.
func Message(text string) string {
	const longestRead = 64 << 10 // the patterns take time, and only the ends are kept
	if len(text) > longestRead {
		text = text[:strings.LastIndexByte(text[:longestRead/2], ' ')+1] + Cut + afterFirstSpace(text[len(text)-longestRead/2:])
	}
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	text = strings.Map(dropInvisible, ansi.Strip(strings.ToValidUTF8(text, "?")))
	text = strings.Join(strings.FieldsFunc(text, isBlank), " ")
	text = userInURL.ReplaceAllString(text, "${1}"+Cut+"@")
	mayNameOne := hasSensitiveWord(text)
	for _, secret := range secrets {
		if !mayNameOne && strings.Contains(secret.String(), sensitiveWord) {
			continue
		}
		text = secret.ReplaceAllStringFunc(text, func(match string) string {
			if ofSecretsManager.MatchString(match) {
				return match
			}
			return secret.ReplaceAllString(match, "${1}"+Cut)
		})
	}
	if mayNameOne {
		text = afterColon.ReplaceAllStringFunc(text, cutUnlessProse)
	}
	text = longWord.ReplaceAllStringFunc(text, cutIfRandom)
	if letters := []rune(text); len(letters) > longestMessage {
		return string(letters[:longestMessage/2]) + " " + Cut + " " + string(letters[len(letters)-longestMessage/2:])
	}
	return text
}

// dropInvisible takes out a character without width. A space in its place would split a name.
func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

func afterFirstSpace(text string) string {
	_, rest, _ := strings.Cut(text, " ")
	return " " + rest
}

func cutUnlessProse(assignment string) string {
	parts := afterColon.FindStringSubmatch(assignment)
	name, value, space := parts[1], parts[2], parts[3]
	isProse := plainWord.MatchString(value) && space != "" && !settingName.MatchString(name)
	if isProse || strings.TrimRight(value, `\"'`) == Cut {
		return assignment
	}
	return name + Cut + space
}

// cutIfRandom cuts a word that keeps changing between upper and lower case, as base64 does. Names, paths and digests do not.
func cutIfRandom(word string) string {
	changes := 0
	for i := 1; i < len(word); i++ {
		if unicode.IsUpper(rune(word[i])) && (unicode.IsLower(rune(word[i-1])) || unicode.IsDigit(rune(word[i-1]))) {
			changes++
		}
	}
	const lettersPerChange = 10
	if changes*lettersPerChange >= len(word) && strings.ContainsAny(word, "0123456789+/") {
		return Cut
	}
	return word
}
