package lab

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kubeseam/kubeseam/internal/demo"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

var screenshot = flag.String("screenshot", "", "where TestHTMLOfEachDemo saves the README's picture, as an absolute path")

// htmlOn runs kubeseam with the cluster's saved files, in which it must find an error.
func htmlOn(t *testing.T, c *testcluster.Cluster, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(0, os.CopyFS(dir, c.Files()))(t)
	return kubeseam(t, append(args, dir, "-o", "html")...).expect(t, 1).stdout
}

// troubledCluster has an error in each of two topics, and a warning.
func troubledCluster() *testcluster.Cluster {
	c := testcluster.StrandedVolume()
	c.AddClassic(c.AddService("orders"), "internet-facing", "public-a")
	c.AddService("typo", "ssl-cret", "x")
	return c
}

const zoneCheck, volumeCheck, annotationCheck = "lb-zone-missing", "volume-zone-stranded", "lb-annotation-ignored"

func troubledReport(t *testing.T) string {
	t.Helper()
	return htmlOn(t, troubledCluster(), "check", "--only", zoneCheck+","+volumeCheck+","+annotationCheck)
}

func (b *tab) expectFindings(checks ...string) {
	b.t.Helper()
	if got := b.visible("article > .labels code"); !slices.Equal(got, checks) {
		b.t.Fatalf("the page shows %q, want %q", got, checks)
	}
}

func TestHTMLFilters(t *testing.T) {
	b, report := newTab(t), troubledReport(t)
	click := func(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }

	b.open(report)
	b.expectFindings(zoneCheck, volumeCheck, annotationCheck)
	click(`[name=severity][value=error]`)
	b.expectFindings(zoneCheck, volumeCheck)
	click(`[name=topic][value=storage]`)
	b.expectFindings(volumeCheck)
	if said := b.visible("output"); !slices.Equal(said, []string{"The filters hide 2 of 3."}) {
		t.Errorf("the page says %q", said)
	}
	// A mark in the picture leads to its finding, although that is filtered out.
	click(`.absent .mark`)
	if target := b.visible(":target > .labels code"); !slices.Equal(target, []string{zoneCheck}) {
		t.Errorf("the mark led to %q", target)
	}

	b.open(report)
	b.tabTo(`[name=severity]`)
	b.do(chromedp.KeyEvent(kb.ArrowRight + kb.ArrowRight))
	b.expectFindings(annotationCheck)
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.tabTo(`[name=topic]`)
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.expectFindings(zoneCheck, annotationCheck)
	b.tabTo(`[type=search]`)
	b.do(chromedp.KeyEvent("Shop/Orders" + kb.Enter))
	b.expectFindings(zoneCheck)

	must(chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	}))(t)
	b.tabTo("button")
	b.do(chromedp.KeyEvent(kb.Enter))
	eventually(t, "the button answers", func() bool { return b.visible(":focus")[0] != "Copy" })
	if copied, shown := evaluate[string](b, "navigator.clipboard.readText()"), b.visible(".commands pre")[0]; copied != shown {
		t.Errorf("copied %q, want %q", copied, shown)
	}
}

func TestHTMLWithoutScript(t *testing.T) {
	b := newTab(t)
	command(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.open(troubledReport(t))
	b.expectFindings(zoneCheck, volumeCheck, annotationCheck)
	if dead, commands := b.visible("form, button"), b.visible(".commands"); len(dead) > 0 || len(commands) == 0 {
		t.Errorf("want the commands and no controls, got %q and %q", commands, dead)
	}
}

func TestHTMLWithHostileNames(t *testing.T) {
	const markup = `"'></pre></title><script>window.injected=1</script><img src="planted.png" onerror="window.injected=1">`
	const name, spelt = markup + "\x1b[2J\n\u202e", markup + `\x1b[2J\n\u202e`
	c := troubledCluster()
	c.Nodes[1].Name = name
	testcluster.Tag(&c.Subnet("public-a").Tags, "Name", name)
	c.AddService(name, "ssl-cret", name)

	b := newTab(t)
	for _, args := range [][]string{{"check"}, {"why", "service/shop/orders"}} {
		b.open(htmlOn(t, c, args...))
		if evaluate[bool](b, `"injected" in window || document.scripts.length !== 1 || document.images.length > 0`) {
			t.Errorf("%s: a name became markup", args[0])
		}
		for _, place := range []string{".part b", ".subnet > div > .label b", ".present"} {
			if names := b.visible(place); !slices.Contains(names, spelt) {
				t.Errorf("%s: %s does not show the name as text: %q", args[0], place, names)
			}
		}
	}
	if complaints := b.takeComplaints(); complaints != "" {
		t.Error(complaints)
	}

	// Markup that did get through would meet the policy, and this test would hear of it.
	b.open(strings.Replace(troubledReport(t), "<main>", "<main>"+markup, 1))
	if complaints := b.takeComplaints(); evaluate[bool](b, `"injected" in window`) ||
		!strings.Contains(complaints, "Content Security Policy") {
		t.Errorf("the policy did not stop planted markup: %s", complaints)
	}
	b.open("<!doctype html>") // ends the planted page, which may still be complaining
	b.takeComplaints()
}

func TestHTMLWith5000Nodes(t *testing.T) {
	const nodes, mostBytes = 5000, 500_000
	c := testcluster.EKS("v2.13.4")
	for i := len(c.Nodes); i < nodes; i++ {
		c.AddNode(savedNodeName(i), zones[i%len(zones)])
	}
	c.AddNLB("web", "internet-facing", "instance", testcluster.Public...)
	testcluster.Tag(&c.AddGroup("extra").Tags, c.Key(), "owned")
	c.Attach("eks-cluster-sg-prod", "extra")
	report := htmlOn(t, c, "check")

	b := newTab(t)
	start := time.Now()
	b.open(report)
	t.Logf("%d bytes, opened in %v", len(report), time.Since(start).Round(time.Millisecond))
	if len(report) > mostBytes {
		t.Errorf("the report has %d bytes", len(report))
	}
	drawn := 0
	for _, label := range b.visible(".subnet .part.faulty b") {
		count := 0
		must(fmt.Sscanf(label, "%d nodes", &count))(t)
		drawn += count
	}
	if drawn != nodes {
		t.Errorf("the picture marks %d nodes", drawn)
	}
	b.do(chromedp.SendKeys(chromedp.CSS(`[type=search]`), savedNodeName(nodes-1)))
	b.expectFindings("sg-cluster-tag-ambiguous")
}

func TestHTMLOfEachDemo(t *testing.T) {
	b := newTab(t)
	for _, incident := range demo.Incidents {
		b.open(kubeseam(t, "demo", incident.Name, "-o", "html").expect(t, 0).stdout)
		if headline := b.visible("h1"); len(headline) != 1 || !strings.HasPrefix(headline[0], "1 error") {
			t.Errorf("%s is headed %q", incident.Name, headline)
		}
		b.do(chromedp.EmulateViewport(360, 700))
		if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 360 {
			t.Errorf("%s is %d pixels wide on a phone", incident.Name, width)
		}
		b.do(chromedp.EmulateViewport(1216, 800))
		if *screenshot != "" && incident == demo.Incidents[0] {
			bottom := evaluate[int64](b,
				`Math.ceil(document.querySelector("#findings").getBoundingClientRect().bottom + scrollY) + 12`)
			b.do(chromedp.EmulateViewport(1216, bottom))
			b.saveScreenshot(*screenshot)
		}
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	light := evaluate[string](b, background)
	command(b, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	if dark := evaluate[string](b, background); dark == light {
		t.Errorf("the page is %s in the dark too", dark)
	}
}
