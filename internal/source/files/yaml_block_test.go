package files

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	kubectlyaml "sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

// agreesWithParser reports whether the converter takes an entry, and fails if the parser makes anything else of it.
func agreesWithParser(t rapid.TB, entry string) bool {
	t.Helper()
	got, ok := new(blockConverter).entry([]byte(entry))
	if !ok {
		return false
	}
	root, err := parseYAML([]byte("items:\n"+entry), 1)
	if err != nil {
		t.Fatalf("%q gave %s, and the parser says: %v", entry, got, err)
	}
	list := root.Content[1]
	if len(root.Content) != 2 || list.Kind != yaml.SequenceNode || len(list.Content) != 1 || list.Content[0].Line != 2 ||
		hasAnchor(root) {
		t.Fatalf("%q is not one entry that begins on its first line", entry)
	}
	if want, err := toJSON(list.Content[0]); err != nil || string(got) != string(want) {
		t.Fatalf("%q:\n got %s\nwant %s (%v)", entry, got, want, err)
	}
	return true
}

var (
	// usualWords are those that a cluster's objects have, and the converter must take.
	usualWords = []string{
		"a", "app", "a longer run of words that makes the printer fold its line", "0", "7", "-7", "+7", "-0", "007", "08", "1.5",
		"1.30", "-0.5", ".5", "1.", "1e3", "0x1F", "0o7", "1_000", "10.0.0.1", "9223372036854775807", "9223372036854775808",
		"100m", "2026-03-05", "2026-03-05T09:00:00Z", "true", "True", "FALSE", "tRUE", "yes", "no", "null", "NULL", "~", ".inf",
		".nan", "--flag=1", "https://example.com/a#b", "a: b", "a #b", "it's", `"`, `\`, `{"a":[1]}`, "é", "😀", "<none>", "$(A)",
	}
	oddWords = []string{
		" ",
		"  ",
		"\n",
		"\n\n",
		"\n  ",
		"\n    ",
		"\t",
		"\r",
		":",
		": ",
		"-",
		"- ",
		"#",
		" #",
		"'",
		"''",
		"|",
		"|-",
		"|+",
		"|2",
		">",
		">-",
		"{",
		"}",
		"{}",
		"[",
		"]",
		"[]",
		",",
		"?",
		"? ",
		"&a ",
		"*a",
		"!",
		"!!str ",
		"<<",
		"<<: ",
		"%",
		"@",
		"`",
		"---",
		"...",
		"=",
		"{{ a }}",
		`\n`,
		`\ `,
		"\\\n",
		`\x41`,
		`\u00e9`,
		`\ud800`,
		`\U0001F600`,
		`\U00110000`,
		`\/`,
		`\q`,
		"\x00",
		"\x7f",
		"\xff",
		"\u0085",
		"\u00a0",
		"\u2028",
		"\ufeff",
		"\ufffd",
		"\uffff",
	}
	allWords = slices.Concat(usualWords, oddWords)
)

func drawText(t *rapid.T, words []string) string {
	parts := rapid.SliceOfN(rapid.SampledFrom(words), 0, rapid.SampledFrom([]int{1, 1, 3, 12}).Draw(t, "most")).Draw(t, "words")
	return strings.Join(parts, rapid.SampledFrom([]string{"", " ", "\n"}).Draw(t, "between"))
}

func drawValue(t *rapid.T, keys, words []string, depth int) any {
	switch sort := rapid.IntRange(0, 6).Draw(t, "sort"); {
	case sort <= 1 && depth < 4:
		members := map[string]any{}
		for range rapid.IntRange(0, 4).Draw(t, "members") {
			members[rapid.SampledFrom(keys).Draw(t, "key")] = drawValue(t, keys, words, depth+1)
		}
		return members
	case sort == 2 && depth < 4:
		elements := []any{}
		for range rapid.IntRange(0, 3).Draw(t, "elements") {
			elements = append(elements, drawValue(t, keys, words, depth+1))
		}
		return elements
	case sort == 3:
		return rapid.SampledFrom([]any{nil, true, false, 0, -3, 8080, 1.5, 1e30}).Draw(t, "scalar")
	}
	return drawText(t, words)
}

var usualKeys = []string{"a", "name", "app.kubernetes.io/name", "f:spec", `k:{"port":80}`, ".", "80", "true", "é"}

// drawEntry returns one as kubectl prints it, or as another tool does with wider indentation.
func drawEntry(t *rapid.T, keys, words []string) string {
	marshal := kubectlyaml.Marshal
	if rapid.Bool().Draw(t, "is of another tool") {
		marshal = yaml.Marshal
	}
	text, err := marshal([]any{drawValue(t, keys, words, 0)})
	if err != nil {
		t.Skip("it cannot be printed")
	}
	return string(text)
}

// damage makes a slip of the hand: it adds or drops a little, or repeats or shifts a line.
func damage(t *rapid.T, text string) string {
	lines := strings.SplitAfter(text, "\n")
	n := rapid.IntRange(0, max(len(lines)-2, 0)).Draw(t, "line")
	line := lines[n]
	at := rapid.IntRange(0, len(line)).Draw(t, "place")
	switch rapid.IntRange(0, 6).Draw(t, "slip") {
	case 0:
		lines[n] = line[:at] + line[min(at+rapid.IntRange(1, 3).Draw(t, "dropped"), len(line)):]
	case 1:
		lines[n] = line + rapid.SampledFrom(lines).Draw(t, "repeated")
	case 2:
		lines[n] = strings.Repeat(" ", rapid.IntRange(0, 8).Draw(t, "indent")) + strings.TrimLeft(line, " ")
	case 3:
		lines[n] = strings.NewReplacer(`"`, "", "'", "").Replace(line)
	case 4:
		lines[n] = line[:at] + drawText(t, allWords) + "\n"
	default:
		lines[n] = line[:at] + rapid.SampledFrom(allWords).Draw(t, "added") + line[at:]
	}
	return strings.Join(lines, "")
}

// checkSeeded runs a property on the same input each time, unless -rapid.seed or -rapid.checks asks for other.
func checkSeeded(t *testing.T, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}

func TestPrintedEntriesConvertAsTheParserHasThem(t *testing.T) {
	drawn, taken := 0, 0
	checkSeeded(t, func(t *rapid.T) {
		if drawn++; agreesWithParser(t, drawEntry(t, usualKeys, usualWords)) {
			taken++
		}
		agreesWithParser(t, drawEntry(t, allWords, allWords))
	})
	if taken < drawn*95/100 {
		t.Errorf("only %d of %d usual entries were converted without the parser", taken, drawn)
	}
}

func TestDamagedEntriesConvertAsTheParserHasThemOrNotAtAll(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		entry := drawEntry(t, usualKeys, usualWords)
		for range 4 {
			entry = damage(t, entry)
			agreesWithParser(t, entry)
		}
	})
}

func TestEntriesAtTheLimitsAreTheParsers(t *testing.T) {
	for _, entry := range []struct {
		text    string
		isTaken bool
	}{
		{strings.Repeat("- ", maxDepth+1) + "a\n", true},
		{strings.Repeat("- ", maxDepth+2) + "a\n", false},
		{strings.Repeat("- ", maxDepth) + "a: b\n", true},
		{strings.Repeat("- ", maxDepth+1) + "a: b\n", false},
		{"- " + strings.Repeat("a", 1000) + ": b\n", true},
		{"- " + strings.Repeat("a", 1025) + ": b\n", false},
		{"- a: a" + strings.Repeat(`"`, maxObjectSize/2) + "\n  b: c\n", false},
		{"- a: 1\n  a: 2\n", true},
	} {
		if agreesWithParser(t, entry.text) != entry.isTaken {
			t.Errorf("%.40q: taken is %v", entry.text, !entry.isTaken)
		}
	}
}

func TestConvertedAndParsedEntriesKeepTheirLines(t *testing.T) {
	const pod = "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: %s\n"
	text := "apiVersion: v1\nitems:\n" + fmt.Sprintf(pod+"\n"+pod+pod, "a", "b # for the parser", "c") + "kind: List\n"
	read, _ := readOne(t, text)
	var lines []int
	for _, records := range read.Records {
		for _, record := range records {
			lines = append(lines, record.(*kube.Pod).From.Line)
		}
	}
	if !slices.Equal(lines, []int{3, 8, 12}) {
		t.Errorf("the pods are at the lines %v", lines)
	}
}
