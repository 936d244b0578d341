package report

import (
	"regexp"
	"strings"
)

// Backslashes do not keep text inert on GitHub or GitLab, which find @mentions, #references, addresses and
// :emoji: after parsing. Both leave code alone, so whatever is more than a plain word is set as code.

const (
	// longestSpan also keeps a span's delimiter under the 80 backticks that GitHub's parser takes.
	longestSpan  = 400
	longestProse = 2000
)

var plainWord = regexp.MustCompile(`^([A-Za-z]+(['-][A-Za-z]+)*'?|[0-9]{1,6})$`)

// markdownProse returns text as words that mean nothing to Markdown, on one line.
func markdownProse(text string) string {
	words := strings.FieldsFunc(clipText(Plain(text), longestProse), func(r rune) bool { return r == ' ' })
	for i, word := range words {
		core := strings.TrimLeft(word, "(")
		opening := word[:len(word)-len(core)]
		core = strings.TrimRight(core, ").,:;")
		closing := word[len(opening)+len(core):]
		switch startsList := i == 0 && closing != "" && strings.Trim(core, "0123456789") == ""; {
		case core == "" || startsList || strings.HasSuffix(core, "www"):
			words[i] = markdownCode(word)
		case !plainWord.MatchString(core):
			words[i] = opening + markdownCode(core) + closing
		}
	}
	return strings.Join(words, " ")
}

// markdownCode returns text as one code span, or "" if it is blank.
func markdownCode(text string) string {
	text = strings.Trim(clipText(Plain(text), longestSpan), " ")
	if text == "" {
		return ""
	}
	runs := map[string]bool{}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		runs[run] = true
	}
	delimiter := "`"
	for runs[delimiter] {
		delimiter += "`"
	}
	if len(runs) > 0 {
		text = " " + text + " "
	}
	return delimiter + text + delimiter
}

// markdownRow returns a table's row. A bar ends a cell even inside a code span.
func markdownRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return row + "\n"
}

// markdownCommand returns a line of an indented code block, which unlike a fenced one no content can close.
func markdownCommand(command string) string { return "    " + Plain(command) + "\n" }

func clipText(text string, most int) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
