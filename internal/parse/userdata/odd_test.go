package userdata

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

func TestWorkIsBounded(t *testing.T) {
	fill := func(start, piece string) string {
		return start + strings.Repeat(piece, (MaxSize-len(start))/len(piece))
	}
	bomb := encoded(gzipped(t, fill("#!/bin/sh\n", "a\n")))
	for name, text := range map[string]string{
		"functions that multiply":   "#!/bin/sh\nf() { " + strings.Repeat("f; ", 50) + "}; f",
		"a script that runs itself": "#!/bin/sh\necho '" + strings.Repeat("sh /a; ", 2000) + "' > /a; sh /a",
		"a value that doubles":      fill("#!/bin/sh\nA='a b'\n", "A=$A$A; B=($A $A)\n"),
		"brace expansion":           fill("#!/bin/sh\necho ", "{1..99}"),
		"open brackets":             fill("#!/bin/sh\n", "$("),
		"open branches":             fill("#!/bin/sh\n", "if "),
		"negations":                 fill("#!/bin/sh\n[[ ", "! "),
		"a long chain":              fill("#!/bin/sh\n", "a&&") + "a",
		"a long pipe":               fill("#!/bin/sh\n", "a|"),
		"many parts":                fill(strings.TrimSuffix(multipartOf(), "--//--\n"), "--//\n\nx\n"),
		"many packed parts":         multipartOf(slices.Repeat([]string{"text/x-shellscript", bomb}, 300)...),
		"too much, packed":          gzipped(t, strings.Repeat("a", 64*MaxSize)),
		"many NodeConfigs":          fill("", nodeConfig+"---\n"),
		"YAML aliases":              "#cloud-config\na: &a [x,x,x,x,x,x,x,x,x]\n" + aliases(12),
		"open TOML arrays":          fill("[settings]\na = ", "["),
		"open comments":             fill("<powershell>", "<# "),
		"open variables":            fill("<powershell>", "${"),
		"open subexpressions":       fill("<powershell>", `"$(" `),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		start := time.Now()
		data := read(text)
		runtime.ReadMemStats(&after)
		if took, used := time.Since(start), (after.TotalAlloc-before.TotalAlloc+after.Sys-before.Sys)>>20; took > time.Minute ||
			used > 400 {
			t.Errorf("%s: %s and %d MiB for %s", name, took, used, summary(data))
		}
	}
}

func aliases(levels int) (text string) {
	for level := range levels {
		text += fmt.Sprintf("%c: &%[1]c [%s]\n", 'b'+level, strings.Repeat(fmt.Sprintf("*%c,", 'a'+level), 9))
	}
	return text
}

// FuzzUserData starts from seeded mutations of every format, so that a plain go test covers those.
func FuzzUserData(f *testing.F) {
	whole := append(slices.Sorted(maps.Values(everyFormat)), eksctlLayout)
	pieces := strings.Split(
		"' \" ` \\ $ ${ $( (( )) ( ) { } [ ] [[ ]] << <<- < > | && ; = # \n\t \x00 \xff --// @' @\" local export env sudo source bash - return",
		" ",
	)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := whole[random.IntN(len(whole))]
		for range 1 + random.IntN(4) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(len(text), at+random.IntN(8)):]
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		marks := cmdline.Computed + elementMark + fieldBreak + quoteMark
		got := summary(read(text))
		if got != summary(read(text)) || (strings.ContainsAny(got, marks) && !strings.ContainsAny(text, marks)) {
			t.Errorf("got %q, which varies or holds a mark", got)
		}
	})
}
