package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// A tab is one of headless Chromium. Its test fails if a page asks for anything else, or gives the browser cause to complain.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func newTab(t *testing.T) *tab {
	t.Helper()
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(must(exec.LookPath("chromium"))(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("disable-lcd-text", true),        // coloured edges would swell a screenshot
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
	)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	b := &tab{t: t}
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(b.hear))
	t.Cleanup(func() {
		cancel()
		if complaints := b.takeComplaints(); complaints != "" {
			t.Errorf("the browser says:\n%s", complaints)
		}
	})
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; url != "data:," &&
			(!strings.HasPrefix(url, "file:") || !strings.HasSuffix(url, "/"+reportFile)) {
			b.complaints = append(b.complaints, "request for "+url)
		}
	case *log.EventEntryAdded: // whatever the content security policy blocks
		b.complaints = append(b.complaints, e.Entry.Text)
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, "exception: "+e.ExceptionDetails.Text)
	case *page.EventJavascriptDialogOpening:
		b.complaints = append(b.complaints, "dialog: "+e.Message)
	}
}

func (b *tab) takeComplaints() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := strings.Join(b.complaints, "\n")
	b.complaints = nil
	return all
}

const reportFile = "report.html"

// open shows a page as a user would: from a file.
func (b *tab) open(html string) {
	b.t.Helper()
	name := filepath.Join(b.t.TempDir(), reportFile)
	writeFile(b.t, name, html)
	b.do(chromedp.Navigate("file://" + name))
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(0, chromedp.Do(b.ctx, steps...))(b.t)
}

func command[P, R any](b *tab, name cdp.Command[P, R], params P) {
	b.t.Helper()
	must(chromedp.Call(b.ctx, name, params))(b.t)
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise)))(b.t)
}

// visible returns the text of each element that matches and can be seen.
func (b *tab) visible(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b,
		"[...document.querySelectorAll(`"+selector+"`)].filter(e => e.checkVisibility()).map(e => e.innerText)")
}

// tabTo presses Tab until an element that matches has the focus.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 100 {
		if b.do(chromedp.KeyEvent("\t")); evaluate[bool](b, "document.activeElement.matches(`"+selector+"`)") {
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}
