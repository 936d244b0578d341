package report

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

const commentLimit = 65_536

var (
	// Raw HTML is let through, so that any that input smuggles in is seen.
	githubMarkdown = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote),
		goldmark.WithRendererOptions(renderer.WithUnsafe()))
	htmlTag     = regexp.MustCompile(`<[^>]*>?`)
	codeElement = regexp.MustCompile(`(?s)<code>.*?</code>`)
	// What GitHub and GitLab act on outside code, after parsing.
	activeText = regexp.MustCompile(`[@#$!~%&^\[/]|:\w+:|\w\.\w|[A-Z]-\d`)
)

func renderMarkdown(t *testing.T, r *Report) string {
	t.Helper()
	text := written(t, r.WriteMarkdown)
	if len(text) > commentLimit {
		t.Fatalf("%d bytes do not fit in a comment", len(text))
	}
	var page strings.Builder
	must(t, githubMarkdown.Convert([]byte(text), &page))
	return page.String()
}

func visibleText(page string) string { return html.UnescapeString(htmlTag.ReplaceAllString(page, "")) }

func TestHostileTextStaysTextInMarkdown(t *testing.T) {
	const skeleton = "h2 p h3 ul li h3 p table thead tr th th th tbody tr td td td p strong p strong pre p pre h3 ul li h3 ul li h3 ul li li details summary ul li"
	squeeze := func(text string) string { return strings.ReplaceAll(text, " ", "") }
	for _, r := range hostileReports(3000) {
		page, f := renderMarkdown(t, r), r.Findings[0]
		outsideCode := codeElement.ReplaceAllString(page, " ")
		var tags []string
		for _, tag := range htmlTag.FindAllString(outsideCode, -1) {
			if tag[1] != '/' {
				tags = append(tags, strings.Trim(tag, "<>"))
			}
		}
		want := skeleton
		if squeeze(f.Summary) == "" {
			want = strings.Replace(want, "p table", "table", 1)
		}
		if got := strings.Join(tags, " "); got != want {
			t.Fatalf("the elements are\n%s, want\n%s:\n%s", got, want, page)
		}
		if active := activeText.FindString(visibleText(outsideCode)); active != "" {
			t.Fatalf("%q is outside code:\n%s", active, page)
		}
		e, shown := f.Evidence[0], squeeze(visibleText(page))
		for _, text := range slices.Concat(subject.Strings(f.Subjects), commandsOf(f), []string{f.Summary, f.Why, e.Fact, e.Value, e.Source, r.Findings[1].Accepted.Reason, r.Notices[0].Message, r.Unknown[0].Get}) {
			if !strings.Contains(shown, squeeze(Plain(text))) {
				t.Fatalf("%q is not shown as it is:\n%s", text, page)
			}
		}
	}
}

func TestMarkdownKeepsEachIncidentsCommandsWhole(t *testing.T) {
	for _, r := range incidentReports(t) {
		shown := visibleText(renderMarkdown(t, r))
		for _, want := range append(commandsOf(r.Findings[0]), r.Findings[0].Summary, r.Unknown[0].Get, "checks undecided") {
			if !strings.Contains(shown, want) {
				t.Errorf("lacks %q:\n%s", want, shown)
			}
		}
	}
}

func TestMarkdownSetsAcceptedAndResolvedFindingsApart(t *testing.T) {
	shown := strings.Join(strings.Fields(visibleText(renderMarkdown(t, markedReport()))), " ")
	want := `node/new \(introduced\).* node/old \(existing\).* Accepted error some-check on node/accepted \(existing\): it moves in May \(.kubeseam.yaml:2, until 2027-05-31\) ` +
		`Resolved error some-check on node/gone Notices .kubeseam.yaml:9: matches nothing$`
	if !regexp.MustCompile(want).MatchString(shown) || strings.Count(shown, "Fix:") != 2 {
		t.Error(shown)
	}
}

func TestMarkdownIsCutAtWholeFindingsGravestFirst(t *testing.T) {
	const total, errors = 2000, 20
	r := reportOn()
	for i := range total {
		r.Findings = append(r.Findings, plainFinding(fmt.Sprint("n", i), check.Warning))
		r.Notices = append(r.Notices, check.Notice{Source: "file", Message: "matches nothing"})
	}
	for i := total - errors; i < total; i++ { // as a later cluster's would be
		r.Findings[i].Severity = check.Error
	}
	r.Findings[total-errors-1].Change = check.Introduced
	shown := visibleText(renderMarkdown(t, r))
	headings := regexp.MustCompile(`(?m)^(error|warning) some-check on .*`).FindAllString(shown, -1)
	if len(headings) < 100 || strings.Count(shown, "kubectl delete node") != len(headings) {
		t.Fatalf("%d findings, of which some are cut:\n%s", len(headings), shown)
	}
	if !strings.HasPrefix(headings[errors-1], "error") || !strings.HasSuffix(headings[errors], "(introduced)") {
		t.Errorf("the order is %q", headings[:errors+1])
	}
	if want := fmt.Sprintf("Left out for lack of room: %d warnings.", total-len(headings)); !strings.Contains(shown, want) {
		t.Errorf("lacks %q", want)
	}
}

func TestMarkdownHasRoomForAFindingOfAnySize(t *testing.T) {
	for _, piece := range []string{"` ", "😀", "😀 ", "|", "\x1b", "`a``a```a````a"} {
		huge := strings.Repeat(piece, commentLimit)
		r := hostileReports(1)[0]
		f := &r.Findings[0]
		f.Check, f.Subjects, f.Summary, f.Why, f.Cluster, r.Checks[0].Cluster = "huge-check", testenv.Subjects(
			huge), huge, huge, huge, huge
		f.Remedy, r.Notices[0].Message = check.Do(huge, shell.Printed("aws "+huge)), huge
		if shown := visibleText(
			renderMarkdown(t, r)); !strings.Contains(shown, "error huge-check") || strings.Contains(shown, "aws ") ||
			!strings.Contains(shown, "too long for this report") {
			t.Errorf("with %q: %.300s", piece, shown)
		}
	}
}

func commandsOf(f check.Finding) (commands []string) {
	for _, command := range f.Remedy.Commands() {
		commands = append(commands, command.String())
	}
	return commands
}
